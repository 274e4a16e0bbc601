// A part of the page that shows one content at a time, and keeps the user's place in it.
/** @import { Content } from "./types.js" */
import { byId, failure, hideTooltip } from "./dom.js";
import * as state from "./state.js";

const selectionKey = () => `${state.get("fn")} ${state.get("call")}`;

export class Pane {
  wantedKey = "";
  /** @type {{ name: string, key: string, content: Content } | undefined} */
  current;
  selection = "";

  /** @param {string} id */
  constructor(id) {
    this.element = byId(id);
    for (const type of ["scroll", "click", "keyup"])
      this.element.addEventListener(type, state.saveSoon, { capture: true, passive: true });
  }

  get content() {
    return this.current?.content;
  }

  get scroller() {
    return this.element.querySelector(".scroller");
  }

  /** @returns {Record<string, state.Place>} */
  places() {
    const { current, scroller, selection } = this;
    if (!current || !scroller || this.element.hidden) return {};
    const { scrollTop: top, scrollLeft: left } = scroller;
    const layout = current.content.layout?.();
    return { [current.name]: { key: current.key, selection, top, left, layout } };
  }

  follow() {
    this.content?.update?.();
    if (this.selection === selectionKey()) return;
    this.selection = selectionKey();
    this.content?.reveal?.();
  }

  /**
   * The old content stays until the new one is ready, and a slow answer never replaces a newer one.
   * @param {string} name
   * @param {string[]} keys Those of the state that the content is made from.
   * @param {(layout: any) => Promise<Content>} open
   */
  async show(name, keys, open) {
    const key = JSON.stringify([name, ...keys.map(state.get)]);
    const place = state.placeOf(name, key);
    if (key === this.wantedKey) {
      if (key !== this.current?.key) return;
      this.follow();
      if (place && state.isReturning) this.scroller?.scrollTo(place.left, place.top);
      return;
    }
    this.wantedKey = key;
    this.element.ariaBusy = "true";
    /** @type {Content} */
    const content = await open(place?.layout).catch((error) => ({ element: failure(error) }));
    if (key !== this.wantedKey) return;
    this.current = { name, key, content };
    this.insert(content);
    if (place) this.scroller?.scrollTo(place.left, place.top);
    this.selection = place?.selection ?? "";
    this.follow();
  }

  /**
   * The focus stays in a field, and in the side pane.
   * @param {Content} content
   */
  insert(content) {
    const focused = /** @type {HTMLElement | null} */ (document.activeElement);
    const wasInside = this.element.contains(focused);
    this.element.replaceChildren(content.element);
    this.element.ariaBusy = "false";
    hideTooltip();
    if (focused?.matches("input, select")) return;
    content.shown?.();
    if (focused?.closest("#details, .menu")) focused.focus({ preventScroll: true });
    else if (wasInside) content.heading?.focus({ preventScroll: true });
  }
}
