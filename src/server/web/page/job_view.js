// The view of one job: its charts, its checkpoint and its statement.

import { fetchHistory } from "./api.js";
import { Chart, lag, throughput } from "./chart.js";
import { byId, html, setText } from "./dom.js";
import { jobCard } from "./job_card.js";
import { counted, dateAndTime, duration, size, timeOf } from "./wording.js";

/** @typedef {import("./api.js").Job} Job */

/** @param {?number} seconds */
function retention(seconds) {
  if (seconds === null) return null;
  return seconds > 0 ? `in ${duration(seconds)}` : "at any time";
}

/** @type {Record<string, (job: Job) => ?string>} A fact without a text is left out. */
const facts = {
  Doing: (job) => job.running_status,
  Source: (job) => job.source,
  "Complete up to": (job) => job.high_water && dateAndTime(timeOf(job.high_water)),
  Position: (job) => job.position,
  "Last checkpoint": ({ checkpoint_age_seconds: age }) =>
    age === null ? null : `${duration(age)} ago`,
  "Its binlog may expire": (job) => retention(job.retention_left_seconds),
  "Since the server started": (job) =>
    `${counted(job.rows, "row")}, ${size(job.bytes)}, ${counted(job.errors, "error")}`,
  "Index of cascades": ({ cascade_index: index, cascaded_rows: rows }) =>
    index && `${size(index.bytes)}; ${counted(rows, "row")} delivered since the server started`,
  "Dead letters": ({ dead_letters: rows }) =>
    rows > 0 ? `${counted(rows, "row")} since the server started` : null,
  Created: (job) => dateAndTime(new Date(job.created)),
  Ended: (job) => job.finished && dateAndTime(new Date(job.finished)),
  Decisions: (job) => job.decisions.join("\n"),
};

/** @param {[string, (job: Job) => ?string]} fact */
function factRow([name, textOf]) {
  const value = html("dd");
  const node = html("div", {}, html("dt", {}, name), value);
  /** @param {Job} job */
  function update(job) {
    const text = textOf(job);
    node.hidden = !text;
    setText(value, text ?? "");
  }
  return { node, update };
}

/**
 * @param {number} id
 * @param {() => Promise<void>} refresh
 * @returns {import("./main.js").View}
 */
export function jobView(id, refresh) {
  const card = jobCard(id, refresh);
  const charts = [new Chart(lag), new Chart(throughput)];
  const rows = Object.entries(facts).map(factRow);
  const statement = html("pre");

  const details = html("dl", { class: "facts" }, ...rows.map((row) => row.node));
  const panels = html("div", { class: "panels" }, ...charts.map((chart) => chart.node));
  panels.append(
    html("div", { class: "card" }, html("h2", {}, "Details"), details),
    html("div", { class: "card" }, html("h2", {}, "Statement"), statement),
  );
  const body = byId("job-body");
  body.replaceChildren(card.node, panels);
  body.hidden = byId("job-missing").hidden = true;
  byId("job-title").textContent = `Job ${id}`;

  return {
    async update(jobs) {
      const job = jobs.find((candidate) => candidate.id === id);
      body.hidden = !job;
      byId("job-missing").hidden = Boolean(job);
      if (!job) return;
      for (const part of [card, ...rows]) part.update(job);
      setText(statement, job.description);
      const samples = await fetchHistory(id);
      for (const chart of charts) chart.update(samples);
    },
  };
}
