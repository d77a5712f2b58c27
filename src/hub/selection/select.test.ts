import { describe, expect, test } from "vitest";
import { groupBy } from "../../core/base/collections.ts";
import { HOUR, MINUTE } from "../../core/base/duration.ts";
import { GPU, gang, TestHub } from "../dispatch/test-hub.fixture.ts";
import type { RuleSpec } from "./rules.ts";

const CHEAPEST: RuleSpec[] = [{ algorithm: "constraint", minimize: "state.price" }];
const EARLIEST: RuleSpec[] = [{ algorithm: "earliest" }];

const nodes = (count: number, rest: object = {}) => ({
  count,
  capacity: { [GPU]: 8 },
  bookings: [],
  ...rest,
});
const cluster = (...sets: object[]) => ({ berth: { nodes: sets } });
/** One node for each time, busy until then. */
const busy = (...ends: (number | undefined)[]) =>
  cluster(nodes(ends.length, { bookings: ends.map((end, node) => ({ node, requests: { [GPU]: 8 }, end })) }));

function tally(hub: TestHub, jobs: number, asked: Parameters<TestHub["submit"]>[0]): Record<string, number> {
  const placed = groupBy(
    Array.from({ length: jobs }, () => hub.submit(asked)),
    ({ cluster }) => cluster,
  );
  return Object.fromEntries(Array.from(placed, ([name, all]) => [name, all.length]));
}

describe("which clusters could ever run a job", () => {
  test("nodes count one by one, and a cluster that reports none is given the benefit", () => {
    const small = cluster(nodes(8, { capacity: { [GPU]: 4 } }));
    const hub = new TestHub({
      small: { ...small, price: 1 },
      large: { ...cluster(nodes(2)), price: 2 },
      opaque: { price: 3 },
    });
    const job = hub.submit({ shapes: [gang(2)], selection: CHEAPEST });
    expect(hub.verdicts(job)).toEqual({
      large: "won: 2",
      opaque: "outranked: 3",
      small: expect.stringMatching(/^unfit: .*gpu/),
    });
  });

  test.each([
    [
      "a selector",
      gang(2, 8, {}, { nodeSelector: { model: "h100" } }),
      { labels: { model: "a100" } },
      { labels: { model: "h100" } },
    ],
    ["a taint", gang(2), { taints: [{ key: "reserved", effect: "NoSchedule" }] }, {}],
    ["a required topology", gang(2, 8, { requiredTopology: "rack" }), {}, { labels: { rack: "1" } }],
  ])("%s is honoured", (_, shape, wrong, right) => {
    const hub = new TestHub({ wrong: cluster(nodes(2, wrong)), right: cluster(nodes(2, right)) });
    expect(hub.verdicts(hub.submit({ shapes: [shape] }))).toEqual({
      right: "won: 0",
      wrong: expect.stringMatching(/^unfit/),
    });
  });

  test("a label that the report omits is not held against it", () => {
    const hub = new TestHub({ a: { berth: { nodes: [nodes(1)], omittedLabels: ["host"] } } });
    expect(hub.submit({ shapes: [gang(1, 8, {}, { nodeSelector: { host: "n7" } })] }).cluster).toBe("a");
  });

  test("a pool must have the size and the attributes", () => {
    const having = (total: number, vendor: string) => ({
      berth: { nodes: [nodes(1)], pools: [{ name: "q", type: "qpu", total, attributes: { vendor } }] },
    });
    const hub = new TestHub({
      none: cluster(nodes(1)),
      few: having(1, "ibm"),
      other: having(2, "aws"),
      right: having(2, "ibm"),
    });
    const job = hub.submit({
      shapes: [gang(1, 8, { groupResources: { qpu: 2 }, require: { vendor: "ibm" } })],
    });
    const unfit = "unfit: No pool of type qpu suits it.";
    expect(hub.verdicts(job)).toEqual({ right: "won: 0", none: unfit, few: unfit, other: unfit });
  });

  test("the first shape that fits is the one assigned", () => {
    const job = new TestHub({ a: cluster(nodes(2)) }).submit({
      shapes: [gang(1, 16), gang(2, 8), gang(4, 4)],
    });
    expect(job.shape).toBe("2x8");
  });

  test("kinds, namespaces and a faulty report each rule out one cluster", () => {
    const hub = new TestHub({
      a: { berth: { kinds: ["v1/Pod"] } },
      b: { berth: { namespaces: ["ml"] } },
      c: { berth: { maxJobs: "3" } },
      d: {},
    });
    expect(hub.verdicts(hub.submit())).toEqual({
      a: "unfit: it does not take payload",
      b: "unfit: it takes no jobs in namespace default",
      c: expect.stringMatching(/^error: its state is faulty: berth.maxJobs/),
      d: "won",
    });
  });
});

