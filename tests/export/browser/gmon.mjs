import assert from "node:assert/strict";
import { assertTableShows, assertWidths } from "./expect.mjs";
import { inBrowser, readJson } from "./harness.mjs";

const report = readJson("out.json");

await inBrowser(async (tab) => {
  await tab.open("out.html");
  assert(report.diagnostics.length > 0);
  const findings = report.diagnostics.map(({ code, message }) => code + message.replaceAll("`", ""));
  assert.deepEqual(await tab.texts(".findings li"), findings);

  await tab.view("Functions");
  await assertTableShows(tab, report);
  assert.equal(await tab.text('.head [data-column="total"]'), "≈ Total %");
  assert.equal(await tab.text('.head [data-column="self"]'), "Self %");
  assert.equal(await tab.page.locator('[data-column="total"] .whisker').count(), 0);

  await tab.view("Flame graph");
  assert.match(await tab.text(".tools .badge"), /estimated/);
  const main = report.functions.find((row) => row.name === "main");
  assertWidths(await tab.frames(), [["main", main.total_percent]]);
  await tab.click('button:text-is("Inverted")');
  const leaves = (await tab.frames()).filter((frame) => frame.level === 1);
  assertWidths(
    leaves,
    report.functions.map((row) => [row.name, row.self_percent]),
  );

  await tab.view("Call graph");
  assert.match((await tab.texts(".arc title")).join("\n"), /main → price: ≈ [\d.]+ ms, 6 calls/);
  assert.equal(await tab.page.locator(".node.cycle").count(), 2);

  await tab.view("Function");
  assert.match((await tab.texts(".tile b"))[1], /^≈/);
  assert.match(await tab.text('tr[data-line="13"]'), /ms.*the hot line/);

  await tab.open("hidden.html", "#view=functions");
  assert.equal(await tab.text('.head [data-column="self"]'), "≈ Self %");
  assert.match(await tab.text(".tools .quiet"), /self and total times marked ≈ are estimated/);
  await tab.view("Function");
  assert.match((await tab.texts(".tile b"))[0], /^≈/);
});
