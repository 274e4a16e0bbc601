// The selected function's source and instructions. It opens on the costliest line, and steps on.
/** @import { Content, Source } from "./types.js" */
/** @import { Listing, Stop } from "./listing.js" */
import * as api from "./api.js";
import { nameLabel, shareCell } from "./cells.js";
import { make, message, stateLink, switcher, table } from "./dom.js";
import * as format from "./format.js";
import { instructionListing, lineListing } from "./listing.js";
import * as state from "./state.js";

const MOST_RANKED = 100;

/** @type {(text: string) => Listing} */
const nothing = (text) => ({ elements: [message(text)], stops: [] });

/** @type {(source: Source, whole: number) => Listing} */
function inlinedFunctions({ inlined }, whole) {
  if (!inlined.length)
    return nothing(
      "No inlined function is recorded here. Record with everycall count --read-inline-info=yes.",
    );
  const rows = inlined.map((share) =>
    make(
      "tr",
      {},
      shareCell(share.self, whole),
      make("td", "wide", share.name ? nameLabel(share) : "its own code"),
    ),
  );
  return { elements: [table([">Self", "Inlined function"], rows)], stops: [] };
}

/** @type {(source: Source, whole: number) => Listing} */
function build(source, whole) {
  if (state.get("level") === "inlined") return inlinedFunctions(source, whole);
  if (state.get("level") !== "instructions")
    return source.files.length
      ? lineListing(source, whole)
      : nothing("This file records no lines for the function.");
  return source.instructions.length
    ? instructionListing(source, whole)
    : nothing(
        source.problem ??
          "No instructions are recorded here. Record with everycall count --dump-instr=yes.",
      );
}

/** Leads through the lines in the order of their costs. */
class Guide {
  /** @type {Stop | undefined} */
  current;

  /**
   * @param {Stop[]} stops
   * @param {Source["files"]} files
   * @param {number} whole
   */
  constructor(stops, files, whole) {
    this.stops = stops.toSorted((a, b) => b.cost - a.cost);
    /** @type {(value: string, cost: number, label: string) => HTMLElement} */
    const option = (value, cost, label) =>
      make("option", { value }, `${format.percent(cost, whole)}  ${label}`);
    this.lines = make(
      "select",
      { ariaLabel: "Line", title: "Lines by their cost, with what they call" },
      ...this.stops
        .slice(0, MOST_RANKED)
        .map(({ key, cost, path, line }) =>
          option(key, cost, `line ${line || "?"}, ${format.baseName(path)}`),
        ),
    );
    this.files = make(
      "select",
      { ariaLabel: "File", title: "Files by the cost of their lines and calls" },
      ...files
        .filter(({ path }) => stops.some((stop) => stop.path === path))
        .toSorted((a, b) => b.inclusive - a.inclusive)
        .map(({ path, inclusive }) => option(path, inclusive, format.baseName(path) || "unknown")),
    );
    this.lines.onchange = () => state.adjust({ line: this.lines.value });
    this.files.onchange = () =>
      state.adjust({ line: this.stops.find(({ path }) => path === this.files.value)?.key });
  }

  tools() {
    /** @type {(sign: string, title: string, step: number) => HTMLElement} */
    const button = (sign, title, step) =>
      make(
        "button",
        { className: "icon", title, ariaLabel: title, onclick: () => this.step(step) },
        sign,
      );
    return make(
      "div",
      "guide",
      button("‹", "Costlier line (P)", -1),
      button("›", "Cheaper line (N)", 1),
      this.lines,
      this.files.length > 1 && this.files,
    );
  }

  /** @param {number} step */
  step(step) {
    const { stops, current } = this;
    if (current)
      state.adjust({ line: stops.at((stops.indexOf(current) + step) % stops.length)?.key });
  }

  /** @param {string | undefined} placed The line at which the scroll position was kept. */
  update(placed) {
    const stop = this.stops.find(({ key }) => key === state.get("line")) ?? this.stops[0];
    if (stop === this.current) return;
    for (const row of this.current?.rows ?? []) row.classList.remove("hottest");
    for (const row of stop.rows) row.classList.add("hottest");
    if (this.current || stop.key !== placed) stop.rows[0].scrollIntoView({ block: "center" });
    [this.current, this.lines.value, this.files.value] = [stop, stop.key, stop.path];
  }
}

/** @type {(layout?: string) => Promise<Content>} */
export async function openSource(layout) {
  const id = state.selectedFunction();
  if (id === undefined)
    return {
      element: message(
        "Select a function first, for example in ",
        stateLink({ view: "functions" }, "the table"),
        ".",
      ),
    };
  const [source, { row }] = await Promise.all([api.source(id), api.details(id)]);
  const whole = row?.inclusive ?? 0;
  const { elements, stops } = build(source, whole);
  const guide = stops.length ? new Guide(stops, source.files, whole) : undefined;
  const scroller = make("div", { className: "scroller listing", tabIndex: 0 }, ...elements);
  const hint = api.about.trace
    ? "A trace has no costs for lines; everycall count records those."
    : `${api.isDiff() ? "The new file’s costs. " : ""}Shares are of this function’s inclusive cost.`;
  const element = make(
    "div",
    "stack",
    make(
      "div",
      "tools",
      !api.about.trace &&
        switcher("level", {
          lines: "Lines",
          inlined: "Inlined functions",
          instructions: "Instructions",
        }),
      guide?.tools(),
      make("span", "hint", hint),
    ),
    scroller,
  );
  element.onkeydown = (event) => {
    const step = { n: 1, p: -1 }[event.key.toLowerCase()];
    if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    guide?.step(step);
  };
  return {
    element,
    update: () => guide?.update(layout),
    layout: () => guide?.current?.key,
    shown: () => scroller.focus({ preventScroll: true }),
  };
}
