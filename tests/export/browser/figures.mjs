// Under each choice of the selector, the page must show what the JSON report has for that filter.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { assertShows, assertTableShows, assertWidths } from "./expect.mjs";
import { inBrowser } from "./harness.mjs";

function json(flags) {
  const output = execFileSync(process.argv[2], [
    "report",
    "--format",
    "json",
    "--top-down",
    "--bottom-up",
    ...flags,
  ]);
  return JSON.parse(output);
}

/** The [name, percent] pairs of one level of a JSON tree. */
function level(nodes, depth) {
  const depthOf = (node) => (node.parent === null ? 1 : 1 + depthOf(nodes[node.parent]));
  return nodes.filter((node) => depthOf(node) === depth).map((node) => [node.function, node.total_percent]);
}

async function assertFlameShows(tab, nodes) {
  const frames = await tab.frames();
  for (const depth of [1, 2, 3]) {
    assertWidths(
      frames.filter((frame) => frame.level === depth),
      level(nodes, depth),
    );
  }
  return frames;
}

async function assertPageShows(tab, report) {
  await tab.view("Summary");
  const [total, waiting, samples] = await tab.texts(".tile b");
  assertShows(total, report.total_seconds, "total");
  assertShows(waiting, report.waiting_seconds, "waiting");
  assertShows(samples, report.samples, "samples");
  await tab.view("Functions");
  await assertTableShows(tab, report);

  await tab.view("Flame graph");
  const frames = await assertFlameShows(tab, report.top_down);
  const [root] = report.top_down;
  const waitingPart = /--waiting\) ([\d.e-]+)%/.exec(
    frames.find((frame) => frame.name === root.function).style,
  )[1];
  assert(Math.abs(waitingPart - (100 * root.total_waiting_seconds) / root.total_seconds) < 1e-6);
  await tab.click('button:text-is("Inverted")');
  await assertFlameShows(tab, report.bottom_up);
  await tab.back();

  await tab.view("Summary");
  await tab.click('[aria-label="Most self time"] a');
  const callers = await tab.rows('[aria-label="Callers"]');
  const arcs = report.arcs.filter((arc) => arc.callee_index === 0);
  assert.equal(callers.length, arcs.length);
  for (const arc of arcs) {
    const row = callers.find(({ name }) => name === arc.caller);
    assertShows(row.time, arc.total_seconds, `time from ${arc.caller}`);
    assertShows(row.calls, arc.calls, `calls from ${arc.caller}`);
  }
}

async function assertPictureShows(tab, report) {
  await tab.page.goto(pathToFileURL("out.svg").href);
  const frames = await tab.page.evaluate(() =>
    [...document.querySelectorAll("g")].map((group) => {
      const [, name, percent] = /^(.*) \(\S+, <?([\d.]+)%/.exec(group.firstChild.textContent);
      const { y, width } = group.querySelector("rect").getBBox();
      return { name, percent: Number(percent), level: (y - 50) / 18, width: width / 11.8 };
    }),
  );
  for (const depth of [1, 3, 4]) {
    for (const [name, percent] of level(report.top_down, depth).filter((pair) => pair[1] > 1)) {
      const close = (frame) =>
        Math.abs(frame.width - percent) < 0.1 && Math.abs(frame.percent - percent) < 0.06;
      assert(
        frames.some((frame) => frame.name === name && frame.level === depth - 1 && close(frame)),
        name,
      );
    }
  }
}

/** A rank or process is also chosen by a link and by keys, and lasts through Back and a reload. */
async function assertSelectorKeepsItsState(tab) {
  const total = async () => (await tab.texts(".tile b"))[0];
  await tab.open("out.html");
  const whole = await total();
  for (const kind of ["rank", "process"]) {
    const [{ name, time }] = await tab.rows(`[aria-label="Time by ${kind}"]`);
    await tab.click(`[aria-label="Time by ${kind}"] a`);
    await tab.reload();
    assert.deepEqual([await tab.text("option:checked"), await total()], [`${name} · ${time}`, time]);
    await tab.back();
    assert.equal(await total(), whole);
  }
  await tab.page.focus("select");
  await tab.press("ArrowDown");
  assert.equal(await tab.text("option:checked"), `rank 0 · ${await total()}`);
}

async function assertOwnCodeShows(tab) {
  await tab.click("[role=switch]");
  await tab.view("Functions");
  await assertTableShows(tab, json(["--own", "--rank", "0"]));
  await tab.page.selectOption("select", "all");
  await tab.reload();
  const own = json(["--own"]);
  assert(own.functions.length < json([]).functions.length);
  await assertPageShows(tab, own);
}

await inBrowser(
  async (tab) => {
    await tab.open("out.html");
    const whole = json([]);
    assert.equal(whole.ranks, 2);
    await assertPageShows(tab, whole);

    const choices = [
      ["rank", /^rank (1)/, "--rank"],
      ["process", /^shop \((\d+)\), rank 1/, "--process"],
      ["process name", /^(shop)/, "--process"],
      ["thread name", /^(porter): 3 threads/, "--thread"],
      ["thread", /^clerk \((\d+)\)/, "--thread"],
    ];
    for (const [kind, pattern, flag] of choices) {
      const label = (await tab.texts(`optgroup[label="By ${kind}"] option`)).find((text) =>
        pattern.test(text),
      );
      assert(label, `no ${kind} matches ${pattern} in ${await tab.texts("option")}`);
      await tab.page.selectOption("select", { label });
      await tab.settled();
      const report = json([flag, pattern.exec(label)[1]]);
      assertShows(label.split(" · ")[1], report.total_seconds, label);
      await assertPageShows(tab, report);
    }
    await assertSelectorKeepsItsState(tab);
    await assertOwnCodeShows(tab);
    await assertPictureShows(tab, whole);
  },
  { viewport: { width: 1366, height: 1800 } },
);
