// Chooses the view that the address names, and keeps it up to date.

import { fetchJobs } from "./api.js";
import { byId } from "./dom.js";
import { feedForm } from "./feed_form.js";
import { jobList } from "./job_list.js";
import { jobView } from "./job_view.js";
import { liveView } from "./live_view.js";
import { Problem, showProblem } from "./messages.js";

/**
 * @typedef {object} View
 * @property {() => void} [enter]
 * @property {() => void} [leave]
 * @property {(jobs: import("./api.js").Job[]) => Promise<void>} [update] After each poll.
 */

const pollMilliseconds = 2000;
const themeKey = "tailrace-theme";

const views = { list: jobList(refresh), new: feedForm(), live: liveView() };
/** @type {View} */
let view = {};
let latestPoll = 0;
let pollTimer = 0;

/** Polls now, and again after a while. A hidden tab rests until it is seen again. */
async function refresh() {
  const poll = ++latestPoll;
  const offline = byId("offline");
  clearTimeout(pollTimer);
  try {
    const jobs = await fetchJobs();
    if (poll !== latestPoll) return;
    await view.update?.(jobs);
    if (!offline.hidden && !view.update) view.enter?.();
    showProblem(offline);
  } catch (error) {
    if (!(error instanceof Problem)) reportError(error);
    else if (poll === latestPoll) {
      const cause = `${error.message} What you see may be out of date; the page keeps trying.`;
      showProblem(offline, new Problem(cause, error.fix));
    }
  }
  if (poll === latestPoll && !document.hidden) pollTimer = setTimeout(refresh, pollMilliseconds);
}

/** Shows the view that the address names, and returns its heading. */
function route() {
  const [, page, id] = location.hash.split("/");
  const name =
    page === "new" || page === "live" ? page : page === "jobs" && Number(id) ? "job" : "list";
  view.leave?.();
  view = name === "job" ? jobView(Number(id), refresh) : views[name];
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  for (const link of document.querySelectorAll("nav a")) {
    const isCurrent = link.id === `to-${name === "job" ? "list" : name}`;
    link.setAttribute("aria-current", isCurrent ? "page" : "false");
  }
  const heading = byId(name).querySelector("h1");
  document.title = `${heading?.textContent} · tailrace`;
  view.enter?.();
  refresh();
  return heading;
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(themeKey) ?? system) === "dark" ? "light" : "dark";
  // Going back to the system's theme means following the system again.
  if (next === system) localStorage.removeItem(themeKey);
  else localStorage.setItem(themeKey, next);
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(themeKey) ?? "";
}

byId("theme").onclick = switchTheme;
addEventListener("hashchange", () => route()?.focus());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
applyTheme();
route();
