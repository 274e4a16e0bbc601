// The bar that chooses which costs every view shows.
/** @import { Content } from "./types.js" */
import * as api from "./api.js";
import { byId, dropDown, make, stateLink } from "./dom.js";
import { describeEvent } from "./events.js";
import * as format from "./format.js";
import { rangeMenu } from "./range.js";
import { isSaved } from "./saved.js";
import * as state from "./state.js";

/** @type {(() => void)[]} */
const updaters = [];

/** @type {(key: string, label: string, options: [string, string][]) => HTMLElement} */
function menu(key, label, options) {
  const select = make(
    "select",
    { ariaLabel: label },
    ...options.map(([value, text]) => make("option", { value }, text)),
  );
  select.onchange = () => state.go({ [key]: select.value });
  updaters.push(() => (select.value = state.get(key) || options[0][0]));
  return make("label", {}, label, select);
}

/** @type {(key: string, label: string, choices: string[]) => HTMLElement | false} */
function choiceMenu(key, label, choices) {
  return (
    choices.length > 1 &&
    !isSaved &&
    menu(key, label, [
      ["", `All ${choices.length}`],
      ...choices.map((choice, i) => /** @type {[string, string]} */ ([String(i), choice])),
    ])
  );
}

/** @param {string[]} objects */
function libraryMenu(objects) {
  const boxes = objects.map((_, id) => make("input", { type: "checkbox", value: String(id) }));
  const summary = make("summary");
  const element = dropDown(
    summary,
    make(
      "div",
      {},
      make("p", "muted", "A hidden library’s cost goes to its callers."),
      ...objects.map((label, i) =>
        make("label", { title: label }, boxes[i], format.baseName(label) || "unknown"),
      ),
    ),
  );
  element.onchange = () =>
    state.go({
      hide: boxes
        .filter((box) => !box.checked)
        .map((box) => box.value)
        .join("."),
      zoom: "",
    });
  updaters.push(() => {
    const hidden = state.numbers("hide");
    for (const box of boxes) box.checked = !hidden.includes(Number(box.value));
    summary.textContent = hidden.length ? `Libraries: ${hidden.length} hidden` : "Libraries: all";
    element.classList.toggle("active", hidden.length > 0);
  });
  return element;
}

export function buildFilters() {
  const { files, events, parts, threads, objects, trace } = api.about;
  const range = trace !== undefined && !isSaved && rangeMenu(trace);
  if (range) updaters.push(range.update);
  const names = files.map(({ name }) => name).join("  →  ");
  const controls = [
    make("span", { className: "files", title: names }, names),
    events.length > 1 &&
      menu(
        "event",
        "Event",
        events.map((event) => [
          event.name,
          [...new Set([event.name, describeEvent(event)])].join(": "),
        ]),
      ),
    choiceMenu("part", "Part", parts),
    choiceMenu("thread", "Thread", threads),
    objects.length > 1 && !isSaved && libraryMenu(objects),
    api.about.hasInlined &&
      !isSaved &&
      menu("inlined", "Inlined", [
        ["", "In trees"],
        ["1", "Everywhere"],
        ["0", "Nowhere"],
      ]),
    range && range.element,
  ];
  byId("filters").prepend(...controls.filter((control) => control !== false));
}

export function updateFilters() {
  for (const update of updaters) update();
}

/**
 * Keeps the summary's remarks on the numbers in sight from every view.
 * @returns {Promise<Content>}
 */
export async function openNotes() {
  const { notes } = await api.summary().catch(() => ({ notes: [] })); // The view shows the error.
  const link = stateLink(
    { view: "summary" },
    `${format.counted(notes.length, "note")} on these numbers`,
  );
  return { element: Object.assign(link, { title: notes.join("\n"), hidden: !notes.length }) };
}
