import { describe, expect, test } from "vitest";
import { pods, sharing, tenant } from "./sharing.fixture.ts";
import { GPU, ms, nodes, Stage, shape } from "./stage.fixture.ts";

function loseNode(stage, run, index = 0) {
  const uid = run.pods.get(index);
  stage.cluster.removeNode(stage.cluster.pods.get(uid).pod.node);
  stage.cluster.stop(uid, "evicted");
  return stage.pass();
}

describe("a spare", () => {
  test("is kept from ordinary work, takes a replacement at once, and is filled again first", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const run = await stage.job("train", pods(2), { spares: 1, limit: "30d" });
    await stage.job("busy", pods(1), { runs: "1h" });
    await stage.job("next", pods(1));
    await stage.restart();
    await loseNode(stage, run);
    expect([stage.where("train"), stage.group("train").attempt]).toEqual([["n1", "n2"], 1]);
    await stage.pass("2h");
    expect(stage.startOf("next")).toBeUndefined();
    await loseNode(stage, run, 1);
    expect(stage.where("train")).toEqual(["n2", "n3"]);
  });

  test("is lent to preemptible work, which gives it back", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    const run = await stage.job("train", pods(2), { spares: 1 });
    await stage.job("spot", pods(1), { preemptible: true, stops: "3m" });
    expect(stage.where("spot")).toEqual(["n2"]);
    await loseNode(stage, run);
    await stage.restart();
    await stage.pass("3m");
    expect([stage.where("train"), stage.where("spot"), stage.group("train").attempt]).toEqual([
      ["n1", "n2"],
      [],
      1,
    ]);
  });

  test("that is slow to come back uses up none of the wait for the gang's controller", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    const run = await stage.job("train", pods(2), { spares: 1 });
    await stage.job("spot", pods(1), { preemptible: true, stops: "5m" });
    await loseNode(stage, run);
    await stage.pass("3m");
    run.status.retryAt = Infinity;
    stage.cluster.stop(run.pods.get(0), "deleted");
    await stage.pass("1m");
    expect(stage.where("train")).toEqual(["n1"]);
  });

  test("is within the gang's topology", async () => {
    const stage = new Stage(nodes(5, { gpu: 1 }, (index) => ({ rack: index < 2 ? "small" : "large" })));
    const run = await stage.job("train", pods(2), { spares: 1, topology: { required: "rack" } });
    await loseNode(stage, run);
    await stage.job("other", pods(2));
    expect([stage.where("train"), stage.where("other")]).toEqual([
      ["n3", "n4"],
      ["n0", "n1"],
    ]);
  });

  test("counts against the tenant, and goes with the gang", async () => {
    const stage = new Stage(nodes(8, { gpu: 1 }), sharing([tenant("default", { limit: { [GPU]: 3 } })]));
    await stage.job("train", pods(2), { spares: 1, runs: "10h" });
    await stage.job("more", pods(1));
    expect(stage.group("more").wait.reason).toBe("OverQuota");
    await stage.pass("11h");
    expect([stage.group("train").consumed[GPU] / 3600, stage.startOf("more")]).toEqual([30, ms("10h")]);
    expect(stage.store.reservations.size).toBe(0);
  });

  test("that is missing is shown as that, and the gang waits for nothing", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const run = await stage.job("train", pods(2), { spares: 1 });
    await stage.job("busy", pods(1), { limit: "1h", runs: "1h" });
    await loseNode(stage, run);
    expect(stage.group("train")).toMatchObject({
      state: "running",
      spares: { wanted: 1, kept: 0 },
      wait: undefined,
      estimate: undefined,
    });
    await stage.pass("2h");
    expect(stage.group("train").spares).toEqual({ wanted: 1, kept: 1 });
  });

  test("is shown while its gang waits for room for it", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("busy", pods(1));
    await stage.job("train", pods(2), { spares: 1 });
    expect(stage.group("train")).toMatchObject({ state: "queued", spares: { wanted: 1, kept: 0 } });
  });

  test("is given up before the gang is evicted", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("train", pods(2), { spares: 1 });
    await stage.job("urgent", pods(1), { priority: 9 });
    expect([stage.where("urgent"), stage.jobsThat("evicted")]).toEqual([["n2"], []]);
  });

  test("comes out of the hold that its gang has claimed", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }), sharing([tenant("default", { limit: { [GPU]: 4 } })]));
    await stage.pass();
    await stage.hold("room", [shape("train", pods(4))], { ttl: "1h" });
    await stage.job("older", pods(1));
    await stage.job("train", pods(2), { spares: 2, hold: "room" });
    await stage.pass("1s");
    expect([stage.group("train").spares, await stage.holds()]).toEqual([{ wanted: 2, kept: 2 }, []]);
    await stage.restart();
    await stage.pass("2h");
    expect([stage.group("train").spares.kept, stage.startOf("older")]).toEqual([2, undefined]);
  });

  test("that the hold has no room for is asked for in line, and the claim stands", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("busy", pods(1), { runs: "1h" });
    await stage.hold("room", [shape("train", pods(2))]);
    await stage.job("train", pods(2), { spares: 1, hold: "room" });
    await stage.pass("2h");
    expect([stage.startOf("train"), stage.group("train").spares.kept]).toEqual([0, 1]);
    expect(stage.history.map(({ event }) => event)).not.toContain("HoldNotClaimed");
  });

  test("moves off a node that is lost", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("train", pods(2), { spares: 1 });
    stage.cluster.setNode({ ...stage.cluster.nodes.get("n2"), down: true });
    await stage.pass("1m");
    expect([...stage.store.reservations.values()][0].slots[0].nodes).toEqual(["n3"]);
  });
});

