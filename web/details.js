// The side pane: all about the selected function, with its callers and callees.
/** @import { Content, Cost, Details, Row } from "./types.js" */
import * as api from "./api.js";
import { durationSection } from "./calls.js";
import { callsCell, costCell, fullBar, nameCell, nameLabel, numberCell } from "./cells.js";
import { make, message, section, stateLink, table } from "./dom.js";
import * as format from "./format.js";
import * as state from "./state.js";

const SHOWN_AT_FIRST = 8;

/** @type {(row: Row, total: number) => HTMLElement} */
function facts(row, total) {
  /** @type {(label: string, cell: HTMLElement) => HTMLElement} */
  const fact = (label, cell) => make("tr", {}, make("th", { scope: "row" }, label), cell);
  const { calls, inclusive, old } = row;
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
 * A table of which only the top shows until it is asked for.
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 */
function shortTable(headings, rows) {
  const element = table(headings, rows.slice(0, SHOWN_AT_FIRST));
  const more = make("button", "more", `Show all ${format.count(rows.length)}`);
  more.onclick = () => {
    element.tBodies[0].append(...rows);
    more.remove();
  };
  return make("div", {}, element, rows.length > SHOWN_AT_FIRST && more);
}

/** @type {(title: string, costs: Cost[], row: Row) => HTMLElement | false} */
function neighbours(title, costs, row) {
  const whole = fullBar(costs, "inclusive", row.inclusive);
  return (
    costs.length > 0 &&
    section(
      title,
      shortTable(
        [api.isDiff() ? ">Change" : ">Cost", "Function", ">Calls"],
        costs.map((cost) =>
          make("tr", {}, costCell(cost, "inclusive", whole), nameCell(cost.id), callsCell(cost)),
        ),
      ),
    )
  );
}

/**
 * The function's cost for each value or range of an argument, from `count --separate-par`.
 * @param {Details["buckets"]} buckets
 */
function bucketChart(buckets) {
  const whole = fullBar(
    buckets,
    "inclusive",
    buckets.reduce((sum, { inclusive }) => sum + inclusive, 0),
  );
  return (
    buckets.length > 0 &&
    section(
      "By argument",
      table(
        ["Argument", api.isDiff() ? ">Change" : ">Inclusive", ">Calls", ">Per call"],
        buckets.map((bucket) =>
          make(
            "tr",
            { ariaCurrent: String(bucket.id === state.selectedFunction()) },
            make(
              "td",
              { className: "object", title: bucket.label },
              stateLink({ fn: bucket.id }, bucket.label),
            ),
            Object.assign(costCell(bucket, "inclusive", whole), { width: "100%" }),
            callsCell(bucket),
            numberCell(
              bucket.calls ? format.amount(Math.round(bucket.inclusive / bucket.calls)) : "–",
            ),
          ),
        ),
      ),
    )
  );
}

/** @returns {Promise<Content>} */
export async function openDetails() {
  const id = state.selectedFunction() ?? 0;
  const [summary, details] = await Promise.all([api.summary(), api.details(id)]);
  const { row, durations } = details;
  const { name, object, file } = api.identity(id);
  const label = nameLabel(api.identity(id));
  const place = [object, file].map(format.baseName).filter(Boolean).join(" · ");
  return {
    element: make(
      "div",
      "scroller page",
      make(
        "div",
        "heading",
        make("h1", {}, label),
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
      label.textContent !== name &&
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
            durations && durationSection(row, durations),
            bucketChart(details.buckets),
            neighbours("Callers", details.callers, row),
            neighbours("Callees", details.callees, row),
          ]
        : [message("This function did not run within these filters.")]),
    ),
  };
}
