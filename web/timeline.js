// The strips that show what each thread did when. Dragging across them limits every view.

import { extent } from "./cells.js";
import { page } from "./data.js";
import { button, choice, fill, html, remembered, svg } from "./dom.js";
import { count, share, time } from "./format.js";
import { chosenPeriod } from "./period.js";
import { go, state } from "./state.js";

/** The layers of a strip from the bottom up, each with its class and its words. */
const KINDS = [
  ["running", "user"],
  ["kernel", "kernel"],
  ["ready", "ready for a CPU"],
  ["waiting", "blocked"],
];
/** A pointer that moves fewer pixels than this has only clicked. */
const LEAST_DRAG = 4;
/** With more threads than this, those of one name share a strip until the reader chooses otherwise. */
const MOST_APART = 6;

/** @param {Strip} strip */
function drawStrip({ layers }) {
  const columns = layers[0].length;
  let tops = layers[0].map(() => 0);
  const areas = layers.map((heights, layer) => {
    tops = tops.map((top, column) => top + heights[column]);
    const steps = tops.map((top, column) => (top === tops[column - 1] ? "" : `H${column}V${100 - top}`));
    const outline = `M0 100${steps.join("")}H${columns}V100Z`;
    return heights.some(Boolean) && svg("path", { class: KINDS[layer][0], d: outline });
  });
  // Each area reaches down to the bottom, so the lower layers are painted over the higher.
  return svg("svg", { viewBox: `0 0 ${columns} 100`, preserveAspectRatio: "none" }, areas.reverse());
}

/**
 * The round times that the axis names.
 * @param {Activity} activity
 * @param {number} most
 */
function roundTimes({ from, to }, most) {
  const power = 10 ** Math.floor(Math.log10((to - from) / most));
  const step = power * ([1, 2, 5].find((factor) => (to - from) / (factor * power) <= most) ?? 10);
  const times = [];
  for (let at = Math.ceil(from / step); at * step < to - step / 2; at++)
    times.push(Number((at * step).toPrecision(12)));
  return times;
}

export class Timeline {
  /** @type {{x: number, seconds: number} | undefined} Where the drag in progress began. */
  anchor;

  /** @param {Activity} activity */
  constructor(activity) {
    this.activity = activity;
    this.byName = activity.names.length > 1 && activity.threads.length > MOST_APART;
    /** Enough decimals to tell one pixel from the next. */
    this.decimals = Math.min(6, Math.max(0, 3 - Math.floor(Math.log10(activity.to - activity.from))));
    this.fields = ["From", "To"].map((label) =>
      html("input", {
        type: "number",
        min: 0,
        step: "any",
        "aria-label": `${label}, in seconds`,
        change: () => this.choose(this.fields.map((field) => field.valueAsNumber)),
      }),
    );
    this.reset = button("Whole run", () => go({ period: "", zoom: "" }));
    this.grouping = choice(
      "Strips",
      [
        ["Threads", false],
        ["By name", true],
      ],
      (byName) => {
        this.byName = byName;
        this.update(this.threads);
      },
    );
    this.remark = html("span", { class: "quiet remark", role: "status" });
    this.labels = html("div", { class: "labels" });
    this.strips = html("div");
    this.axis = html("div", { class: "axis", "aria-hidden": true });
    this.window = html("div", { class: "window" });
    this.tracks = html("div", this.dragging(), this.strips, this.window, this.axis);
    const body = html(
      "div",
      { class: "body" },
      this.tools(),
      html("div", { class: "lanes" }, this.labels, this.tracks),
    );
    const summary = html("summary", {}, "Timeline", this.remark);
    const toggle = () => this.update(this.threads);
    this.element = html("details", { class: "timeline", open: true, toggle }, summary, body);
    this.draw = remembered(this.draw.bind(this));
  }

  tools() {
    const [from, to] = this.fields;
    const kinds = KINDS.slice(0, page.wall ? 4 : 2).map(([kind, words]) =>
      html("span", {}, html("i", { class: kind }), words),
    );
    return html(
      "div",
      { class: "tools" },
      this.activity.hasSamples ? [html("span", { class: "period" }, from, "to", to, "s"), this.reset] : [],
      this.activity.names.length > 0 && this.grouping.element,
      html("span", { class: "legend" }, kinds),
    );
  }

