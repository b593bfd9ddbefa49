// Building and updating elements. Text only ever becomes text nodes, so none is read as markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * An element of the page's own HTML.
 * @template {HTMLElement} E
 * @param {string} id
 * @param {new () => E} type
 */
export function typed(id, type) {
  const node = document.getElementById(id);
  if (node instanceof type) return node;
  throw new Error(`the page has no ${type.name} #${id}`);
}

/** @param {string} id */
export const byId = (id) => typed(id, HTMLElement);

/** @param {Node} node */
function holdsSelection(node) {
  const selection = getSelection();
  return selection?.type === "Range" && node.contains(selection.anchorNode);
}

/**
 * Leaves alone a text that is unchanged, or that someone has selected in order to copy it.
 * @param {Element} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text && !holdsSelection(node)) node.textContent = text;
}

/**
 * Makes `wanted` the children of `parent`. Moving an element takes away its focus and selection,
 * so the others move around it.
 * @param {Element} parent
 * @param {Element[]} wanted
 */
export function arrange(parent, wanted) {
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    const stays = child === next || child.contains(document.activeElement) || holdsSelection(child);
    if (stays) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Runs `work` unless the control is busy. `disabled` would take the keyboard's focus away.
 * @param {HTMLElement} control
 * @param {() => Promise<void>} work
 */
export async function whileBusy(control, work) {
  if (control.hasAttribute("aria-disabled")) return;
  control.setAttribute("aria-disabled", "true");
  try {
    await work();
  } finally {
    control.removeAttribute("aria-disabled");
  }
}
