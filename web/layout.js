// Where a call graph's boxes, arrows and labels go.
//
// dagre sorts boxes and labels into rows, and keeps a lane for each arrow in every row that it passes.
// Its own lines cut corners between those lanes, through other boxes. Here an arrow runs straight
// through each row and moves sideways only between rows, where there is nothing to hit.

import { grouped } from "./data.js";

/** @typedef {{width: number, height: number}} Size */
/** @typedef {Size & {x: number, y: number}} Place By its centre. */
/** @typedef {{from: number, to: number, label: Size}} Arrow Between indices of boxes. */
/** @typedef {{x: number, row: number}} Stop Where an arrow is in a row, which dagre's `y` names. */
/** @typedef {{top: number, bottom: number}} Band The room of a row. */

/** In pixels. */
const MARGIN = 16;
/** Arrows run straight this far past a row of boxes, which is room for their heads. */
const LEAD = 9;
const [LEAST_GAP, MOST_GAP] = [10, 64];
/** The height that a gap gains for each pixel that an arrow moves sideways in it. */
const GAP_SLOPE = 0.09;
const PORT_CLEARANCE = 10;
/** How far the loop of a function that calls itself stands out, and half the height of its ends. */
const [LOOP_REACH, LOOP_SPREAD] = [22, 10];

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.min(most, Math.max(least, value));
}

/**
 * dagre's places for the boxes, and each arrow's stops from its tail to its head; a loop has none.
 * @param {Size[]} sizes
 * @param {Arrow[]} arrows
 */
function arrange(sizes, arrows) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 20, edgesep: 12, marginx: MARGIN });
  // A loop and its label stand to the right of their box, in room that dagre takes for the box's own.
  const loops = new Map(arrows.filter(({ from, to }) => from === to).map(({ to, label }) => [to, label]));
  const beside = (/** @type {number} */ box) =>
    (loops.has(box) ? LOOP_REACH : 0) + (loops.get(box)?.width ?? 0);
  sizes.forEach(({ width, height }, box) =>
    graph.setNode(String(box), { width: width + beside(box), height }),
  );
  for (const { from, to, label } of arrows) {
    if (from !== to) graph.setEdge(String(from), String(to), { ...label, labelpos: "c" });
  }
  dagre.layout(graph);

  /** @type {Place[]} */
  const boxes = sizes.map((size, box) => {
    const { x, y } = graph.node(String(box));
    return { ...size, x: x - beside(box) / 2, y };
  });
  /** @type {(point: {x: number, y: number}) => Stop} */
  const stop = ({ x, y }) => ({ x, row: y });
  const routes = arrows.map(({ from, to, label }) => {
    if (from === to) return { stops: [], label: { ...label, x: 0, y: boxes[to].y } };
    const { points, x, y } = graph.edge(String(from), String(to));
    const between = points.slice(1, -1);
    // dagre gives no place to a label that has no size.
    const centre = x === undefined ? between[0] : { x, y };
    return { stops: [boxes[from], ...between, boxes[to]].map(stop), label: { ...label, ...centre } };
  });
  const right = routes.flatMap(({ stops }) => stops.map(({ x }) => x + MARGIN));
  return { boxes, routes, width: Math.max(graph.graph().width, ...right) };
}

/**
 * Spreads the ends of arrows along their boxes' edges, in the order in which they fan out.
 * @param {Place[]} boxes
 * @param {Arrow[]} arrows
 * @param {Stop[][]} routes
 */