  /** @returns {import("./dom.js").Attributes} */
  dragging() {
    if (!this.activity.hasSamples) return { class: "tracks" };
    return {
      class: "tracks draggable",
      pointerdown: (event) => {
        if (event.button !== 0) return;
        this.anchor = { x: event.clientX, seconds: this.secondsAt(event) };
        this.tracks.setPointerCapture(event.pointerId);
      },
      pointermove: (event) => this.anchor && this.showPeriod(this.dragged(event) ?? chosenPeriod()),
      pointerup: (event) => this.endDrag(this.dragged(event)),
      pointercancel: () => this.endDrag(undefined),
    };
  }

  /** @param {PointerEvent} event */
  secondsAt({ clientX }) {
    const { left, width } = this.tracks.getBoundingClientRect();
    const { from, to } = this.activity;
    const seconds = from + (to - from) * Math.min(1, Math.max(0, (clientX - left) / width));
    return Number(seconds.toFixed(this.decimals));
  }

  /** @param {PointerEvent} event */
  dragged(event) {
    if (!this.anchor || Math.abs(event.clientX - this.anchor.x) < LEAST_DRAG) return undefined;
    return [this.anchor.seconds, this.secondsAt(event)].sort((a, b) => a - b);
  }

  /** @param {number[] | undefined} period */
  endDrag(period) {
    this.anchor = undefined;
    if (period) this.choose(period);
    else this.showPeriod(chosenPeriod());
  }

  /** @param {number[]} ends In either order. One that is not a number stands for that end of the run. */
  choose(ends) {
    const whole = [this.activity.from, this.activity.to];
    const given = ends.map((end, at) => (Number.isNaN(end) ? whole[at] : Math.max(0, end)));
    const [from, to] = given.sort((a, b) => a - b).map((end) => Number(end.toFixed(6)));
    const isPart = from < to && (from > whole[0] || to < whole[1]);
    go({ period: isPart ? `${from}-${to}` : "", zoom: "" });
    this.showPeriod(chosenPeriod());
  }

  /** @param {number} seconds */
  percentAt(seconds) {
    return share(seconds - this.activity.from, this.activity.to - this.activity.from);
  }

  /** @param {number[] | undefined} period */
  showPeriod(period) {
    const { from, to, grain, hasSamples } = this.activity;
    this.fields.forEach((field, end) => {
      field.value = period ? String(period[end]) : "";
      field.placeholder = [from, to][end].toFixed(this.decimals);
    });
    this.reset.disabled = !state.period;
    this.window.hidden = !period;
    if (period) this.window.style.cssText = extent(this.percentAt(period[0]), this.percentAt(period[1]));
    const blur = grain > 0 ? ` Times are known to within ${time(grain)}.` : "";
    const chosen =
      period && `Every view shows ${period[0]} to ${period[1]} s, where calls are unknown.${blur}`;
    const offer = hasSamples
      ? "Drag across it to limit every view."
      : "The profile is too large to be limited here; make a page with --from and --to.";
    fill(this.remark, chosen ?? offer);
  }

  /**
   * @param {Strip[]} strips
   * @param {number[] | undefined} threads
   * @param {number} width
   */
  draw(strips, threads, width) {
    const chosen = threads && new Set(threads);
    const shown = strips.filter((strip) => !chosen || strip.threads.some((thread) => chosen.has(thread)));
    const omitted = strips === this.activity.threads ? this.activity.omittedThreads : 0;
    fill(
      this.labels,
      shown.map(({ label }) => html("div", { class: "clip", title: label }, label)),
      html("div", { class: "clip quiet" }, omitted > 0 && `and ${count(omitted)} lighter`),
    );
    fill(this.strips, shown.map(drawStrip));
    const name = (/** @type {number} */ at) =>
      html("span", { style: `left:${this.percentAt(at)}%` }, `${at} s`);
    fill(this.axis, roundTimes(this.activity, Math.max(2, width / 80)).map(name));
  }

  /** @param {number[] | undefined} threads Those of the chosen scope; undefined for all. */
  update(threads) {
    this.threads = threads;
    this.grouping.show(this.byName);
    this.draw(this.byName ? this.activity.names : this.activity.threads, threads, this.tracks.clientWidth);
    if (!this.anchor) this.showPeriod(chosenPeriod());
  }
}
