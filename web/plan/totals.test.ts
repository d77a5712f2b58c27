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
