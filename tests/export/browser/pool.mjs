// A server with 100 idle threads, without them and with them.

import assert from "node:assert/strict";
import { inBrowser } from "./harness.mjs";

await inBrowser(async (tab) => {
  const hottest = () => tab.texts('[aria-label="Most self time"] a');
  await tab.open("out.html");
  assert.match(await tab.text(".sheet"), /left out 100 idle threads.*--idle/);
  assert((await hottest()).includes("render") && !(await hottest()).includes("pause"));
  assert.equal(await tab.page.locator(".tracks svg").count(), 1);

  await tab.open("all.html");
  assert.doesNotMatch(await tab.text(".sheet"), /idle threads/);
  assert.match((await hottest())[0], /pause/);
  assert.deepEqual(await tab.texts(".labels [title]"), ["server: 1 thread", "pool: 100 threads"]);
  await tab.click('.timeline button:text-is("Threads")');
  assert.equal(await tab.page.locator(".tracks svg").count(), 101);
});
