import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { inBrowser } from "./harness.mjs";

function holdsSource(file) {
  const blocks = [...readFileSync(file, "utf8").matchAll(/id="data-[^"]*">([^<]*)/g)];
  return blocks.some(([, data]) => gunzipSync(Buffer.from(data, "base64")).includes("the hot line"));
}

const files = ["out.html", "crlf.html", "moved.html", "bare.html", "changed.html"];
assert.deepEqual(files.map(holdsSource), [true, true, true, false, false]);

await inBrowser(async (tab) => {
  for (const file of ["out.html", "crlf.html"]) {
    await tab.open(file, "#view=function");
    const code = ["void price(void) {", "    BURN(changed ? 45 : 15); /* the hot line */", "}"];
    assert.deepEqual(await tab.texts(".source .code"), code);
    assert.match((await tab.texts('tr[data-line="13"] td'))[0], /^\d+ ms$/);
  }
  await tab.click('[aria-label="Callers"] a:text-is("haggle")');
  assert.deepEqual((await tab.texts('tr[data-line="28"] td')).slice(2), ["4", "    price();"]);

  await tab.open("bare.html", "#view=function");
  assert.match(await tab.text(".caution"), /not in the page/);
  assert.match((await tab.texts('tr[data-line="13"] td'))[0], /^\d+ ms$/);
  await tab.open("changed.html", "#view=function");
  assert.match(await tab.text(".caution"), /changed since the recording/);
});
