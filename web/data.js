// The data in the page, and looking functions up in it.

import { remembered } from "./dom.js";

/**
 * Reads one block of gzipped JSON. Blocks are unpacked only when they are needed, so a page opens
 * as fast with a hundred threads and all its source as without.
 * @param {string} id
 * @returns {Promise<any>} Null if the page has no such block.
 */
export async function unpack(id) {
  const block = document.getElementById(`data-${id}`);
  if (!block) return null;
  const text = atob(block.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @type {Page} */
export const page = await unpack("page");

/** The ways in which the profile can be split, such as "rank" and "thread". */
export const SCOPE_KINDS = [...new Set(page.scopes.slice(1).map((scope) => scope.kind))];

/** @param {number} fn */
export function fullName(fn) {
  return page.functions[fn].name;
}

/** @param {number} fn */
export function shortName(fn) {
  return page.functions[fn].short ?? fullName(fn);
}

/**
 * As much of a name as fits. Outer scopes go first, or every narrow C++ frame would read "std::".
 * @param {number} fn
 * @param {number} columns
 */
export function fittedName(fn, columns) {
  if (shortName(fn).length <= columns) return shortName(fn);
  if (isNameless(fn)) {
    // Only the address tells it from the others of its module.
    const address = fullName(fn).slice(moduleOf(fn).name.length);
    // Digits are wider than the average letter, and a letter or two of the module would tell nothing.
    const room = columns - address.length - 4;
    return room < 4 ? address : `${fullName(fn).slice(0, room)}…${address}`;
  }
  const scopes = (page.functions[fn].bare ?? shortName(fn)).split("::");
  while (scopes.length > 1 && scopes.join("::").length > columns) scopes.shift();
  return scopes.join("::");
}

/** @param {number} fn */
export function moduleOf(fn) {
  return page.modules[page.functions[fn].module];
}

/**
 * Whether a function has no symbol, and so is called by its module and address.
 * @param {number} fn
 */
export function isNameless(fn) {
  return fullName(fn).startsWith(`${moduleOf(fn).name}+0x`);
}

/**
 * The file name and line at which a function starts.
 * @param {number} fn
 */
export function placeOf(fn) {
  const { start } = page.functions[fn];
  return start && `${page.files[start[0]].split("/").pop()}:${start[1]}`;
}

/**
 * The search that finds the functions of one module, and of no other whose name holds its name.
 * @param {string} name
 */
export function moduleSearch(name) {
  return `module=${name}`;
}

/** For each function, whether it matches a search; null for an empty search. */
export const matching = remembered((/** @type {string} */ search) => {
  const wanted = search.trim().toLowerCase();
  if (!wanted) return null;
  // Two colons make "module" a namespace.
  const [, sign, part] = /^module(=|:(?!:))\s*(.*)/.exec(wanted) ?? [];
  if (sign) {
    const names = page.modules.map(({ name }) => name.trim().toLowerCase());
    const modules = names.map((name) => (sign === "=" ? name === part : name.includes(part)));
    return page.functions.map((info) => modules[info.module]);
  }
  // In C++, words such as "alloc" and "string" are in the arguments of nearly every name.
  const whole = /[<([,]/.test(wanted);
  const holds = (/** @type {string | undefined} */ name) => Boolean(name?.toLowerCase().includes(wanted));
  return page.functions.map(({ name, short, bare }) =>
    whole ? holds(name) || holds(short) : holds(bare ?? name),
  );
});

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => number} keyOf
 */
export function grouped(items, keyOf) {
  /** @type {Map<number, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** @typedef {ReturnType<typeof indexed>} IndexedScope */

/**
 * A scope with look-ups by function. A function's arcs come with the heaviest first.
 * @param {Scope} scope
 * @param {Links} links
 */
export function indexed(scope, links) {
  const rows = new Map(scope.rows.map((row) => [row.fn, row]));
  const arcsAt = (/** @type {"caller" | "callee"} */ end) => (/** @type {number} */ fn) =>
    links.arcs
      .filter((arc) => arc[end] === fn)
      .sort((a, b) => b.seconds - a.seconds || Number(b.calls ?? 0) - Number(a.calls ?? 0));
  const row = (/** @type {number} */ fn) => rows.get(fn);
  /** Whether the callee can come to call the caller again. */
  const isRecursive = (/** @type {Arc} */ { caller, callee }) =>
    caller === callee || (row(caller)?.cycle !== undefined && row(caller)?.cycle === row(callee)?.cycle);
  /** An estimate gives no time to a recursive call, which is not to say that it took none. */
  const isTimed = (/** @type {Arc} */ arc) => !(page.estimated && isRecursive(arc));
  return {
    ...scope,
    ...links,
    row,
    isRecursive,
    isTimed,
    callers: arcsAt("callee"),
    callees: arcsAt("caller"),
  };
}
