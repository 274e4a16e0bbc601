// The timeline: what the pointer, the keys and its buttons do.
/** @import { Content, Stretch, Trace } from "./types.js" */
/** @import { Found } from "./steps.js" */
import * as api from "./api.js";
import { argumentLine, callKey, selectedCall, showSnapshot } from "./calls.js";
import { failure, hideTooltip, make, message, showTooltip } from "./dom.js";
import * as format from "./format.js";
import { HEADER_HEIGHT, Lanes, RULER_HEIGHT } from "./lanes.js";
import { Painter } from "./painter.js";
import { chooseRange, chosenRange, describeRange } from "./range.js";
import { isSaved } from "./saved.js";
import * as state from "./state.js";
import { callOfSpan, neighbour, nextMatch, nextSnapshot } from "./steps.js";
import { ROW_HEIGHT, Surface } from "./surface.js";
import { describe, findAt, snapshotAt } from "./targets.js";
import * as viewport from "./viewport.js";

const DRAG_DISTANCE = 4;
const CALLEE_ROWS = 12; // What is scrolled into view below a call that a link leads to.

class Timeline {
  /** @type {Stretch | undefined} A range that is being dragged out. */
  draft;
  /** @type {{ x: number, y: number, shown: Stretch, scrollTop: number, selects: boolean, moved: boolean } | undefined} */
  drag;
  pointerShare = 0.5;
  revealed = "";
  pendingSteps = 0;
  lastStep = Promise.resolve();

  /**
   * @param {Trace} trace
   * @param {number[] | undefined} rows Of each lane, as the user left them.
   */
  constructor(trace, rows) {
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
    this.lanes = new Lanes(trace, rows, () => this.surface.redraw(), this.fail);
    this.surface.setContentHeight(this.lanes.height);
    const { canvas } = this.surface;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => (this.drag ? this.pull(event, this.drag) : this.hover(event));
    canvas.onpointerup = () => this.release();
    canvas.onpointercancel = () => (this.drag = this.draft = undefined);
    canvas.onclick = (event) => this.click(event);
    canvas.ondblclick = viewport.zoomToCall;
    canvas.onkeydown = (event) => this.onKey(event);
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
  }

  /** @param {unknown} error */
  fail = (error) => this.status.replaceChildren(failure(error));

