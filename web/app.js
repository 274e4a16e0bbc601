// Starts the page, and keeps its two panes in step with the URL.
/** @import { Content } from "./types.js" */
import * as api from "./api.js";
import { openDetails } from "./details.js";
import { byId, failure, hideTooltip, stateLink } from "./dom.js";
import { buildFilters, openNotes, updateFilters } from "./filters.js";
import { openFlame } from "./flame.js";
import { openFunctions } from "./functions.js";
import { openSource } from "./source.js";
import * as state from "./state.js";
import { openSummary } from "./summary.js";
import { openTimeline } from "./timeline.js";
import { openTree } from "./tree.js";

const { FILTERS } = state;

/** A view is built anew when one of its keys changes in the state. */
const VIEWS = [
  { name: "summary", title: "Summary", open: openSummary, keys: FILTERS },
  {
    name: "functions",
    title: "Functions",
    open: openFunctions,
    keys: [...FILTERS, "sort", "reverse", "search"],
  },
  { name: "flame", title: "Flame graph", open: openFlame, keys: [...FILTERS, "direction", "zoom"] },
  { name: "tree", title: "Call tree", open: openTree, keys: [...FILTERS, "direction"] },
  { name: "source", title: "Source", open: openSource, keys: [...FILTERS, "fn", "level"] },
  { name: "timeline", title: "Timeline", open: openTimeline, keys: ["thread"] },
];

class Pane {
  key = "";
  /** @type {Content | undefined} */
  content;

  /** @param {string} id */
  constructor(id) {
    this.element = byId(id);
  }

  /**
   * The old content stays until the new one is ready, and a slow answer never replaces a newer one.
   * @param {string} name
   * @param {string[]} keys
   * @param {() => Promise<Content>} open
   */
  async show(name, keys, open) {
    const key = JSON.stringify([name, ...keys.map(state.get)]);
    if (key === this.key) return this.content?.update?.();
    this.key = key;
    this.element.ariaBusy = "true";
    /** @type {Content} */
    const content = await open().catch((error) => ({ element: failure(error) }));
    if (key !== this.key) return;
    const focused = document.activeElement;
    this.content = content;
    this.element.replaceChildren(content.element);
    this.element.ariaBusy = "false";
    hideTooltip();
    content.update?.();
    if (!focused?.matches("input, select")) content.shown?.();
  }
}

const main = new Pane("view");
const side = new Pane("details");
const notes = new Pane("notes");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const views = () => VIEWS.filter(({ name }) => name !== "timeline" || api.about.trace);
const currentView = () => views().find(({ name }) => name === state.get("view")) ?? VIEWS[0];

function render() {
  const view = currentView();
  views().forEach(
    (each, i) => (byId("tabs").children[i].ariaCurrent = each === view ? "page" : null),
  );
  if (search.value !== state.get("search")) search.value = state.get("search");
  updateFilters();
  side.element.hidden = state.selectedFunction() === undefined;
  if (!side.element.hidden) side.show("details", [...FILTERS, "fn"], openDetails);
  main.show(view.name, view.keys, view.open);
  notes.show("notes", FILTERS, openNotes);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme =
    state.get("theme") || (prefersDark.matches ? "dark" : "light");
}

function toggleTheme() {
  state.adjust({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
}

function onSearch() {
  if (["summary", "source"].includes(currentView().name))
    state.go({ view: "functions", search: search.value });
  else state.adjust({ search: search.value });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const keys = /** @type {HTMLDialogElement} */ (byId("keys"));
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || keys.open) return;
  const view = views()[Number(event.key) - 1];
  if (event.key === "Escape") {
    state.go(state.get("search") ? { search: "" } : { fn: "", call: "" });
    if (event.target === search) main.content?.shown?.();
  } else if (event.target === search && (event.key === "Enter" || event.key === "ArrowDown")) {
    main.content?.shown?.();
  } else if (event.target === search || event.target instanceof HTMLSelectElement) {
    return;
  } else if (event.key === "/") {
    search.select();
  } else if (event.key === "?") {
    keys.showModal();
  } else if (event.key.toLowerCase() === "t") {
    toggleTheme();
  } else if (view) {
    state.go({ view: view.name });
  } else {
    return;
  }
  event.preventDefault();
}

async function start() {
  applyTheme();
  await api.connect();
  document.title = `${api.about.files.map(({ name }) => name).join(" → ")} · everycall`;
  byId("tabs").append(...views().map(({ name, title }) => stateLink({ view: name }, title)));
  buildFilters();
  const follow = () => {
    applyTheme();
    render();
  };
  state.onChange(follow);
  prefersDark.onchange = follow;
  search.oninput = onSearch;
  byId("theme").onclick = toggleTheme;
  byId("show-keys").onclick = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
  addEventListener("keydown", onKey);
  render();
}

start().catch((error) => {
  main.element.replaceChildren(failure(error));
  main.element.ariaBusy = "false";
});
