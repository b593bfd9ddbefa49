// What the page tells its user.

import { byId, html, setText } from "./dom.js";

const toastMilliseconds = 5000;
const maxToasts = 4;

/** An error with its fix, as the server gives them. */
export class Problem extends Error {
  /**
   * @param {string} cause
   * @param {string | null} [fix]
   */
  constructor(cause, fix) {
    super(cause);
    this.fix = fix ?? "";
  }
}

/**
 * Shows what was thrown in `box`, or hides the box if there is nothing.
 * @param {HTMLElement} box
 * @param {unknown} [problem]
 */
export function showProblem(box, problem) {
  box.hidden = !problem;
  if (!problem) return;
  if (!box.firstElementChild)
    box.append(html("p", { class: "cause" }), html("p", { class: "fix" }));
  const [cause, fix] = box.children;
  setText(cause, problem instanceof Error ? problem.message : String(problem));
  setText(fix, problem instanceof Problem ? problem.fix : "");
}

/** @param {HTMLElement} content */
function addToast(content) {
  const dismiss = html("button", { class: "quiet", "aria-label": "Dismiss" }, "×");
  const toast = html("div", { class: "card toast" }, content, dismiss);
  dismiss.onclick = () => toast.remove();
  const toasts = byId("toasts");
  if (toasts.childElementCount >= maxToasts) toasts.firstElementChild?.remove();
  return toasts.appendChild(toast);
}

/**
 * Says that something worked. With notices from the server, it stays until it is dismissed.
 * @param {string} text
 * @param {string[]} notices
 */
export function announce(text, notices) {
  const lines = notices.map((notice) => html("p", { class: "hint" }, notice));
  const toast = addToast(html("div", {}, html("p", {}, text), ...lines));
  if (!notices.length) setTimeout(() => toast.remove(), toastMilliseconds);
}

/** @param {unknown} problem */
export function complain(problem) {
  const box = html("div", { class: "problem" });
  showProblem(box, problem);
  addToast(box);
}
