// Laying a call graph out, and drawing it as SVG.

import { fittedName, fullName, shortName } from "./data.js";
import { classes, svg } from "./dom.js";
import { count, ESTIMATE, percent, roughCount, SELF_ESTIMATE, share, time } from "./format.js";
import { go, state } from "./state.js";

/** @typedef {import("./data.js").IndexedScope} IndexedScope */
/** @typedef {{x: number, y: number}} Point */

/** In pixels, for the monospaced fonts that the style sheet sets. */
const NAME_CHARACTER = 7.3;
const FIGURE_CHARACTER = 6.4;
const TEXT_LINE = 14;
const LONGEST_NODE_NAME = 30;

/** @param {string} calls */
function callCount(calls) {
  return `${roughCount(calls)} call${calls === "1" ? "" : "s"}`;
}

/** @param {FunctionRow} row */
function nodeLines(row) {
  const name = [...fittedName(row.fn, LONGEST_NODE_NAME)];
  const remarks = [
    row.calls !== undefined && `${row.lowerBound ? "≥ " : ""}${callCount(row.calls)}`,
    row.cycle !== undefined && `cycle ${row.cycle}`,
  ];
  return [
    name.length > LONGEST_NODE_NAME ? `${name.slice(0, LONGEST_NODE_NAME - 1).join("")}…` : name.join(""),
    `${ESTIMATE}${percent(row.totalPercent)}, self ${SELF_ESTIMATE}${percent(row.selfPercent)}`,
    remarks.filter(Boolean).join(", "),
  ].filter(Boolean);
}

/** @param {Arc} arc */
function arcLines({ seconds, calls }) {
  const lines = [seconds > 0 ? ESTIMATE + time(seconds) : "", calls === undefined ? "" : callCount(calls)];
  return lines.filter(Boolean);
}

/**
 * @param {string[]} lines
 * @param {Point} centre
 */
function centredText(lines, { x, y }) {
  return lines.map((line, at) => svg("text", { x, y: y + (at - (lines.length - 1) / 2) * TEXT_LINE }, line));
}

/**
 * A smooth line from the first point to the last, bent towards those between.
 * @param {Point[]} points
 */
function curve(points) {
  const steps = points.slice(1).map(({ x, y }, at) => {
    const next = points[at + 2];
    if (!next) return `L${x},${y}`;
    const before = points[at];
    return `L${(before.x + x) / 2},${(before.y + y) / 2}Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
  });
  return `M${points[0].x},${points[0].y}${steps.join("")}`;
}

/**
 * @param {FunctionRow} row
 * @param {Point & {width: number, height: number}} place
 */
function drawNode(row, place) {
  const attributes = {
    class: classes({ node: true, cycle: row.cycle !== undefined }),
    style: `--heat:${Math.round(100 * Math.sqrt(row.selfPercent / 100))}%`,
    tabindex: 0,
    role: "button",
    click: () => go({ fn: row.fn }),
    dblclick: () => go({ fn: row.fn, view: "function" }),
    keydown: (/** @type {KeyboardEvent} */ event) => {
      if (event.key === "Enter") go(state.fn === row.fn ? { view: "function" } : { fn: row.fn });
    },
  };
  const { x, y, width, height } = place;
  const box = svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 5 });
  return svg("g", attributes, box, centredText(nodeLines(row), place), svg("title", {}, fullName(row.fn)));
}

/**
 * @param {IndexedScope} scope
 * @param {Arc} arc
 * @param {{points: Point[]}} place
 */
function drawArc(scope, arc, place) {
  const cycle = scope.row(arc.caller)?.cycle;
  const inCycle = !arc.indirect && cycle !== undefined && cycle === scope.row(arc.callee)?.cycle;
  const calls = arc.calls === undefined ? "" : `, ${count(arc.calls)} calls`;
  const figures = arc.indirect ? "through functions not drawn" : ESTIMATE + time(arc.seconds) + calls;
  const thickness = 1 + 4 * Math.sqrt(Math.min(1, share(arc.seconds, scope.seconds) / 100));
  return svg(
    "g",
    { class: classes({ arc: true, indirect: arc.indirect, cycle: inCycle }) },
    svg("path", { d: curve(place.points), "stroke-width": thickness, "marker-end": "url(#arrow)" }),
    svg("title", {}, `${shortName(arc.caller)} → ${shortName(arc.callee)}: ${figures}`),
  );
}

/**
 * @param {Arc} arc
 * @param {Point & {width: number, height: number}} place
 */
function drawArcLabel(arc, place) {
  const { x, y, width, height } = place;
  const backing = height > 0 && svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 4 });
  return svg("g", { class: "arc-label" }, backing, centredText(arcLines(arc), place));
}

/**
 * @param {FunctionRow[]} rows
 * @param {Arc[]} arcs
 */
function layOut(rows, arcs) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 20, edgesep: 10, ranksep: 26, marginx: 16, marginy: 16 });
  const widest = (/** @type {string[]} */ lines) => Math.max(0, ...lines.map((line) => line.length));
  for (const row of rows) {
    const [name, ...figures] = nodeLines(row);
    const width = Math.max(name.length * NAME_CHARACTER, widest(figures) * FIGURE_CHARACTER) + 16;
    graph.setNode(String(row.fn), { width, height: (figures.length + 1) * TEXT_LINE + 10 });
  }
  for (const arc of arcs) {
    const lines = arcLines(arc);
    const size = { width: widest(lines) * FIGURE_CHARACTER, height: lines.length * TEXT_LINE };
    graph.setEdge(String(arc.caller), String(arc.callee), { ...size, labelpos: "c" });
  }
  dagre.layout(graph);
  return graph;
}

/**
 * @param {IndexedScope} scope
 * @param {Drawing} drawing
 */
export function paintDrawing(scope, drawing) {
  const rows = drawing.nodes.flatMap((fn) => scope.row(fn) ?? []);
  const graph = layOut(rows, drawing.arcs);
  const nodes = new Map(rows.map((row) => [row.fn, drawNode(row, graph.node(String(row.fn)))]));
  const placeOf = (/** @type {Arc} */ arc) => graph.edge(String(arc.caller), String(arc.callee));
  const arcs = new Map(drawing.arcs.map((arc) => [arc, drawArc(scope, arc, placeOf(arc))]));
  const labels = drawing.arcs.map((arc) => drawArcLabel(arc, placeOf(arc)));
  const arrow = svg(
    "marker",
    {
      id: "arrow",
      markerUnits: "userSpaceOnUse",
      markerWidth: 10,
      markerHeight: 10,
      refX: 8,
      refY: 5,
      orient: "auto",
    },
    svg("path", { d: "M0,0L10,5L0,10z" }),
  );
  const { width, height } = graph.graph();
  const attributes = { class: "graph", viewBox: `0 0 ${width} ${height}`, "aria-label": "Call graph" };
  const element = svg("svg", attributes, svg("defs", {}, arrow), [...arcs.values()], labels, [
    ...nodes.values(),
  ]);
  return { element, nodes, arcs, width, height };
}
