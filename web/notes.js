// What a newcomer needs to be told about some figures and names.

import { fullName, isNameless, moduleOf, page } from "./data.js";
import { state } from "./state.js";

/** Without stacks, a hidden function's time is divided among its callers by their calls. */
function selfIsEstimated() {
  return page.selfEstimated || (page.estimated && state.own);
}

/** Marks a self time that is estimated from call counts. */
export function selfMark() {
  return selfIsEstimated() ? "≈ " : "";
}

export function estimateNote() {
  return (
    `${selfIsEstimated() ? "With these filters, self and total times" : "Totals"} marked ≈ are estimated: ` +
    "a gmon file has no stacks, so each function's time is shared among its callers by their call counts."
  );
}

export const OWN_NOTE =
  "Time in system libraries and the standard library goes to the function of yours that asked for it. " +
  "[hidden] has the time with none of your functions on the stack.";

export const GMON_NOTE =
  "A gmon file samples only the executable's own code, while it runs: it holds no waits, and no time in " +
  "shared libraries.";

/**
 * What to do so that a module's functions get names and lines.
 * @param {ModuleInfo} module
 */
function cureFor({ name, system, stripped }) {
  if (system) return `Install the debug package of ${name}, such as Debian's -dbgsym, and record again.`;
  return stripped ? `Build ${name} with -g, and do not strip it.` : "Compile it with -g to get them.";
}

/**
 * Explains the name of the first function that has no symbol, if there is one.
 * @param {{fn: number}[]} rows
 */
export function namelessNote(rows) {
  const fn = rows.find((row) => isNameless(row.fn))?.fn;
  if (fn === undefined) return undefined;
  return `A name like ${fullName(fn)} stands for a function that has no symbol: it gives the module, and the address at which the function starts.`;
}

/**
 * Why a function has no source lines, and how to get them.
 * @param {number} fn
 */
export function linelessNote(fn) {
  const module = moduleOf(fn);
  // Modules in brackets, such as the kernel and generated code, are no files that could be rebuilt.
  if (module.name.startsWith("[")) return `Code in ${module.name} has no source lines.`;
  if (page.functions[fn].start) return "None of its lines has time or calls.";
  return `No ${isNameless(fn) ? "name or " : ""}lines are known for this function. ${cureFor(module)}`;
}
