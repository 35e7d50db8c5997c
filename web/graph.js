// The call graph's view: what to draw, and moving around in it.

import { matching, page } from "./data.js";
import { button, choice, fill, hint, html, remembered } from "./dom.js";
import { paintDrawing } from "./layout.js";
import { go, state } from "./state.js";

/** @typedef {import("./data.js").IndexedScope} IndexedScope */

/** Below this scale the text is too small to read, so the drawing scrolls instead. */
const LEAST_READABLE_SCALE = 0.8;

/**
 * A function with its heaviest callers and callees, two steps each way.
 * @param {IndexedScope} scope
 * @param {number} fn
 * @returns {Drawing}
 */
function neighbourhood(scope, fn) {
  const callers = scope.callers(fn).slice(0, 5);
  const callees = scope.callees(fn).slice(0, 6);
  const further = [
    ...callers.flatMap((arc) => (arc.caller === fn ? [] : scope.callers(arc.caller).slice(0, 1))),
    ...callees.flatMap((arc) => (arc.callee === fn ? [] : scope.callees(arc.callee).slice(0, 1))),
  ];
  const arcs = [...new Set([...callers, ...callees, ...further])];
  return { nodes: [...new Set([fn, ...arcs.flatMap((arc) => [arc.caller, arc.callee])])], arcs };
}

/**
 * A drawing with one more function, joined to it through its heaviest callers.
 * @param {Drawing} drawing
 * @param {IndexedScope} scope
 * @param {number} fn
 * @returns {Drawing}
 */
function withFunction(drawing, scope, fn) {
  const [nodes, arcs] = [[...drawing.nodes, fn], [...drawing.arcs]];
  for (let steps = 0, callee = fn; steps < 6; steps++) {
    const arc = scope.callers(callee).find(({ caller }) => caller !== callee);
    if (!arc) break;
    arcs.push(arc);
    if (nodes.includes(arc.caller)) break;
    callee = arc.caller;
    nodes.push(callee);
  }
  return { nodes, arcs };
}

export class CallGraph {
  scale = 1;
  /** @type {ReturnType<typeof paintDrawing> | undefined} */
  painted;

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
    const remark = `${page.estimated ? "≈ is estimated. " : ""}Boxes give total and self time. Colour is self time; purple marks cycles; dotted arrows skip functions.`;
    this.scroller = html("div", { class: "scroller centred", pointermove: (event) => this.drag(event) });
    const tools = html(
      "div",
      { class: "tools" },
      this.detail.element,
      html("span", { class: "choice", role: "group", "aria-label": "Zoom" }, zoom),
      html("span", { class: "quiet" }, remark),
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
    const detail = Math.max(0, Math.min(state.detail, this.scope.drawings.length - 1));
    const overview = this.scope.drawings[detail];
    this.detail.show(around ? -1 : detail);
    this.draw(around ? undefined : overview, around || !overview.nodes.includes(state.fn) ? fn : undefined);
    const matches = matching(state.search);
    for (const [drawn, node] of this.painted?.nodes ?? []) {
      node.classList.toggle("selected", drawn === fn);
      node.classList.toggle("unmatched", matches !== null && !matches[drawn]);
      if (drawn === fn) node.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    for (const [{ caller, callee }, element] of this.painted?.arcs ?? []) {
      element.classList.toggle("selected", caller === fn || callee === fn);
    }
  }

  /**
   * @param {Drawing | undefined} overview
   * @param {number | undefined} fn A function to add to the overview, or to draw in its stead.
   */
  draw(overview, fn) {
    let drawing = overview;
    if (fn !== undefined)
      drawing = overview ? withFunction(overview, this.scope, fn) : neighbourhood(this.scope, fn);
    if (!drawing?.nodes.length) return void fill(this.scroller, hint("Nothing was recorded."));
    const hadFocus = this.scroller.contains(document.activeElement);
    this.painted = paintDrawing(this.scope, drawing);
    fill(this.scroller, this.painted.element);
    this.zoom(Math.max(LEAST_READABLE_SCALE, Math.min(1, this.fittingScale())));
    const start = this.painted.nodes.get(this.selected() ?? drawing.nodes[0]);
    start?.scrollIntoView({ block: "center", inline: "center" });
    if (hadFocus) start?.focus();
  }

  fittingScale() {
    const { width = 1, height = 1 } = this.painted ?? {};
    return Math.min((this.scroller.clientWidth - 4) / width, (this.scroller.clientHeight - 4) / height);
  }

  /**
   * Keeps the middle of the window where it is.
   * @param {number} scale
   */
  zoom(scale) {
    if (!this.painted) return;
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } = this.scroller;
    this.scale = Math.min(3, Math.max(0.05, scale));
    this.painted.element.style.width = `${this.painted.width * this.scale}px`;
    this.scroller.scrollTo(
      ((scrollLeft + clientWidth / 2) / scrollWidth) * this.scroller.scrollWidth - clientWidth / 2,
      ((scrollTop + clientHeight / 2) / scrollHeight) * this.scroller.scrollHeight - clientHeight / 2,
    );
  }

  /** @param {PointerEvent} event */
  drag({ buttons, pointerType, movementX, movementY }) {
    if (buttons === 1 && pointerType === "mouse") this.scroller.scrollBy(-movementX, -movementY);
  }
}
