// The call graphs of real programs, and every view of their pages in a narrow window and in both schemes.

import assert from "node:assert/strict";
import { inBrowser, scriptArguments } from "./harness.mjs";
import { contrastFaults, graphFaults, overflowFaults } from "./measure.mjs";

async function assertDrawingIsSound(tab, what) {
  const { faults, loops, boxes } = await tab.page.evaluate(graphFaults);
  assert.deepEqual(faults, [], what);
  assert(boxes > 1, what);
  return loops;
}

async function drawings(tab, file) {
  await tab.open(file, "#view=graph");
  let loops = 0;
  for (const label of await tab.texts('[aria-label="Functions drawn"] button')) {
    await tab.click(`button:text-is("${label}")`);
    loops += await assertDrawingIsSound(tab, `${file}, ${label}`);
  }
  return loops;
}

async function assertFits(tab, what) {
  assert.deepEqual(await tab.page.evaluate(overflowFaults), [], what);
  for (const colorScheme of ["light", "dark"]) {
    await tab.page.evaluate((scheme) => (document.documentElement.style.colorScheme = scheme), colorScheme);
    assert.deepEqual(await tab.page.evaluate(contrastFaults), [], `${what}, ${colorScheme}`);
  }
}

async function narrowViews(tab, file) {
  await tab.open(file, "#view=functions");
  await tab.press("ArrowDown");
  await tab.page.locator(".grid").evaluate((grid) => grid.scrollTo(grid.scrollWidth, 0));
  await assertFits(tab, `${file}, the table's last columns`);
  for (const view of await tab.texts(".tabs button")) {
    await tab.view(view);
    await assertFits(tab, `${file}, ${view}`);
  }
  await tab.press("3", "Enter");
  assert((await tab.page.locator(".frame.ancestor").count()) > 0, file);
  await assertFits(tab, `${file}, zoomed`);
  await tab.search("e");
  await assertFits(tab, `${file}, zoomed and searched`);
  if (file === "diff.html") return;
  await tab.view("Call graph");
  await assertFits(tab, `${file}, a searched call graph`);
}

const reports = scriptArguments.filter((file) => file !== "diff.html");

await inBrowser(async (tab) => {
  for (const file of reports) {
    const loops = await drawings(tab, file);
    // The server's sort calls itself.
    if (file === "server.html" || file === "gmon.html") assert(loops > 0, file);
  }
  await tab.page.setViewportSize({ width: 390, height: 800 });
  for (const file of scriptArguments) await narrowViews(tab, file);
});
