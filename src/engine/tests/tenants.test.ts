import { describe, expect, test } from "vitest";
import { cpus, GPU, gpus, ms, nodes, Stage, shape, times } from "./stage.fixture.ts";

/** Each tenant has the namespace of its name. */
function shared(cluster, specs, { fair = false, ...rest } = {}) {
  const tenants = Object.entries(specs).map(([name, spec]) => ({
    name,
    namespaces: [name],
    weight: 1,
    guaranteed: {},
    limit: {},
    ...spec,
  }));
  return new Stage(cluster, { sharing: { tenants, fair, halfLifeMs: ms("1d") }, ...rest });
}

const [A, B, C] = ["a", "b", "c"].map((namespace) => (options = {}) => ({ namespace, ...options }));

test("a query or a refused hold makes no tenant, and changes no share", async () => {
  const stage = shared(nodes(1, { gpu: 8 }), { a: {}, b: {} });
  await stage.pass();
  const shares = () => stage.scheduler.tenants().map(({ name, share }) => [name, share]);
  const before = shares();
  expect(await stage.query([shape("one", [gpus(1)])], C())).toMatchObject([{ fits: "now" }]);
  expect(await stage.hold("h", [shape("wide", [gpus(9)])], C())).toMatchObject({ denied: "room" });
  expect(shares()).toEqual(before);
  await stage.hold("h", [shape("one", [gpus(1)])], C());
  expect(stage.scheduler.tenants()[2]).toMatchObject({ name: "c", inUse: { [GPU]: 1 } });
});

describe("a limit", () => {
  const limited = (options?) =>
    shared(nodes(2, { gpu: 8 }), { a: { namespaces: ["a", "c"], limit: { [GPU]: 8 } } }, options);

  test("holds a group back, reserves nothing, asks for no nodes and blocks nobody, even under fcfs", async () => {
    const stage = limited({ strategy: "fcfs" });
    await stage.job("first", [gpus(6)], A({ runs: "10m" }));
    await stage.job("second", [gpus(4)], C());
    await stage.job("other", [gpus(8)], B());
    expect(stage.jobsThat("bound")).toEqual(["first", "other"]);
    const { reason, moreNodesHelp, message } = stage.group("second").wait;
    expect([reason, moreNodesHelp]).toEqual(["OverQuota", false]);
    expect(message).toBe(
      "Tenant a may have 8 of nvidia.com/gpu at once. It has 6 in use, held or reserved, and this needs 4 more.",
    );
    await stage.restart();
    await stage.pass("1h");
    expect(stage.startOf("second")).toBe(ms("10m"));
  });

  test("counts holds, and is respected by them and by capacity answers", async () => {
    const stage = limited();
    await stage.job("running", [gpus(2)], A({ limit: "2h" }));
    await stage.hold("h", [shape("four", [gpus(4)])], A({ limit: "20m" }));
    expect(await stage.hold("more", [shape("four", [gpus(4)])], A())).toMatchObject({ denied: "quota" });
    const shapes = [1, 4, 8].map((count) => shape(`${count}`, [gpus(count)]));
    expect(await stage.query([...shapes, shape("9", times(9, gpus(1)))], A({ most: true }))).toMatchObject([
      { fits: "now", most: 2 },
      { fits: "later", estimatedStart: ms("30m") },
      { fits: "later", estimatedStart: ms("2h") },
      { fits: "never" },
    ]);
    await stage.job("rival", [gpus(4)], A());
    await stage.job("claimant", [gpus(4)], A({ hold: "h" }));
    expect(stage.jobsThat("bound")).toEqual(["running", "claimant"]);
  });

  test("is not used up by backfill for the time of its tenant's reservation", async () => {
    const stage = limited();
    await stage.job("others", times(2, gpus(4)), B({ limit: "10m", runs: "10m" }));
    await stage.job("more", [gpus(4)], B({ limit: "10m", runs: "10m" }));
    await stage.job("wide", [gpus(8)], A({ limit: "1h" }));
    await stage.job("long", [gpus(1)], A({ limit: "11m" }));
    await stage.job("short", [gpus(4)], A({ limit: "10m", runs: "10m" }));
    await stage.job("last", [gpus(8)], B());
    expect(stage.group("wide").estimate).toMatchObject({ at: ms("10m"), reserved: true });
    await stage.pass("10m");
    expect(stage.jobsThat("bound")).toEqual(["others", "more", "short", "wide", "last"]);
  });
});

