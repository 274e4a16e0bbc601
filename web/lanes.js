// Where each thread lies in the timeline, and the outline of it that was last fetched.
/** @import { Outline, Stretch, Trace, Track } from "./types.js" */
import * as api from "./api.js";
import * as state from "./state.js";
import { ROW_HEIGHT } from "./surface.js";

export const RULER_HEIGHT = 34;
export const HEADER_HEIGHT = 24;
const PIXELS_PER_COLUMN = 4;
const MOST_ROWS = 1024;

/**
 * @typedef {object} Lane
 * @property {number} index
 * @property {Track} track
 * @property {number} top
 * @property {number} rows How many depths are drawn.
 * @property {Outline} [outline] It may be of an earlier stretch, and is drawn until the next is here.
 * @property {string} [request] What the outline answers.
 * @property {boolean} [isLoading]
 */

/**
 * Where a lane's header is on the canvas. It stays under the ruler while its lane scrolls by.
 * @type {(lane: Lane, scrollTop: number) => number}
 */
export function headerTop({ top, rows }, scrollTop) {
  return Math.min(Math.max(top - scrollTop, RULER_HEIGHT), top + rows * ROW_HEIGHT - scrollTop);
}

export class Lanes {
  height = 0;
  columns = 1;

  /**
   * @param {Trace} trace
   * @param {number[] | undefined} rows Of each lane, in place of the usual number.
   * @param {() => void} onChange
   * @param {(error: unknown) => void} onError
   */
  constructor(trace, rows, onChange, onError) {
    this.onChange = onChange;
    this.onError = onError;
    const [thread] = state.numbers("thread");
    const tracks = [...trace.tracks.entries()].filter(
      ([, track]) => track.end > 0 && (thread === undefined || track.thread === thread),
    );
    const rowsAtFirst = tracks.length === 1 ? MOST_ROWS : tracks.length <= 4 ? 16 : 8;
    /** @type {Lane[]} */
    this.all = tracks.map(([index, track], i) => ({
      index,
      track,
      top: 0,
      rows: Math.min(track.depth, rows?.[i] ?? rowsAtFirst),
    }));
    this.place();
  }

  place() {
    this.height = RULER_HEIGHT;
    for (const lane of this.all) {
      lane.top = this.height;
      this.height += HEADER_HEIGHT + lane.rows * ROW_HEIGHT + 6;
    }
  }

  /** @param {Lane} lane */
  unfold(lane) {
    if (lane.rows < Math.min(lane.track.depth, MOST_ROWS)) this.toggle(lane);
  }

  /**
   * Opens a lane to its full depth, or folds one that is open.
   * @param {Lane} lane
   */
  toggle(lane) {
    const most = Math.min(lane.track.depth, MOST_ROWS);
    lane.rows = lane.rows < most ? most : Math.min(most, 1);
    this.place();
    this.onChange();
  }

  /** @type {(top: number, bottom: number) => Lane[]} */
  between(top, bottom) {
    return this.all.filter(
      (lane, i) => lane.top <= bottom && (this.all[i + 1]?.top ?? this.height) > top,
    );
  }

  /** @param {Stretch} stretch */
  requestFor({ start, end }) {
    return [start, end, this.columns, state.get("search")].join();
  }

  /** @type {(lane: Lane, stretch: Stretch) => Promise<Outline>} As finely as it would be drawn. */
  async outlineOf(lane, stretch) {
    if (lane.outline && lane.request === this.requestFor(stretch)) return lane.outline;
    return api.outline(lane.index, stretch, this.columns, "");
  }

  /**
   * Fetches what these lanes lack, one request a lane at a time, and forgets the other lanes.
   * Returns whether they lack nothing.
   * @param {Lane[]} visible
   * @param {Stretch} shown
   * @param {number} width
   */
  load(visible, shown, width) {
    this.columns = Math.ceil(width / PIXELS_PER_COLUMN);
    const request = this.requestFor(shown);
    for (const lane of this.all)
      if (lane.outline && !visible.includes(lane)) lane.outline = lane.request = undefined;
    const lacking = visible.filter((lane) => lane.request !== request);
    for (const lane of lacking.filter(({ isLoading }) => !isLoading)) {
      lane.isLoading = true;
      api
        .outline(lane.index, shown, this.columns, state.get("search"))
        .then((outline) => (lane.outline = outline), this.onError)
        .finally(() => {
          Object.assign(lane, { request, isLoading: false });
          this.onChange();
        });
    }
    return !lacking.length;
  }
}
