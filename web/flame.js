// The flame graph, for a report and for a comparison.

import { fittedName, fullName, matching, moduleOf } from "./data.js";
import { button, choice, fill, hint, html, remembered } from "./dom.js";
import { count, percent, share } from "./format.js";
import { Frames } from "./frames.js";
import { namelessNote } from "./notes.js";
import { amend, go, state } from "./state.js";

/** @typedef {import("./frames.js").Frame} Frame */
/** @typedef {{frame: Frame, left: number, width: number, element: HTMLElement}} Box In pixels. */

/**
 * @typedef {object} FlameStyle
 * @property {() => Tree} tree
 * @property {(frame: Frame) => string} paint CSS declarations for a frame.
 * @property {(frame: Frame, root: Frame) => string} describe
 * @property {(frame: Frame) => string | undefined} [remark] About the frame's function, for its tip.
 * @property {(frame: Frame) => string} [mark] Goes before a frame's name.
 * @property {import("./dom.js").Child[]} tools
 * @property {HTMLElement} legend
 */

/** In pixels. */
const LETTER_WIDTH = 6.5;
const NARROWEST = 2;
const NARROWEST_NAMED = 24;
/** How much is drawn at once. The rest is one click away. */
const MOST_LEVELS = 400;
const MOST_BOXES = 8000;
/** How many callers of a zoomed frame stay in sight. */
const MOST_ANCESTORS = 5;

export class Flame {
  /** @param {FlameStyle} style */
  constructor(style) {
    this.style = style;
    /** @type {Box[][]} */
    this.levels = [];
    /** @type {Map<EventTarget | null, Box>} */
    this.boxes = new Map();
    /** @type {Frame | undefined} The frame that was last clicked, or reached by a key. */
    this.cursor = undefined;
    this.framesOf = remembered((/** @type {Tree} */ tree, /** @type {boolean} */ inverted) => {
      this.cursor = undefined;
      return new Frames(tree, inverted);
    });
    this.matchesText = remembered(matchesText);
    this.draw = remembered(this.draw.bind(this));
    this.direction = choice(
      "Direction",
      [
        ["Top down", false],
        ["Inverted", true],
      ],
      (inverted) => go({ inverted, zoom: "" }),
    );
    this.reset = button("Reset zoom", () => go({ zoom: "" }));
    this.found = html("span", { role: "status" });
    this.tip = html("div", { class: "tip", role: "status", hidden: true });
    this.below = html("div", { class: "more" });
    this.canvas = html("div", {
      class: "flame",
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.",
      click: (event) => this.zoomTo(this.boxes.get(event.target)?.frame),
      mousemove: (event) => this.showTip(this.boxes.get(event.target), event.clientX),
      mouseleave: () => this.showTip(undefined),
      blur: () => this.showTip(undefined),
    });
    const tools = [this.direction.element, ...style.tools, this.reset, this.found, style.legend];
    this.element = html(
      "div",
      { class: "fills" },
      html("div", { class: "tools" }, tools),
      html("div", { class: "scroller" }, this.canvas, this.below),
      this.tip,
    );
  }

  frames() {
    return this.framesOf(this.style.tree(), state.inverted);
  }

  /** The frame that fills the width. */
  top() {
    return this.frames().find(state.zoom);
  }

  /**
   * The widest of the frames that are drawn from the top one down and that pass a test.
   * @param {(fn: number) => boolean} test
   */
  widest(test) {
    const { depth } = this.top();
    const found = [...this.boxes.values()].filter(({ frame }) => frame.depth >= depth && test(frame.fn));
    return found.sort((a, b) => b.width - a.width).at(0)?.frame;
  }

  /** The frame that keys act on. It follows the selection, which other views and Back change too. */
  current() {
    const top = this.top();
    return this.cursor?.fn === state.fn ? this.cursor : (this.widest((fn) => fn === state.fn) ?? top);
  }

  /** @param {boolean[]} matches */
  firstMatch(matches) {
    const current = this.current();
    this.cursor = matches[current.fn]
      ? current
      : (this.widest((fn) => matches[fn]) ?? this.frames().heavyMatch(matches));
    return this.cursor?.fn;
  }

  describePart() {
    const frame = this.current();
    return frame.fn === state.fn
      ? `this frame: ${this.style.describe(frame, this.frames().root)}`
      : undefined;
  }

  update() {
    const frames = this.frames();
    const matches = matching(state.search);
    this.direction.show(state.inverted);
    this.reset.disabled = !state.zoom;
    this.draw(frames, state.zoom, this.canvas.clientWidth);
    fill(this.found, matches && this.matchesText(frames, this.top(), matches));
    const current = this.current();
    for (const { frame, element } of this.boxes.values()) {
      element.classList.toggle("selected", frame.fn >= 0 && frame.fn === state.fn);
      element.classList.toggle("cursor", frame === current);
      element.classList.toggle("unmatched", matches !== null && !matches[frame.fn]);
    }
  }

  /**
   * @param {Frames} frames
   * @param {string} zoom
   * @param {number} width
   */
  draw(frames, zoom, width) {
    const top = frames.find(zoom);
    this.levels = [];
    this.boxes.clear();
    this.showTip(undefined);
    fill(this.canvas);
    fill(this.below, frames.root.seconds <= 0 && hint("No time was sampled, so there is nothing to draw."));
    if (frames.root.seconds <= 0) return;
    this.drawAncestors(top, frames.root, width);
    let level = [{ frame: top, left: 0, width }];
    while (level.length && this.levels.length < MOST_LEVELS && this.boxes.size < MOST_BOXES) {
      this.drawLevel(level);
      level = level.flatMap((box) =>
        placeChildren(frames.children(box.frame), box.left, width / top.seconds),
      );
    }
    if (level.length) {
      const widest = level.reduce((a, b) => (b.width > a.width ? b : a)).frame;
      fill(
        this.below,
        button("The stacks go deeper: continue down the widest", () => this.zoomTo(widest)),
      );
    }
    this.canvas.parentElement?.scrollTo(0, 0);
  }

