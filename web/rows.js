// Selection and arrow keys for a table whose rows stand for functions.
import * as state from "./state.js";

/** @param {Element | null | undefined} row */
export const functionOf = (row) =>
  row instanceof HTMLElement && row.dataset.id ? Number(row.dataset.id) : undefined;

/**
 * @param {HTMLElement} row
 * @param {number} id
 */
export function standsFor(row, id) {
  row.dataset.id = String(id);
  row.tabIndex = -1;
  for (const link of row.querySelectorAll("a")) link.tabIndex = -1;
  return row;
}

/** @param {Element | null} row */
export const scrollTo = (row) =>
  row?.querySelector(".base")?.scrollIntoView({ block: "nearest", inline: "nearest" });

/** @param {Element | null | undefined} row */
export function moveTo(row) {
  if (!(row instanceof HTMLElement) || functionOf(row) === undefined) return;
  row.focus({ preventScroll: true });
  scrollTo(row);
  state.adjust({ fn: functionOf(row), call: "" });
}

/** @param {HTMLElement} body */
export function markSelected(body) {
  const id = state.selectedFunction();
  for (const row of body.children)
    row.ariaSelected = String(id !== undefined && functionOf(row) === id);
}

/**
 * The row that has the focus, or else the first of the selected function.
 * @param {HTMLElement} body
 */
export const currentRow = (body) =>
  body.querySelector("tr:focus-within[aria-selected=true]") ??
  body.querySelector("tr[aria-selected=true]") ??
  body.querySelector("tr:focus-within");

/** @param {HTMLElement} body */
export const revealSelected = (body) =>
  state.selectedFunction() === undefined || scrollTo(currentRow(body));

/** @param {HTMLTableElement} table */
export function makeNavigable(table) {
  const body = table.tBodies[0];
  table.tabIndex = 0;
  body.addEventListener("click", (event) => {
    const row = /** @type {Element} */ (event.target).closest("tr");
    row?.focus({ preventScroll: true });
    if (functionOf(row) !== undefined) state.go({ fn: functionOf(row), call: "" });
  });
  table.addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (target.closest("thead")) return;
    const rows = [...body.children].filter((row) => functionOf(row) !== undefined);
    const at = rows.indexOf(currentRow(body) ?? body);
    /** @type {Record<string, number>} */
    const targets = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + 20,
      PageUp: at - 20,
      Home: 0,
      End: rows.length,
    };
    if (!event.altKey && event.key in targets)
      moveTo(rows[Math.max(0, Math.min(rows.length - 1, targets[event.key]))]);
    else if (event.key === "Enter" && at >= 0)
      state.go({ view: "source", fn: functionOf(rows[at]) });
    else return;
    event.preventDefault();
  });
}
