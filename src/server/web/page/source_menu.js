// A menu of the sources, which fetches the tables of the chosen one.

import { fetchSources, fetchTables } from "./api.js";
import { Problem, showProblem } from "./messages.js";

/**
 * Returns a function that loads the menu and the tables anew.
 * @param {HTMLSelectElement} menu
 * @param {HTMLElement} problemBox
 * @param {(tables: import("./api.js").Table[]) => void} showTables
 */
export function sourceMenu(menu, problemBox, showTables) {
  let latest = 0;

  async function listTables() {
    const sources = await fetchSources();
    const chosen = menu.value || "default";
    const options = sources.map(({ name, address }) => new Option(`${name} (${address})`, name));
    menu.replaceChildren(...options);
    if (sources.some(({ name }) => name === chosen)) menu.value = chosen;
    if (sources.length) return fetchTables(menu.value);
    throw new Problem(
      "This server has no source.",
      "give tailrace serve one, or run CREATE EXTERNAL CONNECTION name AS 'mysql://...' in tailrace sql",
    );
  }

  async function load() {
    const turn = ++latest;
    showProblem(problemBox);
    const tables = await listTables().catch((problem) => {
      if (turn === latest) showProblem(problemBox, problem);
      return [];
    });
    if (turn === latest) showTables(tables);
  }

  menu.addEventListener("change", () => {
    showTables([]);
    load();
  });
  return load;
}
