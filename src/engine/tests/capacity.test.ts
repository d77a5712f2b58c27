import { describe, expect, test } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, shape, times } from "./stage.fixture.ts";

const WAYS = [
  shape("2x8", times(2, gpus(8))),
  shape("8x2", times(8, gpus(2))),
  shape("16x1", times(16, gpus(1))),
];
const seats = {
  name: "seats",
  type: "seat",
  attributes: {},
  rank: 0,
  headroom: 0,
  source: { kind: "fixed", capacity: 2 },
};

describe("a capacity query", () => {
  test("respects fragmentation, and says when the rest would start", async () => {
    const stage = new Stage(nodes(4, { gpu: 8 }), { nodePolicy: "spread" });
    await stage.job("running", times(4, gpus(3)), { limit: "30m" });
    expect(await stage.query([...WAYS, shape("1x16", [gpus(16)])])).toMatchObject([
      { name: "2x8", fits: "later", estimatedStart: ms("30m") },
      { name: "8x2", fits: "now" },
      { name: "16x1", fits: "now" },
      { name: "1x16", fits: "never", message: expect.stringContaining("4 nodes short of nvidia.com/gpu") },
    ]);
  });

  test("gives up the estimates that cost too much, and still makes the easy ones", async () => {
    const stage = new Stage([...nodes(32, { gpu: 8 }), ...nodes(1000, {}).slice(32)]);
    for (let i = 0; i < 32; i++) stage.plan(`running-${i}`, [gpus(8)], { limit: `${1 + i}m` }).start();
    await stage.pass();
    // Each role has room once one node is free, and the gang only once all are.
    const roles = Array.from({ length: 32 }, (_, i) => gpus(5, { graceMs: i }));
    const fits = await stage.query([...times(5, shape("hard", roles)), shape("easy", [gpus(5)])]);
    expect(fits[0]).toMatchObject({ fits: "later", estimatedStart: ms("32m") });
    expect(fits[4]).toEqual({ name: "hard", fits: "later", message: expect.stringContaining("too large") });
    expect(fits[5]).toMatchObject({ fits: "later", estimatedStart: ms("1m") });
  });

  test("lets only a shape that ends in time into reserved room", async () => {
    const stage = new Stage(nodes(2, { gpu: 8 }));
    await stage.job("running", [gpus(8)], { limit: "30m" });
    await stage.job("wide", times(2, gpus(8)), { limit: "1h" });
    const small = [shape("small", [gpus(1)])];
    expect(await stage.query(small, { limit: "30m" })).toMatchObject([{ fits: "now" }]);
    expect(await stage.query(small, { limit: "31m" })).toMatchObject([
      { fits: "later", estimatedStart: ms("90m") },
    ]);
    expect(await stage.query(small, { priority: 1 })).toMatchObject([{ fits: "now" }]);
  });

  test("respects selectors, topology and pools", async () => {
    const stage = new Stage(
      nodes(4, { gpu: 1 }, (i) => ({ rack: `r${i >> 1}` })),
      { pools: [seats] },
    );
    const elsewhere = gpus(1, { nodeRules: { required: [[{ labels: selectorFor({ rack: "r9" }) }]] } });
    await stage.job("licensed", [cpus(1)], {
      limit: "5m",
      pools: { once: { seat: 1 }, each: {}, require: {} },
    });
    const fits = await stage.query([
      shape("selector", [elsewhere]),
      shape("rack", times(3, gpus(1)), { topology: { required: "rack" } }),
      shape("one seat", [gpus(1)], { pools: { seat: 1 } }),
      shape("two seats", [gpus(1)], { pools: { seat: 2 } }),
      shape("three seats", [gpus(1)], { pools: { seat: 3 } }),
    ]);
    expect(fits.map((fit) => fit.fits)).toEqual(["never", "never", "now", "later", "never"]);
  });

  test("counts the most pods that would start now", async () => {
    const stage = new Stage(
      nodes(4, { gpu: 8 }, (i) => ({ rack: `r${i >> 1}` })),
      { nodePolicy: "spread" },
    );
    await stage.job("running", times(4, gpus(3)));
    const shapes = [...WAYS, shape("rack", [gpus(2)], { topology: { required: "rack" } })];
    expect((await stage.query(shapes, { most: true })).map(({ most }) => most)).toEqual([0, 8, 20, 4]);
  });

  test("keeps to what a ResourceQuota would admit, as a hold does", async () => {
    const stage = new Stage(nodes(4, { gpu: 8 }));
    const under = (excess?) => ({
      ...shape("s", times(3, gpus(1))),
      quota: { mostPods: excess ? 2 : 5, excess },
    });
    const [full, small] = [false, true].map((final) => under({ message: "Quota.", final }));
    await stage.pass();
    expect(await stage.query([under(), full, small], { most: true })).toMatchObject([
      { fits: "now", most: 5 },
      { fits: "later", most: 2, message: "Quota." },
      { fits: "never", most: 2 },
    ]);
    expect(await stage.hold("h", [full])).toMatchObject({ denied: "quota", message: "Quota." });
  });

  test('never says "never" of nodes where an autoscaler adds them', async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }), { autoscaling: { provisioningMs: ms("5m") } });
    await stage.job("wide", times(2, gpus(8)));
    expect(await stage.query([WAYS[0]])).toMatchObject([
      { fits: "later", message: expect.stringMatching(/more nodes/) },
    ]);
    expect(stage.group("wide").wait).toMatchObject({ reason: "Resources", moreNodesHelp: true });
  });
});

