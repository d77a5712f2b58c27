import { describe, expect, test } from "vitest";
import { roleOf } from "../../sim/job.ts";
import { DEFAULT_HOLD_LIMITS } from "../ports/settings.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, shape, times } from "./stage.fixture.ts";

const NODE = [shape("node", [gpus(8)])];

describe("taking a hold", () => {
  test("picks the first shape that fits now, and keeps others out", async () => {
    const stage = new Stage(nodes(2, { gpu: 8 }), { nodePolicy: "spread" });
    await stage.job("running", times(2, gpus(4)));
    const hold = await stage.hold("h", [...NODE, shape("halves", times(2, gpus(4)))]);
    expect(hold).toMatchObject({ shape: "halves", nodes: ["n0", "n1"], expiresAt: ms("10m") });
    await stage.job("other", [gpus(1)]);
    await stage.pass("1h");
    expect(stage.startOf("other")).toBe(ms("10m"));
    expect(await stage.holds()).toEqual([]);
  });

  test("of many racing callers, as many win as there is room for", async () => {
    const stage = new Stage(nodes(3, { gpu: 8 }));
    await stage.pass();
    const request = (i) => ({ id: `h${i}`, namespace: `team${i}`, shapes: NODE, ttlMs: ms("1m") });
    const calls = Array.from({ length: 50 }, (_, i) => stage.scheduler.capacity.hold(request(i)));
    const answers = await stage.answer(Promise.all(calls));
    expect(answers.flatMap(({ nodes }) => nodes ?? []).sort()).toEqual(["n0", "n1", "n2"]);
    expect(answers.filter(({ denied }) => denied === "room")).toHaveLength(47);
  });

  test("never jumps a reservation, even by renewing", async () => {
    const stage = new Stage(nodes(2, { gpu: 8 }));
    await stage.job("running", [gpus(8)], { limit: "30m" });
    await stage.job("wide", times(2, gpus(8)));
    expect(await stage.hold("a", NODE)).toMatchObject({ denied: "room" });
    expect(await stage.hold("b", NODE, { limit: "21m" })).toMatchObject({ denied: "room" });
    expect(await stage.hold("c", NODE, { limit: "15m" })).toMatchObject({ state: "held" });
    const renew = (ttl) => stage.answer(stage.scheduler.capacity.renew("c", ms(ttl)));
    expect(await renew("15m")).toMatchObject({ expiresAt: ms("15m") });
    expect(await renew("1m")).toMatchObject({ expiresAt: ms("15m") });
    expect(await renew("16m")).toMatchObject({ denied: "room" });
    await stage.job("slow", [gpus(8)], { hold: "c", limit: "1h" });
    expect(stage.group("slow").wait.message).toMatch(/^Hold c is too short/);
  });

  test("is refused past a namespace's limits", async () => {
    const holds = { ...DEFAULT_HOLD_LIMITS, perNamespace: 2, mostHeld: { [GPU]: 9 } };
    const stage = new Stage(nodes(4, { gpu: 8 }), { holds });
    await stage.pass();
    const one = [shape("one", [gpus(1)])];
    const answers = [
      await stage.hold("long", NODE, { ttl: "61m" }),
      await stage.hold("far", NODE, { startAt: ms("8d") }),
      await stage.hold("a", NODE),
      await stage.hold("much", NODE),
      await stage.hold("b", one),
      await stage.hold("many", one),
      await stage.hold("theirs", NODE, { namespace: "other" }),
    ];
    expect(answers.map(({ denied, id }) => denied ?? id).join()).toBe("terms,terms,a,quota,b,quota,theirs");
  });
});

