import { expect, test } from "vitest";
import { totalsOf } from "./totals.ts";

const DISK = "disk.deviceclass.resource.k8s.io/devices";

test("devices on the network count once, among whichever nodes are shown", () => {
  const nodes = ["a", "b", "c"].map((name) => ({ name, state: "ready", capacity: 0, bookings: [] }));
  const attached = [{ amounts: { [DISK]: 4 }, nodes: ["a", "b", "c"] }];
  const plan = { nodes, amounts: [{ [DISK]: 5 }], owners: [], attached };
  const capacityOf = (shown) => totalsOf(plan, shown, DISK).capacity;
  expect([nodes, nodes.slice(2), []].map(capacityOf)).toEqual([7, 5, 0]);
});

test("devices on the network are under maintenance only while all of their nodes are", () => {
  const nodes = Object.entries({ a: [10, 40], b: [20, 50], c: [30, 60] }).map(([name, [from, until]]) => ({
    name,
    state: "ready",
    capacity: 0,
    bookings: [["maintenance", null, 1, 0, from, until, false]],
  }));
  const attached = [{ amounts: { [DISK]: 4 }, nodes: ["a", "b", "c"] }];
  const { steps } = totalsOf({ nodes, amounts: [{ [DISK]: 5 }], owners: [], attached }, nodes, DISK);
  expect(Object.fromEntries(steps.map(([time, booked]) => [time, booked.at(-1)]))).toEqual({
    10: 1,
    20: 2,
    30: 7,
    40: 2,
    50: 1,
    60: 0,
  });
});

test("a node counts once under maintenances that lie over its work and over each other", () => {
  const bookings = [
    ["allocation", 0, 1, 1, -10, 100, false],
    ["maintenance", null, 1, 0, 50, 200, false],
    ["maintenance", null, 1, 0, 150, 200, false],
  ];
  const nodes = [{ name: "a", state: "ready", capacity: 0, bookings }];
  const plan = {
    nodes,
    amounts: [{ cpu: 8 }, { cpu: 6 }],
    owners: [["lab", "train", "group"]],
    attached: [],
  };
  const { steps } = totalsOf(plan, nodes, "cpu");
  expect(steps.map(([time, [, running, , , , maintenance]]) => [time, running, maintenance])).toEqual([
    [-10, 6, 0],
    [50, 6, 2],
    [100, 0, 8],
    [150, 0, 8],
    [200, 0, 0],
  ]);
});
