// What lies at a point of the timeline, and what its tooltip says.
/** @import { Outline, Snapshot, Span } from "./types.js" */
/** @import { Lane, Lanes } from "./lanes.js" */
import * as api from "./api.js";
import { make } from "./dom.js";
import * as format from "./format.js";
import { HEADER_HEIGHT, headerTop } from "./lanes.js";
import { FLAG_WIDTH, PAUSE_STRIP, UNFINISHED, UNWOUND } from "./painter.js";
import { ROW_HEIGHT } from "./surface.js";

/** @type {Record<string, string>} */
const PAUSES = {
  blocked: "The thread slept, or waited for a lock or a device.",
  preempted: "The thread could have run, but had no processor.",
  "not saved": "No snapshot holds the calls of this time.",
};

/**
 * With a lane alone, it is the lane's header.
 * @typedef {object} Target
 * @property {Lane} [lane]
 * @property {Span} [span] With a depth, it is of calls, and otherwise of that kind of pause.
 * @property {number} [depth]
 * @property {string} [pause]
 * @property {Outline["marks"][0]} [mark]
 * @property {Snapshot} [snapshot]
 */

/** @type {(snapshots: Snapshot[], time: number, pixel: number) => Target | undefined} */
export function snapshotAt(snapshots, time, pixel) {
  /** @param {Snapshot} snapshot */
  const distance = (snapshot) => Math.abs(snapshot.time - time);
  const [snapshot] = snapshots
    .filter((each) => distance(each) <= FLAG_WIDTH * pixel)
    .sort((a, b) => distance(a) - distance(b));
  return snapshot && { snapshot };
}

/**
 * @param {Lanes} lanes
 * @param {number} time
 * @param {number} y On the canvas.
 * @param {number} scrollTop
 * @param {number} pixel How much time one stands for.
 * @returns {Target | undefined}
 */
export function findAt(lanes, time, y, scrollTop, pixel) {
  const slack = 2 * pixel;
  const [lane] = lanes.between(y + scrollTop, y + scrollTop);
  if (!lane?.outline) return undefined;
  /** @param {Span[]} spans */
  const near = (spans = []) =>
    spans.find(([start, end]) => start <= time && time <= end) ??
    spans.find(([start, end]) => start - slack <= time && time <= end + slack);
  const headerBottom = headerTop(lane, scrollTop) + HEADER_HEIGHT;
  if (y >= headerBottom) {
    const depth = Math.floor((y + scrollTop - lane.top - HEADER_HEIGHT) / ROW_HEIGHT);
    const span = depth < lane.rows && near(lane.outline.calls[depth]);
    return span ? { lane, depth, span } : undefined;
  }
  const mark = lane.outline.marks.find((other) => Math.abs(other.time - time) <= 3 * slack);
  if (mark) return { lane, mark };
  const pause =
    y > headerBottom - 2 * PAUSE_STRIP && lane.outline.pauses.find(({ spans }) => near(spans));
  return pause ? { lane, pause: pause.kind, span: near(pause.spans) } : { lane };
}

/** @param {Target} target */
export function describe({ span, pause, mark, snapshot }) {
  if (snapshot)
    return [
      make("b", {}, `Snapshot: ${snapshot.reason}`),
      `At ${format.moment(snapshot.time, 1e3)}`,
    ];
  if (mark) {
    return [
      make("b", {}, mark.text ?? format.counted(mark.count, "mark")),
      `At ${format.moment(mark.time, 1)}`,
      mark.text === undefined && "Zoom in to read.",
    ];
  }
  if (!span) return [];
  const [, , count, busy, start, end, duration, id, flags] = span;
  if (pause)
    return [
      make("b", {}, pause),
      `${format.duration(busy)}${count > 1 ? `, in ${format.count(count)} stretches` : ""}`,
      PAUSES[pause],
    ];
  return [
    count > 1 && `${format.count(count)} calls, ${format.duration(busy)} in all. The longest:`,
    make("b", {}, api.identity(id).name),
    `${format.duration(duration)}, from ${format.moment(start, (end - start) / 100)}`,
    end - start > 1.01 * duration &&
      `Not counted: ${format.duration(end - start - duration)} of everycall’s own work.`,
    Boolean(flags & UNFINISHED) && "Unfinished: it had not returned when the recording ended.",
    Boolean(flags & UNWOUND) && "Left by an exception or a jump: it may have ended earlier.",
  ];
}
