// A range of time, and its figures.
//
// Every other figure in a page comes ready from src/analysis/. A range is chosen only here, so this
// repeats the sums and the interval of that code, and a test compares them with `--from` and `--to`.

import { fullName, grouped, page, unpack } from "./data.js";
import { remembered } from "./dom.js";
import { share } from "./format.js";
import { state } from "./state.js";

/** Values of `Samples.kind`. */
const [KERNEL, READY, BLOCKED, OVERHEAD] = [1, 2, 3, 4];
/** The normal quantile for a two-sided 95% interval. */
const Z = 1.959963984540054;

/** The amounts of some samples. */
class Tally {
  seconds = 0;
  waiting = 0;
  kernel = 0;
  ready = 0;
  samples = 0;
  variance = 0;

  /** @param {Tally} other */
  add(other) {
    this.seconds += other.seconds;
    this.waiting += other.waiting;
    this.kernel += other.kernel;
    this.ready += other.ready;
    this.samples += other.samples;
    this.variance += other.variance;
  }
}

/**
 * @template Key
 * @param {Map<Key, Tally>} tallies
 * @param {Key} key
 * @param {Tally} tally
 */
function addTo(tallies, key, tally) {
  if (!tallies.has(key)) tallies.set(key, new Tally());
  tallies.get(key)?.add(tally);
}

/**
 * The range that the reader has chosen, in seconds; undefined for the whole.
 * @returns {Interval | undefined}
 */
export function chosenPeriod(text = state.period) {
  const [from, to] = text.split("-").map(Number);
  return page.activity?.hasSamples && from < to && Number.isFinite(to) ? [from, to] : undefined;
}

/** @type {(prefix: string) => Promise<Samples>} */
const embeddedSamples = remembered((prefix) => unpack(`${prefix}samples`));

/** @typedef {{thread: number, stack: number, kind: number, count: number, seconds: number}} Row */

/**
 * The part of each sample row that lies in the range.
 * @param {Samples} samples
 * @param {Interval} period
 */
function rowsWithin(samples, period) {
  const [from, to] = period.map((seconds) => Math.round(seconds * 1e6));
  /** @type {Row[]} */
  const rows = [];
  let span = 0;
  samples.spans.forEach((spans, at) => {
    let [start, all, inside] = [0, 0, 0];
    for (const last = span + spans; span < last; span++) {
      const weight = samples.weight[span];
      const length = weight + samples.slack[span];
      start += samples.delay[span];
      all += weight;
      inside += (weight * Math.max(0, Math.min(to, start + length) - Math.max(from, start))) / length;
    }
    if (!inside) return;
    const [count, seconds] = [samples.count, samples.seconds].map((column) => (column[at] * inside) / all);
    rows.push({
      thread: samples.thread[at],
      stack: samples.stack[at],
      kind: samples.kind[at],
      count,
      seconds,
    });
  });
  return rows;
}

/**
 * Each row with its tally. A wait for a CPU is measured, but placed by the samples of its stack, so
 * it makes them weigh more.
 * @param {Row[]} rows
 * @param {number} stacks
 */
function tallied(rows, stacks) {
  return [...grouped(rows, (row) => row.thread * stacks + row.stack).values()].flatMap((group) => {
    const observations = group.reduce((sum, row) => sum + row.count, 0);
    const carried = group.reduce((sum, row) => sum + (row.count ? 0 : row.seconds), 0);
    return group.map(({ thread, stack, kind, count, seconds }) => {
      const tally = Object.assign(new Tally(), { seconds, samples: count });
      if (count) tally.variance = (seconds + (carried * count) / observations) ** 2 / count;
      if (kind === KERNEL) tally.kernel = seconds;
      if (kind === READY) tally.ready = seconds;
      if (kind === READY || kind === BLOCKED) tally.waiting = seconds;
      return { thread, stack, tally };
    });
  });
}

/** The stacks that have time, with their sums. */
class Stacks {
  /**
   * @param {Samples} samples
   * @param {{stack: number, tally: Tally}[]} rows
   */
  constructor(samples, rows) {
    this.samples = samples;
    /** @type {Map<number, Tally>} */
    this.own = new Map();
    /** @type {Map<number, Tally>} With all that they call. Stack -1 is the caller of the roots. */
    this.total = new Map([[-1, new Tally()]]);
    for (const { stack, tally } of rows) {
      addTo(this.own, stack, tally);
      addTo(this.total, stack, tally);
    }
    /** @type {number[]} Each comes after its caller. */
    this.reached = [];
    for (let stack = samples.parent.length - 1; stack >= 0; stack--) {
      const tally = this.total.get(stack);
      if (!tally) continue;
      addTo(this.total, this.caller(stack), tally);
      this.reached.push(stack);
    }
    this.reached.reverse();
    this.callees = grouped(this.reached, (stack) => this.caller(stack));
  }

