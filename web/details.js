// The side pane: all about the selected function, with its callers and callees.
/** @import { Content, Details, Row } from "./types.js" */
import * as api from "./api.js";
import { durationSection } from "./calls.js";
import {
  callsCell,
  costCell,
  fullBar,
  functionLink,
  nameCell,
  nameLabel,
  numberCell,
} from "./cells.js";
import { shareCell } from "./cells.js";
import { make, message, section, stateLink, table } from "./dom.js";
import * as format from "./format.js";
import * as state from "./state.js";

const SHOWN_AT_FIRST = 8;
const BUCKETS_AT_FIRST = 12;

/** @type {(row: Row, total: number) => HTMLElement} */
function facts(row, total) {
  /** @type {(label: string, cell: HTMLElement) => HTMLElement} */
  const fact = (label, cell) => make("tr", {}, make("th", { scope: "row" }, label), cell);
  const { calls, inclusive, old, fromCalls, fromCostPerCall = 0 } = row;
  const whole = old ? Math.max(fullBar([row], "self", 0), fullBar([row], "inclusive", 0)) : total;
  /** @param {{ calls: number, inclusive: number }} cost */
  const each = (cost) =>
    cost.calls ? format.amount(Math.round(cost.inclusive / cost.calls)) : "–";
  return make(
    "table",
    "facts",
    make(
      "tbody",
      {},
      fact("Self", costCell(row, "self", whole)),
      ...(fromCalls === undefined || row.self === old?.self
        ? []
        : [
            fact("  from calls", numberCell(format.signed(fromCalls), fromCalls)),
            fact(
              "  from cost per call",
              numberCell(format.signed(fromCostPerCall), fromCostPerCall),
            ),
          ]),
      fact("Inclusive", costCell(row, "inclusive", whole)),
      fact("Calls", callsCell(row)),
      calls > 0 &&
        fact(
          "Inclusive per call",
          numberCell((old ? `${each(old)} → ` : "") + each({ calls, inclusive })),
        ),
    ),
  );
}

/**
 * A table of which only some rows show until the rest is asked for.
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 * @param {HTMLElement[]} shown
 */
function shortTable(headings, rows, shown = rows.slice(0, SHOWN_AT_FIRST)) {
  const element = table(headings, shown);
  const more = make("button", "more", `Show all ${format.count(rows.length)}`);
  more.onclick = () => {
    element.tBodies[0].append(...rows);
    more.remove();
  };
  return make("div", {}, element, rows.length > shown.length && more);
}

/** @param {number} id */
function recursionCell(id) {
  const title = "These calls lead back to the function, so their cost may overlap with other rows.";
  const badge = make("span", { className: "badge", title }, "recursion");
  return make("td", "wide", make("div", "indented", functionLink(id), badge));
}

/** @type {(title: string, costs: Details["callers"], row: Row) => HTMLElement | false} */
function neighbours(title, costs, row) {
  const whole = fullBar(costs, "inclusive", row.inclusive);
  return (
    costs.length > 0 &&
    section(
      title,
      shortTable(
        [api.isDiff() ? ">Change" : ">Cost", "Function", ">Calls"],
        costs.map((cost) =>
          make(
            "tr",
            {},
            costCell(cost, "inclusive", whole),
            cost.isRecursion ? recursionCell(cost.id) : nameCell(cost.id),
            callsCell(cost),
          ),
        ),
      ),
    )
  );
}

/**
 * The function's cost for each value or range of an argument, from `--separate-par`.
 * @param {Details["buckets"]} buckets
 */
function bucketChart(buckets) {
  const whole = fullBar(
    buckets,
    "inclusive",
    buckets.reduce((sum, { inclusive }) => sum + inclusive, 0),
  );
  const rows = buckets.map((bucket) =>
    make(
      "tr",
      { ariaCurrent: String(bucket.id === state.selectedFunction()) },
      make(
        "td",
        { className: "object", title: bucket.label },
        stateLink({ fn: bucket.id, call: "" }, bucket.label),
      ),
      Object.assign(costCell(bucket, "inclusive", whole), { width: "100%" }),
      callsCell(bucket),
      numberCell(bucket.calls ? format.amount(Math.round(bucket.inclusive / bucket.calls)) : "–"),
    ),
  );
  const costliest = new Set(
    [...buckets].sort((a, b) => format.weight(b) - format.weight(a)).slice(0, BUCKETS_AT_FIRST),
  );
  return (
    buckets.length > 0 &&
    section(
      "By argument",
      shortTable(
        ["Argument", api.isDiff() ? ">Change" : ">Inclusive", ">Calls", ">Per call"],
        rows,
        rows.filter((row, i) => costliest.has(buckets[i]) || row.ariaCurrent === "true"),
      ),
    )
  );
}

/** @param {string} object Of a function that the filters leave nothing of. */
function absence(object) {
  const hidden = state.numbers("hide");
  const others = hidden.filter((index) => api.about.objects[index] !== object);
  if (others.length === hidden.length)
    return message("This function did not run within these filters.");
  return message(
    `This function is hidden with ${format.baseName(object) || "its library"}, and its cost is its callers’. `,
    stateLink({ hide: others.join(".") }, "Show the library"),
  );
}

/** @type {(cycles: number[], row: Row) => HTMLElement} */
function cycleSection(cycles, { self }) {
  const rows = ["Executing", "Waiting for memory", "Mispredicted branches"].map((cause, i) =>
    make("tr", {}, shareCell(cycles[i], self), make("td", "wide", cause)),
  );
  return section("Its own cycles", table([">Cycles", "Cause"], rows));
}

/** @returns {Promise<Content>} */
export async function openDetails() {
  const id = state.selectedFunction() ?? 0;
  const [summary, details] = await Promise.all([api.summary(), api.details(id)]);
  const { row, durations } = details;
  const { name, object, file } = api.identity(id);
  const label = nameLabel(api.identity(id));
  const place = [object, file].map(format.baseName).filter(Boolean).join(" · ");
  const heading = make("h1", { tabIndex: -1 }, label);
  return {
    heading,
    element: make(
      "div",
      "scroller page",
      make(
        "div",
        "heading",
        heading,
        make(
          "button",
          {
            className: "icon",
            title: "Close (Esc)",
            ariaLabel: "Close",
            onclick: () => state.go({ fn: "", call: "" }),
          },
          "×",
        ),
      ),
      api.identity(id).label !== name &&
        make("details", "full-name", make("summary", {}, "Full name"), name),
      make(
        "p",
        { className: "muted", title: `${object}\n${file}` },
        place,
        place && " · ",
        stateLink({ view: "source" }, "Source"),
      ),
      ...(row
        ? [
            facts(row, summary.total.inclusive),
            details.cycles && cycleSection(details.cycles, row),
            durations && durationSection(row, durations),
            bucketChart(details.buckets),
            neighbours("Callers", details.callers, row),
            neighbours("Callees", details.callees, row),
          ]
        : [absence(object)]),
    ),
  };
}
