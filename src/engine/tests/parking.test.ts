import { afterEach, describe, expect, test, vi } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { Ahead } from "../../core/queue/ahead.ts";
import { Bucket } from "../../core/queue/bucket.ts";
import { roleOf } from "../../sim/job.ts";
import { Random } from "../../sim/random.ts";
import { sharing, tenant } from "./sharing.fixture.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

// A pass does not read the parts of a long line that are as they were.

afterEach(() => vi.restoreAllMocks());

/** What happens to the pods of a long line that keeps changing, and why the rest wait. */
async function play(seed) {
  const random = new Random(seed);
  const cluster = nodes(12, { gpu: 8 }, (i) => ({ rack: `r${i % 3}` }));
  const limits = sharing([tenant("capped", { limit: { [GPU]: 24 } })]);
  const stage = new Stage(cluster, { shortestFirst: true, forecastDepth: 0, ...(seed % 2 && limits) });
  const runs = [];
  const submit = () => {
    const minutes = random.int(1, 30);
    const pods = times(random.pick([1, 2, 4]), random.pick([gpus(1), gpus(4), gpus(8), cpus(40)]));
    const job = stage.plan(`job${runs.length}`, pods, {
      namespace: random.pick(["default", "default", "capped"]),
      runs: `${minutes}m`,
      limit: random.chance(0.8) ? `${minutes * random.int(1, 3)}m` : undefined,
      priority: Number(random.chance(0.05)),
      topology: random.chance(0.1) ? { required: "rack" } : {},
      array: random.chance(0.05),
    });
    runs.push(job.start());
  };
  while (runs.length < 400) submit();
  const waits = [];
  for (let step = 0; step < 60; step++) {
    submit();
    random.pick(runs).delete();
    if (step === 30) stage.cluster.removeNode("n0");
    await stage.pass("1m");
    waits.push(
      stage.scheduler
        .groups()
        .map(({ wait }) => wait?.reason)
        .join(),
    );
  }
  return { log: stage.log, waits };
}

test.for([1, 2, 3, 4])("the same happens as if each pass read the whole line, with seed %i", async (seed) => {
  const parked = await play(seed);
  vi.spyOn(Ahead.prototype, "parkingEpoch").mockReturnValue(undefined);
  expect(parked.log.filter(({ what }) => what === "bound").length).toBeGreaterThan(100);
  expect(parked).toEqual(await play(seed));
});

test.for([
  ["with no tenants", {}],
  ["whose tenant is far from its limit", sharing([tenant("default", { limit: { [GPU]: 100 } })])],
])("a job's end has a pass look at few of 2,000 groups %s, and the shortest starts", async ([, settings]) => {
  const stage = new Stage(nodes(1, { gpu: 8 }), { shortestFirst: true, forecastDepth: 0, ...settings });
  await stage.job("long", [gpus(6)], { limit: "99h" });
  for (const hours of [1, 2, 3])
    await stage.job(`for-${hours}h`, [hours < 3 ? gpus(1) : cpus(1)], { runs: `${hours}h` });
  await stage.job("head", [gpus(8)], { limit: "1h" });
  for (let i = 0; i < 2000; i++)
    stage.plan(`job${i}`, [gpus(1)], { limit: { 700: "9h", 1500: "8h" }[i] ?? "10h" }).start();
  await stage.pass("170m");
  await stage.job("passing", [cpus(1)], { runs: "1m", limit: "1m" });
  await stage.pass("5m");
  expect([stage.startOf("job1500"), stage.startOf("job700")]).toEqual([ms("1h"), ms("2h")]);

  const looks = vi.spyOn(Ahead.prototype, "ignores");
  await stage.pass("6m");
  expect(looks.mock.calls.length).toBeGreaterThan(0);
  expect(looks.mock.calls.length).toBeLessThan(300);
});

describe("a group that is parked among 600", () => {
  /** The nodes are full for one, two and nine hours, and nobody else in line can use them before then. */
  async function parked(pods, options?, settings?) {
    const stage = new Stage(
      nodes(3, { gpu: 1 }, (i) => ({ rack: `r${i}`, zone: i === 0 ? "a" : "b" })),
      { shortestFirst: true, forecastDepth: 0, ...settings },
    );
    for (const limit of ["1h", "2h", "9h"])
      await stage.job(`for-${limit}`, [gpus(1)], { runs: limit, limit });
    for (let i = 0; i < 600; i++) {
      stage.plan(`wide${i}`, times(3, gpus(1)), { limit: "1h" }).start();
      if (i === 300) stage.plan("parked", pods, { limit: "1h", ...options }).start();
    }
    await makePasses(stage, 3);
    expect(stage.group("parked").wait.reason).toBe("Resources");
    return stage;
  }

  async function makePasses(stage, count) {
    for (let i = 0; i < count; i++) await stage.job("passing", [cpus(1)], { limit: "1m", runs: "1s" });
    await stage.pass("1s");
  }

  test("is told that it never fits once its only node has gone", async () => {
    const on = { nodeRules: { required: [[{ labels: selectorFor({ rack: "r2" }) }]] } };
    const stage = await parked([gpus(1, on)]);
    stage.cluster.setNode({ ...stage.cluster.nodes.get("n2"), labels: {} });
    await stage.pass("1s");
    expect(stage.group("parked").wait.reason).toBe("NeverFits");
  });

  test("is told within a minute that a service has its only node", async () => {
    const on = { nodeRules: { required: [[{ labels: selectorFor({ rack: "r2" }) }]] } };
    const stage = await parked([roleOf({ [GPU]: 1, cpu: 60_000 }, on)]);
    await stage.pod("service", cpus(10, { perpetual: true }), { node: "n2" });
    await stage.pass("1m");
    expect(stage.group("parked").wait.reason).toBe("PermanentPods");
  });

  test("is told that it lacks room again, after a turn in which only its topology kept it out", async () => {
    const stage = await parked(times(2, gpus(1)), { topology: { required: "zone" } });
    await stage.pass("2h");
    expect(stage.group("parked").wait.message).toContain("zone");
    await stage.job("filler", [gpus(1)], { limit: "1h" });
    await makePasses(stage, 1);
    expect(stage.group("parked").wait.message).toContain("room for 1 now");
  });

  test("is told when other work takes its tenant to its limit", async () => {
    const limits = sharing([tenant("capped", { limit: { cpu: 8000 } })]);
    const stage = await parked([roleOf({ [GPU]: 1, cpu: 4000 })], { namespace: "capped" }, limits);
    await stage.job("sibling", [cpus(6)], { namespace: "capped", limit: "1m" });
    expect([stage.where("sibling").length, stage.group("parked").wait.reason]).toEqual([1, "OverQuota"]);
  });

  test("is in a bucket that does not grow as others come and go", async () => {
    const stage = await parked(times(2, gpus(1)));
    const turns = vi.spyOn(Bucket.prototype, "beginTurns");
    for (let i = 0; i < 100; i++) {
      const neighbour = await stage.job("neighbour", times(3, gpus(1)), { limit: "1h" });
      neighbour.delete();
    }
    expect(Math.max(...turns.mock.contexts.map(({ size }) => size))).toBeLessThan(3 * 600);
  });
});
