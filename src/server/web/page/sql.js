// Writing statements. Whatever a user typed or a source named goes through a quoting function.

/** @typedef {[name: string, value?: string]} Option */

/**
 * In tailrace's SQL a backslash is an ordinary character.
 * @param {string} text
 */
const quoteText = (text) => `'${text.replaceAll("'", "''")}'`;

/** @param {string} name */
const quoteName = (name) =>
  /^[a-z_]\w*$/i.test(name) ? name : `\`${name.replaceAll("`", "``")}\``;

/** @param {import("./api.js").Table} table */
export const tablePattern = ({ database, table }) => `${quoteName(database)}.${quoteName(table)}`;

/** @param {string} database */
export const databasePattern = (database) => `${quoteName(database)}.*`;

/** @param {{source: string, patterns: string[], sink?: string, options: Option[]}} feed */
export function createChangefeed({ source, patterns, sink, options }) {
  /** @type {Option[]} */
  const all = source && source !== "default" ? [["source", source], ...options] : options;
  const list = all.map(([name, value]) => (value ? `${name} = ${quoteText(value)}` : name));
  const lines = [`CREATE CHANGEFEED FOR TABLE ${patterns.join(", ")}`];
  if (sink !== undefined) lines.push(`INTO ${quoteText(sink)}`);
  if (list.length) lines.push(`WITH ${list.join(", ")}`);
  return `${lines.join("\n  ")};`;
}

const publicParameter =
  /^(file_size|partition_format|AUTH|AWS_(ACCESS_KEY_ID|REGION|ENDPOINT|USE_PATH_STYLE))=/;

/**
 * Hides a URI's password, and the value of each parameter that is not known to be harmless.
 * @param {string} uri
 */
export function withoutSecrets(uri) {
  return uri
    .replace(/(:\/\/[^:/?]*:)[^?]*@/, "$1redacted@")
    .replace(/\?(.+)/s, (_, /** @type {string} */ query) => {
      const mask = (/** @type {string} */ parameter) =>
        publicParameter.test(parameter) ? parameter : `${/^\w+=/.exec(parameter) ?? ""}redacted`;
      return `?${query.split("&").map(mask).join("&")}`;
    });
}