describe("a guarantee", () => {
  const halves = { a: { guaranteed: { [GPU]: 8 } }, b: { guaranteed: { [GPU]: 8 } } };

  test("is taken back from the borrower's gang with the least work, whatever its priority", async () => {
    const stage = shared(nodes(2, { gpu: 8 }), halves);
    for (const name of ["b1", "b2", "b3", "b4"]) {
      await stage.job(name, times(2, gpus(2)), B({ priority: 5, stops: "20s" }));
      await stage.pass("1m");
    }
    await stage.job("a1", [gpus(4)], A());
    await stage.pass("1h");
    expect(stage.jobsThat("evicted")).toEqual(["b4"]);
    await stage.job("a2", [gpus(4)], A());
    await stage.job("a3", [gpus(4)], A());
    await stage.pass("1h");
    expect(stage.jobsThat("evicted")).toEqual(["b4", "b3"]);
    expect(["a1", "a2", "a3"].map((name) => stage.where(name).length)).toEqual([1, 1, 0]);
  });

  test("takes nothing from a tenant that is within its own, nor for work beyond it", async () => {
    const stage = shared(nodes(2, { gpu: 8 }), halves);
    await stage.job("b1", [gpus(8)], B());
    await stage.job("c1", [gpus(8)], C());
    await stage.job("wide", times(2, gpus(8)), A({ priority: 9 }));
    expect(stage.jobsThat("evicted")).toEqual([]);
    await stage.job("fair", [gpus(8)], A());
    expect(stage.jobsThat("evicted")).toEqual(["c1"]);
  });

  test("gives way to its own tenant's priority, but only to work that it then covers", async () => {
    const stage = shared(nodes(2, { gpu: 8 }), halves);
    await stage.job("low", [gpus(8)], A());
    await stage.job("wide", times(2, gpus(8)), A({ priority: 1 }));
    expect(stage.jobsThat("evicted")).toEqual([]);
    await stage.job("b1", [gpus(8)], B({ priority: 2 }));
    await stage.job("urgent", [gpus(8)], A({ priority: 2 }));
    expect(stage.jobsThat("evicted")).toEqual(["low"]);
  });

  test("is not lost along with a borrower, for the victim to take it back again", async () => {
    const stage = shared(nodes(1, { gpu: 16 }), halves);
    await stage.job("small", [gpus(2)], A());
    await stage.job("large", [gpus(14)], A());
    await stage.job("whole", [gpus(16)], C({ priority: 1 }));
    expect(stage.jobsThat("evicted")).toEqual([]);
    await stage.job("b1", [gpus(8)], B());
    expect(stage.jobsThat("evicted")).toEqual(["large"]);
  });

  test.each([
    [16, 0],
    [12, 0],
    [8, 2],
  ])(
    "of 8 GPUs, against a preemptor of %i, costs a gang that has grown to 16 just %i optional pods",
    async (count, lost) => {
      const stage = shared(nodes(1, { gpu: 16 }), halves);
      await stage.job("elastic", times(4, gpus(4)), A({ size: 1, stops: "1s" }));
      await stage.job("urgent", [gpus(count)], C({ priority: 1, stops: "1s" }));
      await stage.pass("10m");
      expect(stage.log.filter(({ what }) => what === "evicted")).toHaveLength(lost);
      expect(stage.where("elastic")).toHaveLength(4 - lost);
      expect(stage.where("urgent")).toHaveLength(lost > 0 ? 1 : 0);
    },
  );

  test("counts in capacity answers, for its tenant and against others", async () => {
    const stage = shared(nodes(2, { gpu: 8 }), halves, { victims: "none" });
    await stage.job("running", times(2, gpus(6)), C({ limit: "1h" }));
    await stage.job("borrower", times(2, gpus(8)), C({ priority: 5 }));
    const two = [shape("two", times(2, gpus(2)))];
    expect(await stage.query(two, A())).toMatchObject([{ fits: "now" }]);
    await stage.job("entitled", [gpus(8)], B());
    expect(await stage.query(two, C({ priority: 9 }))).toMatchObject([{ fits: "later" }]);
  });

  test("of cores gives no right to another's guaranteed GPUs", async () => {
    const stage = shared(nodes(1, { gpu: 8 }), { a: halves.a, b: { guaranteed: { cpu: 64_000 } } });
    const both = { ...gpus(8), key: "both", requests: { ...gpus(8).requests, ...cpus(1).requests } };
    await stage.job("b1", [both], B());
    await stage.job("a1", [both], A());
    await stage.pass("1h");
    expect(stage.jobsThat("evicted")).toEqual(["b1"]);
    expect(stage.where("a1")).toHaveLength(1);
  });
});

