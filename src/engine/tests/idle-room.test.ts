import { describe, expect, test } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { GPU, gpus, ms, nodes, Stage, shape, times } from "./stage.fixture.ts";

const stuck = (stage, node, fields = {}) =>
  stage.pod("stuck", gpus(1), { node, goneBy: stage.clock.now(), ...fields });

describe("a blip", () => {
  const blips = {
    "a node that is not ready": (node) => ({ ...node, down: true }),
    "a device plugin that restarts": (node) => ({ ...node, capacity: { ...node.capacity, [GPU]: 0 } }),
  };

  async function reserved() {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("first", [gpus(1)], { runs: "10m", limit: "10m" });
    await stage.job("gang", times(4, gpus(1)), { limit: "1h" });
    for (const name of ["day-1", "day-2"]) await stage.job(name, [gpus(1)], { limit: "1d" });
    return { stage, node: stage.cluster.nodes.get("n3") };
  }

  test.each(Object.entries(blips))("of %s leaves a reservation as it is", async (_, impair) => {
    const { stage, node } = await reserved();
    stage.cluster.setNode(impair(node));
    await stage.pass("1s");
    expect(stage.group("gang").estimate).toMatchObject({ at: ms("10m"), reserved: true });
    stage.cluster.setNode(node);
    await stage.pass("10m");
    expect(stage.jobsThat("bound")).toEqual(["first", "gang"]);
    expect(stage.startOf("gang")).toBe(ms("10m"));
  });

  test("starts nothing on the node, and is over after five minutes, restarts or not", async () => {
    const { stage, node } = await reserved();
    stage.cluster.setNode({ ...node, down: true });
    await stage.job("short", times(3, gpus(1)), { limit: "10s" });
    expect(stage.group("short").wait.message).toContain("1 node not ready");
    await stage.pass("4m");
    await stage.restart();
    expect(stage.jobsThat("bound")).toEqual(["first"]);
    await stage.pass("1m");
    expect(stage.group("gang").wait.reason).toBe("NeverFits");
  });

  test("of a pool's monitor leaves a reservation as it is", async () => {
    const source = { kind: "pushed", ttlMs: ms("1m"), checkoutMs: 0 };
    const pools = [{ name: "seats", type: "seat", attributes: {}, rank: 0, headroom: 0, source }];
    const stage = new Stage(nodes(2, { gpu: 1 }), { pools });
    await stage.job("first", [gpus(1)], { runs: "90s", limit: "90s" });
    stage.scheduler.push("seats", { sequence: 1, total: 1, inUse: 0 });
    await stage.job("gang", times(2, gpus(1)), { pools: { once: { seat: 1 }, each: {}, require: {} } });
    await stage.job("day-long", [gpus(1)], { limit: "1d" });
    await stage.pass("70s");
    stage.scheduler.push("seats", { sequence: 2, total: 1, inUse: 0 });
    await stage.pass("20s");
    expect(stage.jobsThat("bound")).toEqual(["first", "gang"]);
  });

  test("has nobody evicted for the node, which may not come back", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("old", [gpus(1)]);
    await stage.pass("1h");
    await stage.job("young", [gpus(1)]);
    stage.cluster.setNode({ ...stage.cluster.nodes.get("n1"), down: true });
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    expect([stage.where("urgent"), stage.where("young")]).toEqual([["n0"], ["n1"]]);
  });

  test("does not make a preemptor choose other victims", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("bystander", [gpus(1)]);
    await stage.pass("1h");
    await stage.job("victim", [gpus(1)], { stops: "30s" });
    const node = stage.cluster.nodes.get(stage.where("victim")[0]);
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    stage.cluster.setNode({ ...node, down: true });
    await stage.pass("1s");
    stage.cluster.setNode(node);
    await stage.pass("30s");
    expect([stage.where("urgent"), stage.where("bystander").length]).toEqual([[node.name], 1]);
  });
});

test("a gang that tolerates every taint is not started on a dead node", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  stage.cluster.setNode({ ...stage.cluster.nodes.get("n0"), down: true });
  await stage.pass("1h");
  await stage.job("gang", times(2, gpus(1, { nodeRules: { tolerations: [{}] } })));
  await stage.pass("10m");
  expect([stage.log, stage.group("gang").wait.reason]).toEqual([[], "NeverFits"]);
});

