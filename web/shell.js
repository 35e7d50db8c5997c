// What surrounds the views: title, tabs, search, selector, the selected function and shortcuts.

import { link } from "./cells.js";
import { fullName, matching, page, SCOPE_KINDS, shortName } from "./data.js";
import { button, fill, html, remembered } from "./dom.js";
import { time } from "./format.js";
import { OWN_NOTE } from "./notes.js";
import { restoreScheme, toggleScheme } from "./scheme.js";
import { amend, go, state, watchState } from "./state.js";
import { Timeline } from "./timeline.js";

/**
 * @typedef {object} Content
 * @property {View[]} views
 * @property {Part[]} [parts] The choices of the selector, with their time in the chosen range.
 * @property {(fn: number) => string} describe A function's figures in one line.
 */

/** The keys that move within a view. */
const MOVES = /^(Arrow|Page|Home$|End$)/;
/** What can be scrolled in a view. */
const SCROLLERS = ".sheet, .scroller, .grid, .listing";

function ownSwitch() {
  const click = () => go({ own: !state.own, zoom: "" });
  return html("button", { type: "button", role: "switch", title: OWN_NOTE, click }, "Own code");
}

function scopeSelector() {
  const option = (/** @type {Part} */ { key }) => html("option", { value: key });
  const groups = SCOPE_KINDS.map((kind) => {
    const options = page.scopes.filter((scope) => scope.kind === kind).map(option);
    return html("optgroup", { label: `By ${kind}` }, options);
  });
  const change = () => go({ scope: selector.value, zoom: "" });
  /** @type {HTMLSelectElement} */
  const selector = html(
    "select",
    { "aria-label": "Thread, process or rank", change },
    page.scopes.slice(0, 1).map(option),
    groups,
  );
  selector.hidden = page.scopes.length < 2;
  return selector;
}

/**
 * @param {HTMLSelectElement} selector
 * @param {Part[]} parts
 */
function nameScopes(selector, parts) {
  const labels = new Map(parts.map(({ key, label, seconds }) => [key, `${label} · ${time(seconds)}`]));
  for (const option of selector.options) fill(option, labels.get(option.value));
}

export class Shell {
  /** @param {(part: Part, period: string, own: boolean) => Promise<Content>} load */
  constructor(load) {
    this.load = remembered(load);
    /** @type {View[]} */
    this.views = [];
    /** @type {View | undefined} */
    this.view = undefined;
    /** @type {WeakMap<Element, ScrollToOptions>} A browser forgets these when a view leaves the page. */
    this.scrolls = new WeakMap();
    /** @type {"typing" | "deleting" | undefined} What is being done to the search. */
    this.edit = undefined;
    /** Renderings wait for data, so they run one after another. */
    this.queue = Promise.resolve();
    this.queued = false;
    this.tabs = html("nav", { class: "tabs", "aria-label": "Views" });
    this.search = html("input", {
      type: "search",
      placeholder: "Search functions  /",
      "aria-label": "Search functions",
      spellcheck: false,
      input: (event) => this.onSearch(event),
      blur: () => (this.edit = undefined),
    });
    this.selector = scopeSelector();
    this.own = ownSwitch();
    this.nameScopes = remembered(nameScopes);
    this.timeline = page.activity && new Timeline(page.activity);
    this.main = html("main");
    this.selection = html("footer", { class: "selection" });
  }

  start() {
    restoreScheme();
    const title = html("h1", { class: "name", title: page.title }, page.title);
    fill(
      document.body,
      html(
        "header",
        { class: "top" },
        html("span", { class: "brand" }, "arcprof"),
        title,
        button("Light / dark", toggleScheme),
      ),
      html(
        "div",
        { class: "controls" },
        this.tabs,
        page.hasOwnVersion && this.own,
        this.selector,
        this.search,
      ),
      this.timeline?.element,
      this.main,
      this.selection,
    );
    watchState(() => this.refresh());
    addEventListener("resize", () => this.refresh());
    addEventListener("keydown", (event) => this.onKey(event));
    this.refresh();
  }

  refresh() {
    if (this.queued) return;
    this.queued = true;
    this.main.ariaBusy = "true";
    this.queue = this.queue.then(async () => {
      this.queued = false;
      await this.render().catch(reportError);
      this.main.ariaBusy = String(this.queued);
    });
  }

