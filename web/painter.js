// Draws the timeline.
/** @import { Outline, Span, Stretch, Trace } from "./types.js" */
/** @import { Lane } from "./lanes.js" */
/** @import { Surface } from "./surface.js" */
import * as api from "./api.js";
import { selectedCall } from "./calls.js";
import * as format from "./format.js";
import { HEADER_HEIGHT, RULER_HEIGHT, headerTop } from "./lanes.js";
import * as state from "./state.js";
import { FONT, ROW_HEIGHT, functionColor, labelsOf, themeColor, tint } from "./surface.js";

export const UNWOUND = 1;
export const UNFINISHED = 2;
export const PAUSE_STRIP = 5;
export const FLAG_WIDTH = 10;
const FOUND_STRIP = 4;
const HATCH_DISTANCE = 9;
const OUTLIER_FACTOR = 10;
const LEAST_FOR_OUTLIERS = 50;

/** @param {string} kind */
const isWaiting = (kind) => kind === "blocked" || kind === "preempted";

/** @param {string} kind */
const isMissing = (kind) => kind === "not saved" || kind === "events dropped";

/** @param {Span} span */
const density = ([start, end, count, busy]) => (count > 1 ? busy / (end - start || 1) : 1);

export class Painter {
  /**
   * @param {Surface} surface
   * @param {Stretch} shown
   * @param {Trace} trace
   */
  constructor(surface, shown, trace) {
    this.surface = surface;
    this.context = surface.context;
    this.shown = shown;
    this.trace = trace;
    this.isFound = api.finder();
    this.hiddenObjects = state.numbers("hide").map((index) => api.about.objects[index]);
    this.selected = state.selectedFunction();
    /** @type {Map<number, string | undefined>} Undefined for a function that is hidden, or not sought. */
    this.functionColors = new Map();
    this.faint = tint(0, 0);
    /** @type {[left: number, right: number][]} The texts in the header that is being drawn. */
    this.headerTexts = [];
    this.colors = Object.fromEntries(
      "background panel line muted accent worse text warning blocked preempted match"
        .split(" ")
        .map((name) => [name, themeColor(name)]),
    );
  }

  /** @param {number} time */
  x(time) {
    const x =
      ((time - this.shown.start) / (this.shown.end - this.shown.start)) * this.surface.width;
    return Math.max(-10, Math.min(x, this.surface.width + 10));
  }

  /** @type {(left: number, top: number, width: number, height: number, color: string, opacity?: number) => void} */
  fill(left, top, width, height, color, opacity = 1) {
    this.context.globalAlpha = opacity;
    this.context.fillStyle = color;
    this.context.fillRect(left, top, width, height);
    this.context.globalAlpha = 1;
  }

  /** @type {(text: string, x: number, y: number, color: string) => number} Returns where it ends. */
  write(text, x, y, color) {
    this.context.fillStyle = color;
    this.context.fillText(text, x, y);
    return x + this.context.measureText(text).width;
  }

  /** @type {(lanes: Lane[], range: Stretch | undefined) => void} */
  paint(lanes, range) {
    const ticks = this.ticks();
    for (const time of ticks.times)
      this.fill(Math.round(this.x(time)), 0, 1, this.surface.height, this.colors.line, 0.5);
    for (const lane of lanes) this.paintLane(lane, lane.top - this.surface.scroller.scrollTop);
    this.paintRuler(ticks);
    if (range) this.paintRange(range);
    for (const { time } of this.trace.snapshots)
      if (time >= this.shown.start && time <= this.shown.end) this.paintFlag(this.x(time));
  }

  /** @param {number} x At the right edge, the flag points left. */
  paintFlag(x) {
    const { width, height } = this.surface;
    const pole = Math.min(Math.round(x), width - 1);
    const tip = pole + FLAG_WIDTH < width ? FLAG_WIDTH : -FLAG_WIDTH;
    this.fill(pole, 5, 1, height, this.colors.worse);
    this.context.fill(new Path2D(`M${pole} 5 l${tip} 5 l${-tip} 5 z`));
  }

