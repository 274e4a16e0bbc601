// Numbers and names as people read them.
/** @import { Amounts } from "./types.js" */
import { about, eventName } from "./api.js";

const grouping = new Intl.NumberFormat("en-US");
/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

/** @param {number} number */
export const count = (number) => grouping.format(number);

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} nanoseconds */
const timeUnit = (nanoseconds) => TIME_UNITS.find(([size]) => nanoseconds >= size) ?? TIME_UNITS[3];

/**
 * To three digits.
 * @param {number} nanoseconds
 */
export function duration(nanoseconds) {
  const [size, unit] = timeUnit(Number(nanoseconds.toPrecision(3)));
  const value = nanoseconds / size;
  return `${size === 1 || value >= 999.5 ? count(Math.round(value)) : value.toPrecision(3)} ${unit}`;
}

/**
 * With as many digits as tell it from a moment `step` later.
 * @param {number} time
 * @param {number} step
 */
export function moment(time, step) {
  const [size, unit] = timeUnit(Math.max(time, step));
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  return `${(time / size).toFixed(digits)} ${unit}`;
}

/** @param {number} time To the nanosecond. */
export const exactMoment = (time) => moment(time, 1).replace(/(?:(\.\d*[1-9])|\.)0* /, "$1 ");

/** @param {string} text Such as 1.5ms. Anything else gives NaN. */
export function parseMoment(text) {
  const [, number, unit] = /^(\d+\.?\d*|\.\d+) *(.?s)?$/.exec(text.replace(/[uμ]s$/, "µs")) ?? [];
  const [size] = TIME_UNITS.find(([, name]) => name === unit) ?? [Number(number) === 0 ? 1 : NaN];
  return Math.round(Number(number) * size);
}

/** @param {number} bytes To three digits. */
export function byteSize(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  for (; bytes >= 1023.5; bytes /= 1024) units.shift();
  return `${units[0] === "B" || bytes >= 99.95 ? Math.round(bytes) : bytes.toPrecision(3)} ${units[0]}`;
}

/** Whether the chosen event is a trace's time, or a share of that. */
const isTime = () =>
  ["ns", "running", "blocked", "preempted"].includes(eventName()) &&
  about.events.some(({ name }) => name === "ns");

/**
 * An amount of the chosen event.
 * @param {number} value
 */
export function amount(value) {
  if (["AllocBytes", "PeakBytes", "LeakBytes"].includes(eventName())) return byteSize(value);
  return isTime() ? duration(value) : count(value);
}

/** @type {(part: number, whole: number) => string} */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/** @type {(difference: number, write?: (size: number) => string) => string} */
export function signed(difference, write = amount) {
  return difference ? (difference > 0 ? "+" : "−") + write(Math.abs(difference)) : "0";
}

/** @type {(before: number, after: number) => string} */
export function growth(before, after) {
  if (before === after) return "";
  if (!before || !after) return after ? "new" : "gone";
  if (after >= 10 * before) return `×${count(Math.round(after / before))}`;
  return signed(after - before, (size) => percent(size, before)).replace(/.<0.1%/, "≈0%");
}

/**
 * How much room a cost takes in a picture: with two files, what it had in both together.
 * @param {Amounts & { old?: Amounts }} cost
 */
export const weight = (cost) => cost.inclusive + (cost.old?.inclusive ?? 0);

const BUCKET = /(?<!:):(?:-?\d\w*<=?)?[\p{L}_$](?:[\p{L}\d_$#.[\]]|->)*(?:=|[<>]=?-?\d).*/su;
const OPERATOR = /\boperator ?(?:<=>|<<=?|>>=?|->\*?|[<>]=?|\(\)|(?: ?\w+)?\[\])/g;
const INNERMOST_BRACKETS = /<[^<>]*>|\([^()]*\)|\{[^{}]*\}|\[[^[\]]*\]/g;

/**
 * Splits a C++ or Rust name around the word that matters, and the argument values after it.
 * @param {string} name
 */
export function nameParts(name) {
  const bucket = BUCKET.exec(name)?.[0] ?? "";
  const proper = name.slice(0, name.length - bucket.length);
  // In this copy of equal length, all that is in brackets is "#".
  let outline = proper.replace(OPERATOR, (word) => "o".repeat(word.length));
  for (let before = ""; before !== outline;) {
    before = outline;
    outline = outline.replace(INNERMOST_BRACKETS, (group) => "#".repeat(group.length));
  }
  const [, scope = "", base = ""] = /^(.*::)?([^#]*)/s.exec(outline) ?? [];
  const end = base ? scope.length + base.length : proper.length;
  return {
    scope: proper.slice(0, scope.length),
    base: proper.slice(scope.length, end),
    rest: proper.slice(end),
    bucket,
  };
}

/** @param {string} path */
export const baseName = (path) => (path === "???" ? "" : path.slice(path.lastIndexOf("/") + 1));
