import { sum } from "./money";

test("sums", () => expect(sum([1, 2])).toBe(3));
