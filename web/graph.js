// The call graph's view: what to draw, and moving around in it.

import { matching, page } from "./data.js";
import { button, choice, fill, hint, html, remembered } from "./dom.js";
import { clamp } from "./layout.js";
import { neighbourhood, withFunction } from "./neighbours.js";
import { paintDrawing } from "./picture.js";
import { go, state } from "./state.js";

/** @typedef {import("./data.js").IndexedScope} IndexedScope */

/** Below this scale the text is too small to read, so the drawing scrolls instead. */
const LEAST_READABLE_SCALE = 0.8;
/** A press that moves further than this many pixels drags the drawing, and selects nothing. */
const MOST_CLICK_TRAVEL = 5;

/**
 * How the reader left each drawing, by its functions, and which of them was selected then.
 * @type {Map<string, {scale: number, left: number, top: number, fn: number | undefined}>}
 */
const outlooks = new Map();

function graphRemark() {
  const colours = page.wall ? "Colour is self time, blue is waiting, and" : "Colour is self time, and";
  const estimate = page.estimated ? " ≈ is estimated." : "";
  return `Boxes give total and self time. ${colours} purple a cycle. Dotted arrows skip functions.${estimate}`;
}

export class CallGraph {
  scale = 1;
  /** Names the drawing in `outlooks`. */
  key = "";
  /** @type {ReturnType<typeof paintDrawing> | undefined} */
  painted;
  /** @type {Drawing | undefined} The overview that is drawn, if one is. */
  overview;
  /** @type {number | undefined} The function for whose sake the overview has more boxes. */
  added;
  /** @type {number | undefined} The function that the last single click selected. */
  clicked;
  /** In pixels, since the mouse's button went down. */
  travel = 0;

  /** @param {IndexedScope} scope */
  constructor(scope) {
    this.scope = scope;
    /** @type {[string, number][]} */
    const sizes = scope.drawings.map(({ nodes }, at) => [`Top ${nodes.length}`, at]);
    this.detail = choice("Functions drawn", [...sizes, ["Around selection", -1]], (detail) =>
      go(
        detail < 0
          ? { around: true, fn: this.selected() ?? scope.rows[0]?.fn ?? -1 }
          : { detail, around: false },
      ),
    );
    const zoom = [
      button("−", () => this.zoom(this.scale / 1.25)),
      button("Fit", () => this.zoom(this.fittingScale())),
      button("+", () => this.zoom(this.scale * 1.25)),
    ];
    this.scroller = html("div", {
      class: "scroller centred",
      tabindex: -1,
      pointerdown: () => (this.travel = 0),
      pointermove: (event) => this.drag(event),
      click: (event) => event.detail < 2 && this.onClick(event),
      // The first click can move the boxes, so the second may land on any other, or on none.
      mouseup: (event) => event.detail === 2 && this.open(this.clicked),
      keydown: (event) => this.onBoxKey(event),
      scroll: () => this.rememberOutlook(),
    });
    const tools = html(
      "div",
      { class: "tools" },
      this.detail.element,
      html("span", { class: "choice", role: "group", "aria-label": "Zoom" }, zoom),
      html("span", { class: "quiet" }, graphRemark()),
    );
    this.element = html("div", { class: "fills" }, tools, this.scroller);
    this.draw = remembered(this.draw.bind(this));
  }

  selected() {
    return this.scope.row(state.fn)?.fn;
  }

  update() {
    const fn = this.selected();
    const around = state.around && fn !== undefined;
    const detail = clamp(state.detail, 0, this.scope.drawings.length - 1);
    const overview = around ? undefined : this.scope.drawings[detail];
    this.detail.show(around ? -1 : detail);
    // While the selection is among an overview's boxes, they stay where they are.
    const stays = overview === this.overview && this.painted?.nodes.has(state.fn);
    if (!stays) this.added = overview?.nodes.includes(state.fn) ? undefined : fn;
    this.overview = overview;
    this.draw(overview, around ? fn : this.added, around && state.expanded === fn);

    const matches = matching(state.search);
    for (const [drawn, node] of this.painted?.nodes ?? []) {
      node.classList.toggle("selected", drawn === fn);
      node.classList.toggle("unmatched", matches !== null && !matches[drawn]);
    }
    for (const [{ caller, callee }, element] of this.painted?.arcs ?? []) {
      element.classList.toggle("selected", caller === fn || callee === fn);
    }
    this.restoreOutlook();
  }

