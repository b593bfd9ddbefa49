// The page of `tailrace copy`: each table's progress, the cutover button, and how it ended.

import { fetchCopy, requestCutover } from "./api.js";
import { isConfirmed } from "./dialogs.js";
import { byId, html, setText, typed } from "./dom.js";
import { Problem, complain, showProblem } from "./messages.js";
import { counted, duration, exactCount } from "./wording.js";

const retryMilliseconds = 500;
const button = typed("cutover", HTMLButtonElement);

/** @type {Record<string, string>} What each final stage means. */
const endings = {
  "cut over": "The target has taken over, and the copy has ended.",
  failed: "The copy has ended with an error.",
  paused: "The copy has ended, and needs your answer to go on.",
  stopped: "The copy was stopped before a cutover. The same command goes on from here.",
};

/** @param {import("./api.js").CopiedTable} table */
function card(table) {
  const isDone = table.state === "verified" || table.state === "differs";
  const facts = [
    table.state,
    isDone
      ? counted(table.rows, "row")
      : `${exactCount(table.rows)} of about ${counted(table.estimated_rows, "row")}`,
    table.seconds_left === null ? "" : `${duration(table.seconds_left)} left`,
    table.differences ? counted(table.differences, "difference") : "",
  ];
  const share = isDone ? 1 : Math.min(table.rows / Math.max(table.estimated_rows, 1), 0.99);
  return html(
    "article",
    { class: "card", "data-state": table.state },
    html("h2", {}, `${table.source} → ${table.target}`),
    html(
      "p",
      { class: "scan" },
      html("progress", { value: share, "aria-label": table.source }),
      facts.filter(Boolean).join(" · "),
    ),
  );
}

/**
 * @param {string} stage
 * @param {string} meaning
 */
function showStage(stage, meaning) {
  const badge = byId("stage");
  badge.hidden = false;
  badge.dataset.stage = stage;
  setText(badge, stage);
  setText(byId("meaning"), meaning);
}

/** @param {import("./api.js").Copy} copy */
function showResult(copy) {
  if (copy.source_coordinate === null) return;
  const facts = [
    ["Source's coordinate", copy.source_coordinate],
    ["Target's coordinate, for a way back", copy.target_coordinate ?? "not known"],
    ["Writes were stopped for", duration(copy.writes_stopped_seconds)],
  ];
  byId("result").hidden = false;
  byId("result").replaceChildren(
    ...facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );
}

/** @param {import("./api.js").Copy} copy */
function show(copy) {
  setText(byId("title"), `Copy from ${copy.source} to ${copy.target}`);
  const lag = copy.stage === "waiting for a server" ? "" : `Lag: ${duration(copy.lag_seconds)}.`;
  showStage(copy.stage, endings[copy.stage] ?? lag);
  showProblem(byId("trouble"), copy.error ? new Problem(copy.error, copy.fix) : undefined);
  showResult(copy);
  byId("tables").replaceChildren(...copy.tables.map(card));
  button.disabled = !copy.is_ready;
  button.hidden = copy.has_ended;
  showProblem(byId("offline"));
}

// The copy sets the pace. A hidden tab's timers would be too slow to catch its last report.
async function follow() {
  try {
    for (let waits = false; ; waits = true) {
      const copy = await fetchCopy(waits);
      show(copy);
      if (copy.has_ended) return;
    }
  } catch {
    button.disabled = true;
    showStage("unknown", "");
    const fix = "see its terminal; if it was killed, the same command goes on from there";
    showProblem(byId("offline"), new Problem("The copy cannot be reached.", fix));
    setTimeout(follow, retryMilliseconds);
  }
}

button.onclick = async () => {
  const text = "Writes to the source stop, the last changes are verified, and the copy ends.";
  if (!(await isConfirmed({ title: "Cut over now?", text, yes: "Cut over" }))) return;
  await requestCutover().catch(complain);
};
follow();
