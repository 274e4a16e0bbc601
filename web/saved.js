// The answers in a file from `everycall export --format=html`, which has no server to ask.
/** @import { CallPlace, Identity, Outline, Row } from "./types.js" */
import { searchTest } from "./state.js";

const holder = document.getElementById("saved");
/** @type {any} */
const saved = holder && JSON.parse(holder.textContent ?? "");
holder?.remove();

export const isSaved = Boolean(saved);

/** @type {(row: Row, column: string) => number} */
function rank(row, column) {
  if (column === "self" || column === "inclusive" || column === "calls") return row[column];
  return row.duration?.[/** @type {"min" | "median" | "p99" | "max"} */ (column)] ?? 0;
}

/**
 * @param {Row[]} rows
 * @param {URLSearchParams} query
 * @param {(id: number) => Identity} identity
 */
function page(rows, query, identity) {
  const column = query.get("sort") ?? "self";
  /** @param {Row} row */
  const text = ({ id }) =>
    column === "name" ? identity(id).label : identity(id).object.replace(/.*\//, "");
  if (column === "name" || column === "object") rows.sort((a, b) => text(a).localeCompare(text(b)));
  else rows.sort((a, b) => rank(b, column) - rank(a, column));
  if (Number(query.get("reverse"))) rows.reverse();
  const first = Number(query.get("first"));
  return { count: rows.length, rows: rows.slice(first, first + Number(query.get("count"))) };
}

let lastSearch = { search: "", sought: new Set() };

/**
 * Panning asks again and again, so the last answer is kept.
 * @type {(search: string) => Set<number>}
 */
function soughtFunctions(search) {
  const matches = searchTest(search);
  if (!matches) return new Set();
  if (search !== lastSearch.search) {
    const ids = Object.keys(saved.names).filter((id) => matches(saved.names[id]));
    lastSearch = { search, sought: new Set(ids.map(Number)) };
  }
  return lastSearch.sought;
}

/**
 * The calls of a track that the search finds. Of merged calls, the file names only the longest.
 * @type {(track: number, sought: Set<number>) => { id: number, call: CallPlace }[]}
 */
function matchesIn(track, sought) {
  /** @type {Outline} */
  const { calls } = saved.outlines[track];
  return calls.flatMap((spans, depth) =>
    spans
      .filter(([, , , , , , , id]) => sought.has(id))
      .map(([, , , , start, end, , id]) => ({ id, call: { track, depth, start, end } })),
  );
}

/**
 * The stretches that the calls cover, each at least a column wide.
 * @type {(calls: CallPlace[], column: number) => Outline["found"]}
 */
function stretchesOf(calls, column) {
  /** @type {[number, number][]} */
  const stretches = [];
  for (const { start, end } of calls.toSorted((a, b) => a.start - b.start)) {
    const [last, widened] = [stretches.at(-1), Math.max(end, start + column)];
    if (last && start <= last[1]) last[1] = Math.max(last[1], widened);
    else stretches.push([start, widened]);
  }
  return stretches;
}

/** @type {(a: CallPlace, b: CallPlace) => number} As on the server. */
const callOrder = (a, b) =>
  a.end - b.end || a.track - b.track || a.start - b.start || a.depth - b.depth;

/** @type {(topic: string, query: URLSearchParams, sought: Set<number>) => unknown} */
function timelineAnswer(topic, query, sought) {
  const [track, depth, start, end, columns, reverse] = [
    "track",
    "depth",
    "start",
    "end",
    "columns",
    "reverse",
  ].map((key) => Number(query.get(key)));
  if (topic === "outline") {
    const calls = matchesIn(track, sought).map(({ call }) => call);
    return { ...saved.outlines[track], found: stretchesOf(calls, (end - start) / columns) };
  }
  const direction = reverse ? -1 : 1;
  const [next = {}] = allMatches(sought)
    .filter(({ call }) => direction * callOrder(call, { track, depth, start, end }) > 0)
    .sort((a, b) => direction * callOrder(a.call, b.call));
  return next;
}

/** @param {Set<number>} sought */
const allMatches = (sought) =>
  [...saved.outlines.keys()].flatMap((track) => matchesIn(track, sought));

/**
 * @param {string} topic
 * @param {URLSearchParams} query
 * @param {(id: number) => Identity} identity
 */
export function savedAnswer(topic, query, identity) {
  if (topic === "about") return { ...saved.about, names: saved.names };
  const search = query.get("search") ?? "";
  const sought = soughtFunctions(search);
  if (topic === "outline" || topic === "next-match") return timelineAnswer(topic, query, sought);
  const answers = saved.events[query.get("event") ?? saved.about.events[0].name];
  if (!answers) throw new Error(`This file has no event ${query.get("event")}.`);
  if (topic === "summary") return answers.summary;
  /** @type {() => Row[]} */
  const found = () =>
    answers.functions.rows.filter((/** @type {Row} */ { id }) => !search || sought.has(id));
  if (topic === "functions") return page(found(), query, identity);
  if (topic === "matches") {
    const count = found().reduce((sum, { calls }) => sum + calls, 0);
    return { count, held: allMatches(sought).length };
  }
  if (topic === "tree") return answers[query.get("direction") ?? "down"];
  const answer = answers[topic]?.[query.get("id") ?? ""];
  if (answer) return answer;
  throw new Error(
    "This file holds that only for the costliest functions. " +
      "Open the original with everycall view for the rest.",
  );
}
