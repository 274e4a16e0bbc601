// The rows of the Source view: lines, or instructions under their lines, with what each calls.
/** @import { File, Instruction, Line, Source } from "./types.js" */
import { functionLink, nameLabel, shareCell } from "./cells.js";
import { make, section, stateLink, table } from "./dom.js";
import * as format from "./format.js";
import * as state from "./state.js";

const CHEAP_SHARE = 0.01;

/**
 * A source line that has cost. Its key names it in the address, and `rows` has the costliest first.
 * @typedef {{ key: string, path: string, line: number, cost: number, rows: HTMLElement[] }} Stop
 * @typedef {{ elements: HTMLElement[], stops: Stop[] }} Listing
 */

/** @type {(file: number, line: number) => string} */
const keyOf = (file, line) => `${state.selectedFunction()}.${file}.${line}`;

/** @type {(line: Line | undefined, whole: number) => HTMLElement} */
const selfCell = (line, whole) => (line?.self ? shareCell(line.self, whole) : make("td"));

/** @param {Line} line */
const calleesOf = ({ calls, inlined }) =>
  [
    ...calls.map(({ id, calls: count, inclusive }) => ({
      inclusive,
      words: [count ? `↳ ${format.counted(count, "call")} to\u00a0` : "↳\u00a0", functionLink(id)],
    })),
    ...inlined.map((callee) => ({
      inclusive: callee.inclusive,
      words: ["↳ inlined\u00a0", nameLabel(callee)],
    })),
  ].sort((a, b) => b.inclusive - a.inclusive);

/**
 * A line's row, and the rows of its costly calls. A button on the line shows the cheap ones.
 * @type {(row: HTMLElement, line: Line | undefined, whole: number) => HTMLElement[]}
 */
function withCalls(row, line, whole) {
  const rows = (line ? calleesOf(line) : []).map(({ inclusive, words }) =>
    make(
      "tr",
      { className: "call-site", hidden: inclusive < CHEAP_SHARE * whole },
      shareCell(inclusive, whole),
      make("td"),
      make("td", "wide", make("div", "indented", ...words)),
    ),
  );
  const cheap = rows.filter(({ hidden }) => hidden);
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

/** @type {(file: File, index: number, source: Source, whole: number) => Listing} */
function fileListing({ path, lines, text = {}, problem }, index, { instructions }, whole) {
  const costs = new Map(lines.map((line) => [line.line, line]));
  const compiled = new Set(instructions.flatMap(({ file, line }) => (file === path ? [line] : [])));
  const numbers = [...new Set([...Object.keys(text).map(Number), ...costs.keys()])].sort(
    (a, b) => a - b,
  );
  /** @type {Stop[]} */
  const stops = [];
  const rows = numbers.flatMap((number, i) => {
    const [line, key, label] = [costs.get(number), keyOf(index, number), String(number || "?")];
    const gutter = compiled.has(number)
      ? Object.assign(stateLink({ level: "instructions", line: key }, label), {
          title: "Show its instructions",
        })
      : label;
    const row = make(
      "tr",
      {},
      selfCell(line, whole),
      make("td", "number gutter", gutter),
      make("td", "code", text[number]),
    );
    if (line?.inclusive) stops.push({ key, path, line: number, cost: line.inclusive, rows: [row] });
    const gap = make("tr", "gap", make("td"), make("td", "number gutter", "⋯"), make("td"));
    const hasGap = i > 0 && number > numbers[i - 1] + 1 && !problem;
    return [...(hasGap ? [gap] : []), ...withCalls(row, line, whole)];
  });
  const element = section(
    path === "???" ? "No line information" : path,
    problem && make("p", "muted", problem),
    table([">Cost", ">Line", ""], rows),
  );
  return { elements: [element], stops };
}

/** @type {(source: Source, whole: number) => Listing} */
export function lineListing(source, whole) {
  const files = source.files.map((file, index) => fileListing(file, index, source, whole));
  return {
    elements: files.flatMap(({ elements }) => elements),
    stops: files.flatMap(({ stops }) => stops),
  };
}

/**
 * Neighbours that come from one line.
 * @param {Instruction[]} instructions
 */
function runsOf(instructions) {
  /** @type {Instruction[][]} */
  const runs = [];
  instructions.forEach((instruction, i) => {
    const before = instructions[i - 1];
    if (instruction.line !== before?.line || instruction.file !== before.file) runs.push([]);
    runs[runs.length - 1].push(instruction);
  });
  return runs;
}

/** @type {(source: Source, whole: number) => Listing} */
export function instructionListing({ files, instructions, problem }, whole) {
  /** @type {Map<string, Stop & { highest: number }>} */
  const stops = new Map();
  const listing = table([">Cost", ">Address", "Instruction"], []);
  listing.tBodies[0].remove();
  for (const run of runsOf(instructions)) {
    const { file: path, line } = run[0];
    const index = files.findIndex((file) => file.path === path);
    const key = keyOf(index, line);
    const stop = stops.get(key) ?? { key, path, line, cost: 0, highest: 0, rows: [] };
    stops.set(key, stop);
    const heading = make(
      "th",
      { colSpan: 3, className: "code", scope: "rowgroup", title: path },
      stateLink({ level: "lines", line: key }, `${format.baseName(path)}:${line}`),
      `  ${files[index]?.text?.[line]?.trim() ?? ""}`,
    );
    const body = make("tbody", {}, line > 0 && make("tr", "origin", heading));
    for (const instruction of run) {
      const row = make(
        "tr",
        {},
        selfCell(instruction, whole),
        make("td", "number gutter", instruction.address),
        make("td", "code", instruction.text),
      );
      stop.cost = Math.min(whole, stop.cost + instruction.inclusive);
      if (instruction.inclusive > stop.highest) stop.rows.unshift(row);
      else stop.rows.push(row);
      stop.highest = Math.max(stop.highest, instruction.inclusive);
      body.append(...withCalls(row, instruction, whole));
    }
    listing.append(body);
  }
  return {
    elements: [...(problem ? [make("p", "note", problem)] : []), listing],
    stops: [...stops.values()],
  };
}
