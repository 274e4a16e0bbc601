// Starts the page, and keeps its two panes in step with the URL.
import * as api from "./api.js";
import { openDetails } from "./details.js";
import { byId, failure, stateLink } from "./dom.js";
import { buildFilters, openNotes, updateFilters } from "./filters.js";
import { openFlame } from "./flame.js";
import { openFunctions } from "./functions.js";
import { listenToKeys } from "./keys.js";
import { Pane } from "./pane.js";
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
  state.onChange(follow, () => ({ ...main.places(), ...side.places() }));
  prefersDark.onchange = follow;
  search.oninput = onSearch;
  byId("theme").onclick = toggleTheme;
  const showKeys = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
  byId("show-keys").onclick = showKeys;
  listenToKeys(main, {
    ...Object.fromEntries(views().map(({ name }, i) => [i + 1, () => state.go({ view: name })])),
    "/": () => search.select(),
    "?": showKeys,
    t: toggleTheme,
  });
  render();
}

start().catch((error) => {
  main.element.replaceChildren(failure(error));
  main.element.ariaBusy = "false";
});
