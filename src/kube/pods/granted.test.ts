import { expect, test } from "vitest";
import { keepMarks } from "../objects/marks.ts";
import { briefingAnnotations } from "./briefing.ts";
import { readGranted } from "./granted.ts";

const grant = (pool, lease?) => ({ pool, type: pool, count: 2, lease, attributes: {} });
const roundTrip = (grants) => readGranted(keepMarks(briefingAnnotations({}, grants)));

test("a pod's pools and leases are read back as they were told", () => {
  expect(roundTrip([grant("bench"), grant("spot", "a-1")])).toEqual({
    pools: ["bench", "spot"],
    leases: [{ pool: "spot", id: "a-1", count: 2 }],
  });
});

test("of a hundred leases, the newest are told", () => {
  const ids = Array.from({ length: 100 }, (_, i) => `${"a".repeat(58)}-${i}`);
  const { leases } = roundTrip(ids.map((id) => grant("spot", id)));
  expect(leases.map(({ id }) => id)).toEqual(ids.slice(-5));
});

test.each(["", "{", "7", '[{"pool":"spot","id":"..","count":1}]'])("the leases %j count as none", (text) => {
  expect(readGranted({ "berth.dev/backend": "spot", "berth.dev/leases": text })).toEqual({
    pools: ["spot"],
    leases: [],
  });
});
