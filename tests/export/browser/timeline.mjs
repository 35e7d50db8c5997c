// A range that is dragged on the page must have the figures of the JSON report for that range.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { assertShows, assertTableShows, assertWidths } from "./expect.mjs";
import { inBrowser } from "./harness.mjs";

const [arcprof, loaded] = process.argv.slice(2);

function json(...flags) {
  return JSON.parse(execFileSync(arcprof, ["report", "--format", "json", "--top-down", "--lines", ...flags]));
}

async function chosen(tab) {
  const [from, to] = await tab.page.locator(".period input").evaluateAll((all) => all.map((it) => it.value));
  return { from, to, flags: ["--from", from, "--to", to] };
}

async function drag(tab, from, to) {
  const { x, y, width } = await tab.page.locator(".tracks").boundingBox();
  await tab.page.mouse.move(x + from * width, y + 5);
  await tab.page.mouse.down();
  await tab.page.mouse.move(x + to * width, y + 9, { steps: 3 });
  await tab.page.mouse.up();
  await tab.settled();
}

/** The kind of time that a strip has at half its height, at some seconds. */
function kindAt(tab, strip, share) {
  return tab.page
    .locator(".tracks svg")
    .nth(strip)
    .evaluate((element, part) => {
      const point = new DOMPoint(part * element.viewBox.baseVal.width, 50);
      return [...element.children].findLast((area) => area.isPointInFill(point))?.classList[0];
    }, share);
}

async function assertViewsShow(tab, report) {
  await tab.view("Summary");
  assertShows((await tab.texts(".tile b"))[0], report.total_seconds, "total");
  const [labels, figures] = [await tab.texts(".tile dt"), await tab.texts(".tile b")];
  assertShows(figures[labels.indexOf("In the kernel")], report.kernel_seconds, "kernel time");
  assertShows(figures[labels.indexOf("Ready for a CPU")], report.ready_seconds, "ready time");
  assert(!labels.includes("Calls counted"));
  await tab.view("Functions");
  // A range has no row for a function that has nothing but overhead in it.
  await assertTableShows(tab, {
    ...report,
    functions: report.functions.filter((row) => row.total_seconds > 0),
  });

  await tab.view("Flame graph");
  const paths = report.top_down.map((node) => [node.function, node.total_percent]);
  assertWidths(
    await tab.frames(),
    paths.filter(([, percent]) => percent > 6),
  );

  await tab.view("Call graph");
  const names = report.functions.map((row) => row.name);
  const drawn = await tab.texts(".node text:first-of-type");
  assert(drawn.includes("solve") && !drawn.includes("load"), `${drawn} of ${names}`);

  await tab.view("Summary");
  await tab.click('[aria-label="Most self time"] a:text-is("solve")');
  const callers = await tab.rows('[aria-label="Callers"]');
  const arcs = report.arcs.filter((arc) => arc.callee === "solve");
  assert.deepEqual(callers.map(({ name }) => name).sort(), arcs.map(({ caller }) => caller).sort());
  for (const { caller, total_seconds } of arcs) {
    const { time, calls } = callers.find(({ name }) => name === caller);
    assertShows(time, total_seconds, `time from ${caller}`);
    assertShows(calls, null, `calls from ${caller}`);
  }
  const lines = report.lines.filter((row) => row.function === "solve");
  assert(lines.length > 0);
  for (const { line, total_seconds } of lines)
    assertShows((await tab.texts(`[data-line="${line}"] td`))[1], total_seconds, `line ${line}`);
}

await inBrowser(
  async (tab) => {
    await tab.open("out.html");
    const whole = json();
    const elapsed = whole.executions[0].wall_seconds;
    const resting = (Number(loaded) + 0.25) / elapsed;
    assert.match((await tab.texts(".labels div"))[1], /^helper/);
    assert.equal(await kindAt(tab, 0, resting), "waiting");
    assert.notEqual(await kindAt(tab, 0, 0.2 / elapsed), "waiting");
    assert.equal(await kindAt(tab, 1, 0.2 / elapsed), undefined);

    // From right to left, and from beyond the end.
    await drag(tab, 0.99, resting);
    const period = await chosen(tab);
    assert(Math.abs(period.from - resting * elapsed) < 0.01 && Math.abs(period.to - 0.99 * elapsed) < 0.01);
    const report = json(...period.flags, "--by", "thread");
    await assertViewsShow(tab, report);

    const label = (await tab.texts("option")).find((text) => text.startsWith("phases ("));
    assertShows(
      label.split(" · ")[1],
      report.groups.find(({ name }) => name === "phases").self_seconds,
      label,
    );
    await tab.page.selectOption("select", { label });
    await tab.settled();
    assert.equal(await tab.page.locator(".tracks svg").count(), 1);
    await tab.page.reload();
    await tab.settled();
    await assertViewsShow(tab, json(...period.flags, "--thread", "phases"));

    // A click is no drag, digits in a field choose no view, and Back undoes a range.
    await drag(tab, 0.5, 0.5);
    assert.deepEqual(await chosen(tab), period);
    await tab.page.locator(".period input").first().selectText();
    await tab.press("0", ".", "2", "Enter");
    assert.equal(await tab.text('.tabs [aria-current="true"]'), "Function");
    assert.equal((await chosen(tab)).from, "0.2");
    await tab.back();
    assert.deepEqual(await chosen(tab), period);

    await tab.open("out.html", "#view=functions&period=0.1-0.3");
    await tab.click('button:text-is("Whole run")');
    await assertTableShows(tab, whole);
    await tab.open("out.html", "#period=500-600");
    for (const view of ["Functions", "Flame graph", "Call graph", "Function"]) await tab.view(view);

    await tab.page.setViewportSize({ width: 390, height: 700 });
    await tab.settled();
    const right = await tab.page
      .locator(".timeline :is(button, input, .legend, .tracks)")
      .evaluateAll((all) => Math.max(...all.map((element) => element.getBoundingClientRect().right)));
    assert(right <= 390, `the timeline reaches to ${right} px`);
  },
  { viewport: { width: 1366, height: 1400 } },
);
