import { describe, expect, test } from "vitest";
import { cpus, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

describe("a restart does not forget", () => {
  async function withLostMember() {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const run = await stage.job("gang", times(2, gpus(1)), { backoffLimit: 6, backsOff: true });
    await stage.job("waiting", [gpus(1)]);
    return { stage, run };
  }

  test.each(["0s", "5m"])(
    "the room that is kept for a lost member, though Berth is down for %s",
    async (downFor) => {
      const { stage, run } = await withLostMember();
      stage.cluster.finish(run.pods.get(0), "failed");
      await stage.pass("1s");
      await stage.restart(downFor);
      await stage.pass("10m");
      expect([stage.where("gang"), stage.where("waiting"), stage.jobsThat("evicted")]).toEqual([
        ["n0", "n1"],
        [],
        [],
      ]);
    },
  );

  test.each(["finish", "stop"])(
    "to keep the room of a member that is lost while Berth is down (%s)",
    async (how) => {
      const { stage, run } = await withLostMember();
      stage.crash();
      stage.cluster[how](run.pods.get(0), how === "finish" ? "failed" : "deleted");
      await stage.restart("1s");
      await stage.pass("10m");
      expect([stage.where("gang"), stage.where("waiting")]).toEqual([["n0", "n1"], []]);
    },
  );

  test("when that room is to be given up", async () => {
    const { stage, run } = await withLostMember();
    run.over = true;
    stage.cluster.finish(run.pods.get(0), "failed");
    await stage.pass("40s");
    await stage.restart();
    await stage.pass("1h");
    expect(stage.startOf("waiting")).toBe(ms("1m"));
  });

  test("whom victims were evicted for", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("running", [gpus(1)], { runs: "1m", limit: "1m" });
    await stage.job("head", times(2, gpus(1)));
    await stage.job("borrower", [gpus(1)], { preemptible: true, stops: "1m" });
    await stage.pass("70s");
    await stage.restart();
    expect(stage.group("head")).toMatchObject({ wait: { reason: "Preempting" }, estimate: { at: ms("2m") } });
  });

  test("who has the reservation, though its tenant is no longer the first by fair share", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }), {
      sharing: { tenants: [], fair: true, halfLifeMs: ms("1d") },
    });
    await stage.job("running", [gpus(1)], { namespace: "a", runs: "1h", limit: "1h" });
    await stage.job("wide", times(2, gpus(1)), { namespace: "a", limit: "1h" });
    await stage.job("long", [gpus(1)], { namespace: "b", limit: "1d" });
    await stage.restart("1m");
    await stage.pass("1h");
    expect(stage.startOf("wide")).toBe(ms("1h"));
  });

  test("the room that is drained for a gang on standby", async () => {
    const stage = new Stage(nodes(4, { cpu: 4 }));
    await stage.job("filler", times(2, cpus(4)));
    const run = await stage.job("hybrid", times(2, cpus(4)), { shared: {}, limit: "10m" });
    const tasks = [{ id: "t", state: "queued", position: 9 }];
    await stage.answer(
      stage.scheduler.report(run.pods.get(0), { tasks, settled: true, estimateSeconds: 100 }),
    );
    await stage.job("long", [cpus(4)], { limit: "1h" });
    await stage.restart();
    expect(stage.group("hybrid").estimate).toMatchObject({ at: ms("100s"), reserved: true });
    expect(stage.where("long")).toEqual([]);
  });

  test("which of a pushed pool's units are Berth's own", async () => {
    const source = { kind: "pushed", ttlMs: ms("5m"), checkoutMs: ms("2m") };
    const stage = new Stage(nodes(1, { gpu: 1 }), {
      pools: [{ name: "ansys", type: "ansys", attributes: {}, rank: 0, headroom: 0, source }],
    });
    const push = async (inUse) => {
      stage.scheduler.push("ansys", { sequence: stage.clock.now(), total: 10, inUse });
      await stage.pass("1s");
    };
    await stage.pass();
    await push(3);
    await stage.job("job", [gpus(1)], { pools: { once: { ansys: 4 }, each: {}, require: {} } });
    await push(7);
    await stage.restart();
    expect(stage.scheduler.pools()).toMatchObject([{ booked: 4, outside: 3, free: 3 }]);
    await push(7);
    expect(stage.scheduler.pools()).toMatchObject([{ booked: 4, outside: 3, free: 3 }]);
  });

  test("a node that the prologue has excluded", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }), { prologue: true });
    stage.outside.check = () => ({ failure: "ECC errors", exclude: [{ node: "n0", forMs: ms("10m") }] });
    await stage.job("job", [gpus(1)]);
    stage.outside.check = () => undefined;
    await stage.restart("1m");
    await stage.pass("1h");
    expect(stage.startOf("job")).toBe(ms("10m"));
  });

  test("that a group which keeps failing to start may not preempt", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }), { prologue: true });
    stage.outside.check = ({ group }) => (group === "doomed" ? { failure: "no", exclude: [] } : undefined);
    await stage.job("doomed", [gpus(1)], { priority: 9 });
    await stage.pass("5s");
    await stage.job("victim", [gpus(1)], { runs: "5m" });
    await stage.restart();
    await stage.pass("10m");
    expect([stage.jobsThat("evicted"), stage.jobsThat("succeeded")]).toEqual([[], ["victim"]]);
  });
});
