// A table of the latest changes, newest first.

import { html } from "./dom.js";
import { membersOf } from "./json_text.js";
import { clockTime, counted, timeOf } from "./wording.js";

/** @typedef {{key: string, value: string}} Message Both are JSON text. */

export const maxChangesShown = 200;
const maxValueCharacters = 500;

/**
 * @param {"span" | "del" | "ins"} tag
 * @param {string} json
 */
function valueNode(tag, json) {
  if (json === "null") return html(tag, { class: "special" }, "NULL");
  if (json === '""') return html(tag, { class: "special" }, "empty");
  const text = json.startsWith('"') ? String(JSON.parse(json)) : json;
  const node = html(tag, {}, text.slice(0, maxValueCharacters));
  const cut = text.length - maxValueCharacters;
  if (cut > 0)
    node.append(html("span", { class: "special" }, ` and ${counted(cut, "more character")}`));
  return node;
}

/**
 * A column that the row lacks gets an empty cell.
 * @param {string | undefined} before
 * @param {string | undefined} after
 */
function cell(before, after) {
  if (before && after && before !== after) {
    return html("td", { class: "changed" }, valueNode("del", before), " ", valueNode("ins", after));
  }
  const value = after ?? before;
  return value ? html("td", {}, valueNode("span", value)) : html("td");
}

export function changeTable() {
  /** @type {Set<string>} All that have been seen, since the table may be altered meanwhile. */
  const columns = new Set();
  const titles = ["Time", "Change", "Key"].map((title) => html("th", { class: "own" }, title));
  const head = html("tr", {}, ...titles);
  const body = html("tbody");

  /** @param {Message} message */
  function add({ key, value }) {
    const fields = membersOf(value);
    const [before, after] = ["before", "after"].map((name) =>
      membersOf(fields.get(name) ?? "null"),
    );
    for (const name of [...after.keys(), ...before.keys()]) {
      if (columns.has(name)) continue;
      columns.add(name);
      head.append(html("th", {}, name));
      for (const row of body.rows) row.insertCell();
    }
    const change = before.size ? (after.size ? "update" : "delete") : "insert";
    const gap = fields.get("gap");
    const kind = gap ? "gap" : change;
    const time = fields.get("updated");
    const row = html("tr", { class: kind });
    row.append(
      html("td", { class: "own" }, time ? clockTime(timeOf(JSON.parse(time))) : ""),
      html("td", { class: "own" }, html("span", { class: "status" }, kind)),
      html("td", { class: "key" }, gap ? `${JSON.parse(gap)}: rows not shown` : valueNode("span", key)),
      ...[...columns].map((name) => cell(before.get(name), after.get(name))),
    );
    body.prepend(row);
    body.rows[maxChangesShown]?.remove();
  }

  return { node: html("table", {}, html("thead", {}, head), body), add };
}
