// The views of a comparison.

import { extent, link, shortTable } from "./cells.js";
import { fullName, matching, page, shortName, unpack } from "./data.js";
import { card, choice, classes, fill, hint, html, tile, viewOf } from "./dom.js";
import { Flame, legend } from "./flame.js";
import { count, ESTIMATE, percent, signed, time, UNKNOWN } from "./format.js";
import { MODULE_COLUMN, NAME_COLUMN, timeColumn } from "./functions.js";
import { Grid } from "./grid.js";
import { go, state } from "./state.js";
import { factsCard, findingsCard } from "./summary.js";

/** @typedef {import("./cells.js").Column<Change>} ChangeColumn */

const VERDICT_MARKS = { slower: "▲ ", faster: "▼ ", unclear: "" };
/** In standard errors. It is more than the usual two, since a flame graph makes hundreds of comparisons. */
const CHANCE = 3;

/** @param {Omit<Change, "fn">} change */
function changeText(change) {
  return change.percent === undefined ? UNKNOWN : signed(change.percent, percent);
}

/** @param {Omit<Change, "fn">} change */
function changeRange({ interval }) {
  return interval ? interval.map((bound) => signed(bound, percent)).join(" to ") : UNKNOWN;
}

/** @param {Change} change */
function presenceBadge({ presence }) {
  return presence && html("span", { class: "badge" }, presence);
}

/** @param {Change} change */
function callChange({ baseCalls, newCalls }) {
  return baseCalls === undefined || newCalls === undefined ? undefined : newCalls - baseCalls;
}

/**
 * @param {Change[]} rows
 * @returns {ChangeColumn}
 */
function differenceColumn(rows) {
  const largest = rows.reduce((most, row) => Math.max(most, Math.abs(row.new - row.base)), 0) || 1;
  const cell = (/** @type {Change} */ row) => {
    const end = 50 + (50 * (row.new - row.base)) / largest;
    const part = html("i", { class: row.verdict, style: extent(Math.min(50, end), Math.max(50, end)) });
    const figure = html("span", { class: "share wide" }, signed(row.new - row.base, time));
    return [html("span", { class: "bar centred", "aria-hidden": true }, part), figure];
  };
  const help = "New minus base self time per run";
  return {
    id: "difference",
    label: "Difference",
    help,
    width: "10rem",
    key: (row) => row.new - row.base,
    cell,
  };
}

/**
 * @param {Change[]} rows
 * @returns {ChangeColumn[]}
 */
function changeColumns(rows) {
  return [
    {
      ...NAME_COLUMN,
      width: "minmax(11rem, 1fr)",
      cell: (row) => [NAME_COLUMN.cell(row), presenceBadge(row)].flat(),
    },
    {
      id: "verdict",
      label: "Verdict",
      help: "Allows for testing many functions at once",
      width: "6rem",
      text: true,
      key: (row) => ["slower", "faster", "unclear"].indexOf(row.verdict),
      cell: ({ verdict }) => html("span", { class: `verdict ${verdict}` }, VERDICT_MARKS[verdict] + verdict),
    },
    timeColumn("base", "Base", "Self time per run", (row) => row.base),
    timeColumn("new", "New", "Self time per run", (row) => row.new),
    differenceColumn(rows),
    { id: "change", label: "Change", width: "5.5rem", key: (row) => row.percent, cell: changeText },
    {
      id: "interval",
      label: "95% interval",
      width: "11rem",
      long: true,
      key: (row) => row.interval?.[0],
      cell: changeRange,
    },
  ];
}

/** @type {ChangeColumn[]} */
const CALL_COLUMNS = [
  {
    id: "calls",
    label: "New calls",
    help: "Per run",
    width: "7rem",
    long: true,
    key: (row) => row.newCalls,
    cell: (row) => count(row.newCalls),
  },
  {
    id: "call-change",
    label: "Call change",
    help: "New minus base calls per run; counted, not sampled",
    width: "7.5rem",
    long: true,
    key: callChange,
    cell: (row) => {
      const change = callChange(row);
      return change === undefined ? UNKNOWN : signed(change, count);
    },
  },
];

/**
 * @param {Comparison} comparison
 * @returns {View}
 */
function comparisonSummary({ whole, rows }) {
  const having = (/** @type {string} */ verdict) => rows.filter((row) => row.verdict === verdict);
  const tiles = html(
    "dl",
    { class: "tiles" },
    tile("Base", time(whole.base), "per run"),
    tile("New", time(whole.new), "per run"),
    tile(`Change: ${whole.verdict}`, changeText(whole), whole.interval && changeRange(whole)),
    tile("Functions slower", count(having("slower").length)),
    tile("Functions faster", count(having("faster").length)),
  );
  const name = (/** @type {Change} */ row) => [
    html("span", { class: "name" }, link({ fn: row.fn, view: "flame" }, shortName(row.fn), fullName(row.fn))),
    presenceBadge(row),
  ];
  const columns = [{ ...NAME_COLUMN, cell: name }, ...changeColumns(rows).slice(1)];
  const changes = html("div");
  const update = () => {
    const matches = matching(state.search);
    const clear = rows.filter((row) => row.verdict !== "unclear" && (!matches || matches[row.fn]));
    const none = `No ${matches ? "matching " : ""}function's change can be told from noise.`;
    changes.className = classes({ found: matches });
    fill(changes, clear.length ? shortTable(columns, clear, 12) : hint(none));
  };
  const cards = [findingsCard(), card("Significant changes", changes), factsCard("Profiles")];
  return {
    id: "summary",
    label: "Summary",
    element: html("div", { class: "sheet", tabindex: -1 }, tiles, cards),
    update,
  };
}

