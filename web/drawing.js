// Choosing what the call graph of a range of time draws. For the whole run, src/report/export/drawing.rs
// has chosen in the same way.

import { fullName, grouped, moduleOf } from "./data.js";

const DRAWING_SIZES = [16, 40, 80];
/** More arcs than this for each function make a drawing unreadable. */
const ARCS_PER_FUNCTION = 2;
/** Where functions are left out, so are arcs with a smaller share. */
const LEAST_ARC_SHARE = 0.005;
/** What time counts for when a function only passes it on. */
const WRAPPER_WEIGHT = 0.01;
/** The same for a function of the system, or one that nothing calls. */
const PLUMBING_WEIGHT = 0.001;

/**
 * The functions, by the time that each spends itself or divides among its callees. A function of the user's
 * keeps what it hands to the system.
 * @param {FunctionRow[]} rows
 * @param {Map<number, Arc[]>} callees The heaviest first.
 * @param {Map<number, Arc[]>} callers
 */
function byLandmark(rows, callees, callers) {
  const weighed = rows.map(({ fn, self, total }) => {
    const isPlumbing = moduleOf(fn).system || !callers.has(fn);
    const isHeir = (/** @type {Arc} */ { callee }) =>
      callee !== fn && (isPlumbing || !moduleOf(callee).system);
    const passedOn = callees.get(fn)?.find(isHeir)?.seconds ?? 0;
    const kept = Math.max(total - passedOn, self) + (isPlumbing ? PLUMBING_WEIGHT : WRAPPER_WEIGHT) * total;
    return { fn, weight: fullName(fn) === "main" ? total : kept };
  });
  return weighed.sort((a, b) => b.weight - a.weight).map(({ fn }) => fn);
}

/**
 * The arc that joins a function to the first drawn one on the way up through its heaviest callers.
 * @param {number} callee
 * @param {Set<number>} drawn
 * @param {Map<number, Arc[]>} callers The heaviest first.
 * @returns {Arc | undefined}
 */
function tether(callee, drawn, callers) {
  const visited = new Set([callee]);
  for (let at = callee; ;) {
    const arc = callers.get(at)?.find(({ caller }) => !visited.has(caller));
    if (!arc) return undefined;
    at = arc.caller;
    visited.add(at);
    if (!drawn.has(at)) continue;
    const direct = callers.get(callee)?.find(({ caller }) => caller === at);
    return direct ?? { caller: at, callee, seconds: 0, waiting: 0, indirect: true };
  }
}

/**
 * @param {Scope} scope
 * @param {Arc[]} arcs
 * @returns {Drawing[]}
 */
export function drawingsOf({ rows, seconds }, arcs) {
  const heaviest = [...arcs].sort((a, b) => b.seconds - a.seconds);
  const callers = grouped(heaviest, (arc) => arc.callee);
  const ranked = byLandmark(
    rows,
    grouped(heaviest, (arc) => arc.caller),
    callers,
  );
  const needed = DRAWING_SIZES.filter((size) => size < ranked.length).length + 1;
  return DRAWING_SIZES.slice(0, needed).map((size) => {
    const drawn = new Set(ranked.slice(0, size));
    const tethers = [...drawn].flatMap((fn) => tether(fn, drawn, callers) ?? []);
    const least = size < ranked.length ? LEAST_ARC_SHARE * seconds : 0;
    const others = heaviest.filter(
      (arc) => drawn.has(arc.caller) && drawn.has(arc.callee) && arc.seconds >= least,
    );
    return {
      nodes: [...drawn],
      arcs: [...new Set([...tethers, ...others])].slice(0, size * ARCS_PER_FUNCTION),
    };
  });
}
