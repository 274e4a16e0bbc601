// The heap over the run: a band for each of its largest owners, with the peak marked.
/** @import { Heap } from "./types.js" */
import { identity } from "./api.js";
import { functionLink } from "./cells.js";
import { hideTooltip, make, section, showTooltip, table } from "./dom.js";
import * as format from "./format.js";

const HUES = [255, 55, 150, 330, 100, 200, 15];

/** @param {number[]} values */
const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Element[]) => SVGElement} */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {Heap} heap */
export function heapSection({ owners, atPeak, samples, process }) {
  const peak = samples.reduce((a, b) => (sum(b.bytes) > sum(a.bytes) ? b : a));
  const [end, top] = [samples[samples.length - 1].time || 1, sum(peak.bytes) || 1];
  /** @param {number} band The last is that of all other owners. */
  const color = (band) => (band < owners.length ? `oklch(0.72 0.13 ${HUES[band]})` : "#9aa1ab");
  /** @param {number} bands */
  const edge = (bands) =>
    samples.map(({ time, bytes }) => `${time / end},${1 - sum(bytes.slice(0, bands)) / top}`);

  const chart = shape(
    "svg",
    { class: "heap", viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img" },
    ...peak.bytes.map((_, band) =>
      shape("polygon", {
        points: [...edge(band), ...edge(band + 1).reverse()].join(" "),
        fill: color(band),
      }),
    ),
    shape("line", { x1: peak.time / end, x2: peak.time / end, y1: 0, y2: 1 }),
  );
  chart.ariaLabel = "The size of the heap over the run";
  chart.onpointerleave = hideTooltip;
  chart.onpointermove = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    const at = ((event.clientX - left) / width) * end;
    const { time, bytes } = samples.reduce((a, b) =>
      Math.abs(b.time - at) < Math.abs(a.time - at) ? b : a,
    );
    showTooltip(
      event,
      make("b", {}, `${format.byteSize(sum(bytes))} after ${format.counted(time, "instruction")}`),
      ...bytes.map(
        (size, band) =>
          size > 0 &&
          `${format.byteSize(size)}  ${band < owners.length ? identity(owners[band]).label : "others"}`,
      ),
    );
  };

  const rows = atPeak.map((size, band) => {
    const swatch = make("div", "swatch");
    swatch.style.background = color(band);
    return make(
      "tr",
      {},
      make("td", {}, swatch),
      make("td", { className: "number", title: format.count(size) }, format.byteSize(size)),
      make("td", "wide", band < owners.length ? functionLink(owners[band]) : "Others"),
    );
  });
  return section(
    process === undefined ? "The heap" : `The largest heap: process ${process}`,
    chart,
    make(
      "div",
      "axis",
      make("span", {}, `Peak: ${format.byteSize(sum(peak.bytes))}, at the dashed line`),
      make("span", {}, format.counted(end, "instruction")),
    ),
    table(["", ">At the peak", "Owner"], rows),
  );
}
