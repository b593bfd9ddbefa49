// What a page asks its user.

import { html } from "./dom.js";

let dialogsMade = 0;

/**
 * Shows a dialog, and gives the value of the button that closes it.
 * @param {string} title
 * @param {(Node | string)[]} text
 * @param {HTMLElement[]} controls
 * @returns {Promise<string>}
 */
async function answerTo(title, text, ...controls) {
  const id = `dialog-${++dialogsMade}`;
  const form = html(
    "form",
    { method: "dialog" },
    html("h2", { id: `${id}-title` }, title),
    html("p", { id: `${id}-text` }, ...text),
    ...controls,
  );
  const labels = { "aria-labelledby": `${id}-title`, "aria-describedby": `${id}-text` };
  const dialog = document.body.appendChild(html("dialog", labels, form));
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  dialog.remove();
  return dialog.returnValue;
}

/** @param {{title: string, text: string, yes: string}} question */
export async function isConfirmed({ title, text, yes }) {
  const buttons = html(
    "p",
    { class: "buttons" },
    html("button", { autofocus: "" }, "Go back"),
    html("button", { value: "yes", class: "danger" }, yes),
  );
  return (await answerTo(title, [text], buttons)) === "yes";
}

/** @param {boolean} wasRefused */
export async function askForToken(wasRefused) {
  const input = html("input", {
    type: "password",
    autocomplete: "off",
    required: "",
    pattern: "[ -~]+",
    title: "Plain ASCII characters",
    autofocus: "",
  });
  const refusal = html("p", { class: "problem", role: "alert" }, "The server refused that token.");
  refusal.hidden = !wasRefused;
  const variable = html("code", {}, "TAILRACE_TOKEN");
  await answerTo(
    "This server needs its token",
    ["It is the server's ", variable, ". This tab keeps it until you close the tab."],
    html("label", {}, "Token ", input),
    refusal,
    html("p", { class: "buttons" }, html("button", { class: "primary" }, "Continue")),
  );
  return input.checkValidity() ? input.value.trim() : "";
}
