import { expect, test } from "vitest";
import { manifestsIn } from "./documents.ts";

test.for([
  ["yes", true],
  ["off", false],
  ['"no"', "no"],
  ["0755", 0o755],
  ["1.5", 1.5],
  [".5", 0.5],
  ["1e3", 1000],
  ["e2", "e2"],
  ["E5", "E5"],
  [".", "."],
  ["._", "._"],
  ["2026-01-02", "2026-01-02"],
  ["12:30", "12:30"],
])("%s is read as kubectl reads it", ([written, value]) => {
  expect(manifestsIn(`apiVersion: v1\nkind: Thing\nspec: ${written}`)[0].spec).toBe(value);
});
