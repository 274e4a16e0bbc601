// The cells that every table is made of. With two files, each shows the change.
/** @import { Amounts, Cost, Name } from "./types.js" */
import { identity } from "./api.js";
import { make, stateLink } from "./dom.js";
import * as format from "./format.js";

/** @param {Name} named */
export function nameLabel({ name, label, isInlined }) {
  return make(
    "span",
    { className: "name", title: name },
    ...Object.entries(format.nameParts(label)).map(
      ([part, text]) => text && make("span", part, text),
    ),
    isInlined && make("span", "inlined", "inlined"),
  );
}

/** @param {number} id */
export const functionLink = (id) => stateLink({ fn: id, call: "" }, nameLabel(identity(id)));

/** @param {number} id */
export const nameCell = (id) => make("td", "wide", functionLink(id));

/** @param {number} id */
export function objectCell(id) {
  const { object, file } = identity(id);
  return make("td", { className: "object", title: `${object}\n${file}` }, format.baseName(object));
}

/** @type {(text: string, exact?: number) => HTMLElement} */
export function numberCell(text, exact) {
  return make(
    "td",
    { className: "number", title: exact === undefined ? "" : format.count(exact) },
    text,
  );
}

/** @param {number} difference */
export const trend = (difference) =>
  difference > 0 ? "worse" : difference < 0 ? "better" : "same";

/**
 * A number over a bar, with a remark after it.
 * @param {{ text: string, remark: string, share: number, kind: string, title: string }} content
 */
function barCell({ text, remark, share, kind, title }) {
  const cell = make(
    "td",
    { className: `number bar ${kind}`, title },
    make("span", "value", text),
    make("span", "remark", remark),
  );
  cell.style.setProperty("--share", String(Math.min(1, share || 0)));
  return cell;
}

/** @type {(value: number, whole: number) => HTMLElement} */
export function shareCell(value, whole) {
  return barCell({
    text: format.amount(value),
    remark: format.percent(value, whole),
    share: value / whole,
    kind: "",
    title: format.count(value),
  });
}

/**
 * @param {Amounts & { old?: Amounts, isBound?: boolean }} cost
 * @param {"self" | "inclusive"} field
 * @param {number} whole What a full bar stands for.
 */
export function costCell(cost, field, whole) {
  if (!cost.old) {
    const cell = shareCell(cost[field], whole);
    if (cost.isBound && field === "inclusive") {
      cell.prepend("≤ ");
      cell.title += " at most: the function is in a cycle of calls";
    }
    return cell;
  }
  const [before, after] = [cost.old[field], cost[field]];
  return barCell({
    text: format.signed(after - before),
    remark: format.growth(before, after),
    share: Math.abs(after - before) / whole,
    kind: trend(after - before),
    title: `${format.count(before)} → ${format.count(after)}`,
  });
}

/** @param {Cost} cost */
export function callsCell({ calls, old }) {
  if (!old || old.calls === calls) return numberCell(calls ? format.count(calls) : "–");
  return numberCell(`${format.count(old.calls)} → ${format.count(calls)}`);
}

/**
 * What a full bar stands for among these costs: their total, or with two files the largest change.
 * @param {(Amounts & { old?: Amounts })[]} costs
 * @param {"self" | "inclusive"} field
 * @param {number} total
 */
export function fullBar(costs, field, total) {
  if (!costs[0]?.old) return total;
  return Math.max(...costs.map((cost) => Math.abs(cost[field] - (cost.old?.[field] ?? 0))));
}