  ticks() {
    const { start, end } = this.shown;
    const least = Math.max(((end - start) * 130) / this.surface.width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const times = [];
    for (let time = Math.ceil(start / step) * step; time <= end; time += step) times.push(time);
    return { step, times };
  }

  /** @param {{ step: number, times: number[] }} ticks */
  paintRuler({ step, times }) {
    const { width } = this.surface;
    const { panel, line, muted, accent } = this.colors;
    this.fill(0, 0, width, RULER_HEIGHT, panel);
    this.fill(0, RULER_HEIGHT - 1, width, 1, line);
    for (const time of times) {
      this.fill(Math.round(this.x(time)), 12, 1, RULER_HEIGHT - 12, line);
      this.write(format.moment(time, step), this.x(time) + 5, 20, muted);
    }
    // The strip along the top stands for the whole run.
    const scale = width / (Math.max(this.trace.end, this.shown.end) - this.trace.start);
    const length = Math.max((this.shown.end - this.shown.start) * scale, 4);
    this.fill(0, 0, width, 4, line);
    this.fill(
      Math.min((this.shown.start - this.trace.start) * scale, width - length),
      0,
      length,
      4,
      accent,
    );
  }

  /** @param {Stretch} range */
  paintRange({ start, end }) {
    const { width, height } = this.surface;
    const [left, right] = [this.x(start), this.x(end)];
    this.fill(0, RULER_HEIGHT, left, height, this.colors.background, 0.6);
    this.fill(right, RULER_HEIGHT, width, height, this.colors.background, 0.6);
    this.fill(left, 4, right - left, RULER_HEIGHT - 4, this.colors.accent, 0.2);
    for (const edge of [left, right]) this.fill(edge - 0.5, 4, 1, height, this.colors.accent);
  }

  /** @type {(lane: Lane, top: number) => void} */
  paintLane(lane, top) {
    const { outline, rows } = lane;
    const shownRows = (outline?.calls ?? [])
      .slice(0, rows)
      .map((spans, depth) => ({ spans, y: top + HEADER_HEIGHT + depth * ROW_HEIGHT }))
      .filter(({ y }) => y > -ROW_HEIGHT && y < this.surface.height);
    for (const row of shownRows) {
      row.spans = row.spans.filter(
        ([start, end]) => end >= this.shown.start && start <= this.shown.end,
      );
      for (const span of row.spans) this.paintSpan(span, row.y);
    }
    for (const { kind, spans } of outline?.pauses ?? [])
      if (!isWaiting(kind))
        for (const span of spans) this.veil(kind, span, top + HEADER_HEIGHT, rows * ROW_HEIGHT);
    // Short matches may be hidden among merged calls.
    for (const [left, right] of this.foundEdges(lane))
      if (right - left < this.surface.width / 10)
        this.fill(
          left,
          top + HEADER_HEIGHT,
          right - left,
          rows * ROW_HEIGHT,
          this.colors.match,
          0.3,
        );

    // These go over the pauses' veils.
    for (const { spans, y } of shownRows) {
      for (const span of spans) this.labelSpan(span, y);
      this.paintOutliers(spans, y);
    }
    const call = selectedCall();
    if (call?.track === lane.index && call.depth < rows) {
      const y = top + HEADER_HEIGHT + call.depth * ROW_HEIGHT;
      this.surface.outline(this.x(call.start) - 1, this.x(call.end) + 2, y, 2);
    }
    this.paintHeader(lane, headerTop(lane, this.surface.scroller.scrollTop));
  }

  /** @param {Lane} lane */
  foundEdges({ outline }) {
    return ((this.isFound && outline?.found) || []).map((times) =>
      times.map((time) => this.x(time)),
    );
  }

  /** @type {(lane: Lane, top: number) => void} */
  paintHeader(lane, top) {
    const { track, rows, outline } = lane;
    const { panel, text, muted } = this.colors;
    const deeper = track.depth - rows;
    this.fill(0, top, this.surface.width, HEADER_HEIGHT - 1, panel);
    for (const [left, right] of this.foundEdges(lane))
      this.fill(left, top, right - left, FOUND_STRIP, this.colors.match);
    this.context.font = `600 ${FONT}`;
    const end = this.write(`${deeper ? "▸" : "▾"} ${track.label}`, 6, top + 10, text);
    this.context.font = FONT;
    const remarks = [track.process, deeper && `${format.counted(deeper, "deeper level")} folded`];
    this.headerTexts = [
      [0, this.write(remarks.filter(Boolean).join(" · "), end + 10, top + 10, muted)],
    ];
    this.paintMarks(outline?.marks ?? [], top);
    for (const { kind, spans } of outline?.pauses ?? [])
      for (const span of spans) this.paintPause(kind, span, top);
  }

  /**
   * Writes in the header, between two edges, where no other text is.
   * @type {(text: string, left: number, right: number, top: number, color: string) => void}
   */
  writeInHeader(text, left, right, top, color) {
    if (right - left < 30) return;
    const width = this.context.measureText(text).width + 12;
    for (const [from, to] of this.headerTexts) if (left < to && left + width > from) left = to + 4;
    if (right - left < Math.min(width, 100)) return;
    this.surface.label(left, right, top, [text], color);
    this.headerTexts.push([left, Math.min(left + width, right)]);
    this.headerTexts.sort(([a], [b]) => a - b);
  }

  /**
   * Marks the calls that are too thin to see, yet far longer than the others of their row.
   * @type {(spans: Span[], top: number) => void}
   */
  paintOutliers(spans, top) {
    const merged = Float64Array.from(
      spans.filter(([, , count]) => count > 1),
      ([, , , , , , duration]) => duration,
    ).sort();
    if (merged.length < LEAST_FOR_OUTLIERS) return;
    const usual = merged[merged.length >> 1];
    for (const [, , , , start, end, duration] of spans) {
      if (duration > OUTLIER_FACTOR * usual && this.x(end) - this.x(start) < 4)
        this.fill(Math.round(this.x(start)) - 1, top, 2, ROW_HEIGHT / 2, this.colors.worse);
    }
  }

  /** @type {(span: Span, top: number) => void} */
  paintSpan([start, end, count, busy, longestStart, longestEnd, , id, flags], top) {
    const { surface } = this;
    if (!this.functionColors.has(id)) {
      const isHidden = this.hiddenObjects.includes(api.identity(id).object);
      const isShown = (this.isFound?.(id) ?? true) && !isHidden;
      this.functionColors.set(id, isShown ? functionColor(id) : undefined);
    }

    const color = this.functionColors.get(id) ?? this.faint;
    // Merged calls are as pale as they are sparse, and their longest stands out.
    if (count > 1) {
      this.fill(
        this.x(start),
        top,
        Math.max(this.x(end) - this.x(start), 1),
        ROW_HEIGHT - 1,
        color,
        0.5 + (0.4 * busy) / (end - start || 1),
      );
    }
    const [left, right] = [this.x(longestStart), this.x(longestEnd)];
    if (count === 1 || right - left > 0.5) surface.box(left, right, top, color);
    if (id === this.selected)
      this.fill(
        left,
        top + ROW_HEIGHT - 3,
        Math.max(right - left - 1, 1),
        2,
        this.colors.text,
        0.55,
      );
    if (flags & (UNFINISHED | UNWOUND)) this.paintOpenEnd(left, right, top);
  }

  /** @type {(span: Span, top: number) => void} */
  labelSpan([, , , , start, end, duration, id, flags], top) {
    const [left, right] = [this.x(start), this.x(end)];
    if (right - left < 26) return;
    const labels = labelsOf(id);
    const time = format.duration(duration) + (flags & UNFINISHED ? ", unfinished" : "");
    this.surface.label(
      left,
      right,
      top,
      [`${labels[0]}   ${time}`, `${labels[2]}   ${time}`, `${labels[3]}   ${time}`, labels[3]],
      this.functionColors.get(id) ? undefined : this.colors.muted,
    );
  }

  /** @type {(left: number, right: number, top: number) => void} A torn edge, for a call whose return was not seen. */
  paintOpenEnd(left, right, top) {
    if (right - left < 8) return;
    for (let y = 0; y < ROW_HEIGHT - 1; y += 4)
      this.fill(right - 5, top + y, 5, 2, this.colors.text, 0.6);
  }

  /**
   * Dims the calls where they did not run, and hatches them where some are missing.
   * @type {(kind: string, pause: Span, top: number, height: number) => void}
   */
  veil(kind, pause, top, height) {
    const [left, right] = [this.x(pause[0]), this.x(pause[1])];
    if (right - left <= 4) return;
    this.fill(left, top, right - left, height, this.colors.background, 0.65 * density(pause));
    if (isMissing(kind) && density(pause) > 0.9)
      this.hatch(left, Math.max(top, 0), right, Math.min(top + height, this.surface.height));
  }

  /** @type {(left: number, top: number, right: number, bottom: number) => void} */
  hatch(left, top, right, bottom) {
    const { context } = this;
    const height = bottom - top;
    context.save();
    context.clip(new Path2D(`M${left} ${top} H${right} V${bottom} H${left} z`));
    context.beginPath();
    for (let x = left - height; x < right; x += HATCH_DISTANCE) {
      context.moveTo(x, bottom);
      context.lineTo(x + height, top);
    }
    Object.assign(context, { strokeStyle: this.colors.muted, lineWidth: 1, globalAlpha: 0.3 });
    context.stroke();
    context.restore();
  }

  /** @type {(kind: string, pause: Span, top: number) => void} A strip at the header's foot. */
  paintPause(kind, pause, top) {
    const [start, end, count, busy] = pause;
    const [left, right] = [this.x(start), this.x(end)];
    const { worse, muted, warning } = this.colors;
    const paint = isWaiting(kind) ? this.colors[kind] : kind === "events dropped" ? worse : muted;
    const ink = kind === "blocked" ? warning : paint;
    const y = top + HEADER_HEIGHT - PAUSE_STRIP - 1;
    this.fill(
      left,
      y,
      Math.max(right - left, 1),
      PAUSE_STRIP,
      paint,
      Math.max(density(pause), 0.25),
    );
    if (count === 1) this.writeInHeader(`${kind} ${format.duration(busy)}`, left, right, top, ink);
  }

  /** @type {(marks: Outline["marks"], top: number) => void} */
  paintMarks(marks, top) {
    marks.forEach(({ time, text }, i) => {
      const x = this.x(time);
      this.context.fillStyle = this.colors.accent;
      this.context.fill(new Path2D(`M${x} ${top + HEADER_HEIGHT} l-4 -7 h8 z`));
      const next = marks[i + 1] ? this.x(marks[i + 1].time) : this.surface.width;
      if (text) this.writeInHeader(text, x - 4, next, top, this.colors.accent);
    });
  }
}
