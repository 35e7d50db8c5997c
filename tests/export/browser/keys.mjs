// Keys work wherever the focus is, and act on what is in sight.

import assert from "node:assert/strict";
import { inBrowser } from "./harness.mjs";

const selected = (tab) => tab.text(".selection .name");
const zoomed = async (tab) => (await tab.page.locator(".frame.ancestor").count()) > 0;
const top = async (tab) => (await tab.frames()).find((frame) => !frame.classes.includes("ancestor")).name;

/** One of each kind of thing that takes the focus, but for the selector, which has its own use for arrows. */
const POSITIONS = [
  "body",
  ".top button",
  ".tabs button",
  "input[type=search]",
  ".selection a",
  "main button",
];

async function focusOn(tab, selector) {
  await tab.page.evaluate(() => document.activeElement.blur());
  await tab.page.locator(selector).first().focus();
}

async function fromEachPosition(tab) {
  await tab.open("out.html", "#view=flame");
  for (const position of [...POSITIONS, ".flame", "select"]) {
    await tab.click('.frame:text-is("stock")');
    if (position !== "select") {
      await focusOn(tab, position);
      await tab.press("ArrowDown");
      assert.notEqual(await selected(tab), "stock", position);
    }
    await focusOn(tab, position);
    assert(await zoomed(tab), position);
    await tab.press("Escape");
    assert(!(await zoomed(tab)), position);
  }

  await tab.open("out.html", "#view=functions");
  const names = await tab.texts(".grid .rows .name");
  await tab.press("Home");
  for (const [at, position] of [...POSITIONS, ".grid"].entries()) {
    await focusOn(tab, position);
    await tab.press("ArrowDown");
    assert.equal(await selected(tab), names[at + 1], position);
  }
  for (const position of POSITIONS) {
    await focusOn(tab, position);
    await tab.press("1");
    const typed = position.startsWith("input");
    assert.equal(await tab.text('.tabs [aria-current="true"]'), typed ? "Functions" : "Summary", position);
    await tab.press(typed ? "Escape" : "2");
    assert.equal(await tab.page.inputValue("input[type=search]"), "");
  }
  await focusOn(tab, '.tabs button:text-is("Summary")');
  await tab.press("Enter");
  assert.equal(await tab.text('.tabs [aria-current="true"]'), "Summary");
}

async function afterEachChange(tab) {
  const changes = {
    search: () => tab.search("count"),
    reload: () => tab.reload(),
    invert: async () => {
      await tab.click('button:text-is("Inverted")');
      await tab.click('.frame:text-is("count_down")');
      await tab.click('button:text-is("Inverted")');
      await tab.back();
    },
  };
  for (const [name, change] of Object.entries(changes)) {
    for (const key of ["ArrowUp", "Escape"]) {
      await tab.open("out.html", "#view=flame");
      await tab.click('.frame:text-is("count_down")');
      await change();
      await tab.press(key);
      if (key === "Escape") assert(!(await zoomed(tab)), name);
      else assert.notEqual((await tab.texts(".selection .name"))[0], "count_down", name);
    }
  }
}

async function searchBeatsOldSelection(tab) {
  for (const view of ["summary", "functions", "graph", "function"]) {
    await tab.open("out.html", "#view=functions");
    await tab.click('.grid .name:text-is("price")');
    await tab.open("out.html", (await tab.fragment()).replace("functions", view));
    await tab.press("/", ..."wrap", "Enter", "Enter");
    assert.equal(await tab.text(".heading h2"), "wrap", view);
  }
  // The match is outside the zoomed frame, so it is not even drawn.
  for (const fragment of ["#view=flame", "#view=flame&inverted=true"]) {
    await tab.open("out.html", fragment);
    await tab.click('.frame:text-is("wrap")');
    await tab.press("/", ..."stock", "Enter", "Enter");
    assert.deepEqual([await top(tab), await selected(tab)], ["stock", "stock"], fragment);
  }
  await tab.open("out.html", "#view=functions");
  await tab.press("Home", "/", ..."nothing", "Enter", "Enter");
  assert.equal(await tab.text('.tabs [aria-current="true"]'), "Functions");
}

async function history(tab) {
  await tab.open("out.html", "#view=functions");
  await tab.press("/", ..."hag", "Backspace", "Backspace", "Backspace");
  await tab.back();
  assert.equal(await tab.page.inputValue("input[type=search]"), "hag");
  await tab.press("Escape");
  assert.equal(await tab.page.inputValue("input[type=search]"), "");
  await tab.back();
  assert.deepEqual(await tab.texts(".grid .rows .name"), ["haggle"]);

  const ground = () => tab.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await ground();
  await tab.click('button:text-is("Light / dark")');
  await tab.reload();
  assert.notEqual(await ground(), light);
  await tab.click('button:text-is("Light / dark")');
  await tab.reload();
  assert.equal(await ground(), light);
}

async function figuresOfZoom(tab) {
  await tab.open("out.html", "#view=flame");
  await tab.click('.frame:text-is("serve")');
  await tab.search("price");
  const width = (await tab.frames()).reduce(
    (sum, frame) => sum + (frame.name === "price" ? frame.width : 0),
    0,
  );
  const [, within] = /([\d.]+)% of the zoomed frame/.exec(await tab.text("main .tools [role=status]"));
  assert(Math.abs(within - width) < 0.1, `${within} for ${width}`);
  await tab.click('.frame:text-is("price")');
  const footer = await tab.text(".selection .figures");
  const [, frame, whole] = /^this frame: .*?([\d.]+)% of all · whole function: .*total .*\(([\d.]+)%\)/.exec(
    footer,
  );
  assert(Number(frame) < whole / 2, footer);

  await tab.open("out.html", "#view=flame&inverted=true&search=serve");
  await tab.click('.frame:text-is("price")');
  const serve = (await tab.frames()).reduce((sum, each) => sum + (each.name === "serve" ? each.width : 0), 0);
  assert(Math.abs(parseFloat((await tab.text("main .tools [role=status]")).slice(9)) - serve) < 0.1);
}

await inBrowser(async (tab) => {
  for (const check of [fromEachPosition, afterEachChange, searchBeatsOldSelection, history, figuresOfZoom])
    await check(tab);
});
