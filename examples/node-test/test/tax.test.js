import assert from "node:assert/strict";
import { test } from "node:test";

import { withTax } from "../src/index.js";

test("adds a fifth", () => {
  assert.equal(withTax(1000), 1200);
});