  /**
   * @param {Frame} top
   * @param {Frame} root
   * @param {number} width
   */
  drawAncestors(top, root, width) {
    /** @type {Frame[]} */
    const near = [];
    for (let frame = top.parent; frame && near.length < MOST_ANCESTORS; frame = frame.parent)
      near.unshift(frame);
    const skipped = near.length ? near[0].depth - 1 : -1;
    for (const frame of skipped >= 0 ? [root, ...near] : near) {
      this.drawLevel([{ frame, left: 0, width }])[0].element.classList.add("ancestor");
    }
    if (skipped > 0) this.levels[0][0].element.append(` (levels not shown: ${count(skipped)})`);
  }

  /** @param {Omit<Box, "element">[]} places */
  drawLevel(places) {
    const level = places.map(({ frame, left, width }) => {
      const style = `left:${left}px;width:${width - 1}px;${frame.parent ? this.style.paint(frame) : ""}`;
      const name = frame.parent
        ? (this.style.mark?.(frame) ?? "") + fittedName(frame.fn, width / LETTER_WIDTH)
        : "all";
      const element = html("div", { class: "frame", style }, width >= NARROWEST_NAMED && name);
      const box = { frame, left, width, element };
      this.boxes.set(element, box);
      return box;
    });
    this.canvas.append(
      html(
        "div",
        { class: "level" },
        level.map((box) => box.element),
      ),
    );
    this.levels.push(level);
    return level;
  }

  /** @param {Frame | undefined} frame */
  zoomTo(frame) {
    if (!frame) return;
    this.cursor = frame;
    go({ zoom: this.frames().keyOf(frame), fn: frame.parent ? frame.fn : state.fn });
  }

  /**
   * @param {Box | undefined} box
   * @param {number} [pointer]
   */
  showTip(box, pointer) {
    this.tip.hidden = !box;
    if (!box) return;
    const { frame, element } = box;
    fill(
      this.tip,
      html("div", { class: "full-name" }, frame.parent ? fullName(frame.fn) : "all"),
      html("div", {}, this.style.describe(frame, this.frames().root)),
      frame.parent && html("div", {}, this.style.remark?.(frame)),
      frame.parent && html("div", { class: "quiet" }, namelessNote([frame]) ?? moduleOf(frame.fn).name),
    );
    const { left, top, bottom } = element.getBoundingClientRect();
    const { offsetWidth, offsetHeight } = this.tip;
    this.tip.style.left = `${Math.max(8, Math.min(pointer ?? left, innerWidth - offsetWidth - 8))}px`;
    this.tip.style.top = `${bottom + offsetHeight + 14 < innerHeight ? bottom + 6 : top - offsetHeight - 6}px`;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key === "Escape" && state.zoom) {
      event.preventDefault();
      return go({ zoom: "" });
    }
    if (!this.boxes.size) return;
    const current = this.current();
    if (event.key === "Enter") return this.zoomTo(current);
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    this.canvas.focus({ preventScroll: true });
    const boxOf = (/** @type {Frame} */ frame) => [...this.boxes.values()].find((box) => box.frame === frame);
    const from = boxOf(current) ?? boxOf(this.top()) ?? this.levels[0][0];
    const to = this.neighbour(from, event.key) ?? from;
    this.cursor = to.frame;
    to.element.scrollIntoView({ block: "nearest" });
    this.showTip(to);
    amend({ fn: to.frame.fn });
  }

  /**
   * @param {Box} box
   * @param {string} key
   * @returns {Box | undefined}
   */
  neighbour(box, key) {
    const depth = this.levels.findIndex((level) => level.includes(box));
    const level = this.levels[depth];
    if (key === "ArrowLeft") return level[level.indexOf(box) - 1];
    if (key === "ArrowRight") return level[level.indexOf(box) + 1];
    const next = this.levels[key === "ArrowUp" ? depth - 1 : depth + 1] ?? [];
    // Half a pixel allows for rounding in the sums of widths.
    return next.find(({ left, width }) => left <= box.left + 0.5 && box.left + 0.5 < left + width);
  }
}

/**
 * @param {Frames} frames
 * @param {Frame} top
 * @param {boolean[]} matches
 */
function matchesText(frames, top, matches) {
  const within = (/** @type {Frame} */ frame) =>
    percent(share(frames.matchedSeconds(frame, matches), frame.seconds));
  const whole = within(frames.root);
  return top.parent
    ? `Matches: ${within(top)} of the zoomed frame; ${whole} without the zoom`
    : `Matches: ${whole}`;
}

/**
 * @param {Frame[]} children The widest first.
 * @param {number} left
 * @param {number} scale Pixels per second.
 */
function placeChildren(children, left, scale) {
  const places = [];
  for (const frame of children) {
    const width = frame.seconds * scale;
    if (!(width >= NARROWEST)) break;
    places.push({ frame, left, width });
    left += width;
  }
  return places;
}

/** @param {[label: string, style: string][]} entries */
export function legend(entries) {
  const items = entries.map(([label, style]) =>
    html("span", {}, html("i", { class: "frame", style }), label),
  );
  return html("span", { class: "legend" }, items);
}
