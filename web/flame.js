// The flame graph: callers above callees, each as wide as its cost.
/** @import { Content, Node } from "./types.js" */
import * as api from "./api.js";
import { hideTooltip, make, message, showTooltip, stateLink } from "./dom.js";
import * as format from "./format.js";
import * as state from "./state.js";
import { ROW_HEIGHT, Surface, functionColor, labelsOf, themeColor, tint } from "./surface.js";
import { direction, treeTools } from "./tree.js";

const RED = 25;
const BLUE = 250;

/** @typedef {{ node: Node, depth: number, left: number, right: number }} Frame Edges run from 0 to 1. */

/**
 * The frames at each depth. The ancestors of the zoomed node take the whole width.
 * @param {Node} zoomed
 */
function layOut(zoomed) {
  /** @type {Frame[][]} */
  const rows = [];
  for (let node = /** @type {Node | undefined} */ (zoomed); node; node = node.parent)
    rows.unshift([{ node, depth: api.pathOf(node).length, left: 0, right: 1 }]);
  const whole = format.weight(zoomed);
  for (let depth = rows.length; ; depth++) {
    const row = rows[depth - 1]
      .flatMap(({ node, left }) =>
        node.children.map((child) => {
          const frame = { node: child, depth, left, right: left + format.weight(child) / whole };
          left = frame.right;
          return frame;
        }),
      )
      .filter((frame) => frame.right - frame.left > 1 / 4000);
    if (!row.length) return rows;
    rows.push(row);
  }
}

/** @param {Node} node */
function colorOf(node) {
  if (!node.old) return functionColor(node.id);
  const change =
    (node.inclusive - node.old.inclusive) / Math.max(node.inclusive, node.old.inclusive, 1);
  return tint(change > 0 ? RED : BLUE, 1.3 * Math.sqrt(Math.abs(change)));
}

/**
 * @param {Node} node
 * @param {number} total
 */
function describe(node, total) {
  const { name, object, isInlined } = api.identity(node.id);
  /** @param {"self" | "inclusive"} field */
  const amount = (field) =>
    node.old
      ? `${format.amount(node.old[field])} → ${format.amount(node[field])}  ${format.growth(node.old[field], node[field])}`
      : `${format.amount(node[field])}  (${format.percent(node[field], total)})`;
  const isDown = direction() === "down";
  return [
    make("b", {}, name),
    `${isDown ? "Inclusive" : "Cost"}: ${amount("inclusive")}`,
    isDown && node.id >= 0 && `Self: ${amount("self")}`,
    node.calls > 0 && format.counted(node.calls, "call"),
    isInlined && "Inlined",
    format.baseName(object),
  ];
}

class Flame {
  /** @type {Frame | undefined} */
  cursor;

  /** @param {Node} zoomed */
  constructor(zoomed) {
    this.zoomed = zoomed;
    this.zoomDepth = api.pathOf(zoomed).length;
    this.rows = layOut(zoomed);
    this.status = make("span", { className: "hint", role: "status" });
    this.surface = new Surface("Flame graph. Arrow keys move, and Enter zooms.", () => this.draw());
    this.surface.setContentHeight((this.rows.length + 1) * ROW_HEIGHT);
    const { canvas } = this.surface;
    canvas.onpointermove = (event) => this.hover(event);
    canvas.onclick = (event) => this.select(this.frameAt(event), state.go);
    // The first click may open the details, and move the frames.
    canvas.onmousedown = (event) => (this.isSecondClick = event.detail > 1);
    canvas.ondblclick = () => this.zoom(this.cursor);
    canvas.onkeydown = (event) => this.onKey(event);
  }

  /** @param {MouseEvent} event */
  frameAt(event) {
    if (event.type === "click" && this.isSecondClick) return this.cursor;
    const x = event.offsetX / this.surface.width;
    const row =
      this.rows[Math.floor((event.offsetY + this.surface.scroller.scrollTop) / ROW_HEIGHT)];
    return row?.find((frame) => frame.left <= x && x < frame.right);
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const frame = this.frameAt(event);
    this.surface.canvas.style.cursor = frame ? "pointer" : "";
    if (frame) showTooltip(event, ...describe(frame.node, this.rows[0][0].node.inclusive));
    else hideTooltip();
  }

  /** @type {(frame: Frame | undefined, change: (changes: state.Changes) => void) => void} */
  select(frame, change) {
    this.cursor = frame;
    change({ fn: frame && frame.node.id >= 0 ? frame.node.id : "", call: "" });
    this.surface.redraw();
  }

