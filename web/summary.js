// The first screen: totals, the costliest functions, and where to look next.
/** @import { Content, Node, Row, Summary, Trace } from "./types.js" */
import * as api from "./api.js";
import { showSnapshot } from "./calls.js";
import { callsCell, costCell, fullBar, nameCell, numberCell, objectCell, trend } from "./cells.js";
import { make, message, section, stateLink, table } from "./dom.js";
import { describeEvent } from "./events.js";
import * as format from "./format.js";
import { heapSection } from "./heap.js";
import * as state from "./state.js";

const SHOWN = 10;

/** @type {(label: string, value: string, remark?: string, kind?: string) => HTMLElement} */
function figure(label, value, remark = "", kind = "") {
  return make(
    "div",
    `figure ${kind}`,
    make("span", "muted", label),
    make("strong", {}, value),
    remark && make("span", "muted", remark),
  );
}

/** @param {Summary} summary */
function figures({ total, functions }) {
  const event = api.about.events.find(({ name }) => name === api.eventName());
  const label = event ? describeEvent(event) : "";
  const { trace, threads } = api.about;
  const { old } = total;
  const change = total.inclusive - (old?.inclusive ?? 0);
  return make(
    "div",
    "figures",
    old
      ? figure(
          label,
          `${format.signed(change)}  ${format.growth(old.inclusive, total.inclusive)}`,
          `${format.amount(old.inclusive)} → ${format.amount(total.inclusive)}`,
          trend(change),
        )
      : figure(label, format.amount(total.inclusive)),
    (total.calls > 0 || Boolean(old?.calls)) &&
      (old
        ? figure(
            "Calls",
            format.signed(total.calls - old.calls, format.count),
            `${format.count(old.calls)} → ${format.count(total.calls)}`,
          )
        : figure("Calls", format.count(total.calls))),
    figure("Functions", format.count(functions)),
    trace && figure("Length of the run", format.duration(trace.length)),
    threads.length > 1 && figure("Threads", format.count(threads.length)),
  );
}

/** @type {(rows: Row[], total: number) => HTMLElement} */
function costliest(rows, total) {
  const whole = fullBar(rows, "self", total);
  const isDiff = api.isDiff();
  if (!whole) return section("Largest changes", message("No function’s cost changed."));
  const shown = rows.filter((row) => row.self !== (row.old?.self ?? 0));
  return section(
    isDiff ? "Largest changes" : "Costliest functions",
    table(
      [isDiff ? ">Self change" : ">Self", "Function", "Library", ">Calls"],
      shown.map((row) =>
        make(
          "tr",
          {},
          costCell(row, "self", whole),
          nameCell(row.id),
          objectCell(row.id),
          callsCell(row),
        ),
      ),
    ),
    make("p", "footer", stateLink({ view: "functions" }, "All functions")),
  );
}

/** @type {(root: Node, estimated: boolean) => HTMLElement | false} */
function hotPath(root, estimated) {
  /** @param {Node} node */
  const size = (node) => Math.abs(node.inclusive - (node.old?.inclusive ?? 0));
  /** @type {Node[]} */
  const path = [];
  for (let node = root; node.children.length;) {
    const next = node.children.reduce((a, b) => (size(b) > size(a) ? b : a));
    if (!size(next) || (path.length && size(next) < size(path[0]) / 10)) break;
    path.push((node = next));
  }
  const lastStartup = path.findLastIndex(({ id }) => api.identity(id).isStartup);
  if (lastStartup + 1 < path.length) path.splice(0, lastStartup + 1);
  // A function that only passes its cost on says little.
  const telling = path.filter(
    (node, i) => path.length <= SHOWN || !path[i + 1] || size(path[i + 1]) < 0.98 * size(node),
  );
  const shown = telling.slice(-SHOWN);
  const whole = fullBar(path, "inclusive", root.inclusive);
  return (
    shown.length > 0 &&
    section(
      api.isDiff() ? "Path of the largest change" : "Hot path",
      table(
        [
          api.isDiff() ? ">Inclusive change" : ">Inclusive",
          `From caller to callee${estimated ? ", estimated" : ""}`,
          "Library",
        ],
        shown.map((node) =>
          make(
            "tr",
            {},
            costCell(node, "inclusive", whole),
            nameCell(node.id),
            objectCell(node.id),
          ),
        ),
      ),
      make(
        "p",
        "footer",
        stateLink({ view: "flame", direction: "", zoom: "" }, "Flame graph"),
        shown.length < path.length &&
          ` · ${format.counted(path.length - shown.length, "step")} left out`,
      ),
    )
  );
}

