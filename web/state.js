// What the reader has chosen. It lives in the URL's fragment, so that links and Back work.

import { page } from "./data.js";

/** @type {Readonly<State>} */
const DEFAULTS = {
  view: "",
  scope: "all",
  period: "",
  fn: page.selected ?? -1,
  search: "",
  sort: "",
  reverse: false,
  zoom: "",
  inverted: false,
  baseWidths: false,
  detail: 0,
  around: false,
  own: false,
  expanded: -1,
};

/** Browsers refuse history updates that come as fast as a held key repeats. */
const AMEND_DELAY_MS = 200;

/** @returns {State} */
function stateInUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, usual]) => {
    const text = given.get(key);
    if (text === null) return [key, usual];
    if (typeof usual === "number") return [key, /^(\d+|-1)$/.test(text) ? Number(text) : usual];
    return [key, typeof usual === "boolean" ? text === "true" : text];
  });
  const read = Object.fromEntries(entries);
  return { ...read, fn: read.fn < page.functions.length ? read.fn : -1, own: read.own && page.hasOwnVersion };
}

export const state = stateInUrl();

let onChange = () => {};
let pendingAmendment = 0;

/**
 * The URL of the state with some changes.
 * @param {Partial<State>} changes
 */
export function urlWith(changes) {
  const chosen = Object.entries({ ...state, ...changes })
    .filter(([key, value]) => value !== DEFAULTS[/** @type {keyof State} */ (key)])
    .map(([key, value]) => [key, String(value)]);
  return `#${new URLSearchParams(chosen)}`;
}

function writeAmendment() {
  clearTimeout(pendingAmendment);
  pendingAmendment = 0;
  history.replaceState(null, "", urlWith({}));
}

/**
 * Changes the state as a step that Back undoes.
 * @param {Partial<State>} changes
 */
export function go(changes) {
  if (urlWith(changes) === urlWith({})) return;
  if (pendingAmendment) writeAmendment();
  Object.assign(state, changes);
  history.pushState(null, "", urlWith({}));
  onChange();
}

/**
 * Changes the state within the current step, as each key press does.
 * @param {Partial<State>} changes
 */
export function amend(changes) {
  Object.assign(state, changes);
  pendingAmendment ||= setTimeout(writeAmendment, AMEND_DELAY_MS);
  onChange();
}

/** @param {() => void} listener */
export function watchState(listener) {
  onChange = listener;
  addEventListener("popstate", () => {
    Object.assign(state, stateInUrl());
    listener();
  });
}