describe("constraint", () => {
  test("each cluster's verdict says why, best first", () => {
    const hub = new TestHub({
      vague: { up: true },
      down: { up: false, price: 0 },
      dear: { up: true, price: 9 },
      worded: { up: true, price: "low" },
      fair: { up: true, price: 2 },
      cheap: { up: true, price: 0.5 },
    });
    const job = hub.submit({
      selection: [{ algorithm: "constraint", filter: "state.up", minimize: "state.price" }],
    });
    expect(Object.entries(hub.verdicts(job))).toEqual([
      ["cheap", "won: 0.5"],
      ["fair", "outranked: 2"],
      ["dear", "outranked: 9"],
      ["down", "filtered: the filter is false"],
      ["vague", expect.stringMatching(/^error: value: .*price/)],
      ["worded", "error: value: it does not give a number"],
    ]);
  });

  test("a later rule is tried only if the one before leaves nothing", () => {
    const hub = new TestHub({ a: { price: 2, speed: 1 }, b: { price: 3, speed: 5 } });
    const selection: RuleSpec[] = [
      { algorithm: "constraint", filter: "state.price <= job.budget" },
      { algorithm: "constraint", maximize: "state.speed" },
    ];
    const decide = (budget: number) => hub.decision(hub.submit({ selection, attributes: { budget } }));
    expect(decide(2)).toMatchObject({ cluster: "a", rule: 1 });
    expect(decide(1)).toMatchObject({ cluster: "b", rule: 2 });
  });

  test("a burst passes no limit, whether in a filter or in maxJobs", () => {
    const hub = new TestHub({ a: { price: 1, most: 3 }, b: { price: 2, most: 9, berth: { maxJobs: 2 } } });
    const selection: RuleSpec[] = [
      { algorithm: "constraint", filter: "assigned < state.most", minimize: "state.price" },
    ];
    expect(tally(hub, 9, { selection })).toEqual({ a: 3, b: 2, null: 4 });
  });

  test("equals share a burst", () => {
    expect(tally(new TestHub({ a: { price: 1 }, b: { price: 1 } }), 10, { selection: CHEAPEST })).toEqual({
      a: 5,
      b: 5,
    });
  });
});

describe("earliest", () => {
  test("a gang waits for its last node, and never for one that is taken for good", () => {
    const hub = new TestHub({
      late: busy(10, 900),
      soon: busy(600, 600),
      stuck: busy(1, undefined),
      silent: {},
    });
    hub.pass(MINUTE);
    expect(hub.verdicts(hub.submit({ shapes: [gang(2)], selection: EARLIEST }))).toEqual({
      soon: "won: 540",
      late: "outranked: 840",
      stuck: expect.stringMatching(/^error: .*never end/),
      silent: "error: value: the cluster reports no plan",
    });
  });

  test("a short job fits before a reservation, and a long one after", () => {
    const state = cluster(nodes(1, { bookings: [{ requests: { [GPU]: 8 }, start: 600, end: 1200 }] }));
    const wait = (timeLimitMs: number) => {
      const hub = new TestHub({ a: state });
      return hub.verdicts(hub.submit({ shapes: [gang(1)], timeLimitMs })).a;
    };
    expect([wait(5 * MINUTE), wait(HOUR)]).toEqual(["won: 0", "won: 1200"]);
  });

  test("the cluster's own line goes first", () => {
    const waiting = [{ pods: 1, requests: { [GPU]: 8 }, seconds: 100 }];
    const hub = new TestHub({ a: { berth: { ...busy(50).berth, waiting } } });
    expect(hub.verdicts(hub.submit({ shapes: [gang(1)] })).a).toBe("won: 150");
  });

  test("a burst between two reports is shared by size", () => {
    const hub = new TestHub({ large: cluster(nodes(6)), small: cluster(nodes(2)) });
    expect(tally(hub, 24, { shapes: [gang(1)] })).toEqual({ large: 18, small: 6 });
  });

  test("a job counts until a report can show it, and not twice after", () => {
    const hub = new TestHub({ a: cluster(nodes(1)) });
    const first = hub.submit({ shapes: [gang(1)] });
    const wait = () => {
      const probe = hub.submit({ shapes: [gang(1)] });
      const { a } = hub.verdicts(probe);
      hub.say(probe, "accepted", "cancelled");
      return a;
    };
    hub.say(first, "accepted");
    hub.report("a", cluster(nodes(1)));
    expect(wait()).toBe("won: 3600");
    hub.say(first, "queued");
    hub.report("a", busy(3000));
    expect(wait()).toBe("won: 3000");
  });
});

test("random is even among those that pass its filter", () => {
  const hub = new TestHub({ a: { ok: true }, b: { ok: true }, c: { ok: false } });
  const counts = tally(hub, 1000, { selection: [{ algorithm: "random", filter: "state.ok" }] });
  expect(Object.keys(counts).sort()).toEqual(["a", "b"]);
  expect(Math.abs(counts.a! - 500)).toBeLessThan(60);
});
