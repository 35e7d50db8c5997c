// Building elements. Strings always become text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function is a listener for the event that its key names.
 * @param {(Child | Child[])[]} children
 */
function furnish(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value !== undefined) element.setAttribute(key, String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A class attribute from the names whose condition holds.
 * @param {Record<string, unknown>} conditions
 */
export function classes(conditions) {
  return Object.keys(conditions)
    .filter((name) => conditions[name])
    .join(" ");
}

/**
 * @param {string} label
 * @param {() => void} click
 */
export function button(label, click) {
  return html("button", { type: "button", click }, label);
}

/**
 * A row of buttons of which one is pressed.
 * @template T
 * @param {string} label
 * @param {[string, T][]} options
 * @param {(value: T) => void} choose
 */
export function choice(label, options, choose) {
  const buttons = options.map(([text, value]) => button(text, () => choose(value)));
  return {
    element: html("span", { class: "choice", role: "group", "aria-label": label }, buttons),
    /** @param {T} current */
    show(current) {
      options.forEach(([, value], at) => buttons[at].setAttribute("aria-pressed", String(value === current)));
    },
  };
}

/**
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export function card(title, ...children) {
  return html("section", { class: "card", "aria-label": title }, html("h2", {}, title), ...children);
}

/**
 * A large figure with its name above it and a remark below.
 * @param {string} label
 * @param {string} figure
 * @param {string} [remark]
 */
export function tile(label, figure, remark) {
  return html("div", { class: "tile" }, html("dt", {}, label), html("dd", {}, html("b", {}, figure), remark));
}

/** @param {...(Child | Child[])} children */
export function hint(...children) {
  return html("p", { class: "hint" }, ...children);
}

/**
 * A view whose work is all done by one pane.
 * @param {string} id
 * @param {string} label
 * @param {HTMLElement} element
 * @param {() => Omit<Pane, "element"> | undefined} pane Undefined until the pane is made.
 * @returns {View}
 */
export function viewOf(id, label, element, pane) {
  return {
    id,
    label,
    element,
    update: () => pane()?.update(),
    onKey: (event) => pane()?.onKey?.(event),
    firstMatch: (matches) => pane()?.firstMatch?.(matches),
    describePart: () => pane()?.describePart?.(),
  };
}

/**
 * Remembers the last result, and computes anew only when an argument differs.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...values: Arguments) => Result} compute
 * @returns {(...values: Arguments) => Result}
 */
export function remembered(compute) {
  /** @type {{values: Arguments, result: Result} | undefined} */
  let last;
  return (...values) => {
    if (!last || last.values.some((value, at) => value !== values[at])) {
      last = { values, result: compute(...values) };
    }
    return last.result;
  };
}