describe("a pod that is stuck in Terminating", () => {
  test("is planned to last an hour from 30 s past its grace, then twice that, and is named", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stuck(stage, "n0");
    await stage.job("gang", times(4, gpus(1)));
    await stage.job("half-hour", [gpus(1)], { runs: "30m", limit: "30m" });
    await stage.job("open-ended", [gpus(1)]);
    await stage.pass("30s");
    expect(stage.group("gang").estimate).toMatchObject({ at: ms("1h30s"), reserved: true, assumed: true });
    expect(stage.group("gang").wait.message).toContain(
      "Pod default/stuck on n0 should have gone, and is stuck.",
    );
    expect(stage.jobsThat("bound")).toEqual(["stuck", "half-hour"]);
    await stage.pass("1h");
    expect(stage.group("gang").estimate.at).toBe(ms("2h30s"));
    expect(stage.startOf("open-ended")).toBe(ms("1h30s"));
  });

  test("does not hold up a preemptor", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stuck(stage, "n0");
    await stage.job("low", [gpus(1)]);
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    expect(stage.where("low")).toEqual(["n1"]);
    await stage.pass("31s");
    expect(stage.where("urgent")).toEqual(["n1"]);
  });

  test("is not waited for by a gang that other nodes can hold", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stuck(stage, "n0");
    await stage.job("first", [gpus(1)], { runs: "9h" });
    await stage.job("gang", times(2, gpus(1)));
    await stage.job("later", [gpus(1)]);
    await stage.pass("9h");
    expect(stage.jobsThat("bound")).toEqual(["stuck", "first", "gang"]);
  });
});

describe("a grace period", () => {
  test("is part of a reserved start", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("first", [gpus(1)], { limit: "10m", stops: "2m" });
    await stage.job("next", [gpus(1)]);
    expect(stage.group("next").estimate).toMatchObject({ at: ms("12m"), reserved: true, assumed: false });
    await stage.pass("11m");
    expect(stage.group("first").endedAt).toBeUndefined();
    await stage.pass("1m");
    expect(stage.startOf("next")).toBe(ms("12m"));
    expect(stage.group("first").consumed[GPU]).toBe(720);
  });

  test("keeps a job out of a gap that its limit alone would fit", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("first", [gpus(1)], { limit: "10m" });
    await stage.job("gang", times(2, gpus(1)));
    await stage.job("slow-to-stop", [gpus(1)], { limit: "9m", stops: "2m" });
    await stage.job("quick-to-stop", [gpus(1)], { limit: "9m", stops: "1m" });
    await stage.pass("10m");
    expect(stage.jobsThat("bound")).toEqual(["first", "quick-to-stop", "gang"]);
    expect(stage.startOf("gang")).toBe(ms("10m"));
  });
});

describe("room that is booked for six days from now", () => {
  const hold = async (stage, count) => {
    await stage.pass();
    return stage.hold("far", [shape("s", times(count, gpus(1)))], { startAt: ms("6d"), limit: "1h" });
  };
  const maintain = async (stage) => {
    await stage.pass();
    return stage.answer(
      stage.scheduler.steering.bookMaintenance(
        "m",
        { selector: selectorFor({}), from: ms("6d"), until: ms("7d") },
        "admin",
      ),
    );
  };

  test.each([
    ["a hold", (stage) => hold(stage, 3)],
    ["a maintenance", maintain],
  ])("by %s is open to jobs with no limit until the day before", async (_, book) => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await book(stage);
    await stage.job("too-long", [gpus(1)], { limit: "30d" });
    await stage.job("early", [gpus(1)]);
    await stage.pass("4d23h");
    await stage.job("just-in-time", [gpus(1)]);
    await stage.pass("1h");
    await stage.job("late", [gpus(1)]);
    await stage.pass("1d");
    expect(stage.jobsThat("bound")).toEqual(["early", "just-in-time"]);
    expect(stage.where("early")).toHaveLength(1);
  });

  test("is taken last, and a maintenance counts what is then in its way", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const { nodes: held } = await hold(stage, 1);
    await stage.job("open-ended", [gpus(1)]);
    expect(stage.where("open-ended")).not.toEqual(held);
    expect(await maintain(stage)).toMatchObject({ podsInTheWay: 1 });
  });

  test("moves to free nodes on its last day, and is displaced if there are none", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await hold(stage, 1);
    await stage.job("two-days", [gpus(1)], { runs: "2d" });
    await stage.job("endless", [gpus(1)]);
    await stage.pass("5d");
    expect((await stage.holds())[0].nodes).not.toEqual(stage.where("endless"));

    const full = new Stage(nodes(1, { gpu: 1 }));
    await hold(full, 1);
    await full.job("endless", [gpus(1)]);
    await full.pass("6d");
    expect([(await full.holds())[0].state, full.where("endless")]).toEqual(["displaced", ["n0"]]);
  });

  test("does not use up its tenant's limit meanwhile, nor keep out other holds", async () => {
    const tenants = [{ name: "a", namespaces: ["default"], weight: 1, guaranteed: {}, limit: { [GPU]: 2 } }];
    const stage = new Stage(nodes(2, { gpu: 1 }), {
      sharing: { tenants, fair: false, halfLifeMs: ms("1d") },
    });
    await hold(stage, 2);
    await stage.job("open-ended", [gpus(1)]);
    expect(stage.where("open-ended")).toHaveLength(1);
    expect(await stage.hold("now", [shape("s", [gpus(1)])])).toMatchObject({ state: "held" });
  });
});
