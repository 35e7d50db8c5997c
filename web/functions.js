// The table of a report's functions.

import { bar } from "./cells.js";
import { fullName, moduleOf, page, shortName } from "./data.js";
import { classes, html, viewOf } from "./dom.js";
import { callsOf, ESTIMATE, percent, range, share, time, UNKNOWN } from "./format.js";
import { Grid } from "./grid.js";
import { estimateNote, namelessNote, selfMark } from "./notes.js";

/** @typedef {import("./cells.js").Column<FunctionRow>} FunctionColumn */

/** @type {import("./cells.js").Column<{fn: number}>} */
export const NAME_COLUMN = {
  id: "name",
  label: "Function",
  width: "minmax(14rem, 1fr)",
  text: true,
  key: (row) => shortName(row.fn).toLowerCase(),
  cell: (row) =>
    html("span", { class: "name", title: namelessNote([row]) ?? fullName(row.fn) }, shortName(row.fn)),
};

/** @type {import("./cells.js").Column<{fn: number}>} */
export const MODULE_COLUMN = {
  id: "module",
  label: "Module",
  width: "7.5rem",
  long: true,
  text: true,
  key: (row) => moduleOf(row.fn).name.toLowerCase(),
  cell: (row) => html("span", { class: "quiet clip", title: moduleOf(row.fn).name }, moduleOf(row.fn).name),
};

/** @param {FunctionRow} row */
export function cycleBadge(row) {
  const title = "Functions of one cycle call one another, directly or not";
  return row.cycle !== undefined && html("span", { class: "badge cycle", title }, `cycle ${row.cycle}`);
}

/**
 * @param {Scope} scope
 * @returns {FunctionColumn}
 */
export function selfShareColumn(scope) {
  const full = scope.rows.reduce((most, row) => Math.max(most, row.selfInterval?.[1] ?? row.selfPercent), 0);
  return {
    id: "self",
    label: `${selfMark()}Self %`,
    help: selfMark()
      ? estimateNote()
      : "Share of all time spent in the function's own code, with its 95% interval",
    width: "9.5rem",
    key: (row) => row.self,
    cell: (row) => [
      bar(row.selfPercent, {
        full,
        waiting: share(row.selfWaiting, scope.seconds),
        interval: row.selfInterval,
      }),
      shareFigure(percent(row.selfPercent), row.selfInterval, row.faint),
    ],
  };
}

/**
 * @param {string} text
 * @param {Interval | undefined} interval
 * @param {boolean} [faint]
 */
function shareFigure(text, interval, faint) {
  const title = interval && `95% interval: ${range(interval)}${faint ? "; cannot be told from zero" : ""}`;
  return html("span", { class: classes({ share: true, quiet: faint }), title }, text);
}

/**
 * @param {Scope} scope
 * @returns {FunctionColumn}
 */
export function totalShareColumn(scope) {
  return {
    id: "total",
    label: `${ESTIMATE}Total %`,
    help: page.estimated ? estimateNote() : "Share of all time spent in the function and all that it calls",
    width: "8.5rem",
    key: (row) => row.total,
    cell: (row) => [
      bar(row.totalPercent, { waiting: share(row.totalWaiting, scope.seconds), interval: row.totalInterval }),
      shareFigure(percent(row.totalPercent), row.totalInterval),
    ],
  };
}

/**
 * @template Row
 * @param {string} id
 * @param {string} label
 * @param {string} help
 * @param {(row: Row) => number | undefined} key
 * @returns {import("./cells.js").Column<Row>}
 */
export function timeColumn(id, label, help, key) {
  const width = `${Math.max(page.unit === "seconds" ? 5 : 9, label.length * 0.47 + 1.6)}rem`;
  return { id, label, help, width, long: page.unit !== "seconds", key, cell: (row) => time(key(row)) };
}

/** @returns {FunctionColumn} */
export function selfTimeColumn() {
  return timeColumn("self-time", `${selfMark()}Self`, "Time in the function's own code", (row) => row.self);
}

/** @type {FunctionColumn} */
export const CALLS_COLUMN = {
  id: "calls",
  label: "Calls",
  help: `Counted, not sampled. ${UNKNOWN} means not instrumented; ≥ means that some calls were inlined`,
  width: "7.5rem",
  long: true,
  key: (row) => (row.calls === undefined ? undefined : Number(row.calls)),
  cell: callsOf,
};

/**
 * @param {Scope} scope
 * @returns {FunctionColumn[]}
 */
function functionColumns(scope) {
  const counted = scope.rows.some((row) => row.calls !== undefined);
  const ranked = scope.rows.some((row) => row.ranks);
  /** @type {(FunctionColumn | false)[]} */
  const columns = [
    { ...NAME_COLUMN, cell: (row) => [NAME_COLUMN.cell(row), cycleBadge(row)].flat() },
    selfShareColumn(scope),
    selfTimeColumn(),
    totalShareColumn(scope),
    timeColumn("total-time", `${ESTIMATE}Total`, "Time in it and all that it calls", (row) => row.total),
    scope.kernel > 0 &&
      timeColumn(
        "kernel",
        "Kernel",
        "The part of the total spent in system calls and page faults",
        (row) => row.totalKernel ?? 0,
      ),
    page.wall &&
      timeColumn("waiting", "Waiting", "The part of the total spent off the CPU", (row) => row.totalWaiting),
    scope.ready > 0 &&
      timeColumn(
        "ready",
        "Ready",
        "The part of that waiting which was for a CPU",
        (row) => row.totalReady ?? 0,
      ),
    counted && CALLS_COLUMN,
    counted &&
      timeColumn(
        "self-per-call",
        `${selfMark()}Self/call`,
        "Mean self time of a call",
        (row) => row.selfPerCall,
      ),
    counted &&
      timeColumn(
        "total-per-call",
        `${ESTIMATE}Total/call`,
        "Mean total time of a call",
        (row) => row.totalPerCall,
      ),
    ranked &&
      timeColumn("rank-min", `${selfMark()}Rank min`, "Least self time of a rank", (row) => row.ranks?.[0]),
    ranked &&
      timeColumn("rank-mean", `${selfMark()}Rank mean`, "Mean self time of a rank", (row) => row.ranks?.[1]),
    ranked &&
      timeColumn(
        "rank-max",
        `${selfMark()}Rank max`,
        "Greatest self time of a rank",
        (row) => row.ranks?.[2],
      ),
    MODULE_COLUMN,
  ];
  return columns.filter((column) => column !== false);
}

/**
 * @param {Scope} scope
 * @returns {View}
 */
export function functionsView(scope) {
  const grid = new Grid(functionColumns(scope), scope.rows, { order: "self", open: "function" });
  const remark = page.estimated
    ? estimateNote()
    : `${page.wall ? "Blue is waiting. " : ""}Whiskers are 95% intervals; a grey share cannot be told from zero.`;
  const tools = html("div", { class: "tools" }, grid.status, html("span", { class: "quiet" }, remark));
  const element = html("div", { class: "fills" }, tools, grid.element);
  return viewOf("functions", "Functions", element, () => grid);
}
