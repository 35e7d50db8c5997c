import assert from "node:assert/strict";
import { inBrowser } from "./harness.mjs";

async function assertEveryViewIsSmall(tab) {
  for (const view of await tab.texts(".tabs button")) {
    await tab.view(view);
    assert((await tab.page.locator("body *").count()) < 2000, view);
  }
}

await inBrowser(async (tab) => {
  await tab.open("wide.html");
  await assertEveryViewIsSmall(tab);
  await tab.view("Functions");
  assert.match(await tab.text(".tools [role=status]"), /^100,0\d\d functions$/);
  await tab.search("f9");
  await tab.click('.head button:text-is("Function")');
  await tab.press("2", "End");
  assert.equal(await tab.text('.row[aria-selected="true"] .name'), "f99999");
  await tab.view("Call graph");
  assert.equal(await tab.text(".node.selected title"), "f99999");
  await tab.view("Function");
  await tab.click('[aria-label="Callers"] a');
  assert.equal((await tab.rows('[aria-label="Callees"]')).length, 6);
  await tab.click('button:has-text("Show 100 more")');
  assert.equal((await tab.rows('[aria-label="Callees"]')).length, 106);

  await tab.open("deep.html");
  await assertEveryViewIsSmall(tab);
  await tab.view("Flame graph");
  for (let step = 0; !(await tab.texts(".frame")).includes("bottom"); step++) {
    assert(step < 10);
    await tab.click('button:has-text("go deeper")');
  }
  assert.match((await tab.texts(".flame .frame"))[0], /^all \(levels not shown: 2,\d\d\d\)$/);
  assert(tab.page.url().split("#")[1].length < 60);
});