  /** @param {number} x */
  timeAt(x) {
    const { start, end } = viewport.shown();
    return Math.round(start + Math.min(Math.max(x / this.surface.width, 0), 1) * (end - start));
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button) return;
    this.surface.canvas.setPointerCapture(event.pointerId);
    this.drag = {
      x: event.offsetX,
      y: event.offsetY,
      shown: viewport.shown(),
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
      this.draft = Math.abs(event.offsetX - drag.x) > DRAG_DISTANCE ? { start, end } : undefined;
      if (this.draft) showTooltip(event, describeRange(this.draft));
      this.surface.redraw();
    } else {
      this.surface.scroller.scrollTop = drag.scrollTop + drag.y - event.offsetY;
      viewport.pan((drag.x - event.offsetX) / this.surface.width, drag.shown);
    }
  }

  release() {
    if (this.draft) chooseRange(this.draft);
    this.wasDragged = this.drag?.moved;
    this.drag = this.draft = undefined;
    this.surface.redraw();
  }

  /** @param {MouseEvent} event */
  targetOf({ offsetX, offsetY }) {
    const { start, end } = viewport.shown();
    const [time, pixel] = [this.timeAt(offsetX), (end - start) / this.surface.width];
    return offsetY < RULER_HEIGHT
      ? snapshotAt(this.trace.snapshots, time, pixel)
      : findAt(this.lanes, time, offsetY, this.surface.scroller.scrollTop, pixel);
  }

  /** @param {MouseEvent} event */
  hover(event) {
    this.pointerShare = event.offsetX / this.surface.width;
    const target = this.targetOf(event);
    const selects = !isSaved && event.offsetY < RULER_HEIGHT;
    this.surface.canvas.style.cursor = target ? "pointer" : selects ? "col-resize" : "grab";
    const lines = target ? describe(target) : [];
    if (lines.length) showTooltip(event, ...lines);
    else hideTooltip();
  }

  /** @param {MouseEvent} event */
  click(event) {
    // The first click of two may open the details, and move the calls.
    if (this.wasDragged || event.detail > 1) return;
    const { snapshot, lane, depth, span, mark } = this.targetOf(event) ?? {};
    if (snapshot) {
      state.go(showSnapshot(snapshot));
    } else if (lane && span && depth !== undefined) {
      state.go(this.selecting(callOfSpan(lane, depth, span), viewport.shown()));
    } else if (lane && !span && !mark) {
      this.lanes.toggle(lane);
      this.surface.setContentHeight(this.lanes.height);
    }
  }

  /** @type {(found: Found, stretch: Stretch) => state.Changes} */
  selecting({ id, call }, stretch) {
    this.revealed = callKey(call);
    return { fn: id, call: this.revealed, ...viewport.showing(stretch) };
  }

  /**
   * A step may have to ask the server, and the next one starts from where it leads.
   * @param {() => Promise<Found | undefined>} find
   */
  step(find) {
    this.pendingSteps++;
    this.surface.redraw();
    this.lastStep = this.lastStep
      .then(find)
      .then((found) => {
        if (!found || !this.surface.canvas.isConnected) return;
        state.adjust(this.selecting(found, viewport.following(found.call)));
        this.scrollToCall(0);
      })
      .catch(this.fail)
      .finally(() => {
        this.pendingSteps--;
        this.surface.redraw();
      });
  }

  /** @param {number} direction */
  stepToMatch(direction) {
    if (state.get("search")) this.step(() => nextMatch(direction));
  }

  /** @param {number} direction */
  stepToSnapshot(direction) {
    const snapshot = nextSnapshot(this.trace.snapshots, direction);
    if (snapshot) state.go(showSnapshot(snapshot));
  }

  /** @param {number} rowsBelow */
  scrollToCall(rowsBelow) {
    const call = selectedCall();
    const lane = this.lanes.all.find(({ index }) => index === call?.track);
    if (!call || !lane) return;
    if (call.depth >= lane.rows) this.lanes.unfold(lane);
    this.surface.setContentHeight(this.lanes.height);
    for (const row of [call.depth + rowsBelow, call.depth])
      this.surface.reveal(
        lane.top + HEADER_HEIGHT + Math.min(row, lane.rows) * ROW_HEIGHT,
        RULER_HEIGHT + HEADER_HEIGHT,
      );
  }

  /** What the user has just clicked must stay under the pointer. */
  reveal() {
    if (this.revealed !== state.get("call")) this.scrollToCall(CALLEE_ROWS);
    this.revealed = state.get("call");
  }

  /** @param {WheelEvent} event */
  onWheel(event) {
    const scale = event.deltaMode ? ROW_HEIGHT : 1;
    if (event.ctrlKey || event.metaKey)
      viewport.zoom(
        Math.exp(Math.max(-0.4, Math.min(0.4, (event.deltaY * scale) / 100))),
        event.offsetX / this.surface.width,
      );
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      viewport.pan(((event.deltaX || event.deltaY) * scale) / this.surface.width);
    else return;
    event.preventDefault();
    hideTooltip();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      w: () => viewport.zoom(2 / 3, this.pointerShare),
      s: () => viewport.zoom(3 / 2, this.pointerShare),
      a: () => viewport.pan(-0.15),
      d: () => viewport.pan(0.15),
      0: viewport.showAll,
      r: () => isSaved || chooseRange(selectedCall() ?? viewport.shown()),
      n: () => this.stepToMatch(1),
      p: () => this.stepToMatch(-1),
      "]": () => this.stepToSnapshot(1),
      "[": () => this.stepToSnapshot(-1),
      enter: viewport.zoomToCall,
    };
    const action = event.key.startsWith("Arrow")
      ? () => this.step(() => neighbour(this.lanes, event.key, event.shiftKey))
      : actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hideTooltip();
    action();
  }

  draw() {
    const { surface } = this;
    const { scrollTop } = surface.scroller;
    const visible = this.lanes.between(scrollTop, scrollTop + surface.height);
    const isComplete = this.lanes.load(visible, viewport.shown(), surface.width);
    new Painter(surface, viewport.shown(), this.trace).paint(visible, this.draft ?? chosenRange());
    surface.canvas.ariaBusy = String(!isComplete || this.pendingSteps > 0);
  }

  /** A link may ask for a function's slowest call without knowing where that is. */
  async findSlowest() {
    const { durations } = await api.details(state.selectedFunction() ?? 0);
    if (state.get("call") === "slowest")
      state.adjust({ call: durations?.slowest[0] && callKey(durations.slowest[0]), shown: "" });
  }

  update() {
    if (state.get("call") === "slowest") this.findSlowest().catch(this.fail);
    // The zoom that a link has set outlasts the selection.
    if (selectedCall() && !state.get("shown")) state.adjust(viewport.showing(viewport.shown()));
    this.surface.redraw();
  }
}