describe("fair share", () => {
  const fair = (specs = {}, options = {}) => shared(nodes(4, { gpu: 1 }), specs, { fair: true, ...options });
  const flood = (stage, tenant, count, options) => {
    for (let i = 0; i < count; i++)
      stage.plan(`${tenant().namespace}${i}`, [gpus(1)], tenant(options)).start();
  };

  test("shares out the room of one pass by weight", async () => {
    const stage = fair({ a: { weight: 3 } });
    for (const tenant of [A, B]) flood(stage, tenant, 9);
    await stage.pass();
    expect(stage.jobsThat("bound").sort()).toEqual(["a0", "a1", "a2", "b0"]);
  });

  test("remembers use across a restart, and yields to priority", async () => {
    const stage = fair();
    await stage.job("past", times(4, gpus(1)), A({ runs: "2h" }));
    await stage.pass("2h");
    await stage.job("running", times(4, gpus(1)), C({ runs: "10m" }));
    await stage.restart();
    stage.crash();
    stage.plan("heavy", times(4, gpus(1)), A({ runs: "1m" })).start();
    stage.plan("light", times(4, gpus(1)), B({ runs: "1m" })).start();
    stage.plan("urgent", times(4, gpus(1)), A({ runs: "1m", priority: 1, preempts: false })).start();
    await stage.restart();
    await stage.pass("1h");
    expect(stage.jobsThat("bound").slice(2)).toEqual(["urgent", "light", "heavy"]);
    expect(stage.scheduler.tenants().find(({ name }) => name === "a").usage).toBeCloseTo(0.92, 1);
  });

  test.each(["easy", "hybrid"])(
    "under %s does not starve a wide gang that has a reservation",
    async (strategy) => {
      const stage = fair({}, { strategy });
      await stage.job("running", times(3, gpus(1)), A({ runs: "1h", limit: "1h" }));
      await stage.job("wide", times(4, gpus(1)), A({ runs: "1m" }));
      flood(stage, B, 200, { runs: "7m", limit: "7m" });
      await stage.pass("2h");
      expect(stage.startOf("wide")).toBe(ms("1h"));
    },
  );
});

test("a tenant's time limits fill in a missing one and refuse a longer one", async () => {
  const stage = shared(nodes(4, { gpu: 1 }), {
    a: { defaultTimeLimitMs: ms("10m"), longestTimeLimitMs: ms("1h") },
    b: { longestTimeLimitMs: ms("1h") },
  });
  await stage.job("plain", [gpus(1)], A());
  await stage.job("capped", [gpus(1)], B());
  await stage.job("greedy", [gpus(1)], A({ limit: "2h" }));
  expect(await stage.query([shape("one", [gpus(1)])], A({ limit: "2h" }))).toMatchObject([{ fits: "never" }]);
  await stage.restart();
  await stage.pass("3h");
  expect(["plain", "capped"].map((name) => stage.group(name).endedAt)).toEqual([ms("10m"), ms("1h")]);
  expect(stage.group("greedy").wait.message).toBe(
    "Its time limit of 2h is past the longest that tenant a may have, 1h.",
  );
});

test("a group is billed for its pods and pools, in every attempt", async () => {
  const seats = {
    name: "seats",
    type: "seat",
    attributes: {},
    rank: 0,
    headroom: 0,
    source: { kind: "fixed", capacity: 2 },
  };
  const stage = shared(nodes(1, { gpu: 4 }), {}, { pools: [seats] });
  await stage.job(
    "job",
    times(2, gpus(2)),
    A({ runs: "1h", pools: { once: { seat: 1 }, each: {}, require: {} } }),
  );
  await stage.pass("30m");
  await stage.job("urgent", [gpus(4)], B({ runs: "1m", priority: 1 }));
  await stage.restart();
  await stage.pass("2h");
  expect(stage.group("job")).toMatchObject({
    tenant: "a",
    consumed: { [GPU]: 6 * 3600, "berth.dev/seat": 1.5 * 3600 },
  });
});
