// The views of a comparison.

import { extent, link, shortTable } from "./cells.js";
import { fullName, matching, page, shortName, unpack } from "./data.js";
import { card, choice, fill, hint, html, tile } from "./dom.js";
import { Flame, legend } from "./flame.js";
import { count, ESTIMATE, percent, signed, time, UNKNOWN } from "./format.js";
import { MODULE_COLUMN, NAME_COLUMN, timeColumn } from "./functions.js";
import { Grid } from "./grid.js";
import { go, state } from "./state.js";
import { factsCard, findingsCard } from "./summary.js";

/** @typedef {import("./cells.js").Column<Change>} ChangeColumn */

const VERDICT_MARKS = { slower: "▲ ", faster: "▼ ", unclear: "" };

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
    key: (row) => row.newCalls,
    cell: (row) => count(row.newCalls),
  },
  {
    id: "call-change",
    label: "Call change",
    help: "New minus base calls per run; counted, not sampled",
    width: "7.5rem",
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
    fill(changes, clear.length ? shortTable(columns, clear, 12) : hint(none));
  };
  const cards = [findingsCard(), card("Significant changes", changes), factsCard("Profiles")];
  return { id: "summary", label: "Summary", element: html("div", { class: "sheet" }, tiles, cards), update };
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
  return { id: "functions", label: "Functions", element, update: () => grid.update() };
}

/**
 * The colour is deepest for a time that has doubled or halved.
 * @param {number} base
 * @param {number} now
 */
function changePaint(base, now) {
  const depth = Math.min(100, Math.round((200 * Math.abs(now - base)) / Math.max(base, now)));
  return `--fill:color-mix(in oklab, var(--${now > base ? "slower" : "faster"}-fill) ${depth}%, var(--plain-fill))`;
}

/**
 * @param {Tree} tree
 * @param {Map<number, Change>} changes
 * @returns {View}
 */
function differentialFlame(tree, changes) {
  const baseTree = { ...tree, seconds: tree.other, other: tree.seconds };
  /** @type {(frame: import("./frames.js").Frame) => [base: number, now: number]} */
  const sides = ({ seconds, other }) => (state.baseWidths ? [seconds, other] : [other, seconds]);
  const widths = choice(
    "Widths",
    [
      ["Widths of new", false],
      ["Widths of base", true],
    ],
    (baseWidths) => go({ baseWidths, zoom: "" }),
  );
  const colours = legend([
    ["more time", changePaint(1, 2)],
    ["less time", changePaint(2, 1)],
  ]);
  colours.append(html("span", {}, "▲▼ significant change in self time"));
  const flame = new Flame({
    tree: () => (state.baseWidths ? baseTree : tree),
    paint: (frame) => changePaint(...sides(frame)),
    mark: ({ fn }) => VERDICT_MARKS[changes.get(fn)?.verdict ?? "unclear"],
    describe(frame) {
      const [base, now] = sides(frame);
      return `${ESTIMATE}${time(base)} → ${time(now)} per run (${signed(now - base, time)})`;
    },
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
  return { id: "flame", label: "Flame graph", element: flame.element, update };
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
      differentialFlame(comparison.tree, changes),
    ],
    describe(fn) {
      const row = changes.get(fn);
      return row
        ? `self ${time(row.base)} → ${time(row.new)} (${changeText(row)}) · ${row.verdict}`
        : "no self time";
    },
  };
}
