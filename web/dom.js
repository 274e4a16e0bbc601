// Builds elements. Text always becomes a text node, so no name is ever read as markup.
import * as state from "./state.js";

/** @typedef {globalThis.Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<Omit<HTMLElementTagNameMap[Tag], "style">>} properties Or its classes.
 * @param {Child[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A link to another state. Its target is worked out again when it is used, since the rest of the
 * state may have changed.
 * @param {state.Changes} changes
 * @param {Child[]} children
 */
export function stateLink(changes, ...children) {
  const link = make("a", { href: state.link(changes) }, ...children);
  link.onpointerdown = () => (link.href = state.link(changes));
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    state.go(changes);
  };
  return link;
}

/**
 * Buttons of which one is on.
 * @param {string} key Of the state; the first choice is its default.
 * @param {Record<string, string>} labels For each value.
 * @param {state.Changes} alsoChange
 */
export function switcher(key, labels, alsoChange = {}) {
  const current = state.get(key) in labels ? state.get(key) : Object.keys(labels)[0];
  return make(
    "div",
    { className: "switcher", role: "group" },
    ...Object.entries(labels).map(([value, label]) =>
      make(
        "button",
        {
          ariaPressed: String(value === current),
          onclick: () => state.go({ [key]: value, ...alsoChange }),
        },
        label,
      ),
    ),
  );
}

/**
 * A menu that a click elsewhere closes.
 * @type {(summary: HTMLElement, content: HTMLElement) => HTMLDetailsElement}
 */
export function dropDown(summary, content) {
  const menu = make("details", "menu", summary, make("div", {}, content));
  addEventListener("pointerdown", (event) => (menu.open &&= event.composedPath().includes(menu)));
  return menu;
}

/** @param {Child[]} children */
export const message = (...children) => make("p", "message", ...children);

/** @param {unknown} error */
export function failure(error) {
  const text = error instanceof Error ? error.message : String(error);
  return make("p", { className: "message error", role: "alert" }, text);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const section = (title, ...children) =>
  make("section", {}, make("h2", {}, title), ...children);

/**
 * @param {string[]} headings A leading ">" marks a column of numbers.
 * @param {HTMLElement[]} rows
 */
export function table(headings, rows) {
  const cells = headings.map((heading) =>
    heading.startsWith(">") ? make("th", "number", heading.slice(1)) : make("th", {}, heading),
  );
  return make("table", {}, make("thead", {}, make("tr", {}, ...cells)), make("tbody", {}, ...rows));
}

/**
 * @param {MouseEvent} event
 * @param {Child[]} lines
 */
export function showTooltip(event, ...lines) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => make("div", {}, line)));
  tooltip.hidden = false;
  const below = event.clientY + 18;
  const fits = below + tooltip.offsetHeight < innerHeight;
  const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8);
  tooltip.style.translate = `${left}px ${fits ? below : event.clientY - tooltip.offsetHeight - 8}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
