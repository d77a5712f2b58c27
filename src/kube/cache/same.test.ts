import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isSame } from "./same.ts";

test("it agrees with isDeepStrictEqual", () => {
  // So few keys and values that pairs are often equal, or nearly so.
  const values = [fc.constantFrom(undefined, null, 0, Number.NaN, "a")];
  const key = fc.constantFrom("a", "b", "constructor");
  const anything = fc.anything({ key, values, maxDepth: 2, maxKeys: 2, withMap: true, withSet: true });
  fc.assert(
    fc.property(anything, anything, (a, b) => {
      expect(isSame(a, b)).toBe(isDeepStrictEqual(a, b));
      expect(isSame(a, structuredClone(a))).toBe(true);
    }),
    { numRuns: 3000 },
  );
});
