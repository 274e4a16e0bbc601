// The answers in a file from `everycall export --format=html`, which has no server to ask.
/** @import { Identity, Row } from "./types.js" */
import { searchTest } from "./state.js";

const holder = document.getElementById("saved");
/** @type {any} */
const saved = holder && JSON.parse(holder.textContent ?? "");
holder?.remove();

export const isSaved = Boolean(saved);

/**
 * What a row is ranked by, as on the server: with two files, by the size of the change.
 * @param {Row} row
 * @param {string} column
 * @returns {number}
 */
function rank(row, column) {
  if (column === "old" || column === "new") return (column === "old" ? row.old : row)?.self ?? 0;
  if (column === "self" || column === "inclusive" || column === "calls")
    return Math.abs(row[column] - (row.old?.[column] ?? 0));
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

/**
 * @param {string} topic
 * @param {URLSearchParams} query
 * @param {(id: number) => Identity} identity
 */
export function savedAnswer(topic, query, identity) {
  if (topic === "about") return { ...saved.about, names: saved.names };
  if (topic === "outline") return saved.outlines[Number(query.get("track"))];
  const answers = saved.events[query.get("event") ?? saved.about.events[0].name];
  if (!answers) throw new Error(`This file has no event ${query.get("event")}.`);
  if (topic === "summary") return answers.summary;
  const matches = searchTest(query.get("search") ?? "");
  /** @type {() => Row[]} */
  const found = () =>
    answers.functions.rows.filter((/** @type {Row} */ { id }) => matches?.(identity(id)) ?? true);
  if (topic === "functions") return page(found(), query, identity);
  if (topic === "matches") return { count: found().reduce((sum, { calls }) => sum + calls, 0) };
  if (topic === "tree") return answers[query.get("direction") ?? "down"];
  const answer = answers[topic]?.[query.get("id") ?? ""];
  if (answer) return answer;
  throw new Error(
    "This file holds that only for the costliest functions. " +
      "Open the original with everycall view for the rest.",
  );
}
