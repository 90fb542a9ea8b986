import assert from "node:assert/strict";
import { test } from "node:test";

import { money } from "../src/index.js";

test("writes cents as euros", () => {
  assert.equal(money(1250), "€12.50");
});
