import { expect, test } from "vitest";
import type { Plan } from "../../src/api/capacity-schemas.ts";
import { fittingSpan } from "./frame.ts";

type Booked = [gpus: number, start: number, end: number | null];

function planOf(booked: readonly Booked[]): Plan {
  const bookings: Plan["nodes"][number]["bookings"] = booked.map(([, start, end], i) => [
    "allocation",
    null,
    1,
    i,
    start,
    end,
    false,
  ]);
  const amounts = booked.map(([gpu]) => ({ gpu }));
  return { at: "", owners: [], amounts, nodes: [{ name: "a", state: "ready", capacity: 0, bookings }] };
}

test.each<[string, Booked[], number]>([
  ["an idle cluster shows an hour", [], 3600],
  [
    "a small, long booking does not stretch it",
    [
      [32, 0, 100],
      [1, 0, 86_400],
    ],
    120,
  ],
  ["with none of the resource booked, the rest decide", [[0, 0, 200]], 240],
  [
    "a permanent booking counts only for its start",
    [
      [8, -50, null],
      [8, 100, null],
    ],
    240,
  ],
  ["it stops at 30 days", [[8, 0, 1e9]], 30 * 86_400],
])("the automatic span: %s", (_, booked, seconds) => {
  expect(fittingSpan(planOf(booked), "gpu")).toBe(seconds);
});
