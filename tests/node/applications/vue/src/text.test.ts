import { plural } from "./text";

test("counts", () => expect(plural(2)).toBe("tasks"));