describe("a hold", () => {
  async function held(count, options = {}) {
    const stage = new Stage(nodes(count, { gpu: 8 }));
    await stage.pass();
    await stage.hold("h", NODE, options);
    return stage;
  }

  test("outlasts a restart, and its claimant starts ahead of a higher priority", async () => {
    const stage = await held(1);
    await stage.job("urgent", [gpus(8)], { priority: 9 });
    await stage.restart("1m");
    await stage.job("mine", [gpus(8)], { hold: "h" });
    expect(await stage.holds()).toEqual([]);
    expect(stage.store.reservations.has("h")).toBe(false);
    await stage.restart();
    await stage.pass("2h");
    expect(["mine", "urgent"].map((name) => stage.startOf(name))).toEqual([ms("1m"), ms("70m")]);
  });

  test("keeps its GPUs when a driver that it did not foresee takes their cores", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    const executor = roleOf({ cpu: 2000, [GPU]: 8 });
    await stage.pass();
    await stage.hold("h", [shape("executor", [executor])]);
    await stage.job("rival", [gpus(8)]);
    await stage.job("driver", [cpus(2)], { hold: "h" });
    await stage.job("executor", [executor], { hold: "h" });
    expect(stage.jobsThat("bound")).toEqual(["driver", "executor"]);
  });

  test("does not take its claimant through an advance hold", async () => {
    const stage = await held(1);
    await stage.hold("later", NODE, { namespace: "other", startAt: ms("2h") });
    await stage.job("long", [gpus(8)], { hold: "h", limit: "10h" });
    expect(stage.where("long")).toEqual([]);
  });

  test("is not preempted", async () => {
    const stage = await held(1);
    await stage.job("urgent", [gpus(8)], { priority: 9 });
    expect(stage.where("urgent")).toEqual([]);
    await stage.answer(stage.scheduler.capacity.release("h"));
    expect(stage.where("urgent")).toEqual(["n0"]);
  });

  test("is claimed bit by bit", async () => {
    const stage = await held(1);
    await stage.job("rival", [gpus(1)]);
    await stage.job("driver", [gpus(2)], { hold: "h" });
    await stage.restart();
    expect(await stage.holds()).toMatchObject([{ remaining: { [GPU]: 6 }, claimedPods: 1 }]);
    await stage.job("executors", times(3, gpus(2)), { hold: "h" });
    expect(stage.jobsThat("bound")).toEqual(["driver", "executors"]);
    expect(await stage.holds()).toEqual([]);
  });

  test.each([
    ["missing", { hold: "typo" }, [gpus(8)], /^Hold typo does not exist/],
    ["another namespace's", { hold: "h", namespace: "other" }, [gpus(8)], /^Hold h does not exist/],
    ["too small", { hold: "h" }, times(2, gpus(8)), /^Hold h is too small: the gang needs 16 of/],
  ])("that is %s leaves its claimant in line, saying so", async (_, options, pods, message) => {
    const stage = await held(pods.length);
    await stage.job("claimant", pods, options);
    expect(stage.group("claimant").wait.message).toMatch(message);
    await stage.pass("1h");
    expect(stage.startOf("claimant")).toBe(ms("10m"));
  });

  test("moves when its node is lost, or as soon as there is room", async () => {
    const stage = await held(2);
    await stage.job("running", [gpus(8)], { runs: "5m" });
    stage.cluster.removeNode("n0");
    await stage.restart();
    expect(await stage.holds()).toMatchObject([{ state: "displaced" }]);
    await stage.pass("5m");
    expect(await stage.holds()).toMatchObject([{ state: "held", nodes: ["n1"] }]);
  });

  test("in advance is backfilled right up to, lent to nobody, and waited for", async () => {
    const stage = await held(1, { startAt: ms("1h") });
    await stage.job("mine", [gpus(8)], { hold: "h" });
    await stage.job("long", [gpus(1)], { limit: "61m", priority: 9, preempts: false });
    await stage.job("borrower", [gpus(1)], { preemptible: true });
    await stage.job("short", [gpus(1)], { limit: "1h", runs: "1h" });
    expect(stage.group("mine")).toMatchObject({
      wait: { reason: "WaitingForHold" },
      estimate: { at: ms("1h") },
    });
    await stage.restart();
    await stage.pass("1h");
    expect(stage.jobsThat("bound")).toEqual(["short", "mine"]);
    expect(stage.startOf("mine")).toBe(ms("1h"));
  });
});

test("100 Spark applications on 12 cores all finish, though every driver comes before any executor", async () => {
  const stage = new Stage(nodes(3, { cpu: 4 }));
  const marks = (app) => ({
    group: app,
    size: { pods: 1, source: "minMember" },
    minResources: { cpu: 4000 },
  });
  const apps = Array.from({ length: 100 }, (_, i) => `app${i}`);
  for (const app of apps) await stage.pod(`${app}-driver`, cpus(1), { marks: marks(app) });
  expect(stage.jobsThat("bound")).toHaveLength(3);
  await stage.restart();
  for (const app of apps) {
    for (const i of [0, 1, 2]) await stage.pod(`${app}-${i}`, cpus(1), { marks: marks(app), runs: "1m" });
    expect(stage.where(app), app).toHaveLength(4);
    await stage.pass("1m");
    stage.cluster.finish(`${app}-driver`, "succeeded");
    await stage.pass();
  }
  expect(stage.scheduler.groups()).toEqual([]);
  expect(await stage.holds()).toEqual([]);
});

test.each([1, 2])("a failed start gives back what it took of a hold of %i nodes", async (count) => {
  const stage = new Stage(nodes(count, { gpu: 8 }), { startTimeoutMs: ms("20m") });
  await stage.pass();
  await stage.hold("h", [shape("s", times(count, gpus(8)))], { ttl: "30m", limit: "1h" });
  await stage.job("ahead", [gpus(8)], { priority: 1 });
  stage.cluster.kubelet = () => "stalls";
  await stage.job("claimant", [gpus(8)], { hold: "h", limit: "1h", stops: "30s" });
  await stage.restart();
  stage.cluster.kubelet = undefined;
  await stage.pass("22m");
  expect(stage.group("claimant")).toMatchObject({ state: "running", attempt: 2 });
  expect(stage.startOf("ahead")).toBeUndefined();
});
