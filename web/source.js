// A function's source, with time and calls in the margin.

import { grouped, page, unpack } from "./data.js";
import { button, card, classes, hint, html, remembered } from "./dom.js";
import { count, SELF_ESTIMATE, time } from "./format.js";

/** @typedef {{line: number, text: string, afterGap: boolean, cost: LineCost | undefined}} SourceRow */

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
 * @param {SourceRow} row
 * @param {number} hottest
 */
function drawLine({ line, text, afterGap, cost }, hottest) {
  const [, , , self = 0, total = 0, calls = null] = cost ?? [];
  const heat = hottest > 0 ? Math.sqrt(Math.max(self, total) / hottest) : 0;
  return html(
    "tr",
    {
      class: classes({ "after-gap": afterGap }),
      style: `--heat:${Math.round(60 * heat)}%`,
      "data-line": line,
    },
    html("td", {}, self > 0 && time(self)),
    !page.estimated && html("td", {}, total > 0 && time(total)),
    html("td", {}, calls !== null && count(calls)),
    html("th", { scope: "row" }, String(line)),
    html("td", { class: "code" }, text),
  );
}

/**
 * The rows, with long runs that cost nothing folded.
 * @param {SourceRow[]} rows
 * @param {number} hottest
 */
function drawLines(rows, hottest) {
  const matters = (/** @type {SourceRow} */ { cost }) =>
    cost && (cost[3] > 0 || cost[4] > 0 || rows.length < 200);
  const near = rows.map(
    (_, at) => at < CONTEXT_LINES || rows.slice(at - CONTEXT_LINES, at + CONTEXT_LINES + 1).some(matters),
  );
  const draw = (/** @type {SourceRow[]} */ run) => run.map((row) => drawLine(row, hottest));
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
      body.append(html("tr", { class: "fold" }, html("td", { colspan: 5 }, unfold)));
    }
    bodies.push(body);
  }
  return bodies;
}

/**
 * @param {number} file
 * @param {SourceRow[]} rows
 * @param {string | undefined} note
 */
function fileListing(file, rows, note) {
  const selfOf = (/** @type {SourceRow} */ row) => row.cost?.[3] ?? 0;
  const hottest = rows.reduce((most, row) => Math.max(most, selfOf(row), row.cost?.[4] ?? 0), 0);
  const heads = [`${SELF_ESTIMATE}Self`, !page.estimated && "Total", "Calls made", "Line"].map(
    (label) => label && html("th", {}, label),
  );
  const table = html(
    "table",
    { class: "source" },
    html("thead", {}, html("tr", {}, heads, html("td"))),
    drawLines(rows, hottest),
  );
  const jumps = rows
    .filter((row) => selfOf(row) > 0 && rows.length > 30)
    .sort((a, b) => selfOf(b) - selfOf(a))
    .slice(0, 5)
    .map((row) =>
      button(`${row.line}: ${time(selfOf(row))}`, () =>
        table.querySelector(`[data-line="${row.line}"]`)?.scrollIntoView({ block: "center" }),
      ),
    );
  return [
    html(
      "div",
      { class: "listing-head" },
      html("span", { class: "full-name" }, page.files[file]),
      jumps.length > 0 && html("span", { class: "quiet" }, "Hottest lines"),
      jumps,
    ),
    note && html("p", { class: "caution" }, note),
    html("div", { class: "listing", tabindex: 0 }, table),
  ];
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
  if (!files.length)
    return card("Source", hint("No lines are known for this function. Compile it with -g to get them."));
  const listings = files.flatMap((file) => {
    const source = sources?.files[file];
    const rows = sourceRows(source, ranges.get(file) ?? [], costs.get(file) ?? []);
    const absent = ranges.has(file) ? undefined : "This function's source is not in the page.";
    return fileListing(file, rows, source?.note ?? absent);
  });
  return card("Source", listings);
}
