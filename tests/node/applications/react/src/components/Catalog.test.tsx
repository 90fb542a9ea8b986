import { render, screen } from "@testing-library/react";

import { Catalog } from "./Catalog";

jest.mock("@/api", () => ({ fetchProducts: async () => [{ name: "Tea", cents: 300 }] }));

test("lists the products", async () => {
  render(<Catalog />);
  expect((await screen.findByRole("listitem")).textContent).toBe("Tea $3.00");
});
