// A function's source, with time and calls in the margin.

import { grouped, page, unpack } from "./data.js";
import { button, card, classes, hint, html, remembered } from "./dom.js";
import { count, time } from "./format.js";
import { linelessNote, selfMark } from "./notes.js";

/** @typedef {{line: number, text: string, afterGap: boolean, cost: LineCost | undefined}} SourceRow */
/** @typedef {{label: string, cell: (cost: LineCost) => string | false}} Margin A column of figures. */

/** Lines kept in sight on each side of one with a cost. */
const CONTEXT_LINES = 3;
/** A shorter run of lines without costs is not worth folding. */
const SHORTEST_FOLD = 12;

/** @type {() => Promise<Sources | null>} */
const embeddedSources = remembered(() => unpack("sources"));

/**
 * The lines of one file that have text or a cost.
 * @param {SourceText | undefined} source
 * @param {[file: number, first: number, last: number][]} ranges
 * @param {LineCost[]} costs
 * @returns {SourceRow[]}
 */
function sourceRows(source, ranges, costs) {
  const costAt = new Map(costs.map((cost) => [cost[2], cost]));
  const lines = new Set(costAt.keys());
  for (const [, first, last] of ranges) for (let line = first; line <= last; line++) lines.add(line);
  return [...lines]
    .sort((a, b) => a - b)
    .map((line, at) => ({
      line,
      afterGap: at > 0 && !lines.has(line - 1),
      text: source?.lines[line] ?? "",
      cost: costAt.get(line),
    }));
}

/**
 * The columns of figures that say something about these lines.
 * @param {SourceRow[]} rows
 */
function marginsOf(rows) {
  const amount = (/** @type {number} */ seconds) => seconds > 0 && time(seconds);
  /** @type {(Margin | false)[]} */
  const margins = [
    { label: `${selfMark()}Self`, cell: ([, , , self]) => amount(self) },
    !page.estimated && { label: "Total", cell: ([, , , , total]) => amount(total) },
    page.wall && { label: "Waiting", cell: ([, , , , , , waiting]) => amount(waiting) },
    rows.some(({ cost }) => cost?.[5]) && {
      label: "Calls made",
      cell: ([, , , , , calls]) => calls !== null && count(calls),
    },
  ];
  return margins.filter((margin) => margin !== false);
}

/**
 * A line is blue if most of its time is spent waiting.
 * @param {SourceRow} row
 * @param {Margin[]} margins
 * @param {number} hottest
 */
function drawLine({ line, text, afterGap, cost }, margins, hottest) {
  const [, , , self = 0, total = 0, , waiting = 0] = cost ?? [];
  const heat = hottest > 0 ? Math.sqrt(Math.max(self, total) / hottest) : 0;
  return html(
    "tr",
    {
      class: classes({ "after-gap": afterGap, costed: cost, waits: waiting > total / 2 }),
      style: `--heat:${Math.round(60 * heat)}%`,
      "data-line": line,
    },
    margins.map(({ cell }) => html("td", {}, cost && cell(cost))),
    html("th", { scope: "row" }, String(line)),
    html("td", { class: "code" }, text),
  );
}

/**
 * The rows, with long runs that cost nothing folded.
 * @param {SourceRow[]} rows
 * @param {Margin[]} margins
 * @param {number} hottest
 */
function drawLines(rows, margins, hottest) {
  const matters = (/** @type {SourceRow} */ { cost }) =>
    cost && (cost[3] > 0 || cost[4] > 0 || rows.length < 200);
  const near = rows.map(
    (_, at) => at < CONTEXT_LINES || rows.slice(at - CONTEXT_LINES, at + CONTEXT_LINES + 1).some(matters),
  );
  const draw = (/** @type {SourceRow[]} */ run) => run.map((row) => drawLine(row, margins, hottest));
  const bodies = [];
  for (let first = 0, end = 0; first < rows.length; first = end) {
    while (end < rows.length && near[end] === near[first]) end++;
    const run = rows.slice(first, end);
    const body = html("tbody");
    if (near[first] || run.length < SHORTEST_FOLD) body.append(...draw(run));
    else {
      const unfold = button(`Show ${count(run.length)} lines without samples`, () =>
        body.replaceChildren(...draw(run)),
      );
      body.append(html("tr", { class: "fold" }, html("td", { colspan: margins.length + 2 }, unfold)));
    }
    bodies.push(body);
  }
  return bodies;
}

/**
 * Marks a line, and scrolls its listing to it. The page moves only as far as it must to show the listing.
 * @param {HTMLElement} listing
 * @param {number} line
 */
function jumpTo(listing, line) {
  const row = listing.querySelector(`[data-line="${line}"]`);
  if (!(row instanceof HTMLElement)) return;
  listing.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  listing.scrollTop = row.offsetTop - listing.clientHeight / 2;
  listing.parentElement?.scrollIntoView({ block: "nearest" });
}

/**
 * @param {number} file
 * @param {SourceRow[]} rows
 * @param {string | undefined} note
 */
function fileListing(file, rows, note) {
  const selfOf = (/** @type {SourceRow} */ row) => row.cost?.[3] ?? 0;
  const hottest = rows.reduce((most, row) => Math.max(most, selfOf(row), row.cost?.[4] ?? 0), 0);
  const margins = marginsOf(rows);
  const heads = [...margins.map(({ label }) => label), "Line"].map((label) => html("th", {}, label));
  const table = html(
    "table",
    { class: "source" },
    html("thead", {}, html("tr", {}, heads, html("td"))),
    drawLines(rows, margins, hottest),
  );
  const listing = html("div", { class: "listing", tabindex: 0 }, table);
  const jumps = rows
    .filter((row) => selfOf(row) > 0 && rows.length > 30)
    .sort((a, b) => selfOf(b) - selfOf(a))
    .slice(0, 5)
    .map((row) => button(`${row.line}: ${time(selfOf(row))}`, () => jumpTo(listing, row.line)));
  return html(
    "div",
    { class: "file" },
    html(
      "div",
      { class: "listing-head" },
      html("span", { class: "full-name" }, page.files[file]),
      jumps.length > 0 && html("span", { class: "quiet" }, "Hottest lines"),
      jumps,
    ),
    note && html("p", { class: "caution" }, note),
    listing,
  );
}

/**
 * @param {Links} scope
 * @param {number} fn
 */
export async function sourceCard(scope, fn) {
  const sources = await embeddedSources();
  const costs = grouped(
    scope.lines.filter((cost) => cost[0] === fn),
    (cost) => cost[1],
  );
  const ranges = grouped(sources?.ranges[fn] ?? [], ([file]) => file);
  const files = [...new Set([...ranges.keys(), ...costs.keys()])];
  if (!files.length) return card("Source", hint(linelessNote(fn)));
  const listings = files.map((file) => {
    const source = sources?.files[file];
    const rows = sourceRows(source, ranges.get(file) ?? [], costs.get(file) ?? []);
    const absent = ranges.has(file) ? undefined : "This function's source is not in the page.";
    return fileListing(file, rows, source?.note ?? absent);
  });
  return card("Source", listings);
}
