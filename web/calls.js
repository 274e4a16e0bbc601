// Single calls of a trace: how the URL names one, and the histogram that leads to them.
/** @import { Bucket, Call, CallPlace, Durations, Row, Snapshot, Spread } from "./types.js" */
import * as api from "./api.js";
import { numberCell } from "./cells.js";
import { failure, make, section, stateLink, table } from "./dom.js";
import * as format from "./format.js";
import { chosenRange } from "./range.js";
import { isSaved } from "./saved.js";
import * as state from "./state.js";

const MOST_BARS = 40;
const SHOWN_BEFORE_SNAPSHOT = 1e7; // Nanoseconds.

/** @param {CallPlace} call */
export const callKey = ({ track, depth, start, end }) => [track, depth, start, end].join(".");

export function selectedCall() {
  const [track, depth, start, end] = state.numbers("call");
  return api.about.trace?.tracks[track] && end >= start ? { track, depth, start, end } : undefined;
}

/** @type {(id: number, call: Call) => state.Changes} It lifts the filters that would hide the call. */
export function showCall(id, call) {
  const [thread] = state.numbers("thread");
  const range = chosenRange();
  const { object } = api.identity(id);
  const hidden = state.numbers("hide").filter((index) => api.about.objects[index] !== object);
  return {
    view: "timeline",
    fn: id,
    call: callKey(call),
    shown: "",
    hide: hidden.join("."),
    ...(thread !== api.about.trace?.tracks[call.track].thread && { thread: "" }),
    ...(range && (call.end < range.start || call.start > range.end) && { from: "", to: "" }),
  };
}

/** @type {(snapshot: Snapshot) => state.Changes} */
export function showSnapshot({ time, id, call }) {
  if (call && id !== undefined) return showCall(id, call);
  const start = Math.max(api.about.trace?.start ?? 0, time - SHOWN_BEFORE_SNAPSHOT);
  return { view: "timeline", call: "", shown: `${start}.${time}` };
}

/** A line that shows the arguments of the selected call. `update` follows the selection. */
export function argumentLine() {
  const element = make("div", { className: "arguments", role: "status" });
  element.hidden = isSaved || !api.about.trace?.hasArguments;
  let shownKey = "";

  async function update() {
    const call = selectedCall();
    const key = call ? callKey(call) : "";
    if (element.hidden || key === shownKey) return;
    shownKey = key;
    const text = call && (await api.argumentsOf(call)).arguments;
    if (key === shownKey) element.textContent = element.title = text ?? "";
  }
  return {
    element,
    update: () => update().catch((error) => element.replaceChildren(failure(error))),
  };
}

/**
 * Groups the buckets into bars of equal width on a logarithmic scale.
 * @param {Bucket[]} buckets
 */
function bars(buckets) {
  const [low, high] = [buckets[0].from, buckets[buckets.length - 1].to].map((time) =>
    Math.log(time + 1),
  );
  /** @type {Bucket[][]} */
  const groups = Array.from({ length: MOST_BARS }, () => []);
  for (const bucket of buckets) {
    const share = (Math.log(bucket.to + 1) - low) / (high - low || 1);
    groups[Math.min(MOST_BARS - 1, Math.floor(share * MOST_BARS))].push(bucket);
  }
  return groups.map((group) => ({
    group,
    count: group.reduce((sum, { count }) => sum + count, 0),
  }));
}

/** @type {(id: number, durations: Durations) => HTMLElement} */
function histogram(id, { buckets, slowest }) {
  const all = bars(buckets);
  const tallest = Math.max(...all.map(({ count }) => count));
  const chart = make("div", "histogram");

  /** @param {Bucket} bucket */
  async function goTo(bucket) {
    const call =
      slowest.find(({ duration }) => bucket.from <= duration && duration <= bucket.to) ??
      (await api.findCall(id, bucket.bucket)).call;
    if (call) state.go(showCall(id, call));
  }
  for (const { group, count } of all) {
    const last = group.at(-1);
    if (!last) {
      chart.append(make("span"));
      continue;
    }
    const title = `${format.counted(count, "call")} of ${format.duration(group[0].from)} to ${format.duration(last.to)}`;
    const disabled = isSaved && last.to < (slowest.at(-1)?.duration ?? Infinity);
    const bar = make("button", {
      title: disabled ? `${title}. This file holds only the slowest calls.` : title,
      ariaLabel: title,
      disabled,
      onclick: () => goTo(last).catch((error) => chart.replaceWith(failure(error))),
    });
    // On a logarithmic scale, one call shows beside millions.
    bar.style.setProperty("--share", String(Math.log(1 + count) / Math.log(1 + tallest)));
    chart.append(bar);
  }
  return make(
    "div",
    {},
    chart,
    make(
      "div",
      "axis",
      make("span", {}, format.duration(buckets[0].from)),
      make("span", {}, `log scales; a ${isSaved ? "blue " : ""}bar leads to its call`),
      make("span", {}, format.duration(slowest[0]?.duration ?? buckets[buckets.length - 1].to)),
    ),
  );
}

/** @param {Spread} spread */
function spreadTable({ min, median, p99, max }) {
  const cells = [min, median, p99, max].map((time) => numberCell(format.duration(time), time));
  return table([">Min", ">Median", ">p99", ">Max"], [make("tr", {}, ...cells)]);
}

/** @type {(row: Row, durations: Durations) => HTMLElement | false} */
export function durationSection({ id, duration }, durations) {
  const { buckets, slowest, unfinished, unwound } = durations;
  const tracks = api.about.trace?.tracks ?? [];
  const hasArguments = slowest.some((call) => call.arguments);
  return (
    (buckets.length > 0 || unfinished > 0) &&
    section(
      api.isDiff() ? "Durations, in the new file" : "Durations",
      duration && spreadTable(duration),
      buckets.length > 0 && histogram(id, durations),
      unfinished > 0 &&
        make(
          "p",
          "muted",
          `${format.counted(unfinished, "call")} had not returned when the recording ended.`,
        ),
      unwound > 0 &&
        make("p", "muted", `${format.counted(unwound, "call")} ended by an exception or a jump.`),
      slowest.length > 0 &&
        table(
          [">Slowest", ">At", hasArguments ? "Arguments" : "Thread"],
          slowest
            .slice(0, 5)
            .map((call) =>
              make(
                "tr",
                {},
                make("td", "number", stateLink(showCall(id, call), format.duration(call.duration))),
                make("td", "number", format.moment(call.start, Math.max(call.start / 1e4, 1))),
                make(
                  "td",
                  { className: "wide", title: call.arguments ?? "" },
                  hasArguments ? (call.arguments ?? "") : tracks[call.track].label,
                ),
              ),
            ),
        ),
    )
  );
}
