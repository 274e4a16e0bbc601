// The selected function's source and instructions, with the cost of each line.
/** @import { CallSite, Content, File, Line, Source } from "./types.js" */
import * as api from "./api.js";
import { functionLink, nameLabel, shareCell } from "./cells.js";
import { make, message, section, stateLink, switcher, table } from "./dom.js";
import * as format from "./format.js";
import * as state from "./state.js";

const CHEAP_SHARE = 0.01;

/** @type {(line: Line | undefined, whole: number) => HTMLElement} */
const selfCell = (line, whole) => (line?.self ? shareCell(line.self, whole) : make("td"));

/** @type {(calls: CallSite[], whole: number, gutters: number) => HTMLElement[]} */
function callRows(calls, whole, gutters) {
  return calls.map((call) =>
    make(
      "tr",
      "call-site",
      shareCell(call.inclusive, whole),
      make("td", { colSpan: gutters }),
      make(
        "td",
        "wide",
        make(
          "div",
          "indented",
          `↳ ${format.counted(call.calls, "call")} to\u00a0`,
          functionLink(call.id),
        ),
      ),
    ),
  );
}

/**
 * A line's row, and the rows of its costly calls. A button on the line shows the cheap ones.
 * @type {(row: HTMLElement, calls: CallSite[], whole: number) => HTMLElement[]}
 */
function withCalls(row, calls, whole) {
  const rows = callRows(calls, whole, row.children.length - 2);
  const cheap = rows.filter((_, i) => calls[i].inclusive < CHEAP_SHARE * whole);
  for (const each of cheap) each.hidden = true;
  const button = make(
    "button",
    { className: "badge", ariaExpanded: "false" },
    format.counted(cheap.length, "cheap callee"),
  );
  button.onclick = () => {
    button.ariaExpanded = String(cheap[0].hidden);
    for (const each of cheap) each.hidden = !each.hidden;
  };
  if (cheap.length) row.lastElementChild?.append(button);
  return [row, ...rows];
}

/** @type {(line: Line) => number} A recursive call only repeats the other lines. */
const lineCost = (line) =>
  line.calls
    .filter((call) => call.id !== state.selectedFunction())
    .reduce((sum, call) => sum + call.inclusive, line.self);

/** @type {(rows: HTMLElement[], lines: (Line | undefined)[]) => void} */
function markHottest(rows, lines) {
  const costs = lines.map((line) => (line ? lineCost(line) : 0));
  rows[costs.indexOf(costs.reduce((a, b) => Math.max(a, b), 1))]?.classList.add("hottest");
}

/** @type {(file: File, whole: number) => HTMLElement} */
function fileSection({ path, lines, text = {}, problem }, whole) {
  const costs = new Map(lines.map((line) => [line.line, line]));
  const numbers = [...new Set([...Object.keys(text).map(Number), ...costs.keys()])].sort(
    (a, b) => a - b,
  );
  const own = numbers.map((number) =>
    make(
      "tr",
      {},
      selfCell(costs.get(number), whole),
      make("td", "number gutter", number ? String(number) : "?"),
      make("td", "code", text[number]),
    ),
  );
  markHottest(
    own,
    numbers.map((number) => costs.get(number)),
  );
  const rows = numbers.flatMap((number, i) => [
    ...(i && number > numbers[i - 1] + 1 && !problem
      ? [make("tr", "gap", make("td"), make("td", "number gutter", "⋯"), make("td"))]
      : []),
    ...withCalls(own[i], costs.get(number)?.calls ?? [], whole),
  ]);
  return section(
    path === "???" ? "No line information" : path,
    problem && make("p", "muted", problem),
    table([">Cost", ">Line", ""], rows),
  );
}

/** @type {(source: Source, whole: number) => HTMLElement[]} */
function sourceLines({ files }, whole) {
  if (!files.length) return [message("This file records no lines for the function.")];
  return files.map((file) => fileSection(file, whole));
}

/** @type {(source: Source, whole: number) => HTMLElement[]} */
function inlinedFunctions({ inlined }, whole) {
  if (!inlined.length)
    return [
      message(
        "No inlined function is recorded here. Record with everycall count --read-inline-info=yes.",
      ),
    ];
  return [
    table(
      [">Self", "Inlined function"],
      inlined.map((share) =>
        make(
          "tr",
          {},
          shareCell(share.self, whole),
          make("td", "wide", share.name ? nameLabel(share) : "its own code"),
        ),
      ),
    ),
  ];
}

/** @type {(source: Source, whole: number) => HTMLElement[]} */
function disassembly({ instructions, problem }, whole) {
  if (!instructions.length)
    return [
      message(
        problem ??
          "No instructions are recorded here. Record with everycall count --dump-instr=yes.",
      ),
    ];
  const own = instructions.map((instruction, i) => {
    const { file, line } = instruction;
    const isNewLine =
      line && (line !== instructions[i - 1]?.line || file !== instructions[i - 1].file);
    return make(
      "tr",
      {},
      selfCell(instruction, whole),
      make(
        "td",
        { className: "gutter", title: file },
        isNewLine ? `${format.baseName(file)}:${line}` : "",
      ),
      make("td", "number gutter", instruction.address),
      make("td", "code", instruction.text),
    );
  });
  markHottest(own, instructions);
  return [
    ...(problem ? [make("p", "note", problem)] : []),
    table(
      [">Cost", "Line", ">Address", "Instruction"],
      own.flatMap((row, i) => withCalls(row, instructions[i].calls, whole)),
    ),
  ];
}

/** @returns {Promise<Content>} */
export async function openSource() {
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
  const level = state.get("level");
  const build =
    level === "inlined" ? inlinedFunctions : level === "instructions" ? disassembly : sourceLines;
  const scroller = make(
    "div",
    { className: "scroller page listing", tabIndex: 0 },
    ...build(source, row?.inclusive ?? 0),
  );
  const hint = api.about.trace
    ? "A trace has no costs for lines; everycall count records those."
    : `${api.isDiff() ? "The new file’s costs. " : ""}Shares are of this function’s inclusive cost.`;
  return {
    element: make(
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
        make("span", "hint", hint),
      ),
      scroller,
    ),
    shown() {
      const hottest = scroller.querySelector(".hottest");
      if (hottest && hottest.getBoundingClientRect().bottom > innerHeight)
        hottest.scrollIntoView({ block: "center" });
      scroller.focus({ preventScroll: true });
    },
  };
}
