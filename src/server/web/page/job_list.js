// The view of all jobs and sources.

import { fetchNodes, fetchSources } from "./api.js";
import { arrange, byId, html, setText, typed } from "./dom.js";
import { jobCard, needsAttention, statusWord } from "./job_card.js";
import { Problem, showProblem } from "./messages.js";
import { duration, exactCount, roughCount } from "./wording.js";

/** @typedef {import("./api.js").Job} Job */

const leastJobsToFilter = 7;

/** @param {Job[]} jobs */
function showTotals(jobs) {
  const running = jobs.filter((job) => job.status === "running");
  const troubled = jobs.filter(needsAttention).length;
  const lags = running.flatMap((job) => job.lag_seconds ?? []);
  const rate = running.reduce((sum, job) => sum + (job.rows_per_second ?? 0), 0);
  byId("totals").hidden = !jobs.length;
  setText(byId("total-running"), `${exactCount(running.length)} of ${exactCount(jobs.length)}`);
  setText(byId("total-troubled"), exactCount(troubled));
  byId("total-troubled").classList.toggle("bad", troubled > 0);
  setText(byId("total-lag"), duration(lags.length ? Math.max(...lags) : null));
  setText(byId("total-rate"), roughCount(rate));
}

/**
 * Gives `parent` that many children, keeping those it has.
 * @param {HTMLElement} parent
 * @param {number} count
 * @param {() => HTMLElement} create
 */
function resize(parent, count, create) {
  const children = Array.from({ length: count }, (_, i) => parent.children[i] ?? create());
  arrange(parent, children);
  return /** @type {HTMLElement[]} */ (children);
}

/** @param {import("./api.js").Source[]} sources */
function showSources(sources) {
  const chips = resize(byId("sources"), sources.length, () => html("li"));
  const boxes = resize(byId("source-problems"), sources.length, () =>
    html("div", { class: "problem" }),
  );
  for (const [i, { name, address, is_up, error }] of sources.entries()) {
    const state = is_up ? "up" : error ? "down" : "connecting";
    chips[i].dataset.state = state;
    setText(chips[i], `${name} at ${address} is ${state}`);
    showProblem(boxes[i], state === "down" && new Problem(`Source ${name}: ${error}`));
  }
}

/** @param {import("./api.js").ClusterNode[]} nodes */
function showNodes(nodes) {
  // A server that is in no cluster has the id 1.
  const members = nodes.filter((node) => node.id !== 1);
  const chips = resize(byId("nodes"), members.length, () => html("li"));
  byId("nodes").hidden = !members.length;
  for (const [i, { name, is_leaving, running_jobs }] of members.entries()) {
    const jobs = `${exactCount(running_jobs)} job${running_jobs === 1 ? "" : "s"}`;
    chips[i].dataset.state = is_leaving ? "leaving" : "up";
    setText(chips[i], `Node ${name} ${is_leaving ? "is handing over" : "runs"} ${jobs}`);
  }
}

/**
 * @param {() => Promise<void>} refresh
 * @returns {import("./main.js").View}
 */
export function jobList(refresh) {
  const filter = typed("job-filter", HTMLInputElement);
  /** @type {Map<number, ReturnType<jobCard>>} */
  let cards = new Map();
  /** @type {Job[]} */
  let jobs = [];

  function showJobs() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matching = jobs.filter((job) => {
      const text = [job.id, job.status, statusWord(job), job.source, job.sink_uri, ...job.tables];
      return words.every((word) => text.join(" ").toLowerCase().includes(word));
    });
    const previous = cards;
    cards = new Map();
    for (const job of matching) {
      const card = previous.get(job.id) ?? jobCard(job.id, refresh);
      card.update(job);
      cards.set(job.id, card);
    }
    arrange(
      byId("jobs"),
      [...cards.values()].map((card) => card.node),
    );
    if (jobs.length >= leastJobsToFilter) filter.hidden = false;
    byId("no-jobs").hidden = jobs.length > 0;
    byId("no-match").hidden = !jobs.length || matching.length > 0;
  }
  filter.oninput = showJobs;

  return {
    async update(latest) {
      jobs = latest;
      showTotals(jobs);
      showJobs();
      showSources(await fetchSources());
      showNodes(await fetchNodes());
    },
  };
}
