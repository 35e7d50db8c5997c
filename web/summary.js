// The first view of a report: how much time, where, and what to be wary of.

import { bar, functionLink, link, shortTable } from "./cells.js";
import { matching, moduleOf, moduleSearch, page, SCOPE_KINDS } from "./data.js";
import { card, classes, fill, hint, html, remembered, tile } from "./dom.js";
import { count, ESTIMATE, percent, roughCount, share, time } from "./format.js";
import { secondsUnder } from "./frames.js";
import {
  CALLS_COLUMN,
  NAME_COLUMN,
  selfShareColumn,
  selfTimeColumn,
  timeColumn,
  totalShareColumn,
} from "./functions.js";
import { estimateNote, GMON_NOTE, namelessNote, OWN_NOTE, selfMark } from "./notes.js";
import { state } from "./state.js";

/**
 * Findings quote commands in backticks.
 * @param {string} message
 */
function withCode(message) {
  return message.split(/`([^`]*)`/).map((piece, at) => (at % 2 ? html("code", {}, piece) : piece));
}

export function findingsCard() {
  const items = page.findings.map(({ code, message }) =>
    html("li", {}, html("span", { class: "badge warning" }, code), html("span", {}, withCode(message))),
  );
  return items.length > 0 && card("Findings", html("ul", { class: "findings" }, items));
}

/** @param {string} title */
export function factsCard(title) {
  const facts = page.facts.flatMap(([label, value]) => [html("dt", {}, label), html("dd", {}, value)]);
  return card(title, html("dl", { class: "facts" }, facts));
}

/** @param {Scope} scope */
function summaryTiles(scope) {
  const clock = page.unit !== "seconds" ? "Total" : page.wall ? "Wall time" : "CPU time";
  const part = (/** @type {string} */ label, /** @type {number} */ seconds) =>
    tile(label, time(seconds), percent(share(seconds, scope.seconds)));
  return html(
    "dl",
    { class: "tiles" },
    tile(
      clock,
      time(scope.seconds),
      page.wall ? "summed over threads" : page.estimated ? "in the executable only" : undefined,
    ),
    page.wall && part("Waiting", scope.waiting),
    tile("Samples", count(Math.round(scope.samples))),
    page.tellsKernel && part("In the kernel", scope.kernel),
    page.tellsReady && part("Ready for a CPU", scope.ready),
    scope.calls !== undefined && tile("Calls counted", roughCount(scope.calls)),
    tile("Functions", count(scope.rows.length)),
    scope.overhead > 0 && tile("Profiler overhead", time(scope.overhead), "in no function's time"),
  );
}

/**
 * @param {Scope} scope
 * @param {boolean[] | null} matches
 */
function hottestTable(scope, matches) {
  const rows = scope.rows.filter((row) => !matches || matches[row.fn]);
  if (!rows.length) return hint(matches ? "No function matches the search." : "Nothing was recorded.");
  /** @type {import("./functions.js").FunctionColumn[]} */
  const columns = [
    { ...NAME_COLUMN, width: "minmax(8rem, 1fr)", cell: (row) => functionLink(row.fn) },
    selfShareColumn(scope),
    selfTimeColumn(),
    totalShareColumn(scope),
    ...(scope.calls === undefined ? [] : [CALLS_COLUMN]),
  ];
  const shown = rows.slice(0, 14);
  const nameless = namelessNote(shown);
  return [shortTable(columns, shown, shown.length), nameless && hint(nameless)];
}

/** @typedef {{name: HTMLElement, seconds: number, waiting: number, total?: () => number}} Portion */

/**
 * @param {Portion[]} parts
 * @param {number} whole
 * @param {[share: string, time: string]} labels
 * @param {import("./cells.js").Column<Portion>[]} others
 */
function partsTable(parts, whole, labels, ...others) {
  /** @type {import("./cells.js").Column<Portion>[]} */
  const columns = [
    {
      id: "name",
      label: "Name",
      width: "minmax(5rem, 1fr)",
      text: true,
      key: () => 0,
      cell: (part) => part.name,
    },
    {
      id: "share",
      label: selfMark() + labels[0],
      width: "6.75rem",
      key: (part) => part.seconds,
      cell: ({ seconds, waiting }) => [
        bar(share(seconds, whole), { waiting: share(waiting, whole) }),
        html("span", { class: "share" }, percent(share(seconds, whole))),
      ],
    },
    timeColumn("time", selfMark() + labels[1], "", (part) => part.seconds),
    ...others,
  ];
  return shortTable(
    columns,
    [...parts].sort((a, b) => b.seconds - a.seconds),
    6,
  );
}

/** @param {Scope} scope */
function modulesCard(scope) {
  /** @type {Map<string, Portion>} By name, since that is all that a search can tell modules by. */
  const parts = new Map();
  for (const { fn, self, selfWaiting } of scope.rows) {
    const { name } = moduleOf(fn);
    const part = parts.get(name) ?? modulePortion(scope, name);
    part.seconds += self;
    part.waiting += selfWaiting;
    parts.set(name, part);
  }
  const timed = [...parts.values()].filter((part) => part.seconds > 0);
  const help = "Time in the module and all that it calls";
  const total = timeColumn("total", `${ESTIMATE}Total`, help, (/** @type {Portion} */ part) =>
    part.total?.(),
  );
  const remark = `Self times add up to ${time(scope.seconds)}. A total also has what the module calls.`;
  const table = partsTable(timed, scope.seconds, ["Self %", "Self"], total);
  return timed.length > 0 && card("Time by module", table, hint(remark));
}

/**
 * A module with no self time yet. Its total takes a pass over the tree, so it waits until it is shown.
 * @param {Scope} scope
 * @param {string} name
 * @returns {Portion}
 */
function modulePortion(scope, name) {
  const members = () => page.functions.map(({ module }) => page.modules[module].name === name);
  return {
    name: html(
      "span",
      { class: "clip" },
      link({ view: "functions", search: moduleSearch(name) }, name, name),
    ),
    seconds: 0,
    waiting: 0,
    total: () => secondsUnder(scope.tree, members()),
  };
}

/**
 * @param {string} kind
 * @param {Part[]} scopes
 */
function scopesCard(kind, scopes) {
  const parts = scopes
    .filter((scope) => scope.kind === kind)
    .map(({ key, label, seconds, waiting }) => ({
      name: html("span", { class: "clip" }, link({ scope: key, zoom: "" }, label, label)),
      seconds,
      waiting,
    }));
  return card(`Time by ${kind}`, partsTable(parts, scopes[0].seconds, ["Share", "Time"]));
}

/**
 * @param {Scope} scope
 * @param {Part[]} scopes
 * @returns {View}
 */
export function summaryView(scope, scopes) {
  const hottest = html("div");
  const showHottest = remembered((/** @type {boolean[] | null} */ matches) => {
    hottest.className = classes({ found: matches });
    fill(hottest, hottestTable(scope, matches));
  });
  // Every share depends on it, so this fact is also stated at the top.
  const idle = new Map(page.facts).get("Idle");
  const omitted = `The selector leaves out ${count(page.omittedScopes)} of the lighter threads, processes and ranks.`;
  const element = html(
    "div",
    { class: "sheet", tabindex: -1 },
    summaryTiles(scope),
    idle && hint("This page has ", withCode(idle), "."),
    page.estimated && hint(GMON_NOTE),
    state.own && hint(OWN_NOTE),
    findingsCard(),
    html(
      "div",
      { class: "columns wide-narrow" },
      card("Most self time", hottest, page.estimated && hint(estimateNote())),
      html(
        "div",
        { class: "stack" },
        modulesCard(scope),
        SCOPE_KINDS.map((kind) => scopesCard(kind, scopes)),
        page.omittedScopes > 0 && hint(omitted),
        factsCard("Recording"),
      ),
    ),
  );
  return { id: "summary", label: "Summary", element, update: () => void showHottest(matching(state.search)) };
}
