// Numbers as text.

import { page } from "./data.js";

/** Stands for a figure that is not known. */
export const UNKNOWN = "–";

/** Marks a total that is estimated from call counts. */
export const ESTIMATE = page.estimated ? "≈ " : "";

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
  [1e-9, "ns"],
];

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * At least three significant digits.
 * @param {number} value
 */
function digits(value) {
  return value >= 99.95 ? GROUPED.format(Math.round(value)) : value.toPrecision(3);
}

/**
 * A time in a unit in which it does not round to zero.
 * @param {number | undefined} seconds
 */
export function time(seconds) {
  if (seconds === undefined) return UNKNOWN;
  if (seconds === 0) return "0";
  if (page.unit !== "seconds") return `${digits(seconds)} ${page.unit}`;
  const [size, unit] = TIME_UNITS.find(([least]) => seconds >= least * 0.9995) ?? [1e-9, "ns"];
  return `${digits(seconds / size)} ${unit}`;
}

/** @param {number} value */
export function percent(value) {
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  return whole > 0 ? (100 * part) / whole : 0;
}

/** @param {Interval} bounds */
export function range([low, high]) {
  return `${low.toFixed(1)}–${high.toFixed(1)}%`;
}

/** @param {string | number | null | undefined} value */
export function count(value) {
  if (value === undefined || value === null) return UNKNOWN;
  return GROUPED.format(typeof value === "string" ? BigInt(value) : value);
}

/** @param {string} value */
export function roughCount(value) {
  return Number(value) < 1e5 ? count(value) : COMPACT.format(Number(value));
}

/** @param {FunctionRow} row */
export function callsOf(row) {
  return (row.lowerBound ? "≥ " : "") + count(row.calls);
}

/**
 * @param {number} value
 * @param {(size: number) => string} format
 */
export function signed(value, format) {
  return (value > 0 ? "+" : value < 0 ? "−" : "") + format(Math.abs(value));
}
