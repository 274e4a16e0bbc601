// The table of all functions. The server sorts and searches; rows arrive as they are scrolled to.
/** @import { Content, Row } from "./types.js" */
import * as api from "./api.js";
import { callsCell, costCell, fullBar, nameCell, numberCell, objectCell } from "./cells.js";
import { failure, make, message } from "./dom.js";
import * as format from "./format.js";
import { makeNavigable, markSelected, revealSelected, standsFor } from "./rows.js";
import * as state from "./state.js";

const PAGE_SIZE = 100;

/** @typedef {{ key: string, title: string, cell: (row: Row) => HTMLElement, kind?: string }} Column */

/** @type {(key: "median" | "p99" | "max", title: string) => Column} */
const durationColumn = (key, title) => ({
  key,
  title,
  kind: "number",
  cell: ({ duration }) =>
    numberCell(duration ? format.duration(duration[key]) : "–", duration?.[key]),
});

/** @type {(key: string, title: string, value: (row: Row) => number) => Column} */
const amountColumn = (key, title, value) => ({
  key,
  title,
  kind: "number optional",
  cell: (row) => numberCell(format.amount(value(row)), value(row)),
});

/** @type {(key: "fromCalls" | "fromCostPerCall", title: string) => Column} */
const shareColumn = (key, title) => ({
  key,
  title,
  kind: "number optional",
  cell: (row) => numberCell(format.signed(row[key] ?? 0), row[key]),
});

/**
 * @param {Row[]} firstRows
 * @param {number} total
 * @returns {Column[]}
 */
function chooseColumns(firstRows, total) {
  const isDiff = api.isDiff();
  /** @type {(key: "self" | "inclusive", title: string) => Column} */
  const costColumn = (key, title) => {
    const whole = fullBar(firstRows, key, total);
    return {
      key,
      title: isDiff ? `${title} change` : title,
      kind: "number",
      cell: (row) => costCell(row, key, whole),
    };
  };
  return [
    costColumn("self", "Self"),
    ...(isDiff
      ? [
          amountColumn("old", "Old self", (row) => row.old?.self ?? 0),
          amountColumn("new", "New self", (row) => row.self),
        ]
      : []),
    ...(firstRows[0].fromCalls === undefined
      ? []
      : [shareColumn("fromCalls", "From calls"), shareColumn("fromCostPerCall", "From cost/call")]),
    costColumn("inclusive", "Inclusive"),
    { key: "calls", title: "Calls", kind: "number", cell: callsCell },
    ...(api.about.trace && !isDiff
      ? [
          durationColumn("median", "Median"),
          { ...durationColumn("p99", "p99"), kind: "number optional" },
          durationColumn("max", "Max"),
        ]
      : []),
    { key: "name", title: "Function", cell: (row) => nameCell(row.id) },
    {
      key: "object",
      title: "Library",
      kind: api.about.trace || isDiff ? "optional" : "",
      cell: (row) => objectCell(row.id),
    },
  ];
}

/**
 * @param {Column} column
 * @param {{ sort: string, reverse: number }} order
 */
function heading({ key, title, kind = "" }, { sort, reverse }) {
  const isSorted = key === sort;
  const descends = kind.includes("number") !== Boolean(reverse);
  const onclick = () => state.go({ sort: key, reverse: isSorted && !reverse ? 1 : "" });
  return make(
    "th",
    { className: kind, ariaSort: isSorted ? (descends ? "descending" : "ascending") : null },
    make("button", { onclick }, title),
  );
}

/**
 * @param {Column[]} columns
 * @param {Row} row
 */
function tableRow(columns, row) {
  return standsFor(
    make(
      "tr",
      {},
      ...columns.map((column) => {
        const cell = column.cell(row);
        cell.classList.toggle("optional", column.kind?.includes("optional") ?? false);
        return cell;
      }),
    ),
    row.id,
  );
}

/** @type {(rowCount?: number) => Promise<Content>} */
export async function openFunctions(rowCount = 0) {
  const query = {
    sort: state.get("sort") || "self",
    reverse: state.numbers("reverse")[0] ?? 0,
    search: state.get("search"),
    count: PAGE_SIZE,
  };
  const [summary, first] = await Promise.all([
    api.summary(),
    api.functions({ ...query, count: Math.max(PAGE_SIZE, rowCount) }),
  ]);
  if (!first.count) {
    return {
      element: message(
        query.search
          ? `No function matches “${query.search}”.`
          : "Nothing ran within these filters.",
      ),
    };
  }

  const columns = chooseColumns(first.rows, summary.total.inclusive);
  const body = make("tbody");
  const table = make(
    "table",
    { className: "rows", role: "grid", ariaLabel: "Functions" },
    make("thead", {}, make("tr", {}, ...columns.map((column) => heading(column, query)))),
    body,
  );
  const footer = make("p", "footer");
  makeNavigable(table);

  const nearEnd = new IntersectionObserver(([entry]) => {
    if (!entry.isIntersecting) return;
    nearEnd.disconnect();
    api.functions({ ...query, first: body.children.length }).then(
      (page) => append(page.rows),
      (error) => footer.replaceChildren(failure(error)),
    );
  });
  /** @param {Row[]} rows */
  function append(rows) {
    body.append(...rows.map((row) => tableRow(columns, row)));
    markSelected(body);
    const hasMore = body.children.length < first.count;
    footer.textContent = hasMore ? "Loading more…" : format.counted(first.count, "function");
    if (hasMore) nearEnd.observe(footer);
  }
  append(first.rows);
  return {
    element: make("div", "scroller", table, footer),
    update: () => markSelected(body),
    reveal: () => revealSelected(body),
    layout: () => body.children.length,
    shown: () => table.focus({ preventScroll: true }),
  };
}
