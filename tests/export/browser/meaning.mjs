// Figures that could be misread, on the pages of the server and of python3.

import assert from "node:assert/strict";
import { assertShows } from "./expect.mjs";
import { inBrowser, readJson } from "./harness.mjs";

const server = readJson("server.json");

async function openFunction(tab, file, name) {
  await tab.open(file, `#view=function&search=${encodeURIComponent(name)}`);
  await tab.click(".matches a");
}

async function cycles(tab) {
  await tab.open("gmon.html");
  assert.match(await tab.text(".sheet > .hint"), /no waits, and no time in shared libraries/);
  await openFunction(tab, "gmon.html", "is_even");
  const callers = await tab.rows('[aria-label="Callers"]');
  const figures = callers.map(({ name, share, time }) => [name, share, time === "–"]);
  assert.deepEqual(figures, [
    ["shop::worker(int)", "100.0%", false],
    ["shop::is_odd(long)", "–", true],
  ]);
  assert.match(await tab.text('[aria-label="Callers"] .hint'), /whole cycle.*– is unknown/);

  await openFunction(tab, "server.html", "is_even");
  assert.match(await tab.text('[aria-label="Callers"] .hint'), /over 100%/);
}

async function waiting(tab) {
  await openFunction(tab, "server.html", "book_order");
  assert.equal(await tab.page.locator('[aria-label="Callers"] .hint').count(), 0);
  const callee = (await tab.rows('[aria-label="Callees"]')).find(({ name }) =>
    name.includes("flush_to_disk"),
  );
  const arc = server.arcs.find((row) => row.callee.includes("flush_to_disk"));
  assertShows(callee.waiting, arc.total_waiting_seconds, "waiting");
  const widths = await tab.page
    .locator('[aria-label="Callees"] .row:has-text("flush_to_disk") .bar')
    .evaluate((bar) =>
      ["running", "waiting"].map((kind) => parseFloat(bar.querySelector(`.${kind}`).style.width)),
    );
  assert(widths[1] > widths[0], `${widths}`);
  assert.match((await tab.texts(".source .waits .code")).join("\n"), /flush_to_disk\(\);/);

  await tab.open("server.html", "#view=graph");
  assert.match(await tab.text('.node:has(title:text-is("shop::flush_to_disk()"))'), /\d+% of it waiting/);
  assert((await tab.texts(".arc.waits title")).some((title) => title.includes("→ shop::flush_to_disk()")));
}

async function modules(tab) {
  await tab.open("server.html");
  const rows = await tab.rows('[aria-label="Time by module"]');
  const own = server.functions.filter((row) => row.module === "server");
  const { time, total } = rows.find(({ name }) => name === "server");
  assertShows(
    time,
    own.reduce((sum, row) => sum + row.self_seconds, 0),
    "self time of the executable",
  );
  assert.notEqual(total, time);
  assert.deepEqual(await tab.texts('[aria-label="Time by module"] .head div'), [
    "Name",
    "Self %",
    "Self",
    "Total",
  ]);

  // The program is called `libc`, so its name is part of the C library's.
  await tab.open("long.html");
  await tab.click('[aria-label="Time by module"] a:text-is("libc")');
  assert.deepEqual(new Set((await tab.rows(".grid")).map((row) => row.module)), new Set(["libc"]));
  await tab.search("module:libc");
  assert.deepEqual(
    new Set((await tab.rows(".grid")).map((row) => row.module)),
    new Set(["libc", "libc.so.6"]),
  );
}

async function namelessFunctions(tab) {
  await tab.open("python.html", "#search=python3");
  assert.match(
    await tab.text('[aria-label="Most self time"] .hint'),
    /python3[\d.]*\+0x\w+ stands for .* no symbol/,
  );
  await tab.click('[aria-label="Most self time"] a');
  const advice = await tab.text('[aria-label="Source"] .hint');
  assert.match(advice, /Install the debug package of python3/);
  assert.doesNotMatch(advice, / -g/);
}