  /** @param {number} stack */
  caller(stack) {
    return this.samples.parent[stack] ? stack - this.samples.parent[stack] : -1;
  }

  /** @param {number} stack */
  place(stack) {
    return this.samples.locations[this.samples.location[stack]];
  }

  /** @param {number} stack */
  fn(stack) {
    return this.place(stack)[0];
  }

  /**
   * Self and total time by a key of the innermost frame. A sample counts once for each key in its stack.
   * @template Key
   * @param {(stack: number) => Key | undefined} keyOf
   */
  sums(keyOf) {
    /** @type {Record<"own" | "total", Map<Key, Tally>>} */
    const sums = { own: new Map(), total: new Map() };
    /** @type {Set<Key>} */
    const onPath = new Set();
    /** @type {(number | {leave: Key})[]} */
    const pending = [...(this.callees.get(-1) ?? [])];
    for (let next; (next = pending.pop()) !== undefined;) {
      if (typeof next !== "number") {
        onPath.delete(next.leave);
        continue;
      }
      const [key, own, total] = [keyOf(next), this.own.get(next), this.total.get(next)];
      if (key !== undefined && own) addTo(sums.own, key, own);
      if (key !== undefined && total && !onPath.has(key)) {
        addTo(sums.total, key, total);
        onPath.add(key);
        pending.push({ leave: key });
      }
      for (const callee of this.callees.get(next) ?? []) pending.push(callee);
    }
    return [...sums.total].map(([key, total]) => ({ key, own: sums.own.get(key) ?? new Tally(), total }));
  }

  /** By function, with direct recursion folded. */
  tree() {
    /** @type {Tree} */
    const tree = { parent: [], fn: [], seconds: [], other: [] };
    const [nodeOfStack, nodeOfStep] = [new Map([[-1, -1]]), new Map()];
    for (const stack of this.reached) {
      const [parent, fn] = [nodeOfStack.get(this.caller(stack)) ?? -1, this.fn(stack)];
      const step = (parent + 1) * page.functions.length + fn;
      const node = tree.fn[parent] === fn ? parent : (nodeOfStep.get(step) ?? tree.fn.length);
      if (node === tree.fn.length) {
        nodeOfStep.set(step, node);
        [tree.parent[node], tree.fn[node], tree.seconds[node], tree.other[node]] = [parent, fn, 0, 0];
      }
      nodeOfStack.set(stack, node);
      tree.seconds[node] += this.own.get(stack)?.seconds ?? 0;
      tree.other[node] += this.own.get(stack)?.waiting ?? 0;
    }
    return tree;
  }
}

/** @param {Tally} part */
function couldBeZero(part) {
  return part.seconds <= Z * Math.sqrt(part.variance);
}

/**
 * Wilson's interval for a share of one run, in percent.
 * @param {Tally} part
 * @param {Tally} whole
 * @returns {Interval}
 */
function intervalOf(part, whole) {
  const p = Math.min(1, part.seconds / whole.seconds);
  const variance = (1 - p) ** 2 * part.variance + p ** 2 * Math.max(0, whole.variance - part.variance);
  const doubt = p * (1 - p) > 1e-9 ? variance / (p * (1 - p)) : whole.variance;
  const spread = (Z ** 2 * doubt) / whole.seconds ** 2;
  const margin = Math.sqrt(spread * (p * (1 - p) + spread / 4));
  const [low, high] = [-margin, margin].map((side) => (100 * (p + spread / 2 + side)) / (1 + spread));
  return [couldBeZero(part) ? 0 : Math.max(0, low), Math.min(100, high)];
}

/**
 * Gives a function's least, mean and greatest self time over the ranks, if there are several.
 * @param {Stacks} stacks
 * @param {ReturnType<typeof tallied>} rows
 * @param {(number | null)[]} ranks Those of the threads in question.
 * @returns {(fn: number) => FunctionRow["ranks"]}
 */
