import { expect, test } from "vitest";

import { money } from "../src/index.js";

test("writes cents as euros", () => {
  expect(money(1250)).toBe("€12.50");
});
