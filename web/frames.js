// A call tree as the frames of a flame graph, from the top down or inverted.
//
// Frames are made when they are first asked for: a whole inverted tree can be as large as the
// square of the tree that it comes from.

import { grouped } from "./data.js";

/**
 * @typedef {object} Frame
 * @property {number} fn -1 for the frame that stands for everything.
 * @property {number} seconds
 * @property {number} other
 * @property {number} depth
 * @property {Frame | null} parent
 * @property {number} node A node of the tree: the frame itself or, if inverted, a leaf that it holds.
 * @property {Walk[]} [walks] If inverted, the stacks that pass through the frame.
 * @property {Frame[]} [children]
 */

/** @typedef {{leaf: number, at: number}} Walk How far a stack has been followed towards its root. */

/**
 * Each node's value with those of all its descendants. The last entry is the sum of all.
 * @param {Tree} tree
 * @param {number[]} own
 */
function withDescendants(tree, own) {
  const sums = new Float64Array(own.length + 1);
  for (let node = own.length - 1; node >= 0; node--) {
    sums[node] += own[node];
    sums[tree.parent[node] < 0 ? own.length : tree.parent[node]] += sums[node];
  }
  return sums;
}

export class Frames {
  /**
   * @param {Tree} tree
   * @param {boolean} inverted
   */
  constructor(tree, inverted) {
    const size = tree.fn.length;
    this.tree = tree;
    this.inverted = inverted;
    this.seconds = withDescendants(tree, tree.seconds);
    this.other = withDescendants(tree, tree.other);
    // Lists of children, linked by index. Entry 0 of `firstChild` starts the list of roots.
    this.firstChild = new Int32Array(size + 1).fill(-1);
    this.nextSibling = new Int32Array(size);
    for (let node = size - 1; node >= 0; node--) {
      this.nextSibling[node] = this.firstChild[tree.parent[node] + 1];
      this.firstChild[tree.parent[node] + 1] = node;
    }
    /** @type {Frame} */
    this.root = {
      fn: -1,
      seconds: this.seconds[size],
      other: this.other[size],
      depth: 0,
      parent: null,
      node: -1,
    };
  }

  /**
   * The widest first.
   * @param {Frame} frame
   */
  children(frame) {
    frame.children ??= (this.inverted ? this.callers(frame) : this.callees(frame)).sort(
      (a, b) => b.seconds - a.seconds,
    );
    return frame.children;
  }

  /** @param {Frame} parent */
  callees(parent) {
    const frames = [];
    for (let node = this.firstChild[parent.node + 1]; node >= 0; node = this.nextSibling[node]) {
      frames.push(this.frameOf(node, parent));
    }
    return frames;
  }

  /**
   * @param {number} node
   * @param {Frame} parent
   * @returns {Frame}
   */
  frameOf(node, parent) {
    const [seconds, other] = [this.seconds[node], this.other[node]];
    return { fn: this.tree.fn[node], seconds, other, depth: parent.depth + 1, parent, node };
  }

  /**
   * @param {Frame} parent
   * @returns {Frame[]}
   */
  callers(parent) {
    const { tree } = this;
    const walks = parent.walks
      ? parent.walks.map(({ leaf, at }) => ({ leaf, at: tree.parent[at] })).filter(({ at }) => at >= 0)
      : [...tree.fn.keys()]
          .filter((at) => tree.seconds[at] || tree.other[at])
          .map((at) => ({ leaf: at, at }));
    delete parent.walks;
    return [...grouped(walks, ({ at }) => tree.fn[at])].map(([fn, group]) => ({
      fn,
      seconds: group.reduce((sum, { leaf }) => sum + tree.seconds[leaf], 0),
      other: group.reduce((sum, { leaf }) => sum + tree.other[leaf], 0),
      depth: parent.depth + 1,
      parent,
      node: group[0].leaf,
      walks: group,
    }));
  }

  /**
   * A short name for a frame, however deep it lies.
   * @param {Frame} frame
   */
  keyOf(frame) {
    return frame.parent ? `${frame.node}.${frame.depth}` : "";
  }

  /**
   * The frame that a key names; the root if there is none.
   * @param {string} key
   */
  find(key) {
    const [node, depth] = key.split(".").map(Number);
    if (!depth || this.tree.fn[node] === undefined) return this.root;
    const path = [];
    for (let at = node; at >= 0 && path.length < depth; at = this.tree.parent[at])
      path.push(this.tree.fn[at]);
    let frame = this.root;
    for (const fn of this.inverted ? path : path.reverse()) {
      const child = this.children(frame).find((candidate) => candidate.fn === fn);
      if (!child) return this.root;
      frame = child;
    }
    return frame;
  }

  /**
   * The part of a frame's time that has a matching function in the frame or drawn below it.
   * @param {Frame} frame
   * @param {boolean[]} matches
   */
  matchedSeconds(frame, matches) {
    const { parent, fn, seconds } = this.tree;
    if (!frame.parent) return secondsUnder(this.tree, matches);
    if (!this.inverted) return secondsUnder(this.tree, matches, frame.node);
    const under = nodesUnder(this.tree, matches, -1);
    const path = [];
    for (let at = frame; at.parent; at = at.parent) path.push(at.fn);
    path.reverse();
    let sum = 0;
    for (let leaf = 0; leaf < fn.length; leaf++) {
      if (!seconds[leaf]) continue;
      let [at, step] = [leaf, 0];
      while (step < path.length - 1 && fn[at] === path[step]) [at, step] = [parent[at], step + 1];
      if (fn[at] === path[step] && under[at]) sum += seconds[leaf];
    }
    return sum;
  }

  /**
   * A heavy frame of a matching function, drawn or not.
   * @param {boolean[]} matches
   */
  heavyMatch(matches) {
    const { parent, fn, seconds } = this.tree;
    const under = nodesUnder(this.tree, matches, -1);
    // An inverted frame is named by a leaf that it holds, and its distance from that.
    const weightOf = (/** @type {number} */ node) =>
      this.inverted ? under[node] * seconds[node] : Number(matches[fn[node]]) * this.seconds[node];
    const node = fn.reduce((best, _, other) => (weightOf(other) > weightOf(best) ? other : best), 0);
    if (!(weightOf(node) > 0)) return undefined;
    let depth = 1;
    for (let at = node; this.inverted ? !matches[fn[at]] : parent[at] >= 0; at = parent[at]) depth++;
    return this.find(`${node}.${depth}`);
  }
}

/**
 * For each node, 1 if it lies in the subtree of `top`, and is or has above it a match in that subtree.
 * @param {Tree} tree
 * @param {boolean[]} matches
 * @param {number} top -1 for the whole tree.
 */
function nodesUnder({ parent, fn }, matches, top) {
  const [within, under] = [new Uint8Array(fn.length), new Uint8Array(fn.length)];
  for (let node = Math.max(0, top); node < fn.length; node++) {
    within[node] = top < 0 || node === top || within[parent[node]] ? 1 : 0;
    under[node] = within[node] && (matches[fn[node]] || under[parent[node]]) ? 1 : 0;
  }
  return under;
}

/**
 * The time of the stacks that hold a matching function, at or below the node `top`.
 * @param {Tree} tree
 * @param {boolean[]} matches
 */
export function secondsUnder(tree, matches, top = -1) {
  return nodesUnder(tree, matches, top).reduce((sum, under, node) => sum + under * tree.seconds[node], 0);
}
