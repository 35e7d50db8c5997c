// The parts of a call graph that are drawn for the selected function's sake.

/** @typedef {import("./data.js").IndexedScope} IndexedScope */

/** How many callers and callees are drawn around a function: at first, and when more are asked for. */
const [FEW_CALLERS, FEW_CALLEES, MANY_NEIGHBOURS] = [5, 6, 40];
/** How many callers are followed to join a function to a drawing that lacks it. */
const MOST_JOINING_STEPS = 6;

/**
 * A function with its heaviest callers and callees, and what is left out of each.
 * @param {IndexedScope} scope
 * @param {number} fn
 * @param {boolean} many Whether to draw many neighbours, or a few with the heaviest step beyond each.
 * @returns {Drawing}
 */
export function neighbourhood(scope, fn, many) {
  const isCall = (/** @type {Arc} */ arc) => arc.caller !== arc.callee;
  const [callers, callees] = [scope.callers(fn), scope.callees(fn)];
  /** A box that says "1 more" would take the room of the function itself. */
  const heaviest = (/** @type {Arc[]} */ arcs, /** @type {number} */ most) =>
    arcs.length === most + 1 ? arcs : arcs.slice(0, most);
  const above = heaviest(callers.filter(isCall), many ? MANY_NEIGHBOURS : FEW_CALLERS);
  const below = heaviest(callees.filter(isCall), many ? MANY_NEIGHBOURS : FEW_CALLEES);
  const further = many
    ? []
    : [
        ...above.flatMap((arc) => scope.callers(arc.caller).find(isCall) ?? []),
        ...below.flatMap((arc) => scope.callees(arc.callee).find(isCall) ?? []),
      ];
  const nodes = new Set([fn, ...[...above, ...below, ...further].flatMap((arc) => [arc.caller, arc.callee])]);
  const isDrawn = (/** @type {Arc} */ arc) => nodes.has(arc.caller) && nodes.has(arc.callee);
  /** @type {Rest[]} */
  const rest = [
    { fn, end: "caller", arcs: callers.filter((arc) => !isDrawn(arc)) },
    { fn, end: "callee", arcs: callees.filter((arc) => !isDrawn(arc)) },
  ];
  return {
    nodes: [...nodes],
    arcs: [...new Set([...callers, ...callees, ...further].filter(isDrawn))],
    rest: rest.filter(({ arcs }) => arcs.length > 0),
  };
}

/**
 * A drawing with one more function, joined to it through its heaviest callers.
 * @param {Drawing} drawing
 * @param {IndexedScope} scope
 * @param {number} fn
 * @returns {Drawing}
 */
export function withFunction(drawing, scope, fn) {
  const [nodes, arcs] = [[...drawing.nodes, fn], [...drawing.arcs]];
  for (let steps = 0, callee = fn; steps < MOST_JOINING_STEPS; steps++) {
    const arc = scope.callers(callee).find(({ caller }) => caller !== callee);
    if (!arc) break;
    arcs.push(arc);
    if (nodes.includes(arc.caller)) break;
    callee = arc.caller;
    nodes.push(callee);
  }
  return { nodes, arcs };
}