describe("a victim that takes notice", () => {
  const NOTICE = { stops: "1h", timing: { noticeMs: ms("30m") } };

  test("is told of its end, within the operator's cap, and backfill goes on meanwhile", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const uid = (await stage.job("victim", pods(1), NOTICE)).pods.get(0);
    await stage.job("urgent", pods(2), { priority: 9 });
    expect(stage.cluster.pods.get(uid).pod.endsAt).toBe(ms("10m"));
    expect(stage.group("urgent").estimate.at).toBe(ms("10m"));
    await stage.job("long", pods(1), { limit: "11m" });
    await stage.job("short", pods(1), { limit: "10m", priority: 5 });
    await stage.pass("5m");
    await stage.restart();
    await stage.pass("1h");
    expect(["short", "urgent", "long"].map((name) => stage.startOf(name))).toEqual([0, ms("10m"), undefined]);
    expect(stage.jobsThat("evicted")).toEqual(["victim"]);
  });

  test("brings the preemptor's reservation back when a longer deletion of it is cut short", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const uid = (await stage.job("victim", pods(1), NOTICE)).pods.get(0);
    await stage.job("urgent", pods(2), { priority: 9 });
    // A suspended Job deletes its pods with their own grace period, and the eviction then shortens that.
    for (const goneBy of [ms("1h"), ms("10m")]) {
      stage.cluster.update(uid, { goneBy });
      await stage.pass();
      expect(stage.group("urgent").estimate.at).toBe(goneBy);
    }
    await stage.job("long", pods(1), { limit: "30m" });
    await stage.pass("10m");
    expect([stage.startOf("urgent"), stage.startOf("long")]).toEqual([ms("10m"), undefined]);
  });

  test("is chosen before one that would lose more", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("saves", pods(1), NOTICE);
    await stage.pass("5h");
    await stage.job("loses", pods(1));
    await stage.pass("1h");
    await stage.job("urgent", pods(1), { priority: 9 });
    expect(stage.jobsThat("evicted")).toEqual(["saves"]);
  });
});

describe("an elastic group", () => {
  test("shrinks before a group of lower priority is evicted whole", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("low", pods(1));
    await stage.job("elastic", pods(3), { size: 1, priority: 5 });
    await stage.job("urgent", pods(2), { priority: 9 });
    expect(["low", "elastic", "urgent"].map((name) => stage.where(name).length)).toEqual([1, 1, 2]);
  });

  test("grows only into room that nobody is promised", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("one", pods(1), { limit: "1h" });
    await stage.job("two", pods(1), { limit: "2h" });
    await stage.job("elastic", pods(3), { size: 1 });
    await stage.job("later", pods(2), { runs: "1h" });
    await stage.pass("4h");
    expect([stage.startOf("later"), stage.where("elastic").length]).toEqual([ms("2h"), 3]);
  });
});
