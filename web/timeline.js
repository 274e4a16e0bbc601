// The timeline: which stretch of time is shown, and what the pointer and the keys do to it.
/** @import { Content, Span, Trace } from "./types.js" */
/** @import { Lane } from "./lanes.js" */
import * as api from "./api.js";
import { argumentLine, callKey, selectedCall } from "./calls.js";
import { failure, hideTooltip, make, message, showTooltip } from "./dom.js";
import { HEADER_HEIGHT, Lanes, RULER_HEIGHT } from "./lanes.js";
import { Painter, describe, findAt } from "./painter.js";
import { isSaved } from "./saved.js";
import * as state from "./state.js";
import { ROW_HEIGHT, Surface } from "./surface.js";

const LEAST_SHOWN = 50; // Nanoseconds.
const DRAG_DISTANCE = 4;
const CALLEE_ROWS = 12; // What is scrolled into view below a call that a link leads to.

/** @typedef {{ start: number, end: number }} Stretch */

/** @type {(stretch: Stretch) => Stretch} */
function withMargins({ start, end }) {
  const margin = Math.max((end - start) / 6, LEAST_SHOWN);
  return { start: start - margin, end: end + margin };
}

class Timeline {
  /** @type {Stretch | undefined} A range that is being dragged out. */
  draft;
  /** @type {{ x: number, y: number, shown: Stretch, scrollTop: number, selects: boolean, moved: boolean } | undefined} */
  drag;
  pointerShare = 0.5;
  revealed = "";

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.status = make(
      "span",
      { className: "hint", role: "status" },
      isSaved
        ? "Drag to pan, Ctrl+wheel or W and S to zoom. Open the trace with everycall view for every call."
        : "Drag to pan, Ctrl+wheel or W and S to zoom. Drag on the ruler to filter every view to a range.",
    );
    this.surface = new Surface(
      "Timeline. W and S zoom, A and D pan, and arrow keys move between calls.",
      () => this.draw(),
    );
    this.lanes = new Lanes(
      trace,
      () => this.surface.redraw(),
      (error) => this.status.replaceChildren(failure(error)),
    );
    this.surface.setContentHeight(this.lanes.height);
    const { canvas } = this.surface;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => (this.drag ? this.pull(event, this.drag) : this.hover(event));
    canvas.onpointerup = () => this.release();
    canvas.onclick = (event) => this.click(event);
    canvas.ondblclick = () => this.zoomToCall();
    canvas.onkeydown = (event) => this.onKey(event);
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
  }

  /** @type {(stretch: Stretch) => Stretch} */
  clamped({ start, end }) {
    const whole = Math.max(this.trace.end - this.trace.start, LEAST_SHOWN);
    const length = Math.round(Math.min(Math.max(end - start, LEAST_SHOWN), whole));
    const first = this.trace.start;
    const from = Math.round(
      Math.min(Math.max((start + end - length) / 2, first), first + whole - length),
    );
    return { start: from, end: from + length };
  }

  get shown() {
    const [start, end] = state.numbers("shown");
    const call = selectedCall();
    return this.clamped(end > start ? { start, end } : call ? withMargins(call) : this.trace);
  }

  /** @param {Stretch} stretch */
  showing(stretch) {
    const { start, end } = this.clamped(stretch);
    return { shown: `${start}.${end}` };
  }

  /** @param {number} x */
  timeAt(x) {
    const { start, end } = this.shown;
    return Math.round(start + Math.min(Math.max(x / this.surface.width, 0), 1) * (end - start));
  }

  /** @type {(factor: number, share?: number) => void} Keeps the time at that share of the width in place. */
  zoom(factor, share = 0.5) {
    const { start, end } = this.shown;
    const pivot = start + share * (end - start);
    const length = Math.max((end - start) * factor, LEAST_SHOWN);
    state.adjust(
      this.showing({ start: pivot - share * length, end: pivot + (1 - share) * length }),
    );
  }

  /** @type {(share: number, from?: Stretch) => void} */
  pan(share, { start, end } = this.shown) {
    const distance = share * (end - start);
    state.adjust(this.showing({ start: start + distance, end: end + distance }));
  }

  showAll() {
    state.go(this.showing(this.trace));
  }

  zoomToCall() {
    const call = selectedCall();
    if (call) state.go(this.showing(withMargins(call)));
  }

  /** @param {Stretch} stretch */
  filterTo({ start, end }) {
    if (!isSaved) state.go({ from: start, to: end, zoom: "" });
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button) return;
    this.surface.canvas.setPointerCapture(event.pointerId);
    this.drag = {
      x: event.offsetX,
      y: event.offsetY,
      shown: this.shown,
      moved: false,
      scrollTop: this.surface.scroller.scrollTop,
      selects: !isSaved && (event.shiftKey || event.offsetY < RULER_HEIGHT),
    };
  }

  /** @type {(event: PointerEvent, drag: NonNullable<Timeline["drag"]>) => void} */
  pull(event, drag) {
    drag.moved ||= Math.hypot(event.offsetX - drag.x, event.offsetY - drag.y) > DRAG_DISTANCE;
    if (!drag.moved) return;
    hideTooltip();
    if (drag.selects) {
      const [start, end] = [drag.x, event.offsetX].map((x) => this.timeAt(x)).sort((a, b) => a - b);
      this.draft = { start, end };
      this.surface.redraw();
    } else {
      this.surface.scroller.scrollTop = drag.scrollTop + drag.y - event.offsetY;
      this.pan((drag.x - event.offsetX) / this.surface.width, drag.shown);
    }
  }

  release() {
    if (this.draft) this.filterTo(this.draft);
    this.wasDragged = this.drag?.moved;
    this.drag = this.draft = undefined;
  }

  /** @param {MouseEvent} event */
  targetOf(event) {
    if (event.offsetY < RULER_HEIGHT) return undefined;
    const { start, end } = this.shown;
    return findAt(
      this.lanes,
      this.timeAt(event.offsetX),
      event.offsetY,
      this.surface.scroller.scrollTop,
      (2 * (end - start)) / this.surface.width,
    );
  }

  /** @param {MouseEvent} event */
  hover(event) {
    this.pointerShare = event.offsetX / this.surface.width;
    const target = this.targetOf(event);
    this.surface.canvas.style.cursor = target
      ? "pointer"
      : event.offsetY < RULER_HEIGHT
        ? "col-resize"
        : "grab";
    const lines = target ? describe(target) : [];
    if (lines.length) showTooltip(event, ...lines);
    else hideTooltip();
  }

  /** @param {MouseEvent} event */
  click(event) {
    // The first click of two may open the details, and move the calls.
    if (this.wasDragged || event.detail > 1) return;
    const target = this.targetOf(event);
    if (target?.depth !== undefined && target.span) {
      state.go(this.selecting(target.lane, target.depth, target.span));
    } else if (target && !target.span && !target.mark) {
      this.lanes.toggle(target.lane);
      this.surface.setContentHeight(this.lanes.height);
    }
  }

  /** @type {(lane: Lane, depth: number, span: Span) => state.Changes} Of several calls, the longest. */
  selecting(lane, depth, [, , , , start, end, , id]) {
    this.revealed = callKey({ track: lane.index, depth, start, end });
    return { fn: id, call: this.revealed, ...this.showing(this.shown) };
  }

  /** @param {string} key An arrow. */
  step(key) {
    const call = selectedCall();
    const lane = this.lanes.all.find(({ index }) => index === call?.track) ?? this.lanes.all[0];
    const { start, end, depth } = call ?? { ...this.shown, depth: -1 };
    if (!call) key = "ArrowDown";
    const to = depth + (key === "ArrowDown" ? 1 : key === "ArrowUp" ? -1 : 0);
    const spans = lane.outline?.calls[to] ?? [];
    const span =
      key === "ArrowLeft"
        ? spans.findLast((other) => other[4] < start)
        : key === "ArrowRight"
          ? spans.find((other) => other[4] > start)
          : spans
              .filter((other) => other[4] <= end && other[5] >= start)
              .sort(
                (a, b) =>
                  Math.min(b[5], end) -
                  Math.max(b[4], start) -
                  (Math.min(a[5], end) - Math.max(a[4], start)),
              )[0];
    if (!span) return;
    state.adjust(this.selecting(lane, to, span));
    this.reveal(lane, to);
  }

  /** @type {(lane: Lane, depth: number, rowsBelow?: number) => void} */
  reveal(lane, depth, rowsBelow = 0) {
    if (depth >= lane.rows) this.lanes.toggle(lane);
    this.surface.setContentHeight(this.lanes.height);
    for (const row of [Math.min(depth + rowsBelow, lane.rows), depth])
      this.surface.reveal(
        lane.top + HEADER_HEIGHT + row * ROW_HEIGHT,
        RULER_HEIGHT + HEADER_HEIGHT,
      );
  }

  /** @param {WheelEvent} event */
  onWheel(event) {
    const scale = event.deltaMode ? ROW_HEIGHT : 1;
    if (event.ctrlKey || event.metaKey)
      this.zoom(
        Math.exp(Math.max(-0.4, Math.min(0.4, (event.deltaY * scale) / 100))),
        event.offsetX / this.surface.width,
      );
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.pan(((event.deltaX || event.deltaY) * scale) / this.surface.width);
    else return;
    event.preventDefault();
    hideTooltip();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      w: () => this.zoom(2 / 3, this.pointerShare),
      s: () => this.zoom(3 / 2, this.pointerShare),
      a: () => this.pan(-0.15),
      d: () => this.pan(0.15),
      0: () => this.showAll(),
      r: () => this.filterTo(selectedCall() ?? this.shown),
      enter: () => this.zoomToCall(),
    };
    const action = event.key.startsWith("Arrow")
      ? () => this.step(event.key)
      : actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hideTooltip();
    action();
  }

  draw() {
    const { surface, shown } = this;
    const [[start], [end]] = [state.numbers("from"), state.numbers("to")];
    const visible = this.lanes.between(
      surface.scroller.scrollTop,
      surface.scroller.scrollTop + surface.height,
    );
    const isComplete = this.lanes.load(visible, shown, surface.width);
    new Painter(surface, shown, this.trace).paint(
      visible,
      this.draft ?? (end >= start ? { start, end } : undefined),
    );
    surface.canvas.ariaBusy = String(!isComplete);
  }

  /** A link may ask for a function's slowest call without knowing where that is. */
  async findSlowest() {
    const { durations } = await api.details(state.selectedFunction() ?? 0);
    if (state.get("call") === "slowest")
      state.adjust({ call: durations?.slowest[0] && callKey(durations.slowest[0]), shown: "" });
  }

  update() {
    if (state.get("call") === "slowest")
      this.findSlowest().catch((error) => this.status.replaceChildren(failure(error)));
    const call = selectedCall();
    const lane = this.lanes.all.find(({ index }) => index === call?.track);
    if (call && lane && this.revealed !== callKey(call)) {
      this.revealed = callKey(call);
      this.reveal(lane, call.depth, CALLEE_ROWS);
      this.surface.canvas.focus({ preventScroll: true });
    }
    this.surface.redraw();
  }
}

/** @returns {Promise<Content>} */
export async function openTimeline() {
  const timeline = new Timeline(/** @type {Trace} */ (api.about.trace));
  if (!timeline.lanes.all.length) return { element: message("No call was recorded.") };
  /** @type {(label: string, title: string, onclick: () => void) => HTMLElement} */
  const button = (label, title, onclick) => make("button", { title, onclick }, label);
  const values = argumentLine();
  return {
    element: make(
      "div",
      "stack",
      make(
        "div",
        "tools",
        make(
          "div",
          "switcher",
          button("−", "Zoom out (S)", () => timeline.zoom(2)),
          button("+", "Zoom in (W)", () => timeline.zoom(0.5)),
          button("Whole run", "Zoom all the way out (0)", () => timeline.showAll()),
        ),
        api.isDiff() && make("span", "badge", "The new file"),
        timeline.status,
      ),
      timeline.surface.scroller,
      values.element,
    ),
    update() {
      timeline.update();
      values.update();
    },
    shown: () => timeline.surface.canvas.focus({ preventScroll: true }),
  };
}
