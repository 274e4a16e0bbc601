// Where a step on the timeline leads: to a neighbouring call, a match of the search, or a snapshot.
/** @import { CallPlace, Snapshot, Span, Stretch } from "./types.js" */
/** @import { Lane, Lanes } from "./lanes.js" */
import * as api from "./api.js";
import { selectedCall, showSnapshot } from "./calls.js";
import * as state from "./state.js";
import { centredOn, shown } from "./viewport.js";

/** @typedef {{ id: number, call: CallPlace }} Found */

/** @type {(lane: Lane, depth: number, span: Span) => Found} Of several calls, the longest. */
export const callOfSpan = (lane, depth, [, , , , start, end, , id]) => ({
  id,
  call: { track: lane.index, depth, start, end },
});

/** @type {(lanes: Lanes, lane: Lane, depth: number, stretch: Stretch) => Promise<Found[]>} */
async function callsIn(lanes, lane, depth, stretch) {
  const outline = await lanes.outlineOf(lane, stretch);
  return (outline.calls[depth] ?? []).map((span) => callOfSpan(lane, depth, span));
}

/**
 * The call that shares most time with the stretch, or else the nearest.
 * @type {(calls: Found[], stretch: Stretch) => Found | undefined}
 */
function closest(calls, stretch) {
  return calls.sort((a, b) => overlap(b.call, stretch) - overlap(a.call, stretch))[0];
}

/** @type {(a: Stretch, b: Stretch) => number} It is negative if they are apart. */
const overlap = (a, b) => Math.min(a.end, b.end) - Math.max(a.start, b.start);

/** @type {(lanes: Lanes, lane: Lane, from: CallPlace, direction: number) => Promise<Found | undefined>} */
async function beside(lanes, lane, from, direction) {
  /** @param {Stretch} stretch */
  async function firstIn(stretch) {
    const calls = await callsIn(lanes, lane, from.depth, stretch);
    const beyond = calls.filter(({ call }) => direction * (call.start - from.start) > 0);
    return beyond.at(direction > 0 ? 0 : -1);
  }
  const edge = direction > 0 ? from.end : from.start;
  const { start, end } = shown();
  const near = await firstIn(start <= edge && edge <= end ? shown() : centredOn(edge));
  if (near) return near;
  // A wide look merges calls, so narrower ones follow it back to the first.
  let far = await firstIn(
    direction > 0 ? { start: edge, end: lane.track.end } : { start: 0, end: edge },
  );
  for (let nearer; far; far = nearer) {
    const { call } = far;
    nearer = await firstIn(
      direction > 0 ? { start: edge, end: call.start } : { start: call.end, end: edge },
    );
    if (!nearer || nearer.call.start === call.start) break;
  }
  return far;
}

/** @type {(lanes: Lanes, lane: Lane | undefined, from: Stretch) => Promise<Found | undefined>} */
async function inThread(lanes, lane, from) {
  if (!lane) return undefined;
  const visible = await callsIn(lanes, lane, 0, shown());
  const whole = { start: 0, end: lane.track.end };
  return closest(visible.length ? visible : await callsIn(lanes, lane, 0, whole), from);
}

/**
 * Up from a thread's first call, or down from one that calls nothing, is the next thread.
 * @param {Lanes} lanes
 * @param {string} key An arrow.
 * @param {boolean} leavesThread
 * @returns {Promise<Found | undefined>}
 */
export async function neighbour(lanes, key, leavesThread) {
  const from = selectedCall();
  const at = lanes.all.findIndex(({ index }) => index === from?.track);
  if (!from || at < 0) return inThread(lanes, lanes.all[0], shown());
  const direction = key === "ArrowDown" || key === "ArrowRight" ? 1 : -1;
  if (key === "ArrowLeft" || key === "ArrowRight")
    return beside(lanes, lanes.all[at], from, direction);
  const calls = leavesThread
    ? []
    : await callsIn(lanes, lanes.all[at], from.depth + direction, shown());
  const found = closest(calls, from);
  if (found && overlap(found.call, from) >= 0) return found;
  return inThread(lanes, lanes.all[at + direction], from);
}

/**
 * From the selected call if it is in sight, and otherwise from the edge of what is shown. After the
 * last match comes the first.
 * @type {(direction: number) => Promise<Found | undefined>}
 */
export async function nextMatch(direction) {
  /** @param {number} time */
  const moment = (time) => ({ track: 0, depth: 0, start: 0, end: time });
  const call = selectedCall();
  const { start, end } = shown();
  const isMatch = call && api.finder()?.(state.selectedFunction() ?? -1);
  const from =
    isMatch && overlap(call, shown()) >= 0 ? call : moment(direction > 0 ? start : end + 1);
  for (const origin of [from, moment(direction > 0 ? 0 : Number.MAX_SAFE_INTEGER)]) {
    const found = await api.nextMatch(origin, direction);
    if (found.call) return /** @type {Found} */ (found);
  }
  return undefined;
}

/** @type {(snapshots: Snapshot[], direction: number) => Snapshot | undefined} */
export function nextSnapshot(snapshots, direction) {
  const { start, end } = shown();
  const at = snapshots.findIndex((snapshot) => {
    const link = showSnapshot(snapshot);
    return link.call ? link.call === state.get("call") : link.shown === state.get("shown");
  });
  if (at >= 0) return snapshots[at + direction];
  return direction > 0
    ? snapshots.find(({ time }) => time >= start)
    : snapshots.findLast(({ time }) => time <= end);
}