async function neighbours(tab) {
  await openFunction(tab, "python.html", "_PyEval_EvalFrameDefault");
  const centre = await tab.text(".heading h2");
  const more = tab.page.locator('[aria-label="Callees"] .more button');
  while (await more.count()) await more.click();
  const callees = (await tab.rows('[aria-label="Callees"]')).length;
  await tab.search("");
  await tab.view("Call graph");
  await tab.click('button:text-is("Around selection")');
  const drawn = async () =>
    (await tab.texts(".arc title")).filter((text) => text.startsWith(`${centre} →`)).length;
  const rest = async () => parseInt((await tab.texts('.rest:has-text("more callee")'))[0] ?? "0");
  assert((await rest()) > 0);
  assert.equal((await drawn()) + (await rest()), callees);
  const before = await drawn();
  await tab.click('.rest:has-text("more callee")');
  assert((await drawn()) > before);
  assert.equal((await drawn()) + (await rest()), callees);
  await tab.back();

  // The first click draws other boxes, and the second comes when they are in place.
  const box = tab.page.locator(".node:not(.selected)").nth(3);
  const name = await box.locator("title").textContent();
  await box.click();
  await tab.settled();
  assert.equal(await tab.text(".node.selected title"), name);
  await tab.page.mouse.down({ clickCount: 2 });
  await tab.page.mouse.up({ clickCount: 2 });
  await tab.settled();
  assert.equal(await tab.text(".heading h2"), name);
}

async function outlook(tab) {
  await tab.open("python.html", "#view=graph&detail=1");
  await tab.click('button:text-is("+")');
  await tab.page.locator(".node").nth(20).click();
  await tab.page.locator(".scroller").evaluate((box) => box.scrollBy(-70, -50));
  const place = () =>
    tab.page.locator(".scroller").evaluate(async (box) => {
      await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
      return [box.scrollLeft, box.scrollTop, box.scrollWidth].map(Math.round);
    });
  const before = await place();
  assert(before[0] + before[1] > 0);
  for (const away of ['.tabs button:text-is("Function")', 'button:text-is("Around selection")']) {
    await tab.click(away);
    await tab.back();
    assert.deepEqual(await place(), before, away);
  }
}

async function hottestLines(tab) {
  await tab.page.setViewportSize({ width: 1366, height: 600 });
  await openFunction(tab, "long.html", "main");
  const jump = tab.page.locator(".listing-head button").first();
  await jump.click();
  const line = parseInt(await jump.textContent());
  assert.equal(await tab.text(".source [aria-current] th"), String(line));
  for (const selector of [
    ".source [aria-current] th",
    ".source thead th",
    ".heading h2",
    ".listing-head button",
  ]) {
    const isInSight = (element) => {
      const { left, top, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(left + width / 2, top + height / 2));
    };
    assert(await tab.page.locator(selector).first().evaluate(isInSight), selector);
  }
}

async function ownCode(tab) {
  await tab.open("server.html", "#view=functions");
  await tab.click("[role=switch]");
  const names = await tab.texts(".grid .rows .name");
  assert(
    names.includes("shop::flush_to_disk()") && !names.some((name) => /^(std::|clone)/.test(name)),
    `${names}`,
  );
  await tab.click('.grid .name:text-is("shop::flush_to_disk()")');
  await tab.view("Function");
  assert.match(await tab.text(".source .waits .code"), /sleep_for/);
  const whole = (await tab.texts(".tile b"))[0];
  await tab.open("server.html", `${await tab.fragment()}&period=0.001-9999`);
  assert.equal((await tab.texts(".tile b"))[0], whole);

  // Without stacks, the time that hiding moves is an estimate.
  await tab.open("gmon.html", "#view=functions");
  await tab.click("[role=switch]");
  assert.equal(await tab.text('.head [data-column="self-time"]'), "≈ Self");
  await tab.back();
  assert.equal(await tab.text('.head [data-column="self-time"]'), "Self");
}

/** No frame is coloured for a sample or two, and no mark contradicts its frame's colour. */
async function noise(tab) {
  await tab.open("diff.html", "#view=flame");
  const { samples } = readJson("python.json");
  const frames = await tab.page.locator(".flame .level:not(:first-child) .frame").evaluateAll((all) =>
    all.map((frame) => ({
      name: frame.textContent,
      share: frame.offsetWidth / frame.parentElement.clientWidth,
      paint: /(slower|faster)-fill\) [1-9]/.exec(frame.getAttribute("style"))?.[1],
    })),
  );
  const thin = frames.filter(({ share }) => share * samples < 2.5);
  assert(thin.length > 0 && thin.every(({ paint }) => paint !== "slower"));
  assert(frames.some(({ paint }) => paint === "slower"));
  for (const { name, paint } of frames.filter((frame) => /^[▲▼]/.test(frame.name)))
    assert.equal(paint, name.startsWith("▲") ? "slower" : "faster", name);
}

await inBrowser(async (tab) => {
  for (const check of [cycles, waiting, modules, namelessFunctions, noise, ownCode]) await check(tab);
  for (const check of [neighbours, outlook, hottestLines]) await check(tab);
});