  /** @param {Frame | undefined} frame */
  zoom(frame) {
    if (frame) state.go({ zoom: api.pathOf(frame.node).join(".") });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const from = this.cursor ?? this.rows[this.zoomDepth][0];
    const row = this.rows[from.depth];
    /** @type {Record<string, Frame | undefined>} */
    const moves = {
      ArrowLeft: row[row.indexOf(from) - 1],
      ArrowRight: row[row.indexOf(from) + 1],
      ArrowUp: this.rows[from.depth - 1]?.find((frame) => frame.node === from.node.parent),
      ArrowDown: this.rows[from.depth + 1]?.find((frame) => frame.node.parent === from.node),
    };
    if (event.key in moves) {
      const to = moves[event.key] ?? from;
      this.select(to, state.adjust);
      this.surface.reveal(to.depth * ROW_HEIGHT);
    } else if (event.key === "Enter" || event.key === "0") {
      this.zoom(event.key === "0" ? this.rows[0][0] : from);
    } else {
      return;
    }
    event.preventDefault();
  }

  draw() {
    const { surface } = this;
    const { scrollTop } = surface.scroller;
    const isFound = api.finder();
    const selected = state.selectedFunction();
    const muted = themeColor("muted");
    const shown = this.rows.slice(
      Math.floor(scrollTop / ROW_HEIGHT),
      Math.ceil((scrollTop + surface.height) / ROW_HEIGHT),
    );
    for (const frame of shown.flat()) {
      const { node, depth } = frame;
      const [left, right] = [frame.left * surface.width, frame.right * surface.width];
      const top = depth * ROW_HEIGHT - scrollTop;
      const isFaint = isFound ? !isFound(node.id) : depth < this.zoomDepth;
      surface.box(
        left,
        right,
        top,
        isFaint ? tint(0, 0) : isFound && !node.old ? tint(95, 1.3) : colorOf(node),
      );
      const labels = labelsOf(node.id).map((label) =>
        api.identity(node.id).isInlined ? `[${label}]` : label,
      );
      const figure = node.old
        ? format.growth(node.old.inclusive, node.inclusive)
        : format.percent(node.inclusive, this.rows[0][0].node.inclusive);
      surface.label(
        left,
        right,
        top,
        [`${labels[0]}   ${figure}`, `${labels[1]}   ${figure}`, ...labels.slice(1)],
        isFaint ? muted : undefined,
      );
      if (node.id === selected) surface.outline(left, right, top, frame === this.cursor ? 2 : 1);
    }
  }

  /** @param {(id: number) => boolean} isFound */
  describeMatches(isFound) {
    let [count, before, after] = [0, 0, 0];
    /** @type {(node: Node, isInMatch: boolean) => void} Such a frame's cost is counted already. */
    function visit(node, isInMatch) {
      const isMatch = isFound(node.id);
      count += Number(isMatch);
      if (isMatch && !isInMatch) {
        before += node.old?.inclusive ?? 0;
        after += node.inclusive;
      }
      for (const child of node.children) visit(child, isInMatch || isMatch);
    }
    visit(this.zoomed, false);
    if (!count) return "No frame here matches.";
    const cost = api.isDiff()
      ? `${format.amount(before)} → ${format.amount(after)}`
      : `${format.percent(after, this.zoomed.inclusive)} of this graph`;
    return `${format.counted(count, "matching frame")}: ${cost}.`;
  }

  update() {
    const isFound = api.finder();
    this.status.textContent = isFound
      ? this.describeMatches(isFound)
      : "Click to select, double-click to zoom.";
    this.surface.redraw();
  }

  /** Moves the cursor to the widest frame of a function that was selected elsewhere. */
  reveal() {
    const id = state.selectedFunction();
    if (id === undefined || id === this.cursor?.node.id) return;
    const frames = this.rows.flat().filter(({ node }) => node.id === id);
    [this.cursor] = frames.sort((a, b) => b.right - b.left - (a.right - a.left));
    if (this.cursor) this.surface.reveal(this.cursor.depth * ROW_HEIGHT);
  }
}

/** @returns {Promise<Content>} */
export async function openFlame() {
  const [summary, zoomed] = await Promise.all([
    api.summary(),
    api.tree(direction(), state.numbers("zoom"), "descendants"),
  ]);
  if (!zoomed.parent && !format.weight(zoomed))
    return { element: message("Nothing ran within these filters.") };
  const flame = new Flame(zoomed);
  const legend =
    api.isDiff() &&
    make(
      "span",
      { className: "legend", title: "A frame is as wide as its old and new cost together." },
      make("span", "swatch worse"),
      "costs more",
      make("span", "swatch better"),
      "costs less",
    );
  return {
    element: make(
      "div",
      "stack",
      make(
        "div",
        "tools",
        ...treeTools(summary.estimated),
        legend,
        zoomed.parent && stateLink({ zoom: "" }, "Zoom out"),
        flame.status,
      ),
      flame.surface.scroller,
    ),
    update: () => flame.update(),
    reveal: () => flame.reveal(),
    shown() {
      flame.surface.scroller.scrollTop = (flame.zoomDepth - 8) * ROW_HEIGHT;
      flame.surface.canvas.focus({ preventScroll: true });
    },
  };
}
