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
