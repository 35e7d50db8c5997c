// A call graph as SVG.

import { fittedName, fullName, moduleOf, placeOf, shortName } from "./data.js";
import { classes, svg } from "./dom.js";
import { count, ESTIMATE, percent, roughCount, share, time } from "./format.js";
import { layOut } from "./layout.js";
import { selfMark } from "./notes.js";

/** @typedef {import("./data.js").IndexedScope} IndexedScope */
/** @typedef {import("./layout.js").Place} Place */
/** @typedef {ReturnType<typeof layOut>["lines"][number]} Line */

/** In pixels, for the monospaced fonts that the style sheet sets. */
const NAME_CHARACTER = 7.3;
const FIGURE_CHARACTER = 6.4;
const TEXT_LINE = 14;
const LONGEST_NODE_NAME = 30;
/** The height of the bar at a box's foot that shows how much of its total is waiting. */
const WAITING_BAR = 4;

/** @param {string} calls */
function callCount(calls) {
  return `${roughCount(calls)} call${calls === "1" ? "" : "s"}`;
}

/** @param {string[]} letters */
function truncated(letters) {
  const fits = letters.length <= LONGEST_NODE_NAME;
  return fits ? letters.join("") : `${letters.slice(0, LONGEST_NODE_NAME - 1).join("")}…`;
}

/**
 * What tells a function from others whose boxes have the same name: overloads, instances and statics.
 * @param {number} fn
 * @param {number[]} namesakes
 */
function distinction(fn, namesakes) {
  const name = [...fullName(fn)];
  const shared = namesakes.map((other) => {
    const letters = [...fullName(other)];
    return name.findIndex((letter, at) => letter !== letters[at]);
  });
  if (shared.includes(-1)) return truncated([...(placeOf(fn) ?? moduleOf(fn).name)]);
  let from = Math.max(...shared);
  for (let back = 0; back < LONGEST_NODE_NAME / 2 && /\w/.test(name[from - 1] ?? ""); back++) from--;
  return truncated(["…", ...name.slice(from)]);
}

/**
 * The text of each box.
 * @param {FunctionRow[]} rows
 */
function nodeTexts(rows) {
  const names = rows.map((row) => truncated([...fittedName(row.fn, LONGEST_NODE_NAME)]));
  return rows.map((row, at) => {
    const namesakes = rows.flatMap(({ fn }, other) => (other !== at && names[other] === names[at] ? fn : []));
    const remarks = [
      row.calls !== undefined && `${row.lowerBound ? "≥ " : ""}${callCount(row.calls)}`,
      row.cycle !== undefined && `cycle ${row.cycle}`,
    ];
    return [
      names[at],
      namesakes.length ? distinction(row.fn, namesakes) : "",
      `${ESTIMATE}${percent(row.totalPercent)}, self ${selfMark()}${percent(row.selfPercent)}`,
      waitingText(row.totalWaiting, row.total),
      remarks.filter(Boolean).join(", "),
    ].filter(Boolean);
  });
}

/**
 * @param {number} waiting
 * @param {number} seconds
 */
function waitingText(waiting, seconds) {
  const part = Math.round(share(waiting, seconds));
  return part > 0 ? `${part}% of it waiting` : "";
}

/** @param {Arc} arc */
function arcText({ seconds, waiting, calls, doubt = "" }) {
  const part = Math.round(share(waiting, seconds));
  return [
    seconds > 0 ? ESTIMATE + time(seconds) : "",
    part > 0 ? `${part}% waiting` : "",
    calls === undefined ? "" : doubt + callCount(calls),
  ].filter(Boolean);
}

/** @param {Rest} rest */
function restText({ end, arcs }) {
  const name = `${count(arcs.length)} more ${end}${arcs.length === 1 ? "" : "s"}`;
  return arcs[0].seconds > 0 ? [name, `each up to ${ESTIMATE}${time(arcs[0].seconds)}`] : [name];
}

/**
 * In pixels. Letters of East Asian scripts take two columns.
 * @param {string[]} lines
 * @param {number} character
 */
function textWidth(lines, character) {
  const columns = (/** @type {string} */ line) => line.replace(/[\u2e80-\ud7af\uf900-\uffe6]/g, "__").length;
  return character * Math.max(0, ...lines.map(columns));
}

/** @param {string[]} lines */
function boxSize([name, ...figures]) {
  const width = Math.max(textWidth([name], NAME_CHARACTER), textWidth(figures, FIGURE_CHARACTER));
  return { width: width + 16, height: (figures.length + 1) * TEXT_LINE + 12 };
}

/** @param {string[]} lines */
function labelSize(lines) {
  return { width: lines.length && textWidth(lines, FIGURE_CHARACTER) + 6, height: lines.length * TEXT_LINE };
}

