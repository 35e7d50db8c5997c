// One function: its figures, callers, callees and source.

import { bar, functionLink, shortTable } from "./cells.js";
import { fullName, matching, moduleOf, page, shortName } from "./data.js";
import { card, fill, hint, html, remembered, tile } from "./dom.js";
import {
  callsOf,
  count,
  ESTIMATE,
  ESTIMATE_NOTE,
  percent,
  range,
  SELF_ESTIMATE,
  share,
  time,
} from "./format.js";
import { cycleBadge, timeColumn } from "./functions.js";
import { sourceCard } from "./source.js";
import { state } from "./state.js";

/**
 * @param {number} value
 * @param {Interval | undefined} interval
 */
function shareWithRange(value, interval) {
  return percent(value) + (interval ? ` (${range(interval)})` : "");
}

/** @param {FunctionRow} row */
function functionTiles(row) {
  const counted = row.calls !== undefined;
  const part = (/** @type {string} */ label, total = 0, own = 0) =>
    tile(label, time(total), `${time(own)} of it in its own code`);
  return html(
    "dl",
    { class: "tiles" },
    tile("Self", SELF_ESTIMATE + time(row.self), shareWithRange(row.selfPercent, row.selfInterval)),
    tile("Total", ESTIMATE + time(row.total), shareWithRange(row.totalPercent, row.totalInterval)),
    page.wall && part("Waiting", row.totalWaiting, row.selfWaiting),
    tile("Calls", callsOf(row), counted ? undefined : "not counted"),
    counted &&
      tile(
        "Total per call",
        ESTIMATE + time(row.totalPerCall),
        `self ${SELF_ESTIMATE}${time(row.selfPerCall)}`,
      ),
    row.ranks &&
      tile(
        "Self per rank",
        SELF_ESTIMATE + time(row.ranks[1]),
        `from ${time(row.ranks[0])} to ${time(row.ranks[2])}`,
      ),
    Boolean(row.totalKernel) && part("In the kernel", row.totalKernel, row.selfKernel),
    Boolean(row.totalReady) && part("Ready for a CPU", row.totalReady, row.selfReady),
  );
}

/**
 * @param {string} title
 * @param {Arc[]} arcs
 * @param {"caller" | "callee"} end The end of each arc to name.
 * @param {FunctionRow} row
 */
function arcsCard(title, arcs, end, row) {
  /** @type {import("./cells.js").Column<Arc>[]} */
  const columns = [
    {
      id: "name",
      label: "Function",
      width: "minmax(6rem, 1fr)",
      text: true,
      key: (arc) => arc[end],
      cell: (arc) => functionLink(arc[end]),
    },
    {
      id: "share",
      label: `${ESTIMATE}Share`,
      help: "Of this function's total time",
      width: "6.75rem",
      key: (arc) => arc.seconds,
      cell: ({ seconds }) => [
        bar(share(seconds, row.total)),
        html("span", { class: "share" }, percent(share(seconds, row.total))),
      ],
    },
    timeColumn(
      "time",
      `${ESTIMATE}Time`,
      "Time in the callee when called from the caller",
      (arc) => arc.seconds,
    ),
    {
      id: "calls",
      label: "Calls",
      width: "6.25rem",
      key: (arc) => arc.calls,
      cell: (arc) => count(arc.calls),
    },
  ];
  return card(title, arcs.length ? shortTable(columns, arcs, 6) : hint("None was seen."));
}

/**
 * @param {number} fn
 * @param {FunctionRow | undefined} row
 */
function functionHeading(fn, row) {
  const { start } = page.functions[fn];
  const place = start ? `, ${page.files[start[0]].split("/").pop()}:${start[1]}` : "";
  return html(
    "header",
    { class: "heading" },
    html("h2", { class: "full-name" }, shortName(fn)),
    html("span", { class: "quiet" }, moduleOf(fn).name + place),
    row && cycleBadge(row),
    shortName(fn) !== fullName(fn) && html("p", { class: "full-name quiet" }, fullName(fn)),
  );
}

/**
 * This view has no list of its own for a search to narrow.
 * @param {Scope} scope
 */
function searchResults(scope) {
  const matches = matching(state.search);
  if (!matches) return false;
  const rows = scope.rows.filter((row) => matches[row.fn]);
  const links = rows.slice(0, 12).map((row) => functionLink(row.fn));
  return card(`Matches: ${count(rows.length)}`, html("div", { class: "matches" }, links));
}

/**
 * @param {import("./data.js").IndexedScope} scope
 * @returns {Pane}
 */
export function functionPane(scope) {
  const [found, body] = [html("div"), html("div", { class: "stack" })];
  const element = html("div", { class: "sheet", tabindex: -1 }, found, body);
  const show = remembered(async (/** @type {number | undefined} */ fn) => {
    if (fn === undefined) return void fill(body, hint("Nothing was recorded."));
    const row = scope.row(fn);
    if (!row)
      return void fill(body, functionHeading(fn, row), hint("It was not seen in this part of the profile."));
    const source = await sourceCard(scope, fn);
    fill(
      body,
      functionHeading(fn, row),
      functionTiles(row),
      page.estimated && hint(ESTIMATE_NOTE),
      html(
        "div",
        { class: "columns" },
        arcsCard("Callers", scope.callers(fn), "caller", row),
        arcsCard("Callees", scope.callees(fn), "callee", row),
      ),
      source,
    );
    element.scrollTo(0, 0);
  });
  const update = () => {
    found.hidden = !fill(found, searchResults(scope)).childElementCount;
    return show(state.fn >= 0 ? state.fn : scope.rows[0]?.fn);
  };
  return { element, update };
}
