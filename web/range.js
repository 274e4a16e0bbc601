// The range of a trace that every view is filtered to: its exact bounds, and the menu to type them.
/** @import { Stretch, Trace } from "./types.js" */
import { dropDown, make } from "./dom.js";
import * as format from "./format.js";
import * as state from "./state.js";

/** @returns {Stretch | undefined} */
export function chosenRange() {
  const [[start], [end]] = [state.numbers("from"), state.numbers("to")];
  return end >= start ? { start, end } : undefined;
}

/** @param {Stretch} range */
export function chooseRange({ start, end }) {
  if (end > start) state.go({ from: start, to: end, zoom: "" });
}

/** @param {Stretch} range */
export const describeRange = ({ start, end }) =>
  `${format.exactMoment(start)} to ${format.exactMoment(end)} (${format.duration(end - start)})`;

/** @param {Trace} trace */
export function rangeMenu(trace) {
  const [from, to] = [trace.start, trace.end].map((time) =>
    make("input", { type: "text", placeholder: format.exactMoment(time), size: 14 }),
  );
  const problem = make("p", { className: "error", ariaLive: "polite", hidden: true });
  const form = make(
    "form",
    {},
    make("p", "muted", "Times since the trace began, such as 250ms or 1.5s."),
    make("label", {}, "From", from),
    make("label", {}, "To", to),
    problem,
    make("button", {}, "Filter"),
  );
  const summary = make("summary");
  const menu = dropDown(summary, form);
  const clear = make(
    "button",
    { className: "icon", title: "Show the whole run again", ariaLabel: "Clear the range" },
    "×",
  );
  clear.onclick = () => state.go({ from: "", to: "" });

  form.onsubmit = (event) => {
    event.preventDefault();
    const [start, end] = [from, to].map((field) =>
      format.parseMoment(field.value.trim() || field.placeholder),
    );
    problem.hidden = end > start;
    problem.textContent = isNaN(start + end)
      ? "Write a number with a unit: ns, us, ms or s."
      : "The range must end after it begins.";
    if (!problem.hidden) return;
    menu.open = false;
    summary.focus();
    chooseRange({ start, end });
  };
  menu.ontoggle = () => menu.open && from.select();

  function update() {
    const range = chosenRange();
    const text = `Range: ${range ? describeRange(range) : "whole run"}`;
    if (text === summary.textContent) return;
    summary.textContent = text;
    from.value = range ? format.exactMoment(range.start) : "";
    to.value = range ? format.exactMoment(range.end) : "";
    menu.classList.toggle("active", Boolean(range));
    clear.hidden = !range;
  }
  return { element: make("div", "range", menu, clear), update };
}