  async render() {
    const scope = page.scopes.find(({ key }) => key === state.scope) ?? page.scopes[0];
    const content = await this.load(scope, state.period, state.own);
    const view = content.views.find(({ id }) => id === state.view) ?? content.views[0];
    const hadFocus =
      this.main.contains(document.activeElement) || this.selection.contains(document.activeElement);
    this.views = content.views;
    this.nameScopes(this.selector, content.parts ?? page.scopes);
    this.selector.value = scope?.key ?? "";
    this.own.setAttribute("aria-checked", String(state.own));
    this.timeline?.update(scope?.threads);
    if (this.search.value !== state.search) [this.search.value, this.edit] = [state.search, undefined];
    this.showTabs(view);
    if (view !== this.view) this.showView(view);
    await view.update();
    this.showSelection(content, view);
    // The element that had the focus may be gone, which would send a keyboard back to the page's top.
    if (hadFocus && document.activeElement === document.body) this.focusView();
  }

  /** @param {View} view */
  showView(view) {
    for (const box of this.main.querySelectorAll(SCROLLERS))
      this.scrolls.set(box, { left: box.scrollLeft, top: box.scrollTop });
    this.view = view;
    fill(this.main, view.element);
    for (const box of this.main.querySelectorAll(SCROLLERS)) box.scrollTo(this.scrolls.get(box));
  }

  /** @param {View} current */
  showTabs(current) {
    if (!this.tabs.childElementCount) {
      fill(
        this.tabs,
        this.views.map(({ id, label }) => button(label, () => go({ view: id }))),
      );
    }
    this.views.forEach((view, at) =>
      this.tabs.children[at].setAttribute("aria-current", String(view === current)),
    );
  }

  /**
   * @param {Content} content
   * @param {View} view
   */
  showSelection(content, view) {
    const { fn } = state;
    if (fn < 0) {
      const keys = `Keys: 1–${this.views.length} choose a view, / searches, arrows move, Enter opens or zooms.`;
      return void fill(this.selection, html("span", { class: "quiet" }, `No function is selected. ${keys}`));
    }
    const part = view.describePart?.();
    const canOpen = view.id !== "function" && this.views.some(({ id }) => id === "function");
    fill(
      this.selection,
      html("span", { class: "name", title: fullName(fn) }, shortName(fn)),
      html(
        "span",
        { class: "figures" },
        part && [html("b", {}, part), " · whole function: "],
        content.describe(fn),
      ),
      canOpen && link({ view: "function" }, "Callers, callees and source"),
      link({ fn: -1 }, "Clear"),
    );
  }

  focusView() {
    const target =
      this.main.querySelector(".node.selected, .found a") ?? this.main.querySelector("[tabindex], a");
    if (target instanceof HTMLElement || target instanceof SVGElement) target.focus({ preventScroll: true });
  }

  /**
   * Each spell of typing or of deleting is one step, so that Back brings a cleared search back whole.
   * @param {InputEvent} event
   */
  onSearch({ inputType }) {
    const { value } = this.search;
    const edit = !value || inputType?.startsWith("delete") ? "deleting" : "typing";
    (edit === this.edit ? amend : go)({ search: value });
    this.edit = edit;
  }

  /** Hands the keyboard from the search box to the view, with a match selected. */
  async leaveSearch() {
    await this.queue;
    const matches = matching(state.search);
    if (matches && this.view?.firstMatch) amend({ fn: this.view.firstMatch(matches) ?? -1 });
    await this.queue;
    this.focusView();
  }

  /**
   * Whether a key means something to the field, button or link that has the focus.
   * @param {KeyboardEvent} event
   */
  isTaken({ key, target }) {
    if (key === "Escape" || !(target instanceof Element)) return false;
    if (target === this.search) return key !== "ArrowUp" && key !== "ArrowDown";
    return target.matches(key === "Enter" ? "input, select, button, a, summary" : "input, select");
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { key, target } = event;
    if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Enter" && target === this.search) return void this.leaveSearch();
    if (this.isTaken(event)) return;
    const view = this.views[Number(key) - 1];
    if (view) {
      go({ view: view.id });
      this.queue.then(() => this.focusView());
    } else if (key === "/") {
      event.preventDefault();
      this.search.focus();
      this.search.select();
    } else if (key === "Escape" || key === "Enter" || MOVES.test(key)) {
      if (key !== "Enter" && !this.main.contains(document.activeElement)) this.focusView();
      this.view?.onKey?.(event);
      if (key === "Escape" && !event.defaultPrevented) go({ search: "" });
    }
  }
}
