import { expect, test } from "vitest";
import { Random } from "../../../sim/random.ts";
import { viewNow } from "../../timeline/view.ts";
import { MisfitWait } from "../misfit-wait.ts";
import { match } from "./cases.fixture.ts";

const machines = (count, cpu, more = (_i) => ({})) =>
  Array.from({ length: count }, (_, i) => ({ name: `n${i}`, cpu, memory: 100, ...more(i) }));
const pods = (count, cpu, rest = {}) =>
  Array.from({ length: count }, () => ({ app: "worker", cpu, memory: 0, ...rest }));
const zones = (size) => (i) => ({ zone: `z${Math.floor(i / size)}` });
const near = (app, key) => ({ near: { app, key } });
const master = (cpu, rest) => pods(1, cpu, { app: "master", ...rest });
const APART = { apart: { app: "worker", key: "name" } };
const SPREAD = { spread: { app: "worker", key: "zone", maxSkew: 1 } };
const pairs = (count, make) => Array.from({ length: count }, (_, i) => make(`disk-${i}`)).flat();

test.each([
  ["a pinned master and 64 workers", machines(65, 8), [master(1, { only: ["n0"] }), pods(64, 8)]],
  ["a pinned master and 3,000 workers", machines(3001, 8), [master(1, { only: ["n7"] }), pods(3000, 8)]],
  [
    "a pinned master and workers with a host port",
    machines(201, 9),
    [master(1, { only: ["n0"], port: true }), pods(200, 8, { port: true })],
  ],
  ["two roles that fill each node only together", machines(500, 10), [pods(500, 4), pods(1000, 3)]],
  ["the same, with a host port", machines(200, 10), [pods(200, 4, { port: true }), pods(400, 3)]],
  [
    "roles that are short of different resources",
    machines(300, 100),
    [pods(590, 40, { memory: 10 }), pods(590, 10, { memory: 40 })],
  ],
  [
    "100 pods that are each pinned, and one that is not",
    machines(101, 8),
    [master(8, {}), machines(100, 8).flatMap(({ name }) => pods(1, 4, { only: [name] }))],
  ],
  [
    "two pods that each need the other",
    machines(3, 8),
    [master(1, near("worker", "name")), pods(1, 1, near("master", "name"))],
  ],
  [
    "the same, where only the last zone holds them",
    machines(250, 8, (i) => ({ zone: `z${Math.min(5, Math.floor(i / 20))}` })),
    [master(1, near("worker", "zone")), pods(100, 8, near("master", "zone"))],
  ],
  [
    "100 servers that each need 3 clients, which need them",
    machines(100, 4),
    [pods(100, 1, { app: "server", ...near("worker", "name") }), pods(300, 1, near("server", "name"))],
  ],
  ["80 pairs that each share a disk", machines(80, 3), [pairs(80, (disk) => pods(2, 1, { disk }))]],
  [
    "the same, of two roles",
    machines(80, 5),
    [pairs(80, (disk) => [...pods(1, 2, { disk }), ...pods(1, 1, { disk })])],
  ],
])("there is a placement for %s", (_, machines, members) => {
  const { kind, matcher, demand, timeline, placement } = match({ machines, members: members.flat() });
  expect(kind).toBe("fit");
  expect(placement).toHaveLength(members.flat().length);
  expect(matcher.placer.verify(demand, viewNow(timeline, 0, 0), placement)).toHaveLength(placement.length);
});

test.each([
  ["a master that no worker leaves room for", machines(2000, 9), [master(2, {}), pods(2000, 8)]],
  ["two roles of which no node takes two", machines(999, 10), [pods(500, 7), pods(500, 6)]],
  [
    "two roles that want the same few nodes",
    machines(400, 8),
    [4, 5]
      .flatMap((cpu) => pods(70, cpu, { only: machines(100, 8).map(({ name }) => name) }))
      .concat(pods(200, 1)),
  ],
  [
    "more users of a host port than nodes",
    machines(300, 64),
    [master(1, { port: true }), pods(300, 2, { port: true })],
  ],
  ["more pods that shun each other than nodes", machines(300, 64), [pods(301, 1, APART)]],
  ["more than the smallest zone lets spread", machines(210, 1, zones(100)), [pods(40, 1, SPREAD)]],
  [
    "more than a zone, that must stay together",
    machines(300, 1, zones(100)),
    [pods(101, 1, near("worker", "zone"))],
  ],
  [
    "more than a zone, that need their master",
    machines(300, 1, zones(100)),
    [master(1, {}), pods(100, 1, near("master", "zone"))],
  ],
  ["more than a node, that share a disk", machines(1000, 8), [pods(9, 1, { disk: "data" })]],
  [
    "more disks than can be attached",
    machines(100, 8, () => ({ attachLimit: 1 })),
    [pairs(101, (disk) => pods(1, 1, { disk }))],
  ],
  [
    "more claims than volumes",
    machines(50, 8),
    [pods(51, 1, { volumes: machines(50, 8).map(({ name }) => `${name}/1`) })],
  ],
  ["two users of a ReadWriteOncePod claim", machines(1000, 8), [pods(2, 1, { sole: "data" }), pods(100, 1)]],
])("it is proved that there is none for %s", (_, machines, members) => {
  expect(["packing", "rules"]).toContain(match({ machines, members: members.flat() }).kind);
});

test("a gang that was made by filling hundreds of nodes to the brim is seldom given up, and never refused", () => {
  const kinds = [];
  for (let seed = 1; seed <= Number(process.env.BERTH_MATCHER_SEEDS ?? 2000) / 100; seed++) {
    const random = new Random(seed);
    const cluster = machines(random.int(50, 300), 0, () => ({ cpu: random.pick([32, 64]), memory: 64 }));
    const roles = Array.from({ length: random.int(2, 4) }, () => ({
      app: "worker",
      cpu: random.int(4, 24),
      memory: random.int(4, 24),
      only: random.chance(0.4) ? cluster.flatMap(({ name }) => (random.chance(0.5) ? name : [])) : undefined,
    }));
    const members = cluster.flatMap(({ name, cpu, memory }) =>
      Array.from({ length: 20 }, () => random.pick(roles)).filter((role) => {
        const fits = role.cpu <= cpu && role.memory <= memory && (role.only?.includes(name) ?? true);
        if (fits) [cpu, memory] = [cpu - role.cpu, memory - role.memory];
        return fits;
      }),
    );
    kinds.push(match({ machines: cluster, members }).kind);
  }
  const missed = kinds.filter((kind) => kind !== "fit");
  expect(missed).toEqual(missed.map(() => "undecided"));
  expect(missed.length / kinds.length).toBeLessThanOrEqual(0.05);
}, 600_000);

test("a search that gives up says so, and does not say never", () => {
  // Each of these three shuns the next, so they need three zones, which no count shows.
  const shunning = ["a", "b", "c"].flatMap((app, i) =>
    pods(10, 1, { app, apart: { app: "bca"[i], key: "zone" } }),
  );
  const misfit = match({ machines: machines(40, 8, zones(20)), members: shunning });
  expect(new MisfitWait(misfit, "empty")).toMatchObject({
    reason: "Resources",
    message: expect.stringMatching(
      /^Waiting for room: the search .* gave up, though there may be one \(.*anti-affinity/,
    ),
  });
});