function spreadEnds(boxes, arrows, routes) {
  const ends = arrows.flatMap(({ from, to }, at) => {
    const [stops, last] = [routes[at], routes[at].length - 1];
    const tail = { box: from, end: stops[0], next: stops[1] };
    return from === to ? [] : [tail, { box: to, end: stops[last], next: stops[last - 1] }];
  });
  for (const edge of grouped(ends, ({ box, end, next }) => 2 * box + Number(next.row > end.row)).values()) {
    const { x, width } = boxes[edge[0].box];
    const slot = width / edge.length;
    const clearance = Math.min(PORT_CLEARANCE, slot / 2);
    edge.sort((a, b) => a.next.x - b.next.x);
    edge.forEach(({ end, next }, at) => {
      const left = x - width / 2 + at * slot;
      end.x = clamp(next.x, left + clearance, left + slot - clearance);
    });
  }
}

/**
 * Gives each row its band, with more room between rows where arrows must travel far.
 * @param {Place[]} boxes
 * @param {Place[]} labels
 * @param {Stop[][]} routes
 */
function stackRows(boxes, labels, routes) {
  const needs = [
    ...boxes.map(({ y, height }) => ({ row: y, height: height + 2 * LEAD, travel: 0 })),
    ...labels.map(({ y, height }) => ({ row: y, height, travel: 0 })),
    ...routes.flatMap((stops) =>
      stops.slice(1).map(({ x, row }, at) => {
        return { row: Math.max(row, stops[at].row), height: 0, travel: Math.abs(x - stops[at].x) };
      }),
    ),
  ];
  /** @type {Record<number, Band>} */
  const bands = {};
  let bottom = 0;
  for (const [row, all] of [...grouped(needs, (need) => need.row)].sort(([a], [b]) => a - b)) {
    const travel = Math.max(...all.map((need) => need.travel));
    const top = bottom + Math.min(MOST_GAP, LEAST_GAP + GAP_SLOPE * travel);
    bottom = top + Math.max(...all.map((need) => need.height));
    bands[row] = { top, bottom };
  }
  return { bands, height: bottom + LEAST_GAP };
}

/**
 * @param {Stop[]} stops
 * @param {Record<number, Band>} bands
 * @param {Place} from
 * @param {Place} to
 */
function arrowPath(stops, bands, from, to) {
  const down = to.y > from.y;
  const bends = stops.slice(1).map(({ x, row }, at) => {
    const [before, after] = [bands[stops[at].row], bands[row]];
    const [start, end] = down ? [before.bottom, after.top] : [before.top, after.bottom];
    const middle = (start + end) / 2;
    return `V${start}C${stops[at].x},${middle} ${x},${middle} ${x},${end}`;
  });
  const half = down ? 0.5 : -0.5;
  return `M${stops[0].x},${from.y + half * from.height}${bends.join("")}V${to.y - half * to.height}`;
}

/**
 * @param {Place} box
 * @param {Place} label
 */
function loopBeside({ x, y, width }, label) {
  const side = x + width / 2;
  const path = `M${side},${y - LOOP_SPREAD}h${LOOP_REACH - LOOP_SPREAD}a1,1 0 0 1 0,${2 * LOOP_SPREAD}H${side}`;
  return { path, label: { ...label, x: side + LOOP_REACH + label.width / 2, y } };
}

/**
 * @param {Size[]} sizes Of the boxes.
 * @param {Arrow[]} arrows No two with the same tail and head.
 */
export function layOut(sizes, arrows) {
  const arranged = arrange(sizes, arrows);
  const routes = arranged.routes.map((route) => route.stops);
  const labels = arranged.routes.map((route) => route.label);
  spreadEnds(arranged.boxes, arrows, routes);
  const { bands, height } = stackRows(arranged.boxes, labels, routes);
  const inBand = (/** @type {Place} */ place) => ({
    ...place,
    y: (bands[place.y].top + bands[place.y].bottom) / 2,
  });
  const boxes = arranged.boxes.map(inBand);
  const lines = arrows.map(({ from, to }, at) =>
    from === to
      ? loopBeside(boxes[to], labels[at])
      : { path: arrowPath(routes[at], bands, boxes[from], boxes[to]), label: inBand(labels[at]) },
  );
  return { boxes, lines, width: arranged.width, height };
}
