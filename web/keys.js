// The keys of the whole page. Any other key goes to the view, wherever the focus is.
/** @import { Pane } from "./pane.js" */
import { byId } from "./dom.js";
import * as state from "./state.js";

/** @type {[selector: string, keys: RegExp][]} What a focused element does with a key by itself. */
const OWN_KEYS = [
  ["input:not([type=checkbox])", /./],
  ["select", /^(Arrow|Page|Home|End|Enter| $)/],
  ["a, button, summary, input", /^(Enter| )$/],
  ["#details", /^(Page|Home|End| $)/],
];

/** @param {Pane} view */
function escape(view) {
  const menu = document.querySelector(".menu[open]");
  if (menu) {
    menu.removeAttribute("open");
    menu.querySelector("summary")?.focus();
    return;
  }
  state.go(state.get("search") ? { search: "" } : { fn: "", call: "" });
  if (document.activeElement === byId("search")) keyTarget(view)?.focus({ preventScroll: true });
}

/** @type {(view: Pane) => HTMLElement | null} */
const keyTarget = (view) => view.element.querySelector('[tabindex="0"]');

/** @type {(event: KeyboardEvent, view: Pane) => void} */
function forward(event, view) {
  const target = keyTarget(view);
  if (!target || target.contains(/** @type {Node} */ (event.target))) return;
  const isTaken = !target.dispatchEvent(new KeyboardEvent("keydown", event));
  if (isTaken) event.preventDefault();
  if ((isTaken || event.key.startsWith("Arrow")) && !target.contains(document.activeElement))
    target.focus({ preventScroll: true });
}

/**
 * @param {Pane} view
 * @param {Record<string, () => void>} actions By their keys, in lower case.
 */
export function listenToKeys(view, actions) {
  addEventListener("keydown", (event) => {
    const { key, ctrlKey, metaKey, altKey, defaultPrevented } = event;
    const target = /** @type {Element} */ (event.target);
    if (ctrlKey || metaKey || altKey || defaultPrevented || target.closest("dialog[open]")) return;
    if (key === "Escape") {
      escape(view);
    } else if (target === byId("search") && (key === "Enter" || key === "ArrowDown")) {
      keyTarget(view)?.focus({ preventScroll: true });
      view.content?.findNext?.();
    } else if (OWN_KEYS.some(([selector, keys]) => target.closest(selector) && keys.test(key))) {
      return;
    } else if (Object.hasOwn(actions, key.toLowerCase())) {
      actions[key.toLowerCase()]();
    } else {
      return forward(event, view);
    }
    event.preventDefault();
  });
}
