// The page's numbers, against the vectors that src/report/units.rs is tested with.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const asModule = (text) => `data:text/javascript,${encodeURIComponent(text)}`;

// The real data.js needs a browser.
const data = asModule('export const page = { unit: "seconds" };');
const format = await import(asModule(read("../../web/format.js").replace("./data.js", data)));
const vectors = JSON.parse(read("../fixtures/units.json"));

for (const [seconds, shared, text = shared] of vectors.seconds)
  assert.equal(format.time(seconds), text.replace(/(?<=\d)(?=\D*s$)/, " "));
for (const [value, shared, text = shared] of vectors.percent) assert.equal(format.percent(value), `${text}%`);
for (const [digits, text] of vectors.count) assert.equal(format.count(digits), text);
