import assert from "node:assert/strict";
import { assertShows, assertWidths } from "./expect.mjs";
import { inBrowser, readJson } from "./harness.mjs";

const { total, functions: all } = readJson("diff.json");
// The table is of self times and calls, while JSON also has the functions that only call others.
const functions = all.filter(
  (row) => row.base_seconds || row.new_seconds || (row.base_calls ?? row.new_calls) !== null,
);
const named = (frames, name) => frames.find((frame) => frame.name.endsWith(name));
/** How deeply a frame has a colour, in percent. */
const depth = (frame, colour) => Number(new RegExp(`${colour}-fill\\) (\\d+)%`).exec(frame.style)?.[1] ?? 0);

await inBrowser(async (tab) => {
  await tab.open("diff.html");
  const [base, now, change] = await tab.texts(".tile b");
  assertShows(base, total.base_seconds, "base");
  assertShows(now, total.new_seconds, "new");
  assertShows(change, total.change_percent, "change");
  assert.equal((await tab.rows('[aria-label="Significant changes"]'))[0].name, "price");

  await tab.view("Functions");
  const shown = await tab.rows(".grid");
  assert.equal(shown.length, functions.length);
  functions.forEach((row, at) => {
    assert.equal(shown[at].name, row.name + (row.presence === "both" ? "" : row.presence));
    assert(shown[at].verdict.endsWith(row.verdict));
    const figures = {
      base: row.base_seconds,
      new: row.new_seconds,
      change: row.change_percent,
      calls: row.new_calls,
    };
    for (const [column, value] of Object.entries(figures))
      assertShows(shown[at][column], value, `${column} of ${row.name}`);
    shown[at].interval
      .split(" to ")
      .forEach((bound, end) => assertShows(bound, row.change_interval?.[end] ?? null, row.name));
  });
  assert.equal(shown.find((row) => row.name === "wrapvanished")["call-change"], "−1");

  await tab.view("Flame graph");
  let frames = await tab.frames();
  assert(depth(named(frames, "▲ price"), "slower") > 50);
  assert(named(frames, "ribbon") && !named(frames, "wrap"));
  await tab.click('button:text-is("Widths of base")');
  frames = await tab.frames();
  assert(depth(named(frames, "wrap"), "faster") > 50);
  assert(!named(frames, "ribbon"));

  await tab.click('button:text-is("Inverted")');
  const price = functions.find((row) => row.name === "price");
  assertWidths(await tab.frames(), [["▲ price", (100 * price.base_seconds) / total.base_seconds]]);
  await tab.page.hover('.frame:text-is("▲ price")');
  const [, before, after] = /price(.*) → (.*) per run/.exec(await tab.text(".tip"));
  assertShows(before, price.base_seconds, "base of price");
  assertShows(after, price.new_seconds, "new of price");
});
