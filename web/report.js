// The views of a report.

import { indexed, moduleOf, page, unpack } from "./data.js";
import { functionPane } from "./detail.js";
import { fill, html, remembered, viewOf } from "./dom.js";
import { drawingsOf } from "./drawing.js";
import { Flame, legend } from "./flame.js";
import { callsOf, ESTIMATE, percent, share, time } from "./format.js";
import { functionsView } from "./functions.js";
import { CallGraph } from "./graph.js";
import { selfMark } from "./notes.js";
import { chosenPeriod, figuresWithin } from "./period.js";
import { summaryView } from "./summary.js";

const PROGRAM_HUE = 42;
const LIBRARY_HUE = 140;
/** Hues vary a little by function, so that neighbours can be told apart. */
const HUE_SPREAD = 36;

/**
 * @param {number} hue
 * @param {number} waiting In percent.
 */
function framePaint(hue, waiting) {
  const colour = `--fill:light-dark(oklch(0.85 0.1 ${hue}), oklch(0.46 0.095 ${hue}))`;
  const split = `background:linear-gradient(to left, var(--waiting) ${waiting}%, var(--fill) 0)`;
  return waiting > 0 ? `${colour};${split}` : colour;
}

/**
 * @param {Scope} scope
 * @returns {View}
 */
function reportFlame(scope) {
  /** @type {[string, string][]} */
  const colours = [
    ["program", framePaint(PROGRAM_HUE + HUE_SPREAD / 2, 0)],
    ["libraries", framePaint(LIBRARY_HUE + HUE_SPREAD / 2, 0)],
    ["waiting", framePaint(0, 100)],
  ];
  const estimate = html("span", { class: "badge warning" }, "Stacks are estimated from call counts");
  const flame = new Flame({
    tree: () => scope.tree,
    paint: ({ fn, seconds, other }) => {
      const hue = (moduleOf(fn).executable ? PROGRAM_HUE : LIBRARY_HUE) + ((fn * 13) % HUE_SPREAD);
      return framePaint(hue, share(other, seconds));
    },
    describe: ({ seconds, other }, root) =>
      `${ESTIMATE}${time(seconds)}, ${percent(share(seconds, root.seconds))} of all` +
      (page.wall ? `; running ${time(Math.max(0, seconds - other))}, waiting ${time(other)}` : ""),
    tools: [page.estimated && estimate],
    legend: legend(colours.slice(0, page.wall ? 3 : page.estimated ? 1 : 2)),
  });
  return viewOf("flame", "Flame graph", flame.element, () => flame);
}

/**
 * A view whose content is made when it is first shown.
 * @param {string} id
 * @param {string} label
 * @param {() => Promise<Pane>} make
 * @returns {View}
 */
function lazyView(id, label, make) {
  const element = html("div", { class: "fills" });
  /** @type {Pane | undefined} */
  let pane;
  const update = async () => {
    pane ??= await make();
    if (!element.firstChild) fill(element, pane.element);
    await pane.update();
  };
  return { ...viewOf(id, label, element, () => pane), update };
}

/**
 * @param {Part} part
 * @param {Interval | undefined} period
 * @param {string} prefix Starts the ids of the blocks of the version that is shown.
 * @returns {Promise<{scope: Scope, parts: Part[], links: () => Promise<Links>}>}
 */
async function figuresOf({ block, threads }, period, prefix) {
  /** @type {Scope} */
  const whole = await unpack(`${prefix}scope-${block}`);
  if (!period) return { scope: whole, parts: page.scopes, links: () => unpack(`${prefix}links-${block}`) };
  const { scope, parts, links } = await figuresWithin(period, threads, whole, prefix);
  const withDrawings = async () => {
    const { arcs, lines } = links();
    return { arcs, lines, drawings: drawingsOf(scope, arcs) };
  };
  return { scope, parts, links: withDrawings };
}

/**
 * @param {Part} part
 * @param {string} period
 * @param {boolean} own
 * @returns {Promise<import("./shell.js").Content>}
 */
export async function reportContent(part, period, own) {
  const { scope, parts, links } = await figuresOf(part, chosenPeriod(period), own ? "own-" : "");
  const linked = remembered(async () => indexed(scope, await links()));
  return {
    parts,
    views: [
      summaryView(scope, parts),
      functionsView(scope),
      reportFlame(scope),
      lazyView("graph", "Call graph", async () => new CallGraph(await linked())),
      lazyView("function", "Function", async () => functionPane(await linked())),
    ],
    describe(fn) {
      const row = scope.rows.find((candidate) => candidate.fn === fn);
      if (!row) return `not seen in ${own ? "your own code, in " : ""}this part of the profile`;
      const calls = row.calls === undefined ? "" : ` · calls ${callsOf(row)}`;
      const self = `self ${selfMark()}${time(row.self)} (${percent(row.selfPercent)})`;
      return `${self} · total ${ESTIMATE}${time(row.total)} (${percent(row.totalPercent)})${calls}`;
    },
  };
}
