// Checks a file against the schema that speedscope publishes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import Ajv from "ajv";

const schema = createRequire(import.meta.url)("speedscope/dist/release/file-format-schema.json");
const validate = new Ajv().compile(schema);
assert(validate(JSON.parse(readFileSync(process.argv[2], "utf8"))), JSON.stringify(validate.errors));
