import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { inBrowser } from "./harness.mjs";

const names = process.argv.slice(2);

async function assertNamesIn(tab, selector) {
  const texts = await tab.texts(selector);
  for (const name of names)
    assert(
      texts.some((text) => text.startsWith(name)),
      `${name} in ${selector}`,
    );
  assert.equal(await tab.page.locator("img, u, body script, h1 *, option *").count(), 0);
}

await inBrowser(
  async (tab) => {
    await tab.open("out.html");
    assert((await tab.page.title()).includes("</title><script>alert(2)</script>"));
    assert((await tab.texts("option")).some((text) => text.startsWith('</script>"\\n\\u{1b}[m')));
    await assertNamesIn(tab, ".card a");
    await tab.view("Functions");
    await assertNamesIn(tab, ".grid .name");
    await tab.view("Flame graph");
    await assertNamesIn(tab, ".frame");
    await tab.view("Call graph");
    await tab.click('[aria-label="Functions drawn"] button:nth-last-child(2)');
    await assertNamesIn(tab, ".node title");

    await tab.view("Summary");
    await tab.search(names[0]);
    await tab.click('[aria-label="Most self time"] a');
    assert.equal(await tab.text(".heading h2"), names[0]);
    assert((await tab.text(".listing-head .full-name")).endsWith('@<b>"s;\\n\\u{1b}[m.c'));
    assert((await tab.text(".source .code")).includes("/* </script><img src=x onerror=alert(1)><!-- */"));

    await tab.open("diff.html", "#view=functions");
    assert((await tab.text("h1")).endsWith("<u>.arcprof"));
    await assertNamesIn(tab, ".grid .name");

    await tab.page.goto(pathToFileURL("out.svg").href);
    const elements = await tab.page.evaluate(() =>
      [...document.querySelectorAll("*")].map((node) => node.localName),
    );
    assert.deepEqual(new Set(elements), new Set(["svg", "rect", "text", "g", "title"]));
    const titles = await tab.page.evaluate(() =>
      [...document.querySelectorAll("title")].map((node) => node.textContent),
    );
    for (const name of names)
      assert(
        titles.some((title) => title.startsWith(`${name} (`)),
        name,
      );
  },
  { viewport: { width: 2400, height: 700 } },
);
