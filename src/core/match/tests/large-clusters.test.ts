import { expect, test, vi } from "vitest";
import { Random } from "../../../sim/random.ts";
import { viewLater, viewNow } from "../../timeline/view.ts";
import { match } from "./cases.fixture.ts";

const RULES = {
  plain: {},
  "anti-affinity": { apart: { app: "worker", key: "name" } },
  "zone anti-affinity": { apart: { app: "worker", key: "zone" } },
  "zone spread": { spread: { app: "worker", key: "zone", maxSkew: 1 } },
};
const workers = (count, rules) =>
  Array.from({ length: count }, () => ({ app: "worker", cpu: 2, memory: 1, ...RULES[rules] }));
const cluster = (cpuOf) =>
  Array.from({ length: 600 }, (_, i) => ({ name: `n${i}`, zone: `z${i % 4}`, cpu: cpuOf(), memory: 64 }));
const nodesOf = ({ placement }) => placement.map(({ node }) => node.name);

function onAllNodes({ matcher, demand, timeline }) {
  const nodes = demand.roles.map(({ role }) => timeline.present.census(role).nodes());
  return matcher.attempt(demand, viewNow(timeline, 0, 0), nodes);
}

test.for(["plain", "anti-affinity", "zone spread"])(
  "a gang (%s) gets the same nodes from a shortlist as from all",
  (rules) => {
    for (const [seed, policy] of ["pack", "spread", "pack", "spread"].entries()) {
      const random = new Random(seed + 1);
      const machines = cluster(() => random.pick([8, 16]));
      const residents = machines
        .filter(() => random.chance(0.5))
        .map((machine) => [{ app: "other", cpu: random.int(1, 8), memory: random.int(0, 32) }, machine]);
      const found = match({ machines, residents, members: workers(random.int(2, 20), rules) }, policy);
      expect(nodesOf(found)).toEqual(nodesOf(onAllNodes(found)));

      const attempt = vi.spyOn(found.matcher, "attempt");
      found.matcher.now(found.demand, 0, 0);
      expect(attempt).toHaveBeenCalledOnce();
      expect(attempt.mock.calls[0][2][0].length).toBeLessThan(100);
    }
  },
);

test.for(["plain", "anti-affinity"])(
  "a gang (%s) that needs one zone gets the same one from a shortlist",
  (rules) => {
    for (let seed = 1; seed <= 4; seed++) {
      const random = new Random(seed);
      const machines = cluster(() => random.pick([4, 16])).map((some, i) => ({
        ...some,
        zone: `z${i % 60}`,
      }));
      const found = match({ machines, oneZone: true, members: workers(random.int(2, 10), rules) });
      expect(nodesOf(found)).toEqual(nodesOf(onAllNodes(found)));

      const attempt = vi.spyOn(found.matcher, "attempt");
      found.matcher.now(found.demand, 0, 0);
      expect(attempt.mock.calls.map(([, , [nodes]]) => nodes.length)).toEqual([40]);
    }
  },
);

test("a launcher that fits anywhere leaves its workers the tightest zone", () => {
  const machines = Array.from({ length: 10 }, (_, zone) =>
    Array.from({ length: 42 + zone }, (_, i) => ({
      name: `n${zone}-${i}`,
      zone: `z${zone}`,
      cpu: i < 40 ? 1 : 3,
      memory: 64,
    })),
  ).flat();
  const found = match({
    machines,
    oneZone: true,
    members: [{ app: "launcher", cpu: 1, memory: 1 }, ...workers(2, "plain")],
  });
  expect(nodesOf(found)).toEqual(nodesOf(onAllNodes(found)));
  expect(found.seats.map(([, { zone }]) => zone)).toEqual(["z0", "z0", "z0"]);
});

test.for(["anti-affinity", "zone anti-affinity", "zone spread"])(
  "counts by domain refuse a gang with %s only if a search does",
  (rules) => {
    const fits = new Set();
    for (let seed = 1; seed <= 12; seed++) {
      const random = new Random(seed);
      const machines = cluster(() => (random.chance(0.012) ? random.pick([4, 8]) : 1));
      const size = rules === "zone anti-affinity" ? random.int(3, 5) : random.int(3, 12);
      const found = match({ machines, members: workers(size, rules) });
      const placeable = onAllNodes(found).kind === "fit";
      expect(found.kind === "fit").toBe(placeable);
      expect(found.matcher.earliest(found.demand, 0, Infinity) !== undefined).toBe(placeable);
      fits.add(found.kind);
    }
    expect([...fits]).toEqual(expect.arrayContaining(["fit", "rules"]));
  },
);

test("a gang that needs one zone is given the first time at which any zone holds it", () => {
  const starts = new Set();
  for (let seed = 1; seed <= 20; seed++) {
    const random = new Random(seed);
    const machines = cluster(() => random.pick([2, 4])).map((some, i) => ({ ...some, zone: `z${i % 60}` }));
    const residents = machines.flatMap((machine) =>
      Array(machine.cpu).fill([{ app: "other", cpu: 1, memory: 1 }, machine]),
    );
    const launchers = Array(seed % 2).fill({ app: "launcher", cpu: 1, memory: 1 });
    const members = [...launchers, ...workers(random.int(2, 12), "plain")];
    const { matcher, demand, timeline, kind } = match({ machines, residents, oneZone: true, members });
    const { nodes } = timeline.graph;
    for (const booking of nodes.flatMap(({ bookings }) => [...bookings]))
      timeline.amend(booking, { end: random.int(1, 40) });

    const everywhere = demand.roles.map(() => nodes);
    const fitsAt = (at) =>
      matcher.attempt(demand, viewLater(timeline, at, at + 1), everywhere).kind === "fit";
    const first = timeline.endings.times.find(fitsAt);
    expect([kind, matcher.earliest(demand, 0, Infinity).at]).toEqual(["room", first]);
    expect(matcher.earliest(demand, 0, first - 1)).toBeUndefined();
    starts.add(first);
  }
  expect(starts.size).toBeGreaterThan(5);
});

test("a gang that has room in no one zone is refused by counting", () => {
  const machines = cluster(() => 2).map((some, i) => ({ ...some, zone: `z${i % 60}` }));
  const { matcher, demand } = match({ machines, oneZone: true, members: workers(11, "plain") });
  const attempt = vi.spyOn(matcher, "attempt");
  expect(matcher.now(demand, 0, 0)).toEqual({ kind: "topology", key: "zone" });
  expect(attempt).not.toHaveBeenCalled();
});
