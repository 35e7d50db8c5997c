// One function: its figures, callers, callees and source.

import { bar, functionLink, shortTable } from "./cells.js";
import { fullName, matching, moduleOf, page, placeOf, shortName } from "./data.js";
import { card, fill, hint, html, remembered, tile } from "./dom.js";
import { callsOf, count, ESTIMATE, percent, range, share, time, UNKNOWN } from "./format.js";
import { cycleBadge, timeColumn } from "./functions.js";
import { estimateNote, GMON_NOTE, namelessNote, selfMark } from "./notes.js";
import { sourceCard } from "./source.js";
import { state } from "./state.js";

/** @typedef {import("./data.js").IndexedScope} IndexedScope */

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
    tile("Self", selfMark() + time(row.self), shareWithRange(row.selfPercent, row.selfInterval)),
    tile("Total", ESTIMATE + time(row.total), shareWithRange(row.totalPercent, row.totalInterval)),
    page.wall && part("Waiting", row.totalWaiting, row.selfWaiting),
    tile("Calls", callsOf(row), counted ? undefined : "not counted"),
    counted &&
      tile("Total per call", ESTIMATE + time(row.totalPerCall), `self ${selfMark()}${time(row.selfPerCall)}`),
    row.ranks &&
      tile(
        "Self per rank",
        selfMark() + time(row.ranks[1]),
        `from ${time(row.ranks[0])} to ${time(row.ranks[2])}`,
      ),
    Boolean(row.totalKernel) && part("In the kernel", row.totalKernel, row.selfKernel),
    Boolean(row.totalReady) && part("Ready for a CPU", row.totalReady, row.selfReady),
  );
}

/**
 * What the shares of a function's callers or callees are of, and why they may not add up to it.
 * @param {IndexedScope} scope
 * @param {Arc[]} arcs
 * @param {"caller" | "callee"} end
 * @param {FunctionRow} row
 */
function wholeOfArcs(scope, arcs, end, row) {
  const notes = [];
  let whole = row.total;
  if (page.estimated && end === "caller" && row.cycle !== undefined) {
    whole = scope.rows.reduce((sum, member) => sum + (member.cycle === row.cycle ? member.total : 0), 0);
    notes.push(
      `A caller outside cycle ${row.cycle} is given its share of the whole cycle's ≈ ${time(whole)}.`,
    );
  }
  if (!arcs.every(scope.isTimed))
    notes.push(`${UNKNOWN} is unknown: call counts cannot time recursive calls.`);
  else if (arcs.some((arc) => scope.isRecursive(arc) && arc.seconds > 0))
    notes.push(
      `In recursion, one sample counts for each ${end} on its stack, so shares can add up to over 100%.`,
    );
  return { whole, note: notes.join(" ") };
}

/**
 * @param {IndexedScope} scope
 * @param {"caller" | "callee"} end The end of each arc to name.
 * @param {FunctionRow} row
 */
function arcsCard(scope, end, row) {
  const [title, arcs] =
    end === "caller" ? ["Callers", scope.callers(row.fn)] : ["Callees", scope.callees(row.fn)];
  if (!arcs.length) return card(title, hint("None was seen."));
  const { whole, note } = wholeOfArcs(scope, arcs, end, row);
  const shareCell = (/** @type {Arc} */ { seconds, waiting }) => [
    bar(share(seconds, whole), { waiting: share(waiting, whole) }),
    html("span", { class: "share" }, percent(share(seconds, whole))),
  ];
  /** @type {(import("./cells.js").Column<Arc> | false)[]} */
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
      help: whole === row.total ? "Of this function's total time" : "Of its cycle's total time",
      width: "6.75rem",
      key: (arc) => arc.seconds,
      cell: (arc) => (scope.isTimed(arc) ? shareCell(arc) : UNKNOWN),
    },
    timeColumn("time", `${ESTIMATE}Time`, "Time in the callee when called from the caller", (arc) =>
      scope.isTimed(arc) ? arc.seconds : undefined,
    ),
    page.wall &&
      timeColumn("waiting", "Waiting", "The part of that time spent off the CPU", (arc) => arc.waiting),
    {
      id: "calls",
      label: "Calls",
      width: "6.25rem",
      long: true,
      key: (arc) => arc.calls,
      cell: (arc) => (arc.doubt ?? "") + count(arc.calls),
    },
  ];
  const table = shortTable(
    columns.filter((column) => column !== false),
    arcs,
    6,
  );
  return card(title, table, note && hint(note));
}

/**
 * @param {number} fn
 * @param {FunctionRow | undefined} row
 */
function functionHeading(fn, row) {
  const nameless = namelessNote([{ fn }]);
  return [
    html(
      "header",
      { class: "heading" },
      html("h2", { class: "full-name" }, shortName(fn)),
      html("span", { class: "quiet clip" }, [moduleOf(fn).name, placeOf(fn)].filter(Boolean).join(", ")),
      row && cycleBadge(row),
    ),
    shortName(fn) !== fullName(fn) && html("p", { class: "signature full-name quiet" }, fullName(fn)),
    nameless && hint(nameless),
  ];
}

/** @param {FunctionRow} row */
function gmonNotes(row) {
  const cycle = row.cycle === undefined ? "" : " This total leaves out the other functions of its cycle.";
  return `${estimateNote()}${cycle} ${GMON_NOTE}`;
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
  return card(`Matches: ${count(rows.length)}`, html("div", { class: "matches found" }, links));
}

/**
 * @param {IndexedScope} scope
 * @returns {Pane}
 */
export function functionPane(scope) {
  const [found, body] = [html("div"), html("div", { class: "stack" })];
  const element = html("div", { class: "sheet", tabindex: -1 }, found, body);
  const show = remembered(async (/** @type {number | undefined} */ fn) => {
    if (fn === undefined) return void fill(body, hint("Nothing was recorded."));
    const row = scope.row(fn);
    if (!row)
      return void fill(
        body,
        functionHeading(fn, row),
        hint(`It was not seen in ${state.own ? "your own code, in " : ""}this part of the profile.`),
      );
    const source = await sourceCard(scope, fn);
    fill(
      body,
      functionHeading(fn, row),
      functionTiles(row),
      page.estimated && hint(gmonNotes(row)),
      html("div", { class: "columns" }, arcsCard(scope, "caller", row), arcsCard(scope, "callee", row)),
      source,
    );
    element.scrollTo(0, 0);
  });
  const update = () => {
    found.hidden = !fill(found, searchResults(scope)).childElementCount;
    return show(state.fn >= 0 ? state.fn : scope.rows[0]?.fn);
  };
  // The search's results are links, so the selection stays until one is followed.
  return { element, update, firstMatch: () => state.fn };
}
