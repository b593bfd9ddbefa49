// The view of one table's changes as they happen, through a changefeed without a sink.

import { streamMessages } from "./api.js";
import { changeTable, maxChangesShown } from "./change_table.js";
import { byId, setText, typed } from "./dom.js";
import { Problem, showProblem } from "./messages.js";
import { sourceMenu } from "./source_menu.js";
import { createChangefeed, tablePattern } from "./sql.js";
import { counted } from "./wording.js";

const drawMilliseconds = 100;

/** @type {import("./sql.js").Option[]} */
const options = [["diff"], ["updated"], ["initial_scan", "no"]];

const hints = {
  "": "Choose a table to see its inserts, updates and deletes as they commit. This creates no job.",
  Connecting: "Connecting to the source…",
  Watching: "Waiting for a change. Insert, update or delete a row, and it appears here.",
  Stopped: "Nothing is being watched.",
};

/** @returns {import("./main.js").View} */
export function liveView() {
  const source = typed("live-source", HTMLSelectElement);
  const tableMenu = typed("live-table", HTMLSelectElement);
  const problem = byId("live-problem");
  /** @type {AbortController | undefined} */
  let watching;
  let table = changeTable();
  let count = 0;
  /** @type {import("./change_table.js").Message[]} A busy table changes faster than it is drawn. */
  let undrawn = [];

  function draw() {
    for (const message of undrawn.splice(0)) table.add(message);
    byId("changes").hidden = count === 0;
    byId("live-hint").hidden = count > 0;
    const limit =
      count > maxChangesShown ? `, of which the latest ${maxChangesShown} are shown` : "";
    setText(byId("live-count"), count ? counted(count, "change") + limit : "");
  }

  function clear() {
    [table, count, undrawn] = [changeTable(), 0, []];
    byId("changes").replaceChildren(table.node);
    draw();
  }

  /** @param {keyof hints} state */
  function showState(state) {
    byId("live-state").dataset.state = state;
    setText(byId("live-state"), state);
    setText(byId("live-hint"), hints[state]);
    setText(byId("watch"), watching ? "Stop" : "Watch");
  }

  function stop() {
    if (!watching) return;
    watching.abort();
    watching = undefined;
    showState("Stopped");
  }

  async function watch() {
    stop();
    clear();
    showProblem(problem);
    const { signal } = (watching = new AbortController());
    showState("Connecting");
    const sql = createChangefeed({ source: source.value, patterns: [tableMenu.value], options });
    try {
      for await (const messages of streamMessages(sql, signal)) {
        if (signal.aborted) return;
        showState("Watching");
        if (!undrawn.length) setTimeout(draw, drawMilliseconds);
        undrawn = undrawn.concat(messages).slice(-maxChangesShown);
        count += messages.length;
      }
      throw new Problem("The server ended the stream.", "press Watch to see changes from then on");
    } catch (error) {
      if (signal.aborted) return;
      stop();
      showProblem(problem, error);
    }
  }

  const load = sourceMenu(source, problem, (tables) => {
    const chosen = tableMenu.value;
    const choices = tables.map(
      (one) => new Option(`${one.database}.${one.table}`, tablePattern(one)),
    );
    tableMenu.replaceChildren(new Option(tables.length ? "Choose a table" : "No tables", ""));
    for (const choice of choices) tableMenu.add(choice);
    if (choices.some(({ value }) => value === chosen)) tableMenu.value = chosen;
  });

  source.addEventListener("change", stop);
  tableMenu.onchange = () => (watching && tableMenu.value ? watch() : stop());
  byId("clear").onclick = clear;
  byId("live-form").onsubmit = (event) => {
    event.preventDefault();
    if (watching) stop();
    else watch();
  };
  showState("");

  return { enter: load, leave: stop };
}
