// Choosing what the call graph of a range of time draws. For the whole run, src/report/export/drawing.rs
// has chosen in the same way.

import { fullName, grouped } from "./data.js";

const DRAWING_SIZES = [16, 40, 80];
/** More arcs than this for each function make a drawing unreadable. */
const ARCS_PER_FUNCTION = 2;
/** Where functions are left out, so are arcs with a smaller share. */
const LEAST_ARC_SHARE = 0.005;
/** What time counts for when a function only passes it on. */
const WRAPPER_WEIGHT = 0.01;

/**
 * The functions, by the time that each spends itself or divides among its callees.
 * @param {FunctionRow[]} rows
 * @param {Map<number, Arc[]>} callees The heaviest first.
 */
function byLandmark(rows, callees) {
  const weighed = rows.map(({ fn, self, total }) => {
    const passedOn = callees.get(fn)?.find((arc) => arc.callee !== fn)?.seconds ?? 0;
    const kept = Math.max(total - passedOn, self) + WRAPPER_WEIGHT * total;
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
    return direct ?? { caller: at, callee, seconds: 0, indirect: true };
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
