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

const publicName =
  /^(file_size|partition_format|AUTH|AWS_(ACCESS_KEY_ID|REGION|ENDPOINT|USE_PATH_STYLE)|AZURE_ACCOUNT_NAME)$/;
const plainValue = /^(https?(:\/\/|%3A%2F%2F))?[\w.-]*((:|%3A)\d+)?$/;
const plainLocation =
  /^(?:([\w.-]*)(:[^/]*)?@)?((?:[\w.,-]|:\d+(?![^,/])|\[[\da-f:]+\])*)(\/.*)?$/is;

/**
 * Whether `text`, where a name or a path belongs, looks like a URI or a connection string.
 * @param {string} text
 */
export const mayHoldSecret = (text) =>
  /:[/\\]|[\w;]\/\/|^https?:|[:;].*@|%3a|(password|passwd|pwd|secret\w*|key|token)=/is.test(text);

/** @param {string} parameter */
function withoutSecretValue(parameter) {
  const [, name, value] = /^(\w+)=(.*)$/s.exec(parameter) ?? [];
  if (!name) return "redacted";
  return publicName.test(name) && plainValue.test(value) ? parameter : `${name}=redacted`;
}

/**
 * Shows only the parts of a URI that are known to be harmless. In a malformed one, none is.
 * @param {string} uri
 */
export function withoutSecrets(uri) {
  const [, scheme, location, query] = /^([a-z][\w+.-]*):\/\/([^?]*)(?:\?(.*))?$/is.exec(uri) ?? [];
  if (!scheme) return uri && "redacted";
  const parts = plainLocation.exec(location);
  if (!parts) return `${scheme}://redacted`;
  const [, user, password, hosts, path = ""] = parts;
  const login = user === undefined ? "" : `${user}${password ? ":redacted" : ""}@`;
  const isWebhook = /webhook|http/i.test(scheme);
  const hidesPath = isWebhook ? path.length > 1 : /[:&;@]|%3A|%40/i.test(path);
  const parameters = query ? `?${query.split("&").map(withoutSecretValue).join("&")}` : "";
  return `${scheme}://${login}${hosts}${hidesPath ? "/redacted" : path}${parameters}`;
}
