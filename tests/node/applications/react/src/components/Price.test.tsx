import { render, screen } from "@testing-library/react";

import { Price } from "./Price";

test("shows dollars", () => {
  render(<Price cents={250} />);
  expect(screen.getByText("$2.50").className).toBe("price");
});
