// Zoom and search for the SVG file of src/formats/flame_graph.c, which carries this script.
// The file's first picture needs no script, so the controls are added here.
const SVG = "http://www.w3.org/2000/svg";
const XHTML = "http://www.w3.org/1999/xhtml";
const LABEL_INSET = 3;

const root = document.documentElement;
const [margin, width, characterWidth] = ["margin", "width", "characterWidth"].map((key) =>
  Number(root.dataset[key]),
);

/** For each function: its whole name, and ever shorter labels. */
const names = [...root.querySelectorAll("desc")].map((desc) =>
  String(desc.textContent).split("\n"),
);

/** Depth first. Costs are shares of the whole graph. */
const allFrames = [...root.querySelectorAll("g")].map((element) => {
  const [name, depth, start, cost] = String(element.dataset.frame).split(" ").map(Number);
  const box = /** @type {SVGRectElement} */ (element.querySelector("rect"));
  const text = element.querySelector("text") ?? element.appendChild(svg("text"));
  text.setAttribute("y", String(box.y.baseVal.value + 12));
  return { element, box, text, name, depth, start, cost, isInView: true };
});
/** @typedef {typeof allFrames[number]} Frame */

/** @type {Frame | undefined} */
let zoomed;

/** @param {string} tag */
function svg(tag) {
  return document.createElementNS(SVG, tag);
}

/** @type {(frame: Frame, start: number, share: number) => void} */
function place(frame, start, share) {
  const [left, room] = [margin + start * width, share * width];
  frame.box.setAttribute("x", String(left));
  frame.box.setAttribute("width", String(room));
  frame.text.setAttribute("x", String(left + LABEL_INSET));
  const characters = (room - 2 * LABEL_INSET) / characterWidth;
  frame.text.textContent = names[frame.name].slice(1).find((l) => l.length <= characters) ?? "";
}

/** @param {Frame | undefined} top */
function zoom(top) {
  zoomed = top;
  const at = top ? allFrames.indexOf(top) : -1;
  const { depth, start, cost } = top ?? { depth: -1, start: 0, cost: 1 };
  /** @type {Frame[]} */
  const callers = [];
  for (const frame of allFrames.slice(0, at + 1)) callers[frame.depth] = frame;
  let isInside = false;
  allFrames.forEach((frame, index) => {
    isInside = frame === top || ((isInside || !index) && index > at && frame.depth > depth);
    const isCaller = frame.depth < depth && callers[frame.depth] === frame;
    frame.isInView = isInside;
    frame.element.style.display = isInside || isCaller ? "" : "none";
    frame.element.classList.toggle("caller", isCaller);
    if (isCaller) place(frame, 0, 1);
    else if (isInside) place(frame, (frame.start - start) / cost, frame.cost / cost);
  });
  search();
}

/** @type {(text: string, pieces: RegExp[]) => boolean} */
const holds = (text, pieces) =>
  pieces.every((piece) => {
    const found = piece.exec(text);
    if (found) text = text.slice(found.index + found[0].length);
    return found;
  });

function search() {
  const pieces = input.value
    .split(/\*|\.\.\./)
    .map((part) => new RegExp(part.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", "."), "i"));
  const matches = names.map((forms) => !!input.value && forms.some((form) => holds(form, pieces)));
  let [count, cost, depthOfMatch] = [0, 0, Infinity];
  for (const frame of allFrames) {
    const isMatch = matches[frame.name];
    frame.element.classList.toggle("match", isMatch);
    if (frame.depth <= depthOfMatch) depthOfMatch = Infinity;
    if (!isMatch || !frame.isInView) continue;
    count++;
    // A match inside another adds no cost.
    if (depthOfMatch === Infinity) [cost, depthOfMatch] = [cost + frame.cost, frame.depth];
  }
  const share = ((100 * cost) / (zoomed?.cost ?? 1)).toFixed(1);
  outcome.textContent = !input.value
    ? zoomed
      ? "Esc zooms out."
      : "Click to zoom."
    : count
      ? `${count} matching frame${count > 1 ? "s hold" : " holds"} ${share}%.`
      : "No frame here matches.";
}

const input = /** @type {HTMLInputElement} */ (document.createElementNS(XHTML, "input"));
const outcome = document.createElementNS(XHTML, "output");
Object.assign(input, { type: "search", placeholder: "Search", oninput: search });
const tools = svg("foreignObject");
for (const [key, value] of Object.entries({ x: margin, y: 50, width, height: 26 }))
  tools.setAttribute(key, String(value));
tools.append(input, " ", outcome);
root.append(tools);

for (const frame of allFrames)
  frame.element.onclick = () => zoom(frame === zoomed ? undefined : frame);
root.onkeydown = (/** @type {KeyboardEvent} */ event) => {
  if (event.key === "Escape" && !(event.target === input && input.value)) zoom(undefined);
  if (event.key === "/" && event.target !== input) {
    event.preventDefault();
    input.focus();
  }
};
search();
