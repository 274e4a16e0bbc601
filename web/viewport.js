// The stretch of time that the timeline shows. It is `shown` in the state.
/** @import { Stretch, Trace } from "./types.js" */
import * as api from "./api.js";
import { selectedCall } from "./calls.js";
import * as state from "./state.js";

const LEAST_SHOWN = 50; // Nanoseconds.

const trace = () => /** @type {Trace} */ (api.about.trace);

/** @type {(stretch: Stretch) => Stretch} */
export function withMargins({ start, end }) {
  const margin = Math.max((end - start) / 6, LEAST_SHOWN);
  return { start: start - margin, end: end + margin };
}

/** @type {(stretch: Stretch) => Stretch} */
export function clamped({ start, end }) {
  const first = trace().start;
  const whole = Math.max(trace().end - first, LEAST_SHOWN);
  const length = Math.round(Math.min(Math.max(end - start, LEAST_SHOWN), whole));
  const from = Math.round(
    Math.min(Math.max((start + end - length) / 2, first), first + whole - length),
  );
  return { start: from, end: from + length };
}

/** A link to a call names no stretch, and gets one that fits the call. */
export function shown() {
  const [start, end] = state.numbers("shown");
  const call = selectedCall();
  return clamped(end > start ? { start, end } : call ? withMargins(call) : trace());
}

/** @param {Stretch} stretch */
export function showing(stretch) {
  const { start, end } = clamped(stretch);
  return { shown: `${start}.${end}` };
}

/** @type {(time: number) => Stretch} As long as what is shown. */
export function centredOn(time) {
  const { start, end } = shown();
  return clamped({ start: time - (end - start) / 2, end: time + (end - start) / 2 });
}

/** @type {(call: Stretch) => Stretch} What is shown, panned if it has little or none of the call. */
export function following(call) {
  const { start, end } = shown();
  const margin = Math.min((end - start) / 20, call.end - call.start);
  if (call.start > end - margin) return centredOn(call.start);
  return call.end < start + margin ? centredOn(call.end) : { start, end };
}

/** @type {(factor: number, share?: number) => void} Keeps the time at that share of the width in place. */
export function zoom(factor, share = 0.5) {
  const { start, end } = shown();
  const pivot = start + share * (end - start);
  const length = Math.max((end - start) * factor, LEAST_SHOWN);
  state.adjust(showing({ start: pivot - share * length, end: pivot + (1 - share) * length }));
}

/** @type {(share: number, from?: Stretch) => void} */
export function pan(share, { start, end } = shown()) {
  const distance = share * (end - start);
  state.adjust(showing({ start: start + distance, end: end + distance }));
}

export const showAll = () => state.go(showing(trace()));

export function zoomToCall() {
  const call = selectedCall();
  if (call) state.go(showing(withMargins(call)));
}
