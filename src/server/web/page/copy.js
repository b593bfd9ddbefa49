// The page of `tailrace copy`: each table's progress, and the cutover button.

import { fetchCopy, requestCutover } from "./api.js";
import { isConfirmed } from "./dialogs.js";
import { byId, html, setText, typed } from "./dom.js";
import { Problem, announce, complain, showProblem } from "./messages.js";
import { counted, duration, exactCount } from "./wording.js";

const pollMilliseconds = 500;
const button = typed("cutover", HTMLButtonElement);

/** @param {import("./api.js").CopiedTable} table */
function card(table) {
  const isDone = table.state === "verified";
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
    { class: "card" },
    html("h2", {}, `${table.source} → ${table.target}`),
    html(
      "p",
      { class: "scan" },
      html("progress", { value: share, "aria-label": table.source }),
      facts.filter(Boolean).join(" · "),
    ),
  );
}

async function refresh() {
  try {
    const copy = await fetchCopy();
    setText(byId("title"), `Copy from ${copy.source} to ${copy.target}`);
    setText(byId("stage"), `Stage: ${copy.stage}. Lag: ${duration(copy.lag_seconds)}.`);
    showProblem(byId("trouble"), copy.error ? new Problem(copy.error) : undefined);
    byId("tables").replaceChildren(...copy.tables.map(card));
    button.disabled = !copy.is_ready;
    showProblem(byId("offline"));
  } catch {
    button.disabled = true;
    const fix = "it ends after its cutover; its terminal says how that went";
    showProblem(byId("offline"), new Problem("The copy cannot be reached.", fix));
  }
  setTimeout(refresh, pollMilliseconds);
}

button.onclick = async () => {
  const text = "Writes to the source stop, the last changes are verified, and the copy ends.";
  if (!(await isConfirmed({ title: "Cut over now?", text, yes: "Cut over" }))) return;
  await requestCutover().then(() => announce("The cutover has been asked for.", []), complain);
};
refresh();
