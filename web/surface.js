// A canvas that fills a scrolling pane, and the boxes that the flame graph and timeline draw on it.
import { identity } from "./api.js";
import { hideTooltip, make } from "./dom.js";
import { nameParts } from "./format.js";

export const ROW_HEIGHT = 20;
export const FONT = "12px system-ui, sans-serif";

const isDark = () => document.documentElement.dataset.theme === "dark";

/** @param {string} name Of a custom property of the style sheet. */
export const themeColor = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @type {(hue: number, strength: number) => string} Text reads well on any of these. */
export const tint = (hue, strength) =>
  `oklch(${isDark() ? 0.36 + 0.1 * strength : 0.93 - 0.11 * strength} ${0.11 * strength} ${hue})`;

/** @type {Map<number, { hue: number, isSystem: boolean, labels: string[] }>} */
const looks = new Map();

/** @param {number} id */
function lookOf(id) {
  let look = looks.get(id);
  if (!look) {
    const { name, label, object } = identity(id);
    const { scope, base, bucket } = nameParts(label);
    let hash = 0;
    for (let i = 0; i < name.length; i++)
      hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1) >>> 3;
    look = {
      hue: hash % 360,
      labels: [
        label,
        ...[scope, /[^:]*::$/.exec(scope)?.[0] ?? "", ""].map((start) => start + base + bucket),
      ],
      isSystem: /^\/(usr\/)?lib/.test(object) || /^(std|__gnu_cxx|core|alloc)::/.test(scope),
    };
    looks.set(id, look);
  }
  return look;
}

/**
 * A function has one colour everywhere. System libraries are paler than the user's own code.
 * @param {number} id
 */
export function functionColor(id) {
  const { hue, isSystem } = lookOf(id);
  return id < 0 ? tint(0, 0) : tint(hue, isSystem ? 0.35 : 0.85);
}

/** @param {number} id */
export const labelsOf = (id) => lookOf(id).labels;

export class Surface {
  width = 0;
  height = 0;
  isDue = false;

  /**
   * @param {string} description
   * @param {() => void} draw Paints what is in view, from `scroller.scrollTop` down.
   */
  constructor(description, draw) {
    this.draw = draw;
    this.canvas = make("canvas", { tabIndex: 0, role: "application", ariaLabel: description });
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.content = make("div", "surface", this.canvas);
    this.scroller = make(
      "div",
      { className: "scroller", onscroll: () => this.redraw() },
      this.content,
    );
    this.canvas.addEventListener("pointerleave", hideTooltip);
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
  }

  /** @param {number} height */
  setContentHeight(height) {
    this.content.style.height = `${height}px`;
  }

  clear() {
    const { canvas, context } = this;
    const [width, height] = [this.width, this.height].map((size) =>
      Math.round(size * devicePixelRatio),
    );
    // Setting a size, even the same one, makes a new bitmap.
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    canvas.style.height = `${this.height}px`;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.width = this.scroller.clientWidth;
      this.height = this.scroller.clientHeight;
      if (!this.width) return;
      this.clear();
      this.context.font = FONT;
      this.context.textBaseline = "middle";
      this.textColor = themeColor("text");
      this.draw();
    });
  }

  /**
   * Scrolls just far enough to show a row.
   * @param {number} top
   * @param {number} covered How much of the canvas's top is not content.
   */
  reveal(top, covered = 0) {
    const { scrollTop, clientHeight } = this.scroller;
    this.scroller.scrollTop = Math.min(
      Math.max(scrollTop, top + 2 * ROW_HEIGHT - clientHeight),
      top - covered - ROW_HEIGHT,
    );
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number} top
   * @param {string | CanvasPattern} color
   */
  box(left, right, top, color) {
    [left, right] = [Math.max(left, -2), Math.min(right, this.width + 2)];
    const width = right - left;
    this.context.fillStyle = color;
    this.context.fillRect(left, top, Math.max(width > 3 ? width - 1 : width, 1), ROW_HEIGHT - 1);
  }

  /**
   * Writes the first label that fits, or else the start of the last.
   * @param {number} left
   * @param {number} right
   * @param {number} top
   * @param {string[]} labels
   */
  label(left, right, top, labels, color = this.textColor) {
    left = Math.max(left, 0) + 4;
    const room = Math.min(right, this.width) - left - 4;
    if (room < 18) return;
    const { context } = this;
    let text = labels.find((label) => context.measureText(label).width <= room);
    if (text === undefined) {
      text = labels[labels.length - 1];
      const fitting = Math.floor((text.length * (room - 12)) / context.measureText(text).width);
      if (fitting < 2) return;
      text = `${text.slice(0, fitting)}…`;
    }
    context.fillStyle = color ?? "";
    context.fillText(text, left, top + ROW_HEIGHT / 2, room);
  }

  /** @type {(left: number, right: number, top: number, thickness: number) => void} */
  outline(left, right, top, thickness) {
    [left, right] = [Math.max(left, -4), Math.min(right, this.width + 4)];
    this.context.strokeStyle = this.textColor ?? "";
    this.context.lineWidth = thickness;
    this.context.strokeRect(
      left + thickness / 2,
      top + thickness / 2,
      Math.max(right - left - 1 - thickness, 1),
      ROW_HEIGHT - 1 - thickness,
    );
  }
}
