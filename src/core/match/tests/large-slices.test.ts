import { expect, test } from "vitest";
import { Draft } from "../draft.ts";
import type { Case, Member } from "./brute-force.fixture.ts";
import { match } from "./cases.fixture.ts";

const NODES = 10_000;
const machines = Array.from({ length: NODES }, (_, i) => ({
  name: `n${i}`,
  zone: `z${Math.floor(i / 5000)}`,
  rack: `r${Math.floor(i / 18)}`,
  cpu: 8,
  memory: 8,
}));
const gang = (count: number, member: Partial<Member> = {}) =>
  Array.from({ length: count }, (_, index) => ({ app: "a", cpu: 8, memory: 1, index, ...member }));
const racks = (size) => [{ key: "rack", size }];
const driver = { app: "b", cpu: 1, memory: 1 };

/** The answer, and how often the matcher looked at a node's room for each node and pod. */
function counted(some: Partial<Case>, levels = []) {
  const { free } = Draft.prototype;
  let looks = 0;
  Draft.prototype.free = function (node, resource) {
    looks++;
    return free.call(this, node, resource);
  };
  try {
    const answer = match({ machines, residents: [], oneZone: false, ...some } as Case, "pack", levels);
    return { ...answer, looks: looks / (NODES + some.members.length) };
  } finally {
    Draft.prototype.free = free;
  }
}

test.each([
  ["in racks", { members: gang(8000), slices: racks(16) }],
  ["of two pods in zones", { members: gang(8000), slices: [{ key: "zone", size: 2 }] }],
  ["inside a required zone", { members: gang(4000), slices: racks(16), oneZone: true }],
  ["in few racks", { members: gang(4000), slices: racks(4), preferred: "rack" }],
  ["inside wider slices", { members: gang(4096), slices: [{ key: "zone", size: 1024 }, ...racks(16)] }],
  ["beside a driver", { members: [...gang(4000), driver], slices: racks(16) }],
  ["with a host port", { members: gang(4000, { cpu: 1, port: true }), slices: racks(16) }],
] as [string, Partial<Case>][])(
  "thousands of pods in slices %s take a few looks at each of 10,000 nodes",
  (_, some) => {
    const { kind, seats, looks } = counted(some, ["zone", "rack"]);
    expect(kind).toBe("fit");
    expect(looks).toBeLessThan(300);
    const inOrder = seats.filter(([{ index }]) => index !== undefined).sort(([a], [b]) => a.index - b.index);
    for (const { key, size } of some.slices)
      expect(
        inOrder.filter(([{ index }, on]) => on[key] !== inOrder[index - (index % size)][1][key]),
      ).toEqual([]);
    const crossings = inOrder.filter(([, { rack }], i) => rack !== inOrder[i - 1]?.[1].rack);
    expect(crossings).toHaveLength(new Set(inOrder.map(([, { rack }]) => rack)).size);
  },
);

test.each([
  ["too few racks take one", { members: gang(9000), slices: racks(10) }, "slices"],
  ["its last slice has no room", { members: gang(555 * 16 + 11), slices: racks(16) }, "slices"],
  [
    "a host port keeps a slice out of every rack",
    { members: gang(4000, { cpu: 1, port: true }), slices: racks(20) },
    "rules",
  ],
] as [string, Partial<Case>, string][])("a large gang is proved not to fit if %s", (_, some, kind) => {
  const answer = counted(some);
  expect(answer.kind).toBe(kind);
  expect(answer.looks).toBeLessThan(300);
});
