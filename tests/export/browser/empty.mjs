import assert from "node:assert/strict";
import { inBrowser } from "./harness.mjs";

await inBrowser(async (tab) => {
  await tab.open("out.html");
  for (const view of await tab.texts(".tabs button")) {
    await tab.view(view);
    assert.doesNotMatch(await tab.text("main"), /^$|NaN|undefined|Infinity/, view);
  }
  await tab.view("Flame graph");
  assert.match(await tab.text("main .hint"), /No time was sampled/);
});