/**
 * @param {Change[]} rows
 * @returns {View}
 */
function changesView(rows) {
  const counted = rows.some((row) => row.baseCalls !== undefined || row.newCalls !== undefined);
  const columns = [
    ...changeColumns(rows),
    ...(counted ? CALL_COLUMNS : []),
    { ...MODULE_COLUMN, width: "6rem" },
  ];
  const grid = new Grid(columns, rows, { open: "flame" });
  const remark = html("span", { class: "quiet" }, "Times are self time per run.");
  const element = html(
    "div",
    { class: "fills" },
    html("div", { class: "tools" }, grid.status, remark),
    grid.element,
  );
  return viewOf("functions", "Functions", element, () => grid);
}

/**
 * The part of a path's change that is more than chance would give, as a fraction of its greater time.
 * @param {number} base
 * @param {number} now
 * @param {Noise} noise
 */
function clearChange(base, now, { sample, margin }) {
  // To see no sample is not to know that the time is 0, so each side is in doubt by at least one.
  const variance = [base, now].reduce(
    (sum, seconds, side) => sum + (seconds + sample[side]) * sample[side],
    0,
  );
  const chance = Math.hypot(CHANCE * Math.sqrt(variance), (margin * (base + now)) / 2);
  return (Math.sign(now - base) * Math.max(0, Math.abs(now - base) - chance)) / Math.max(base, now);
}

/**
 * The colour is deepest for a time that has surely doubled or halved.
 * @param {number} change
 */
function changePaint(change) {
  const depth = change && Math.min(100, Math.round(20 + 160 * Math.abs(change)));
  return `--fill:color-mix(in oklab, var(--${change > 0 ? "slower" : "faster"}-fill) ${depth}%, var(--plain-fill))`;
}

/**
 * @param {Comparison} comparison
 * @param {Map<number, Change>} changes
 * @returns {View}
 */
function differentialFlame({ tree, noise }, changes) {
  const baseTree = { ...tree, seconds: tree.other, other: tree.seconds };
  /** @type {(frame: import("./frames.js").Frame) => [base: number, now: number]} */
  const sides = ({ seconds, other }) => (state.baseWidths ? [seconds, other] : [other, seconds]);
  const changeOf = (/** @type {import("./frames.js").Frame} */ frame) => clearChange(...sides(frame), noise);
  const widths = choice(
    "Widths",
    [
      ["Widths of new", false],
      ["Widths of base", true],
    ],
    (baseWidths) => go({ baseWidths, zoom: "" }),
  );
  const colours = legend([
    ["more time", changePaint(1)],
    ["less time", changePaint(-1)],
    ["within noise", changePaint(0)],
  ]);
  colours.append(html("span", {}, "▲▼ self time changed too"));
  const flame = new Flame({
    tree: () => (state.baseWidths ? baseTree : tree),
    paint: (frame) => changePaint(changeOf(frame)),
    // A verdict is on a function's self time over all its paths, so it may be no reason for this one's colour.
    mark(frame) {
      const [change, verdict] = [changeOf(frame), changes.get(frame.fn)?.verdict];
      return change && verdict === (change > 0 ? "slower" : "faster") ? VERDICT_MARKS[verdict] : "";
    },
    describe(frame) {
      const [base, now] = sides(frame);
      const doubt = changeOf(frame) ? "" : ", within noise";
      return `${ESTIMATE}${time(base)} → ${time(now)} per run (${signed(now - base, time)}${doubt})`;
    },
    remark: ({ fn }) => `Whole function: ${describeChange(changes.get(fn))}`,
    tools: [
      widths.element,
      page.estimated && html("span", { class: "badge warning" }, "Stacks are estimated"),
    ],
    legend: colours,
  });
  const update = () => {
    widths.show(state.baseWidths);
    flame.update();
  };
  return { ...viewOf("flame", "Flame graph", flame.element, () => flame), update };
}

/** @param {Change | undefined} row */
function describeChange(row) {
  return row
    ? `self ${time(row.base)} → ${time(row.new)} (${changeText(row)}) · ${row.verdict}`
    : "no self time";
}

/** @returns {Promise<import("./shell.js").Content>} */
export async function comparisonContent() {
  /** @type {Comparison} */
  const comparison = await unpack("comparison");
  const changes = new Map(comparison.rows.map((row) => [row.fn, row]));
  return {
    views: [
      comparisonSummary(comparison),
      changesView(comparison.rows),
      differentialFlame(comparison, changes),
    ],
    describe: (fn) => describeChange(changes.get(fn)),
  };
}
