// A sortable, searchable table of functions that draws only the rows in sight.

import { cellAttributes, cellsOf, tracks } from "./cells.js";
import { matching } from "./data.js";
import { classes, fill, html, remembered } from "./dom.js";
import { count } from "./format.js";
import { amend, go, state } from "./state.js";

/** In pixels; the style sheet has the same figure. */
const ROW_HEIGHT = 28;
const SPARE_ROWS = 8;
/** Browsers cap an element's height, so rows past these are reached by sorting or searching. */
const MOST_ROWS = 500_000;

/**
 * @template Row
 * @param {Row[]} rows
 * @param {import("./cells.js").Column<Row> | undefined} column
 * @param {boolean} reverse
 */
function sorted(rows, column, reverse) {
  if (!column) return rows;
  const direction = Boolean(column.text) === reverse ? -1 : 1;
  const keyed = rows.map((row) => ({ row, key: column.key(row) }));
  keyed.sort(({ key: a }, { key: b }) => {
    // Unknown figures go last in both directions.
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return a < b ? -direction : a > b ? direction : 0;
  });
  return keyed.map(({ row }) => row);
}

/** @template {{fn: number}} Row */
export class Grid {
  /**
   * @param {import("./cells.js").Column<Row>[]} columns
   * @param {Row[]} rows In the order to show until a column is chosen.
   * @param {{order?: string, open: string}} options The column that `rows` are sorted by, and the
   *   view in which Enter shows a function.
   */
  constructor(columns, rows, options) {
    this.columns = columns;
    this.options = options;
    this.all = rows;
    this.rows = rows;
    this.heads = columns.map((column) => this.head(column));
    this.body = html("div", { class: "rows", role: "rowgroup" });
    this.status = html("span", { role: "status" });
    this.element = html(
      "div",
      {
        class: "table grid",
        role: "grid",
        "aria-label": "Functions",
        tabindex: 0,
        style: tracks(columns),
        scroll: () => this.drawRows(),
      },
      html("div", { class: "row head", role: "row" }, this.heads),
      this.body,
    );
    /** @type {Map<Row, HTMLElement>} */
    this.drawn = new Map();
    /** The selection that was last brought into sight. The reader may since have scrolled away from it. */
    this.revealed = -1;
    this.arrange = remembered(this.arrange.bind(this));
  }

  /** @param {import("./cells.js").Column<Row>} column */
  head(column) {
    const click = () => go({ sort: column.id, reverse: this.order() === column.id && !state.reverse });
    return html(
      "div",
      cellAttributes(column, "columnheader"),
      html("button", { type: "button", title: column.help, click }, column.label),
    );
  }

  order() {
    return state.sort || this.options.order;
  }

  /**
   * @param {string | undefined} order
   * @param {boolean} reverse
   * @param {boolean[] | null} matches
   */
  arrange(order, reverse, matches) {
    const found = matches ? this.all.filter((row) => matches[row.fn]) : this.all;
    const chosen = this.columns.find((column) => column.id === order);
    this.rows = sorted(found, chosen, reverse).slice(0, MOST_ROWS);
    this.columns.forEach((column, at) => {
      const direction = Boolean(column.text) === reverse ? "descending" : "ascending";
      this.heads[at].setAttribute("aria-sort", column === chosen ? direction : "none");
    });
    const part = this.rows.length < this.all.length ? `${count(this.rows.length)} of ` : "";
    fill(this.status, `${part}${count(this.all.length)} function${this.all.length === 1 ? "" : "s"}`);
    this.element.setAttribute("aria-rowcount", String(this.rows.length + 1));
    this.body.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.element.scrollTop = 0;
    this.drawn.clear();
    fill(this.body);
  }

  update() {
    const before = this.rows;
    this.arrange(this.order(), state.reverse, matching(state.search));
    // After a click on a column, its first rows matter more than the selected one.
    const rearranged = before !== this.rows && this.element.contains(document.activeElement);
    if (!rearranged && (before !== this.rows || state.fn !== this.revealed)) this.reveal(this.selectedAt());
    this.revealed = state.fn;
    this.drawRows();
  }

  selectedAt() {
    return this.rows.findIndex((row) => row.fn === state.fn);
  }

  rowsInSight() {
    return Math.max(1, Math.floor(this.element.clientHeight / ROW_HEIGHT) - 1);
  }

  /** @param {number} at */
  reveal(at) {
    if (at < 0) return;
    const lowest = (at + 1 - this.rowsInSight()) * ROW_HEIGHT;
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, lowest), at * ROW_HEIGHT);
  }

  /** Rows that stay in sight keep their elements, so that a double click finds the same one twice. */
  drawRows() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const inSight = this.rows.slice(first, first + this.rowsInSight() + 2 * SPARE_ROWS);
    const drawn = new Map(inSight.map((row, at) => [row, this.drawn.get(row) ?? this.line(row, first + at)]));
    for (const [row, line] of this.drawn) if (!drawn.has(row)) line.remove();
    this.drawn = drawn;
    this.element.removeAttribute("aria-activedescendant");
    [...drawn].forEach(([row, line], at) => {
      if (!line.isConnected) this.body.insertBefore(line, this.body.children[at] ?? null);
      line.setAttribute("aria-selected", String(row.fn === state.fn));
      if (row.fn === state.fn) this.element.setAttribute("aria-activedescendant", line.id);
    });
  }

  /**
   * @param {Row} row
   * @param {number} at
   */
  line(row, at) {
    const attributes = {
      id: `row-${row.fn}`,
      class: classes({ row: true, odd: at % 2 }),
      role: "row",
      "aria-rowindex": at + 2,
      style: `top:${at * ROW_HEIGHT}px`,
      click: () => go({ fn: row.fn }),
      dblclick: () => go({ fn: row.fn, view: this.options.open }),
    };
    return html("div", attributes, cellsOf(this.columns, row, "gridcell"));
  }

  /** The selected function if the search has left it in the table, or else the first. */
  firstMatch() {
    return this.rows.at(Math.max(0, this.selectedAt()))?.fn;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (!this.rows.length) return;
    if (event.key === "Enter") return go({ fn: this.firstMatch(), view: this.options.open });
    const at = this.selectedAt();
    /** @type {Record<string, number>} */
    const targets = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + this.rowsInSight(),
      PageUp: at - this.rowsInSight(),
      Home: 0,
      End: Infinity,
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    this.element.focus();
    this.revealed = -1;
    amend({ fn: this.rows[Math.max(0, Math.min(targets[event.key], this.rows.length - 1))].fn });
  }
}
