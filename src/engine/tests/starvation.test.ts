import { describe, expect, test } from "vitest";
import { roleOf } from "../../sim/job.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const on = (kind) => ({
  nodeRules: { required: [[{ labels: [{ key: "kind", operator: "In", values: [kind] }] }]] },
});
const tenant = (name, terms) => ({
  name,
  namespaces: [name],
  weight: 1,
  guaranteed: {},
  limit: {},
  ...terms,
});
const sharing = (...tenants) => ({ sharing: { tenants, fair: false, halfLifeMs: ms("1d") } });

/** Submits a job at each interval until the gang has started, and for no longer than `most` of them. */
async function flood(stage, gang, pods, every, options, most = 100) {
  for (let i = 0; i < most && stage.startOf(gang) === undefined; i++) {
    await stage.job(`later-${i}`, pods, options);
    await stage.pass(every);
  }
}

describe("a wide gang among jobs with no limit", () => {
  test("has the cluster drained for it, though they have run for days", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    for (let i = 0; i < 4; i++) {
      await stage.job(`old-${i}`, [gpus(1)], { runs: "4d" });
      await stage.pass("18h");
    }
    await stage.job("wide", times(4, gpus(1)));
    expect(stage.group("wide").estimate).toMatchObject({ reserved: true, assumed: true });
    await flood(stage, "wide", [gpus(1)], "18h", { runs: "3d" });
    expect(stage.startOf("wide")).toBe(ms("4d") + ms("54h"));
  });

  test("keeps draining the same nodes, though younger jobs elsewhere are guessed to end sooner", async () => {
    const stage = new Stage(nodes(3, { gpu: 4 }));
    for (let i = 0; i < 12; i++)
      await stage.job(`old-${i}`, [gpus(1)], { runs: `${20 + 10 * (i % 4) + i}h` });
    await stage.job("wide", [gpus(4)]);
    await flood(stage, "wide", [gpus(1)], "1h", { runs: "40h" }, 300);
    expect(stage.startOf("wide")).toBeLessThanOrEqual(ms("61h"));
  });

  test("keeps the part of a node that is free, where its pods are smaller than the nodes", async () => {
    const stage = new Stage(nodes(2, { gpu: 2 }));
    for (let i = 0; i < 4; i++) await stage.job(`old-${i}`, [gpus(1)], { runs: `${10 * (i + 1)}h` });
    await stage.job("wide", times(3, gpus(1)));
    await flood(stage, "wide", [gpus(1)], "1h", { runs: "35h" }, 300);
    expect(stage.startOf("wide")).toBeLessThanOrEqual(ms("40h"));
  });

  test("is drained for, though the guessed end runs into a far maintenance", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("old", [gpus(1)], { runs: "100h" });
    await stage.answer(
      stage.scheduler.steering.bookMaintenance(
        "m",
        { selector: [], from: ms("6d"), until: ms("7d") },
        "admin",
      ),
    );
    await stage.pass("70h");
    await stage.job("wide", times(2, gpus(1)));
    await stage.job("later", [gpus(1)], { runs: "20d" });
    await stage.pass("30h");
    expect(stage.startOf("wide")).toBe(ms("100h"));
  });

  test("is not promised the room of a service", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("service", [gpus(1, { perpetual: true })]);
    await stage.job("wide", times(2, gpus(1)));
    await stage.job("small", [gpus(1)]);
    expect(stage.group("wide").wait.reason).toBe("PermanentPods");
    expect(stage.where("small")).toHaveLength(1);
  });
});

describe("a gang that its tenant's limit keeps out", () => {
  const limited = (rest = {}) =>
    new Stage(nodes(16, { gpu: 1 }), { ...sharing(tenant("a", { limit: { [GPU]: 4 } })), ...rest });

  test.each([
    ["with limits", "1h"],
    ["with none", undefined],
  ])("is not passed for ever by its own small jobs %s", async (_, limit) => {
    const stage = limited();
    await stage.job("first", [gpus(1)], { namespace: "a", runs: "1h", limit });
    await stage.job("gang", times(4, gpus(1)), { namespace: "a", limit });
    await stage.pass("10m");
    await stage.restart();
    await flood(stage, "gang", [gpus(1)], "30m", { namespace: "a", runs: "1h", limit });
    expect(stage.startOf("gang")).toBe(ms("1h"));
  });

  test("lets its tenant backfill the quota, and keeps no room from other tenants", async () => {
    const stage = limited();
    await stage.job("first", [gpus(1)], { namespace: "a", limit: "1h" });
    await stage.job("gang", times(4, gpus(1)), { namespace: "a" });
    await stage.job("short", [gpus(1)], { namespace: "a", limit: "30m" });
    await stage.job("long", [gpus(1)], { namespace: "a", limit: "2h" });
    await stage.job("other", times(14, gpus(1)), { namespace: "b" });
    expect(stage.jobsThat("bound")).toEqual(["first", "short", "other"]);
    expect(stage.group("long").wait.reason).toBe("OverQuota");
  });

  test("gives its quota back when it is deleted", async () => {
    const stage = limited();
    await stage.job("first", [gpus(1)], { namespace: "a" });
    const gang = await stage.job("gang", times(4, gpus(1)), { namespace: "a" });
    await stage.job("small", [gpus(1)], { namespace: "a" });
    expect(stage.where("small")).toEqual([]);
    gang.delete();
    await stage.pass();
    expect(stage.where("small")).toHaveLength(1);
  });

  test("preempts as few of its own lower priorities as will do, and nobody else's", async () => {
    const stage = limited();
    await stage.job("stranger", [gpus(1)], { namespace: "b" });
    for (const name of ["oldest", "older", "old", "young"]) {
      await stage.job(name, [gpus(1)], { namespace: "a", stops: "30s" });
      await stage.pass("10m");
    }
    await stage.job("urgent", times(2, gpus(1)), { namespace: "a", priority: 1 });
    expect(stage.group("urgent").wait.reason).toBe("Preempting");
    await stage.pass("30s");
    expect(stage.where("urgent")).toHaveLength(2);
    expect(stage.jobsThat("bound").slice(5)).toEqual(["urgent"]);
    expect(["stranger", "oldest", "older", "old", "young"].map((name) => stage.where(name).length)).toEqual([
      1, 1, 1, 0, 0,
    ]);
  });
});

