import { expect, test } from "vitest";
import { Random } from "../../sim/random.ts";
import { atOnce, sortInSteps } from "./steps.ts";

test.for([0, 1, 1024, 1025, 5000])("a sort of %i items in steps keeps equal ones in order", (length) => {
  const random = new Random(length);
  const items = Array.from({ length }, (_, id) => ({ id, key: random.int(0, 20) }));
  const compare = (a, b) => a.key - b.key;
  expect(atOnce(sortInSteps(items, compare))).toEqual(items.toSorted(compare));
});
