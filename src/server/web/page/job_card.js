// One job: its state, its trouble and its controls. It is built once and then updated in place.

import { execute } from "./api.js";
import { lag, sparkline, throughput } from "./chart.js";
import { isConfirmed } from "./dialogs.js";
import { html, setText, whileBusy } from "./dom.js";
import { Problem, announce, complain, showProblem } from "./messages.js";
import { counted, duration, exactCount, nothing } from "./wording.js";

/** @typedef {import("./api.js").Job} Job */

const maxTablesNamed = 3;
const rescanMeans =
  "Reads the affected tables again and delivers every row as it is now. " +
  "Rows that were deleted in the gap are not reported.";
const skipMeans =
  "Goes on past the gap, and records that you chose to. " +
  "What was missed never reaches the sink.";

/** @type {Record<string, string>} */
const statusWords = { "pause-requested": "pausing", "cancel-requested": "canceling" };

/** @type {(job: Job) => boolean} */
export const needsAttention = (job) => Boolean(job.error) && job.status !== "canceled";

/** @param {Job} job */
export function statusWord(job) {
  if (job.status === "running" && job.error) return "retrying";
  if (job.status === "running" && job.scan) return "scanning";
  return statusWords[job.status] ?? job.status;
}

/**
 * @param {string[]} tables
 * @param {number} [count] If `tables` has only the first few.
 */
function tableList(tables, count = tables.length) {
  const more = count - maxTablesNamed;
  return tables.slice(0, maxTablesNamed).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** @param {Job} job */
function indexWork({ cascade_index: index, status }) {
  if (!index || status !== "running") return "";
  const { building, repairing } = index;
  const repair =
    `Repairing the index of cascades for ${tableList(repairing.tables, repairing.count)}. ` +
    "Rows that are out of date follow, and resolved waits for them.";
  const build =
    `Building the index of cascades for ${tableList(building.tables, building.count)}. ` +
    "This sends no rows, and changes do not wait for it.";
  return [repairing.count && repair, building.count && build].filter(Boolean).join(" ");
}

function scanProgress() {
  const label = html("span");
  const bar = html("progress", { "aria-label": "Scan progress" });
  const node = html("div", { class: "scan" }, bar, label);
  /** @param {Job} job */
  function update({ scan, scans_left, finished }) {
    node.hidden = !scan || Boolean(finished);
    if (!scan) return;
    // The source's estimate can be far too low, or missing.
    const isEstimated = scan.estimated_rows > scan.rows;
    if (isEstimated) bar.value = scan.rows / scan.estimated_rows;
    else bar.removeAttribute("value");
    const rows = isEstimated
      ? `${exactCount(scan.rows)} of about ${counted(scan.estimated_rows, "row")}`
      : `${counted(scan.rows, "row")} so far`;
    const queue = scans_left > 1 ? `, then ${counted(scans_left - 1, "more table")}` : "";
    setText(label, `Scan of ${scan.table}: ${rows}${queue}`);
  }
  return { node, update };
}

/**
 * @param {number} id
 * @param {() => Promise<void>} refresh Fetches the jobs again.
 */
export function jobCard(id, refresh) {
  let isPaused = false;
  const status = html("span", { class: "status" });
  const title = html("a", { href: `#/jobs/${id}` });
  const route = html("p", { class: "hint" });
  const [lagLine, rateLine] = [sparkline(lag), sparkline(throughput)];
  const scan = scanProgress();
  const index = html("p", { class: "index" });
  const problem = html("div", { class: "problem" });

  // One button for both, so that it keeps the focus.
  const toggle = html("button");
  const cancel = html("button", {}, "Cancel");
  const rescan = html("button", { class: "primary" }, "Rescan");
  const skip = html("button", {}, "Skip");
  const answers = html("div", { class: "answers" });
  answers.append(rescan, html("p", {}, rescanMeans), skip, html("p", {}, skipMeans));

  const node = html("article", { class: "card job", "aria-label": `Job ${id}` });
  node.append(
    status,
    html("div", { class: "name" }, html("h2", {}, title), route),
    lagLine.node,
    rateLine.node,
    html("div", { class: "buttons" }, toggle, cancel),
    scan.node,
    index,
    problem,
    answers,
  );

  /** @type {(button: HTMLElement, sql: string, done: string) => Promise<void>} */
  const run = (button, sql, done) =>
    whileBusy(button, async () => {
      await execute(sql).then(({ notices }) => announce(`Job ${id} ${done}.`, notices), complain);
      await refresh();
    });

  toggle.onclick = () =>
    isPaused
      ? run(toggle, `RESUME JOB ${id}`, "resumed")
      : run(toggle, `PAUSE JOB ${id}`, "paused");
  rescan.onclick = () => run(rescan, `RESUME JOB ${id} WITH rescan`, "resumed with a rescan");
  skip.onclick = async () => {
    const question = { title: `Skip the gap in job ${id}?`, text: skipMeans, yes: "Skip the gap" };
    if (await isConfirmed(question))
      await run(skip, `RESUME JOB ${id} WITH skip`, "skipped the gap");
  };
  cancel.onclick = async () => {
    const text =
      `The feed of ${title.textContent} ends for good, and cannot be resumed. ` +
      "What it has delivered stays in the sink.";
    const question = { title: `Cancel job ${id}?`, text, yes: "Cancel the job" };
    if (await isConfirmed(question)) await run(cancel, `CANCEL JOB ${id}`, "canceled");
  };

  /** @param {Job} job */
  function update(job) {
    const focused = [toggle, cancel, rescan, skip].find(
      (button) => button === document.activeElement,
    );
    const isLive = ["running", "pause-requested", "paused"].includes(job.status);
    isPaused = isLive && job.status !== "running";

    node.dataset.status = statusWord(job);
    node.classList.toggle("troubled", needsAttention(job));
    setText(status, statusWord(job));
    setText(title, tableList(job.tables));
    const from = job.source === "default" ? "" : ` from ${job.source}`;
    setText(route, `Job ${id}${from} into ${job.sink_uri.split("?")[0]}`);
    lagLine.update(job.recent, duration(job.lag_seconds));
    rateLine.update(job.recent, isLive ? throughput.text(job.rows_per_second ?? 0) : nothing);
    scan.update(job);
    setText(index, indexWork(job));
    index.hidden = !index.textContent;
    showProblem(problem, job.error && new Problem(job.error, job.fix));

    setText(toggle, isPaused ? "Resume" : "Pause");
    answers.hidden = !(isPaused && job.awaits_answer);
    toggle.hidden = !isLive || !answers.hidden;
    cancel.hidden = !isLive;
    // The keyboard keeps its place when the button that it was on goes away.
    if (focused?.closest("[hidden]")) title.focus({ preventScroll: true });
  }

  return { node, update };
}