describe("gangs that wait for different kinds of node", () => {
  const twoKinds = (options?) =>
    new Stage(
      nodes(4, { gpu: 1 }, (i) => ({ kind: i < 2 ? "a" : "b" })),
      options,
    );

  test.each([false, true])("each get a reservation (shortest first: %s)", async (shortestFirst) => {
    const stage = twoKinds({ shortestFirst });
    await stage.job("busy-a", [gpus(1, on("a"))], { runs: "5h", limit: "5h" });
    await stage.job("busy-b", [gpus(1, on("b"))], { runs: "10m", limit: "10m" });
    await stage.job("head", [cpus(1), ...times(2, gpus(1, on("a")))], { limit: "1h" });
    await stage.job("second", times(2, gpus(1, on("b"))), { limit: "2d" });
    await stage.job("day-long", [gpus(1, on("b"))], { limit: "1d" });
    expect(stage.group("second").estimate).toMatchObject({ at: ms("10m"), reserved: true, assumed: false });
    await stage.pass("10m");
    expect(stage.startOf("second")).toBe(ms("10m"));
    expect(stage.where("day-long")).toEqual([]);
  });

  test("keep to their own kind, so that the head can still move forward", async () => {
    const stage = twoKinds();
    await stage.job("busy-a", [gpus(1, on("a"))], { runs: "10m", limit: "5h" });
    await stage.job("busy-b", times(2, gpus(1, on("b"))), { limit: "9h" });
    await stage.job("head", times(2, gpus(1, on("a"))), { limit: "8h" });
    await stage.job("anywhere", times(2, gpus(1)), { limit: "1h" });
    expect(stage.group("anywhere").estimate).toMatchObject({ at: ms("9h"), reserved: true });
    await stage.pass("10m");
    expect(stage.startOf("head")).toBe(ms("10m"));
  });
});

describe("a guarantee of a GPU", () => {
  const worker = roleOf({ [GPU]: 1, cpu: 4000 });
  const assured = (guaranteed, count = 1) =>
    new Stage(nodes(count, { gpu: 1, cpu: 8 }), sharing(tenant("a", { guaranteed })));

  test.each(["b", "a"])(
    "is collected from a borrower of tenant %s that holds only the node's cores",
    async (namespace) => {
      const stage = assured({ [GPU]: 1 });
      await stage.job("cores", [cpus(8)], { namespace });
      await stage.job("entitled", [worker], { namespace: "a" });
      await stage.pass("1m");
      expect([stage.where("entitled"), stage.where("cores")]).toEqual([["n0"], []]);
    },
  );

  test("is collected from others before its own tenant", async () => {
    const stage = assured({ [GPU]: 1 }, 2);
    await stage.job("theirs", [cpus(8)], { namespace: "b", priority: 5, preempts: false });
    await stage.pass("1h");
    await stage.job("own", [cpus(8)], { namespace: "a" });
    await stage.job("entitled", [worker], { namespace: "a" });
    await stage.pass("1m");
    expect(["entitled", "own", "theirs"].map((name) => stage.where(name).length)).toEqual([1, 1, 0]);
  });

  test.each([
    ["cores beyond its guarantee", cpus(4), {}],
    ["a GPU for preemptible work", gpus(1), { preemptible: true }],
  ])("is collected though its tenant uses %s", async (_, role, options) => {
    const stage = assured({ [GPU]: 1, cpu: 4000 }, 2);
    await stage.job("borrowed", [role, cpus(4)], { namespace: "a", ...options });
    await stage.pass("1h");
    for (const name of ["b1", "b2"])
      await stage.job(name, [gpus(1)], { namespace: "b", priority: 5, preempts: false });
    await stage.job("entitled", [worker], { namespace: "a" });
    await stage.pass("1m");
    expect(stage.where("entitled")).toHaveLength(1);
    const evictions = stage.log.length;
    await stage.pass("1h");
    expect(stage.log).toHaveLength(evictions);
  });
});
