import assert from "node:assert/strict";
import { inBrowser, inFirefox } from "./harness.mjs";

const names = async (tab) => await tab.texts(".grid .rows .name");
const selected = (tab) => tab.text(".selection .name");
const widthOf = async (tab, name) => (await tab.frames()).findLast((frame) => frame.name === name)?.width;

async function sortAndSearch(tab) {
  await tab.view("Functions");
  assert.equal((await names(tab))[0], "price");
  await tab.click('.head button:text-is("Function")');
  const alphabetical = (await names(tab)).map((name) => name.toLowerCase());
  assert.deepEqual(alphabetical, [...alphabetical].sort());
  await tab.click('.head button:text-is("Calls")');
  await tab.click('.head button:text-is("Calls")');
  const calls = (await tab.rows(".grid")).map((row) => row.calls);
  assert.deepEqual([...new Set(calls)], ["1", "4", "10", "–"]);
  await tab.back();
  assert.equal((await tab.rows(".grid"))[0].calls, "10");

  await tab.search("GGL");
  assert.deepEqual(await names(tab), ["haggle"]);
  await tab.search("module:libc");
  assert((await tab.rows(".grid")).every((row) => row.module.startsWith("libc")));
  await tab.back();
  assert.equal(await tab.page.inputValue("input"), "");
  assert((await names(tab)).includes("price"));
}

async function selectEverywhere(tab) {
  await tab.click('.grid .name:text-is("offer")');
  assert.equal(await selected(tab), "offer");
  await tab.view("Flame graph");
  assert.deepEqual(new Set(await tab.texts(".frame.selected:not(:empty)")), new Set(["offer"]));
  await tab.view("Call graph");
  assert.equal(await tab.text(".node.selected title"), "offer");
  await tab.click('.choice button:text-is("Around selection")');
  assert.deepEqual((await tab.texts(".node.cycle title")).sort(), ["haggle", "offer"]);
  assert.match((await tab.texts(".arc.cycle title")).join("\n"), /offer → haggle: [\d.]+ ms, 3 calls/);
  await tab.click('.node:has(title:text-is("haggle"))');
  await tab.view("Function");
  assert.equal(await tab.text(".heading h2"), "haggle");
  const callers = await tab.rows('[aria-label="Callers"]');
  assert.deepEqual(callers.map((row) => `${row.name} ${row.calls}`).sort(), ["offer 3", "serve 1"]);
  await tab.click('[aria-label="Callees"] a:text-is("price")');
  await tab.view("Functions");
  assert.equal(await tab.text('.row[aria-selected="true"] .name'), "price");
  await tab.back();
  await tab.back();
  assert.equal(await tab.text(".heading h2"), "haggle");
}

async function zoom(tab) {
  await tab.view("Flame graph");
  const before = await widthOf(tab, "stock");
  assert(before < 50);
  await tab.click('.frame:text-is("stock")');
  assert.equal(Math.round(await widthOf(tab, "stock")), 100);
  assert.equal(await widthOf(tab, "serve"), undefined);
  await tab.page.hover('.frame:text-is("count_down")');
  assert.match(await tab.text(".tip"), /count_down[\d.]+ ms, [\d.]+% of all/);

  await tab.open("out.html", await tab.fragment());
  assert.equal(Math.round(await widthOf(tab, "stock")), 100);
  assert.equal(await selected(tab), "stock");
  await tab.click('button:text-is("Reset zoom")');
  await tab.search("stock");
  assert.deepEqual(await tab.texts(".flame .frame:not(.unmatched)"), ["stock"]);
  const matched = parseFloat((await tab.text(".tools [role=status]")).replace("Matches: ", ""));
  assert(Math.abs(matched - before) < 0.06);
  await tab.back();

  await tab.click('button:text-is("Inverted")');
  await tab.click('.frame:text-is("price")');
  const callers = (await tab.frames()).filter((frame) => frame.level === 2).map((frame) => frame.name);
  assert.deepEqual(callers.sort(), ["haggle", "main"]);
  await tab.click('.frame:text-is("haggle")');
  assert.equal(await widthOf(tab, "main"), undefined);
  await tab.back();
  await tab.back();
  await tab.back();
  assert.equal(await widthOf(tab, "stock"), before);
}

async function keyboard(tab) {
  await tab.open("out.html");
  await tab.press("2", "ArrowDown", "ArrowDown", "ArrowUp", "Enter");
  assert.equal(await tab.text(".heading h2"), "price");
  await tab.press("3", "ArrowUp");
  const caller = await selected(tab);
  assert(["main", "haggle"].includes(caller));
  await tab.press("Enter");
  assert.equal(Math.round((await tab.frames()).find((frame) => frame.classes.includes("cursor")).width), 100);
  await tab.press("Escape");
  assert.equal(await tab.page.locator(".frame.ancestor").count(), 0);
  await tab.press("4", "Enter");
  assert.equal(await tab.text(".heading h2"), caller);
  await tab.press("2", "/", "o", "f", "f", "Enter", "Home");
  assert.equal(await selected(tab), "offer");
}

async function themesAndWidths(tab) {
  const brightness = () =>
    tab.page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  assert((await brightness()) > 200);
  // The Firefox driver cannot change the system's setting, so there the button does it both ways.
  if (inFirefox) await tab.click('button:text-is("Light / dark")');
  else await tab.page.emulateMedia({ colorScheme: "dark" });
  assert((await brightness()) < 50);
  await tab.click('button:text-is("Light / dark")');
  assert((await brightness()) > 200);

  await tab.page.setViewportSize({ width: 1280, height: 720 });
  for (const view of ["summary", "functions", "flame", "function"]) {
    await tab.open("out.html", `#view=${view}`);
    const boxes = tab.page.locator("html, .sheet, .table, .scroller");
    assert(await boxes.evaluateAll((all) => all.every((box) => box.scrollWidth <= box.clientWidth)), view);
  }
}

await inBrowser(async (tab) => {
  await tab.open("out.html");
  assert.equal((await tab.rows('[aria-label="Most self time"]'))[0].name, "price");
  await sortAndSearch(tab);
  await selectEverywhere(tab);
  await zoom(tab);
  await keyboard(tab);
  await themesAndWidths(tab);

  for (const view of ["flame", "graph", "functions", "nonsense"]) {
    await tab.open("out.html", `#view=${view}&fn=999999&zoom=-3.x&detail=-1&sort=%&scope=none&around=true`);
    assert.match(await tab.text(".selection"), /No function is selected/);
  }
  await tab.open("focus.html", "#view=functions");
  assert.equal(await selected(tab), "haggle");
  assert(!(await names(tab)).includes("count_down"));
});
