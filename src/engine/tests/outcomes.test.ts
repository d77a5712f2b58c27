import { describe, expect, test } from "vitest";
import { GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const gpuHours = ({ consumed }) => consumed[GPU] / 3600;

describe("the workload's verdict decides the outcome", () => {
  test("of a Job of 3 with size 2, whose third pod fails", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    const task = (index) => (index === 2 ? { runMs: ms("2m"), fails: true } : {});
    await stage.job("train", times(3, gpus(1)), { size: 2, runs: "1m", task, backoffLimit: 0 });
    await stage.pass("1h");
    expect(stage.ended).toMatchObject([{ state: "finished", outcome: "Failed" }]);
  });

  test("of a Job that fails while its other pods run, which its controller then deletes", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    const run = await stage.job("train", times(3, gpus(1)), { size: 2, backoffLimit: 0, stops: "30s" });
    stage.cluster.finish(run.pods.get(2), "failed");
    await stage.pass("1h");
    expect(stage.ended).toMatchObject([{ outcome: "Failed", attempt: 1, endedAt: ms("30s") }]);
  });

  test("of two Jobs, one of which fails", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    stage
      .plan("setup", [gpus(1)], { group: "g", runs: "1m", task: () => ({ fails: true }), backoffLimit: 0 })
      .start();
    await stage.job("work", [gpus(1)], { group: "g", runs: "5m" });
    await stage.pass("1h");
    expect(stage.ended).toMatchObject([{ outcome: "Failed", size: 2 }]);
  });

  test("of a Job that is deleted while it waits for its pods after a preemption, at once", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const victim = await stage.job("victim", [gpus(1)], { backoffLimit: 6, backsOff: true });
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    victim.delete();
    await stage.pass();
    expect(stage.group("victim")).toMatchObject({ state: "cancelled", outcome: "Deleted" });
  });

  test("unless Berth has ended the group", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("train", [gpus(1)], { limit: "1m", backoffLimit: 0 });
    await stage.pass("1h");
    expect(stage.ended).toMatchObject([{ outcome: "TimeLimit" }]);
  });
});

test("no part of a gang starts while its Job is being deleted", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  const run = await stage.job("gang", times(2, gpus(1)));
  run.over = true;
  stage.cluster.removeWorkload(run.uid);
  await stage.pass();
  stage.cluster.stop(run.pods.get(0), "deleted");
  await stage.pass("1m");
  expect(stage.jobsThat("bound")).toEqual([]);
});

describe("a group is billed by its pods' own times", () => {
  const SEAT = {
    name: "seat",
    type: "seat",
    attributes: {},
    rank: 0,
    headroom: 0,
    source: { kind: "fixed", capacity: 1 },
  };

  test("and not for the time that Berth was down after they ended", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }), { pools: [SEAT] });
    await stage.job("train", [gpus(8)], { runs: "1h", pools: { once: { seat: 1 }, each: {}, require: {} } });
    await stage.restart("11h");
    const group = stage.group("train");
    expect([gpuHours(group), group.consumed["berth.dev/seat"] / 3600]).toEqual([8, 1]);
    expect(group).toMatchObject({ outcome: "Succeeded", endedAt: ms("1h") });
  });

  test("until Berth last saw them, if they vanished while it was down", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    const run = await stage.job("train", [gpus(8)]);
    await stage.pass("1h");
    stage.crash();
    run.delete();
    await stage.restart("10h");
    expect(gpuHours(stage.group("train"))).toBe(8);
  });

  test("with the time that they take to stop, for which it stays in the queue", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    const run = await stage.job("train", [gpus(8)], { stops: "30m" });
    run.delete();
    await stage.pass("29m");
    expect(stage.runs("train")).toMatchObject([{ pods: 1 }]);
    await stage.pass("1m");
    expect(gpuHours(stage.group("train"))).toBe(4);
  });
});

test("a lone pod that was preempted leaves the line when its Job is deleted", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  const workload = { uid: "job", key: "Job/plain" };
  stage.cluster.setWorkload({ ...workload, namespace: "default", createdAt: 0, podSets: [], begun: true });
  await stage.pod("plain-x", gpus(1), { marks: { workload } });
  await stage.job("urgent", [gpus(1)], { priority: 9 });
  expect(stage.group("plain-x").state).toBe("provisional");
  stage.cluster.removeWorkload("job");
  await stage.pass();
  expect(stage.group("plain-x")).toMatchObject({ state: "cancelled", outcome: "Deleted" });
});