test("usage and the plan show what runs, what is held and what is reserved", async () => {
  const cluster = nodes(5, { gpu: 8 });
  const stage = new Stage(cluster);
  stage.cluster.setNode({ ...cluster[4], cordoned: true });
  await stage.job("running", [gpus(8)], { limit: "30m" });
  await stage.hold("h", [shape("some", [gpus(2)])], { limit: "1h" });
  await stage.job("wide", times(3, gpus(8)), { limit: "1h" });
  const { capacity } = stage.scheduler;
  const usage = await stage.answer(capacity.usage());
  expect(usage[GPU]).toEqual({ total: 40, used: 8, held: 2, reserved: 16, unavailable: 8, free: 6 });
  const plan = await stage.answer(capacity.plan());
  expect(plan.slice(0, 2).map(({ bookings }) => bookings)).toMatchObject([
    [
      { kind: "allocation", name: "running", end: ms("30m") },
      { kind: "reservation", name: "wide", start: ms("30m"), end: ms("90m") },
    ],
    [{ kind: "hold", name: "h", end: ms("70m") }],
  ]);
});

test("each shape is judged with its own priority and right to preempt, unless the query states a priority", async () => {
  const stage = new Stage(nodes(1, { gpu: 8 }));
  await stage.job("running", [gpus(8)], { priority: 5, limit: "1h" });
  const shapes = [{}, { priority: 9 }, { priority: 9, preempts: false }].map((terms, i) =>
    shape(`${i}`, [gpus(8)], terms),
  );
  const preempting = async (priority) =>
    (await stage.query(shapes, { priority })).map(({ message }) => message.includes("preempting"));
  expect(await preempting(undefined)).toEqual([false, true, false]);
  expect(await preempting(0)).toEqual([false, false, false]);
});

test("the pods of a shape that share a ReadWriteOnce volume must fit on one node, and their hold keeps only room", async () => {
  const stage = new Stage(nodes(2, { gpu: 2 }));
  const volumes = {
    attachments: [],
    exclusive: [],
    open: [],
    oneNode: [{ key: "default/data", attached: true }],
  };
  const sharing = (count) => {
    const plain = shape(`${count}`, times(count, gpus(1)));
    return { ...plain, roles: [{ ...plain.roles[0], volumes }] };
  };
  await stage.pass();
  expect(await stage.query([sharing(2), sharing(3)], { most: true })).toMatchObject([
    { fits: "now", most: 2 },
    { fits: "never", message: expect.stringContaining("ReadWriteOnce") },
  ]);
  await stage.hold("h", [sharing(2)]);
  expect(await stage.query([sharing(2)])).toMatchObject([{ fits: "now" }]);
});