/**
 * A rectangle with text in its middle.
 * @param {string[]} lines
 * @param {Place} place
 */
function plate(lines, { x, y, width, height }) {
  return [
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 5 }),
    ...lines.map((line, at) => svg("text", { x, y: y + (at - (lines.length - 1) / 2) * TEXT_LINE }, line)),
  ];
}

/**
 * @param {FunctionRow} row
 * @param {string[]} lines
 * @param {Place} place
 */
function drawNode(row, lines, place) {
  const attributes = {
    class: classes({ node: true, cycle: row.cycle !== undefined, waits: row.selfWaiting > row.self / 2 }),
    style: `--heat:${Math.round(100 * Math.sqrt(row.selfPercent / 100))}%`,
    tabindex: 0,
    role: "button",
  };
  const [left, foot] = [place.x - place.width / 2 + 4, place.y + place.height / 2 - WAITING_BAR];
  const length = ((place.width - 8) * share(row.totalWaiting, row.total)) / 100;
  const waiting = length > 0 && svg("path", { class: "waiting", d: `M${left},${foot}h${length}` });
  return svg("g", attributes, plate(lines, place), waiting, svg("title", {}, fullName(row.fn)));
}

/**
 * @param {Rest} rest
 * @param {Place} place
 */
function drawRest(rest, place) {
  return svg("g", { class: "rest", tabindex: 0, role: "button" }, plate(restText(rest), place));
}

/**
 * @param {IndexedScope} scope
 * @param {Arc} arc
 * @param {Line} line
 */
function drawArc(scope, arc, { path, label }) {
  const inCycle = !arc.indirect && scope.isRecursive(arc);
  const calls = arc.calls === undefined ? "" : `, ${arc.doubt ?? ""}${count(arc.calls)} calls`;
  const seconds = scope.isTimed(arc) ? ESTIMATE + time(arc.seconds) : "time unknown";
  const figures = arc.indirect ? "through functions not drawn" : seconds + calls;
  const thickness = 1 + 3 * Math.sqrt(Math.min(1, share(arc.seconds, scope.seconds) / 100));
  const waits = arc.waiting > arc.seconds / 2;
  return svg(
    "g",
    { class: classes({ arc: true, indirect: arc.indirect, cycle: inCycle, waits }) },
    svg("path", { d: path, "stroke-width": thickness, "marker-end": "url(#arrow)" }),
    label.height > 0 && svg("g", { class: "arc-label" }, plate(arcText(arc), label)),
    svg("title", {}, `${shortName(arc.caller)} → ${shortName(arc.callee)}: ${figures}`),
  );
}

/** @param {Line} line */
function drawRestArc({ path }) {
  return svg("g", { class: "arc indirect" }, svg("path", { d: path, "marker-end": "url(#arrow)" }));
}

function arrowhead() {
  const size = { markerUnits: "userSpaceOnUse", markerWidth: 10, markerHeight: 12, refX: 7, refY: 6 };
  return svg("marker", { id: "arrow", orient: "auto", ...size }, svg("path", { d: "M0,0L10,6L0,12z" }));
}

/**
 * @param {IndexedScope} scope
 * @param {Drawing} drawing
 */
export function paintDrawing(scope, { nodes: functions, arcs: drawnArcs, rest = [] }) {
  const rows = functions.flatMap((fn) => scope.row(fn) ?? []);
  const texts = nodeTexts(rows);
  const boxOf = (/** @type {number} */ fn) => rows.findIndex((row) => row.fn === fn);
  const { boxes, lines, width, height } = layOut([...texts, ...rest.map(restText)].map(boxSize), [
    ...drawnArcs.map((arc) => ({
      from: boxOf(arc.caller),
      to: boxOf(arc.callee),
      label: labelSize(arcText(arc)),
    })),
    ...rest.map(({ fn, end }, at) => {
      const [from, to] = end === "callee" ? [boxOf(fn), rows.length + at] : [rows.length + at, boxOf(fn)];
      return { from, to, label: labelSize([]) };
    }),
  ]);
  const nodes = new Map(rows.map((row, at) => [row.fn, drawNode(row, texts[at], boxes[at])]));
  const arcs = new Map(drawnArcs.map((arc, at) => [arc, drawArc(scope, arc, lines[at])]));
  const element = svg(
    "svg",
    { class: "graph", viewBox: `0 0 ${width} ${height}`, "aria-label": "Call graph" },
    svg("defs", {}, arrowhead()),
    [...arcs.values(), ...lines.slice(drawnArcs.length).map(drawRestArc), ...nodes.values()],
    rest.map((others, at) => drawRest(others, boxes[rows.length + at])),
  );
  return { element, nodes, arcs, width, height };
}