/** @type {(label: string, title: string, onclick: () => void) => HTMLElement} */
const button = (label, title, onclick) =>
  make("button", { title, ariaLabel: title, onclick }, label);

/** @type {(noun: string, keys: string[], step: (direction: number) => void) => HTMLElement} */
function stepper(noun, [back, on], step) {
  return make(
    "div",
    "switcher",
    button("‹", `Previous ${noun} (${back})`, () => step(-1)),
    button("›", `Next ${noun} (${on})`, () => step(1)),
  );
}

/** @param {Timeline} timeline */
function matchTools(timeline) {
  const count = make("span", { role: "status" });
  const steps = stepper("match", ["P", "N"], (direction) => timeline.stepToMatch(direction));
  const element = make("div", "legend matches", make("span", "swatch found"), count, steps);
  let counted = "";

  async function update() {
    const search = state.get("search");
    element.hidden = !search;
    if (!search || search === counted) return;
    counted = search;
    element.ariaBusy = "true";
    const { count: calls, held = calls } = await api
      .countMatches()
      .finally(() => (element.ariaBusy = "false"));
    if (search !== counted) return;
    count.textContent = calls ? format.counted(calls, "matching call") : "No call matches";
    if (held < calls) count.append(`, of which this file can show ${format.count(held)}`);
    steps.hidden = !held;
  }
  return { element, update: () => update().catch(timeline.fail) };
}

/** @type {(rows?: number[]) => Promise<Content>} */
export async function openTimeline(rows) {
  const trace = /** @type {Trace} */ (api.about.trace);
  const timeline = new Timeline(trace, rows);
  if (!timeline.lanes.all.length) return { element: message("No call was recorded.") };
  const [values, matches] = [argumentLine(), matchTools(timeline)];
  const tools = make(
    "div",
    "tools",
    make(
      "div",
      "switcher",
      button("−", "Zoom out (S)", () => viewport.zoom(2)),
      button("+", "Zoom in (W)", () => viewport.zoom(0.5)),
      button("Whole run", "Zoom all the way out (0)", viewport.showAll),
    ),
    api.isDiff() && make("span", "badge", "The new file"),
    trace.snapshots.length > 0 &&
      make(
        "div",
        "legend",
        `⚑ ${format.counted(trace.snapshots.length, "snapshot")}`,
        stepper("snapshot", ["[", "]"], (direction) => timeline.stepToSnapshot(direction)),
      ),
    matches.element,
    trace.hasSwitches &&
      make(
        "span",
        "legend optional",
        ...["blocked", "preempted"].flatMap((kind) => [make("span", `swatch ${kind}`), kind]),
      ),
    timeline.status,
  );
  return {
    element: make("div", "stack", tools, timeline.surface.scroller, values.element),
    update() {
      for (const part of [timeline, values, matches]) part.update();
    },
    reveal: () => timeline.reveal(),
    findNext: () => timeline.stepToMatch(1),
    layout: () => timeline.lanes.all.map((lane) => lane.rows),
    shown: () => timeline.surface.canvas.focus({ preventScroll: true }),
  };
}
