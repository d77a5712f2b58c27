import { expect, test } from "vitest";
import { MINUTE } from "../core/base/duration.ts";
import { formatRange } from "./start-range.ts";

test.for([
  [20.5, 179.5, "in 20m to 3h"],
  [-5, 180, "within 3h"],
  [60, 60, "in 1h"],
  [-5, -1, "soon"],
])("from %d to %d minutes reads '%s'", ([from, until, text]) => {
  const [earliest, latest] = [from, until].map((minutes) => new Date(minutes * MINUTE).toISOString());
  expect(formatRange(earliest, latest, 0)).toBe(text);
});
