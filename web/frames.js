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
   * The time of the stacks that hold a matching function.
   * @param {boolean[]} matches
   */
  secondsUnder(matches) {
    const { parent, fn, seconds } = this.tree;
    const under = new Uint8Array(fn.length);
    let sum = 0;
    for (let node = 0; node < fn.length; node++) {
      under[node] = matches[fn[node]] || under[parent[node]] ? 1 : 0;
      if (under[node]) sum += seconds[node];
    }
    return sum;
  }
}
