import { act, renderHook } from "@testing-library/react";

import { useCart } from "./useCart";

test("adds", () => {
  const { result } = renderHook(useCart);
  act(() => result.current.add(5));
  expect(result.current.total).toBe(5);
});