  /**
   * @param {Drawing | undefined} overview
   * @param {number | undefined} fn A function to add to the overview, or to draw in its stead.
   * @param {boolean} expanded Whether to draw many of its neighbours.
   */
  draw(overview, fn, expanded) {
    let drawing = overview;
    if (fn !== undefined)
      drawing = overview ? withFunction(overview, this.scope, fn) : neighbourhood(this.scope, fn, expanded);
    if (!drawing?.nodes.length) return void fill(this.scroller, hint("Nothing was recorded."));
    this.key = drawing.nodes.join();
    this.painted = paintDrawing(this.scope, drawing);
    fill(this.scroller, this.painted.element);
  }

  rememberOutlook() {
    const { scrollLeft: left, scrollTop: top, isConnected } = this.scroller;
    if (isConnected) outlooks.set(this.key, { scale: this.scale, left, top, fn: this.selected() });
  }

  /** Shows the drawing as it was left, and moves it only if another function is selected since. */
  restoreOutlook() {
    if (!this.painted) return;
    const [outlook, fn] = [outlooks.get(this.key), this.selected()];
    const node = fn === undefined ? undefined : this.painted.nodes.get(fn);
    this.resize(outlook?.scale ?? clamp(this.fittingScale(), LEAST_READABLE_SCALE, 1));
    if (outlook) {
      this.scroller.scrollTo(outlook.left, outlook.top);
      if (outlook.fn !== fn) node?.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else {
      const { nodes } = this.painted;
      const hottest = nodes.get(this.scope.rows.find((row) => nodes.has(row.fn))?.fn ?? -1);
      (node ?? hottest)?.scrollIntoView({ block: "center", inline: "center" });
    }
    this.rememberOutlook();
  }

  fittingScale() {
    const { width = 1, height = 1 } = this.painted ?? {};
    return Math.min((this.scroller.clientWidth - 4) / width, (this.scroller.clientHeight - 4) / height);
  }

  /** @param {number} scale */
  resize(scale) {
    this.scale = clamp(scale, 0.02, 3);
    if (this.painted) this.painted.element.style.width = `${this.painted.width * this.scale}px`;
  }

  /**
   * Keeps the middle of the window where it is.
   * @param {number} scale
   */
  zoom(scale) {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } = this.scroller;
    this.resize(scale);
    this.scroller.scrollTo(
      ((scrollLeft + clientWidth / 2) / scrollWidth) * this.scroller.scrollWidth - clientWidth / 2,
      ((scrollTop + clientHeight / 2) / scrollHeight) * this.scroller.scrollHeight - clientHeight / 2,
    );
    this.rememberOutlook();
  }

  /** @param {PointerEvent} event */
  drag({ buttons, pointerType, movementX, movementY }) {
    if (buttons !== 1 || pointerType !== "mouse") return;
    this.travel += Math.hypot(movementX, movementY);
    this.scroller.scrollBy(-movementX, -movementY);
  }

  /**
   * The function of the box that an event befell.
   * @param {Event} event
   */
  functionAt({ target }) {
    return [...(this.painted?.nodes ?? [])].find(([, node]) =>
      node.contains(/** @type {Node} */ (target)),
    )?.[0];
  }

  /**
   * Selects a box's function. The box of those left out draws them or, if they are too many, lists them.
   * @param {Event} event
   */
  choose(event) {
    const fn = this.functionAt(event);
    if (fn !== undefined) go({ fn });
    else if (event.target instanceof Element && event.target.closest(".rest"))
      go(state.expanded === state.fn ? { view: "function" } : { expanded: state.fn });
  }

  /** @param {number | undefined} fn */
  open(fn) {
    if (fn !== undefined) go({ fn, view: "function" });
  }

  /** @param {MouseEvent} event */
  onClick(event) {
    const dragged = this.travel > MOST_CLICK_TRAVEL;
    this.clicked = dragged ? undefined : this.functionAt(event);
    if (!dragged) this.choose(event);
  }

  /** @param {KeyboardEvent} event */
  onBoxKey(event) {
    if (event.key !== "Enter" && event.key !== " ") return;
    if (event.target === this.scroller) return;
    event.preventDefault();
    if (event.key === "Enter" && this.functionAt(event) === state.fn) this.open(state.fn);
    else this.choose(event);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key === "Enter") this.open(this.selected());
  }

  /** @param {boolean[]} matches */
  firstMatch(matches) {
    const found = this.scope.rows.filter((row) => matches[row.fn]);
    return (
      found.find((row) => row.fn === state.fn) ??
      found.find((row) => this.painted?.nodes.has(row.fn)) ??
      found[0]
    )?.fn;
  }
}
