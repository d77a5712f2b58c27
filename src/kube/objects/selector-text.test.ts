import { expect, test } from "vitest";
import { matches } from "../../core/model/labels.ts";
import { formatSelector, parseSelector } from "./selector-text.ts";

const NODE = { rack: "r1", "example.com/gpu": "" };

test.for<[string, boolean]>([
  ["rack=r1", true],
  [" rack == r2 ", false],
  ["rack!=r1", false],
  ["zone!=a", true],
  ["example.com/gpu=", true],
  ["example.com/gpu,! spot", true],
  ["!rack", false],
  ["rack in (r0, r1),zone notin (a,b)", true],
  ["rack notin(r0,r1)", false],
])("%j is read as kubectl reads it, and written back", ([text, chosen]) => {
  const selector = parseSelector(text)!;
  expect(matches(selector, NODE)).toBe(chosen);
  expect(parseSelector(formatSelector(selector))).toEqual(selector);
});

test.for(["", "rack=r1,", "rack=r1 zone=a", "=r1", "rack in (r1", "rack in (r 1)", "rack=r*", "!rack=r1"])(
  "%j is no selector",
  (text) => expect(parseSelector(text)).toBeUndefined(),
);
