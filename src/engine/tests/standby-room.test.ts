import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../ports/settings.ts";
import { cpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const whole = cpus(4);

async function onStandby(shared = {}, limits = {}) {
  const stage = new Stage(nodes(3, { cpu: 4 }), {
    standby: { ...DEFAULT_SETTINGS.standby, share: 1, ...limits },
  });
  const run = await stage.job("vqe", times(3, whole), { runs: "10m", limit: "15m", shared });
  const tell = async (task, estimateSeconds = 0) => {
    const tasks = [{ id: "t1", state: "queued", ...task }];
    void stage.scheduler.report(run.pods.get(0), { tasks, settled: true, signalled: false, estimateSeconds });
    await stage.pass();
  };
  await tell({ position: 9 }, 600);
  return { stage, tell };
}

test("preemptible work has a standby gang's room until the release, and other work does not", async () => {
  const { stage, tell } = await onStandby();
  await stage.job("ordinary", [whole], { limit: "1h" });
  await stage.job("filler", times(2, whole), { preemptible: true });
  await stage.pass("1m");
  await tell({ position: 5 }, 300);
  expect([stage.where("ordinary").length, stage.where("filler").length]).toEqual([0, 2]);
  expect(stage.group("vqe").estimate.reserved).toBe(true);

  await tell({ position: 1 });
  await stage.pass("1m");
  expect(["vqe", "ordinary", "filler"].map((name) => stage.where(name).length)).toEqual([3, 0, 0]);
});

test("with a front of 0, the consumers start only once the task runs", async () => {
  const { stage, tell } = await onStandby({ front: 0 });
  await tell({ position: 1 });
  expect(stage.where("vqe")).toHaveLength(1);
  await tell({ state: "running" });
  expect(stage.where("vqe")).toHaveLength(3);
});

test("a group ahead keeps to its reservation, though a borrower's room and a standby gang's would let it start", async () => {
  const stage = new Stage(nodes(7, { cpu: 4 }), { standby: { ...DEFAULT_SETTINGS.standby, share: 1 } });
  await stage.job("long", times(3, whole), { limit: "2h" });
  await stage.job("early", times(2, whole), { limit: "2h", runs: "1m" });
  await stage.job("head", times(3, whole), { limit: "1h" });
  const run = await stage.job("vqe", times(3, whole), { limit: "15m", shared: {} });
  await stage.job("filler", [whole], { preemptible: true });
  const tasks = [{ id: "t1", state: "queued", position: 9 }];
  await stage.pass();
  void stage.scheduler.report(run.pods.get(0), {
    tasks,
    settled: true,
    signalled: false,
    estimateSeconds: 600,
  });
  await stage.pass("90s");
  expect(stage.group("head").estimate).toMatchObject({ at: ms("2h"), reserved: true });
  expect(stage.group("vqe").estimate).toMatchObject({ at: ms("10m"), reserved: true });
  expect(stage.where("filler")).toHaveLength(1);
});

test("an allowance that is used up stays so after a restart", async () => {
  const { stage, tell } = await onStandby({}, { longestBookingMs: ms("90s") });
  await stage.pass("70s");
  await tell({ position: 8 }, 600);
  await stage.pass("30s");
  expect(stage.group("vqe").wait.message).toContain("has been booked for 1m30s already");
  await stage.restart();
  expect(stage.group("vqe").wait.message).toContain("has been booked for 1m30s already");
});
