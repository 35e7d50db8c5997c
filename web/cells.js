// The pieces that tables are made of.

import { fullName, shortName } from "./data.js";
import { button, classes, fill, html } from "./dom.js";
import { go, urlWith } from "./state.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} id
 * @property {string} label
 * @property {string} [help]
 * @property {string} width A track size of a CSS grid.
 * @property {boolean} [long] Whether it needs twice the usual room in a narrow window.
 * @property {boolean} [text] Whether it is aligned left, and sorted from A to Z.
 * @property {(row: Row) => number | string | undefined} key What it is sorted by.
 * @property {(row: Row) => import("./dom.js").Child | import("./dom.js").Child[]} cell
 */

/**
 * A link that changes the state.
 * @param {Partial<State>} changes
 * @param {string} text
 * @param {string} [title]
 */
export function link(changes, text, title) {
  const click = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return html("a", { href: urlWith(changes), title, click }, text);
}

/**
 * A function's name, which opens its view.
 * @param {number} fn
 */
export function functionLink(fn) {
  return html("span", { class: "name" }, link({ fn, view: "function" }, shortName(fn), fullName(fn)));
}

/**
 * @param {number} from
 * @param {number} to Both in percent of the width.
 */
export function extent(from, to) {
  const within = (/** @type {number} */ value) => Math.min(100, Math.max(0, value));
  return `left:${within(from)}%;width:${within(to) - within(from)}%`;
}

/**
 * A bar with its waiting part and an error bar.
 * @param {number} value
 * @param {{full?: number, waiting?: number, interval?: Interval}} options `full` fills the width.
 */
export function bar(value, { full = 100, waiting = 0, interval } = {}) {
  const span = (/** @type {number} */ from, /** @type {number} */ to) =>
    extent((100 * from) / (full || 1), (100 * to) / (full || 1));
  return html(
    "span",
    { class: "bar", "aria-hidden": true },
    html("i", { class: "running", style: span(0, value - waiting) }),
    waiting > 0 && html("i", { class: "waiting", style: span(value - waiting, value) }),
    interval && value > 0 && html("i", { class: "whisker", style: span(...interval) }),
  );
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 */
export function tracks(columns) {
  return `--tracks:${columns.map((column) => column.width).join(" ")}`;
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {string} role
 */
export function cellAttributes({ id, text, long }, role) {
  return { role, class: classes({ text, figure: !text, long }), "data-column": id };
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row} row
 * @param {string} role
 */
export function cellsOf(columns, row, role) {
  return columns.map((column) => html("div", cellAttributes(column, role), column.cell(row)));
}

/**
 * A table that shows its first rows, and more on request.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {number} shown
 */
export function shortTable(columns, rows, shown) {
  const heads = columns.map((column) =>
    html("div", { ...cellAttributes(column, "columnheader"), title: column.help }, column.label),
  );
  const table = html("div", { class: "table", role: "table", style: tracks(columns) });
  table.append(html("div", { class: "row head", role: "row" }, heads));
  const footer = html("div", { class: "more" });
  const more = button("", () => extend(100));
  const extend = (/** @type {number} */ by) => {
    const from = table.childElementCount - 1;
    for (const row of rows.slice(from, from + by)) {
      table.append(html("div", { class: "row", role: "row" }, cellsOf(columns, row, "cell")));
    }
    const left = rows.length - from - by;
    if (left > 0) fill(more, left > 100 ? `Show 100 more of ${left}` : `Show ${left} more`);
    else footer.remove();
  };
  const element = html("div", {}, table, fill(footer, more));
  extend(shown);
  return element;
}
