import { withTax } from "../src/index.js";

test("adds a fifth", () => {
  expect(withTax(1000)).toBe(1200);
});
