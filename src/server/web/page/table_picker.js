// Tick boxes for a source's tables, and for whole databases.

import { byId, html, typed } from "./dom.js";
import { databasePattern, tablePattern } from "./sql.js";
import { counted } from "./wording.js";

/** @typedef {import("./api.js").Table} Table */

const maxTablesListed = 300;

export function tablePicker() {
  const filter = typed("table-filter", HTMLInputElement);
  /** @type {Table[]} */
  let tables = [];
  /** @type {Set<string>} Patterns. */
  const ticked = new Set();

  /**
   * @param {string} pattern
   * @param {(Node | string)[]} label
   */
  function tickBox(pattern, ...label) {
    const input = html("input", { type: "checkbox" });
    input.checked = ticked.has(pattern);
    input.addEventListener("input", () =>
      input.checked ? ticked.add(pattern) : ticked.delete(pattern),
    );
    return { input, node: html("label", { class: "tick" }, input, html("span", {}, ...label)) };
  }

  /**
   * @param {string} database
   * @param {Table[]} members
   */
  function group(database, members) {
    const note = html("small", {}, " all its tables, future ones too");
    const whole = tickBox(databasePattern(database), html("b", {}, database), note);
    const boxes = members.map((table) => tickBox(tablePattern(table), table.table).node);
    const single = html("fieldset", { "aria-label": database }, ...boxes);
    single.disabled = whole.input.checked;
    whole.input.addEventListener("input", () => (single.disabled = whole.input.checked));
    return html("div", {}, whole.node, single);
  }

  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const matching = tables.filter(({ database, table }) =>
      `${database}.${table}`.toLowerCase().includes(wanted),
    );
    const listed = matching.slice(0, maxTablesListed);
    const databases = [...new Set(listed.map(({ database }) => database))];
    byId("table-choices").replaceChildren(
      ...databases.map((name) =>
        group(
          name,
          listed.filter(({ database }) => database === name),
        ),
      ),
    );
    const unlisted = matching.length - listed.length;
    let hint = "";
    if (unlisted) hint = `${counted(unlisted, "more table")}: type part of a name to find one.`;
    else if (!tables.length)
      hint = "No tables to choose from. The source's user needs SELECT on them.";
    else if (!listed.length) hint = "No table has that in its name.";
    byId("table-hint").textContent = hint;
  }

  filter.oninput = draw;
  // Enter would submit the form around it.
  filter.onkeydown = (event) => event.key !== "Enter";

  return {
    /** @param {Table[]} latest */
    show(latest) {
      tables = latest;
      draw();
    },
    clear: () => ticked.clear(),
    /** What is ticked, also where the filter hides it. */
    patterns() {
      const patterns = tables.map((table) => {
        const whole = databasePattern(table.database);
        return ticked.has(whole) ? whole : tablePattern(table);
      });
      return [...new Set(patterns)].filter((pattern) => ticked.has(pattern));
    },
  };
}