/** @param {Summary} summary */
function libraries({ objects, total }) {
  const whole = fullBar(objects, "self", total.inclusive);
  return (
    objects.length > 1 &&
    section(
      "Libraries",
      table(
        [api.isDiff() ? ">Self change" : ">Self", "Library"],
        objects
          .slice(0, SHOWN)
          .map((object) =>
            make(
              "tr",
              {},
              costCell(object, "self", whole),
              make(
                "td",
                { className: "wide", title: object.name },
                format.baseName(object.name) || "unknown",
              ),
            ),
          ),
      ),
    )
  );
}

/**
 * Functions whose longest call took far more than their usual one.
 * @param {Row[]} rows
 */
function outliers(rows) {
  const lines = rows.flatMap(({ id, duration }) =>
    duration && duration.max > 5 * duration.median
      ? [
          make(
            "tr",
            {},
            make(
              "td",
              "number",
              stateLink(
                { view: "timeline", fn: id, call: "slowest", shown: "" },
                format.duration(duration.max),
              ),
            ),
            numberCell(format.duration(duration.median), duration.median),
            nameCell(id),
            objectCell(id),
          ),
        ]
      : [],
  );
  return (
    lines.length > 0 &&
    section(
      "Unusually slow calls",
      table([">Slowest", ">Median", "Function", "Library"], lines.slice(0, 6)),
    )
  );
}

/** @param {Trace} trace */
function snapshots(trace) {
  return (
    trace.snapshots.length > 0 &&
    section(
      "Snapshots",
      table(
        [">Saved at", "Reason"],
        trace.snapshots.map((snapshot) => {
          const { time, reason, id, call } = snapshot;
          return make(
            "tr",
            {},
            numberCell(format.moment(time, 1e6)),
            make(
              "td",
              { className: "wide", title: reason },
              stateLink(
                showSnapshot(snapshot),
                call && id !== undefined
                  ? `${format.duration(call.duration)} in ${api.identity(id).label}`
                  : reason,
              ),
            ),
          );
        }),
      ),
    )
  );
}

/** @returns {Promise<Content>} */
export async function openSummary() {
  const { trace, files } = api.about;
  const [summary, top, root, slowest] = await Promise.all([
    api.summary(),
    api.functions({ sort: "self", count: SHOWN }),
    api.tree("down", [], "descendants"),
    trace && !api.isDiff() ? api.functions({ sort: "max", count: 100 }) : undefined,
  ]);
  const { command, name } = files[files.length - 1];
  const isFiltered = state.FILTERS.some(state.get);
  return {
    element: make(
      "div",
      "scroller page",
      make("h1", { title: command }, command || name),
      figures(summary),
      summary.notes.length > 0 &&
        make("div", "note", ...summary.notes.map((note) => make("div", {}, note))),
      top.count
        ? make(
            "div",
            "cards",
            make("div", {}, costliest(top.rows, summary.total.inclusive), libraries(summary)),
            make(
              "div",
              {},
              summary.heap && heapSection(summary.heap),
              trace && snapshots(trace),
              slowest && outliers(slowest.rows),
              hotPath(root, summary.estimated),
            ),
          )
        : message(isFiltered ? "Nothing ran within these filters." : "Nothing was recorded."),
      !top.count && trace && snapshots(trace),
    ),
  };
}