function overRanks(stacks, rows, ranks) {
  const count = new Set(ranks.filter((rank) => rank !== null)).size;
  if (count < 2) return () => undefined;
  const ranked = rows.filter((row) => stacks.samples.ranks[row.thread] !== null);
  const byFunction = grouped(ranked, (row) => stacks.fn(row.stack));
  return (fn) => {
    const byRank = grouped(byFunction.get(fn) ?? [], (row) => stacks.samples.ranks[row.thread] ?? 0);
    const times = [...byRank.values()].map((own) => own.reduce((sum, row) => sum + row.tally.seconds, 0));
    const mean = times.reduce((sum, seconds) => sum + seconds, 0) / count;
    return [times.length < count ? 0 : Math.min(...times), mean, Math.max(0, ...times)];
  };
}

/**
 * What only the call graph and the function view need.
 * @param {Stacks} stacks
 * @returns {Omit<Links, "drawings">}
 */
function linksOf(stacks) {
  const functions = page.functions.length;
  const arcs = stacks.sums((stack) =>
    stacks.caller(stack) < 0 ? undefined : stacks.fn(stacks.caller(stack)) * functions + stacks.fn(stack),
  );
  const lines = stacks.sums((stack) => (stacks.place(stack)[1] ? stacks.place(stack).join() : undefined));
  return {
    arcs: arcs.map(({ key, total }) => ({
      caller: Math.floor(key / functions),
      callee: key % functions,
      seconds: total.seconds,
      waiting: total.waiting,
    })),
    lines: lines.map(({ key, own, total }) => {
      const [fn, file, line] = key.split(",").map(Number);
      return [fn, file, line, own.seconds, total.seconds, null, total.waiting];
    }),
  };
}

/**
 * The figures of a range of time. Calls have no times, so it has none.
 * @param {Interval} period
 * @param {number[] | undefined} threads Undefined for all.
 * @param {Scope} whole The same threads' figures for the whole run.
 * @param {string} prefix Starts the ids of the blocks of the version that is shown.
 */
export async function figuresWithin(period, threads, whole, prefix) {
  const samples = await embeddedSamples(prefix);
  const chosen = new Set(threads ?? samples.ranks.keys());
  const within = rowsWithin(samples, period);
  const everyones = tallied(
    within.filter((row) => row.kind !== OVERHEAD),
    samples.parent.length,
  );
  const rows = everyones.filter((row) => chosen.has(row.thread));
  const overhead = within.filter((row) => row.kind === OVERHEAD && chosen.has(row.thread));
  const stacks = new Stacks(samples, rows);
  const all = stacks.total.get(-1) ?? new Tally();
  const cycles = new Map(whole.rows.map((row) => [row.fn, row.cycle]));
  const ranksOf = overRanks(
    stacks,
    rows,
    [...chosen].map((thread) => samples.ranks[thread]),
  );
  // Intervals over several runs rest on how the runs differ, which is not worked out here.
  const interval = (/** @type {Tally} */ part) => (samples.runs === 1 ? intervalOf(part, all) : undefined);

  /** @type {FunctionRow[]} */
  const functions = stacks
    .sums((stack) => stacks.fn(stack))
    .map(({ key, own, total }) => ({
      fn: key,
      self: own.seconds,
      total: total.seconds,
      selfPercent: share(own.seconds, all.seconds),
      totalPercent: share(total.seconds, all.seconds),
      selfInterval: interval(own),
      totalInterval: interval(total),
      faint: couldBeZero(own),
      selfWaiting: own.waiting,
      totalWaiting: total.waiting,
      selfKernel: own.kernel,
      totalKernel: total.kernel,
      selfReady: own.ready,
      totalReady: total.ready,
      cycle: cycles.get(key),
      ranks: ranksOf(key),
    }));
  /** @type {Scope} */
  const scope = {
    ...all,
    overhead: overhead.reduce((sum, row) => sum + row.seconds, 0),
    rows: functions.sort(
      (a, b) => b.self - a.self || b.total - a.total || (fullName(a.fn) < fullName(b.fn) ? -1 : 1),
    ),
    tree: stacks.tree(),
  };

  /** @type {Map<number, Tally>} */
  const byThread = new Map();
  for (const { thread, tally } of everyones) addTo(byThread, thread, tally);
  const parts = page.scopes.map((part) => {
    const sum = new Tally();
    for (const thread of part.threads ?? byThread.keys()) sum.add(byThread.get(thread) ?? new Tally());
    return { ...part, seconds: sum.seconds, waiting: sum.waiting };
  });
  return { scope, parts, links: () => linksOf(stacks) };
}
