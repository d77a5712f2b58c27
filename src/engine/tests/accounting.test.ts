import { describe, expect, test } from "vitest";
import { nodeOf } from "../../sim/job.ts";
import { cpus, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

describe("room stays taken", () => {
  test("by a terminating pod, until it is gone", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const run = await stage.job("old", [gpus(1)], { stops: "5m" });
    await stage.job("new", [gpus(1)]);
    run.delete();
    await stage.pass();
    expect(stage.group("new").estimate.at).toBe(ms("5m"));
    await stage.pass("1h");
    expect(stage.startOf("new")).toBe(ms("5m"));
  });

  test("by a job that runs past its planned end, until it really ends", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("overrun", [gpus(1)], { limit: "10m", stops: "2m" });
    await stage.job("next", [gpus(1)]);
    await stage.pass("1h");
    expect(stage.startOf("next")).toBe(ms("12m"));
  });

  test("by another scheduler's pod, even one that is seen before its node", async () => {
    const stage = new Stage([]);
    await stage.pod("foreign", cpus(3), { node: "late", runs: "1m" });
    await stage.job("job", [cpus(2)]);
    stage.cluster.setNode(nodeOf("late", { cpu: 4000 }));
    await stage.pass("1h");
    expect(stage.startOf("job")).toBe(ms("1m"));
  });

  test("by a pod that has grown in place", async () => {
    const stage = new Stage(nodes(1, { cpu: 4 }));
    await stage.pod("growing", cpus(1), { node: "n0" });
    stage.cluster.update("growing", { role: cpus(3) });
    await stage.job("job", [cpus(2)]);
    expect(stage.where("job")).toEqual([]);
  });
});

test.each(["succeeded", "failed", "deleted"])(
  "nothing stays charged once a gang's pods have all %s",
  async (fate) => {
    const stage = new Stage(nodes(2, { gpu: 8 }));
    const pods = ["a", "b", "c", "d"];
    for (const name of pods) await stage.pod(name, gpus(4), { marks: { group: "gang", size: { pods: 4 } } });
    for (const uid of pods) {
      if (fate === "deleted") stage.cluster.stop(uid, fate);
      else stage.cluster.finish(uid, fate);
      await stage.pass("1s");
    }
    await stage.job("whole", times(2, gpus(8)));
    expect(stage.where("whole")).toEqual(["n0", "n1"]);
    expect(stage.group("gang").outcome.toLowerCase()).toBe(fate);
    expect([stage.store.groups.size, stage.store.members.size]).toEqual([1, 2]);
  },
);

describe("after a restart", () => {
  /** Starts a gang of two, and crashes with only the first binding landed. */
  async function halfBind(stage) {
    stage.cluster.admit = (pod) => {
      if (pod.name === "gang-0") return undefined;
      stage.crash();
      return "lost";
    };
    await stage.job("gang", times(2, gpus(1)), { limit: "1h" });
    stage.cluster.admit = undefined;
    expect(stage.where("gang")).toEqual(["n0"]);
  }

  test("every bound pod is counted before the first decision", async () => {
    const stage = new Stage(nodes(1, { cpu: 4 }));
    stage.crash();
    await stage.job("job", [cpus(2)]);
    await stage.pod("foreign", cpus(3), { node: "n0" });
    await stage.restart();
    expect(stage.group("job").wait.reason).toBe("Resources");
  });

  test("everybody has the place in line that they had", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    for (const name of ["z", "y", "x"]) await stage.job(name, [gpus(1)], { runs: "1m" });
    stage.crash();
    await stage.job("a", [gpus(1)], { runs: "1m" });
    await stage.restart();
    await stage.pass("1h");
    expect(stage.jobsThat("bound")).toEqual(["z", "y", "x", "a"]);
  });

  test("a half-bound gang is completed, ahead of a higher priority", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }), { victims: "none" });
    await halfBind(stage);
    await stage.job("urgent", [gpus(1)], { priority: 9 });
    await stage.restart();
    expect(stage.where("gang")).toEqual(["n0", "n1"]);
  });

  test("a placement whose room was taken meanwhile is moved, not bound", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await halfBind(stage);
    await stage.pod("foreign", gpus(1), { node: "n1" });
    await stage.restart();
    expect(stage.where("gang")).toEqual(["n0", "n2"]);
  });

  test("a half-bound gang that no longer fits is undone", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await halfBind(stage);
    stage.cluster.removeNode("n1");
    await stage.restart();
    expect(stage.where("gang")).toEqual([]);
    expect(stage.group("gang")).toMatchObject({ state: "queued", sequence: 1, attempt: 2 });
  });

  test("a time limit still counts from the start", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("job", [gpus(1)], { limit: "10m" });
    await stage.restart("5m");
    await stage.pass("1h");
    expect(stage.log.at(-1)).toMatchObject({ what: "expired", at: ms("10m") });
  });

  test("with the database lost, running gangs are taken up as they are", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("gang", times(2, gpus(1)), { limit: "10m" });
    stage.store.groups.clear();
    stage.store.members.clear();
    await stage.restart("5m");
    expect(stage.group("gang")).toMatchObject({
      state: "running",
      size: 2,
      startedAt: 0,
      timeLimitMs: ms("10m"),
    });
  });
});
