import { describe, expect, test } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { sharing, tenant } from "./sharing.fixture.ts";
import { gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const ONE = [gpus(1)];
const PAIR = times(2, gpus(1));

const podsOf = (stage, run) => [...run.pods.values()].map((uid) => stage.cluster.pods.get(uid).pod);
const extend = (stage, name, by) =>
  stage.answer(stage.scheduler.steering.extend(stage.group(name).id, ms(by), "ops"));
const said = (stage, event) =>
  stage.history.filter((line) => line.event === event).map(({ message }) => message);

/** One of two nodes is busy for two hours, and both are reserved from then. */
async function beforeReservation(options = {}) {
  const stage = new Stage(nodes(2, { gpu: 1 }), options);
  await stage.job("busy", ONE, { limit: "2h" });
  await stage.job("wide", PAIR, { limit: "1h" });
  return stage;
}

describe("min-time", () => {
  test("a task that began with a shorter limit keeps it when its array's limit is cut", async () => {
    const stage = await beforeReservation();
    const run = await stage.job("sweep", ONE, {
      array: true,
      completions: 2,
      limit: "8h",
      timing: { minTimeMs: ms("1h") },
    });
    run.editLimit(ms("3h"));
    await stage.pass("1h59m");
    expect(stage.jobsThat("expired")).toEqual([]);
    expect(stage.group("sweep").endsAt).toBe(ms("2h"));
  });

  test("gives the longest limit that delays nobody", async () => {
    const stage = await beforeReservation();
    await stage.job("too-long", ONE, { limit: "8h", timing: { minTimeMs: ms("3h") } });
    const run = await stage.job("flexible", ONE, {
      limit: "8h",
      stops: "30s",
      timing: { minTimeMs: ms("1h") },
    });
    expect(stage.group("flexible").timeLimitMs).toBe(ms("1h59m30s"));
    expect(podsOf(stage, run)[0].endsAt).toBe(ms("1h59m30s"));
    await stage.restart();
    await stage.pass("4h");
    expect([stage.startOf("wide"), stage.group("flexible").outcome]).toEqual([ms("2h"), "TimeLimit"]);
    expect(stage.group("too-long").timeLimitMs).toBe(ms("8h"));
  });

  test("is tried though a longer job of the same shape has been refused", async () => {
    const stage = await beforeReservation();
    await stage.job("rigid", ONE, { limit: "3h" });
    await stage.job("flexible", ONE, { limit: "8h", timing: { minTimeMs: ms("1h") } });
    expect(stage.where("flexible")).toHaveLength(1);
  });

  test("holds for one attempt", async () => {
    const stage = await beforeReservation();
    await stage.job("flexible", ONE, { limit: "8h", timing: { minTimeMs: ms("1h") } });
    await stage.job("urgent", PAIR, { priority: 9, limit: "1h" });
    expect(stage.group("flexible")).toMatchObject({ attempt: 2, timeLimitMs: ms("8h") });
  });

  test.each([
    [{ timing: { minTimeMs: ms("1h") } }, "no time limit to shorten"],
    [{ limit: "1m", timing: { minTimeMs: ms("1h") } }, "longer than its time limit of 1m"],
    [{ limit: "1m", stops: "5m", timing: { noticeMs: ms("1m") } }, "leaves it no time to run"],
  ])("%j is refused", async (options, words) => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("odd", ONE, options);
    expect(stage.group("odd").wait).toMatchObject({
      reason: "InvalidGroup",
      message: expect.stringContaining(words),
    });
  });
});

describe("an extension", () => {
  test("is given up to the next promise, and says how much that is", async () => {
    const stage = await beforeReservation();
    const run = await stage.job("short", ONE, { limit: "1h" });
    expect(await extend(stage, "short", "90m")).toEqual({
      refusal: "Its room is reserved for a waiting group. It can be extended by 1h at most.",
      possibleMs: ms("1h"),
    });
    expect(await extend(stage, "short", "1h")).toEqual({ timeLimitMs: ms("2h"), endsAt: ms("2h") });
    expect(podsOf(stage, run)[0].endsAt).toBe(ms("2h"));
    await stage.restart();
    await stage.pass("3h");
    expect([stage.group("short").endedAt, stage.startOf("wide")]).toEqual([ms("2h"), ms("2h")]);
  });

  test("moves a reservation that other nodes serve as well", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("long", PAIR, { limit: "2h" });
    await stage.job("short", ONE, { limit: "1h" });
    await stage.job("wide", times(3, gpus(1)), { limit: "1h" });
    expect(await extend(stage, "short", "8h")).toMatchObject({ timeLimitMs: ms("9h") });
    await stage.pass("3h");
    expect(stage.startOf("wide")).toBe(ms("2h"));
  });

  test("stops at a preemptor whose victims have long to leave", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("victim", ONE, { stops: "10m", timing: { noticeMs: ms("10m") } });
    await stage.job("urgent", PAIR, { priority: 9 });
    await stage.job("backfill", ONE, { limit: "4m", priority: 9 });
    expect(await extend(stage, "backfill", "1h")).toMatchObject({ possibleMs: ms("6m") });
  });

  test("stops at a maintenance", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("job", ONE, { limit: "1h" });
    const window = { selector: selectorFor({}), from: ms("3h"), until: ms("4h") };
    await stage.answer(stage.scheduler.steering.bookMaintenance("m", window, "ops"));
    expect(await extend(stage, "job", "9h")).toMatchObject({ possibleMs: ms("2h") });
  });

  test("stops at the tenant's longest limit, and at the pod's own deadline", async () => {
    const stage = new Stage(
      nodes(1, { gpu: 1 }),
      sharing([tenant("t", { namespaces: ["default"], longestTimeLimitMs: ms("4h") })]),
    );
    const run = await stage.job("job", ONE, { limit: "1h" });
    expect(await extend(stage, "job", "9h")).toEqual({
      possibleMs: ms("3h"),
      refusal: expect.stringContaining("tenant t"),
    });
    stage.cluster.update(run.pods.get(0), { activeDeadlineMs: ms("90m") });
    expect(await extend(stage, "job", "9h")).toEqual({
      possibleMs: ms("30m"),
      refusal: expect.stringContaining("activeDeadlineSeconds"),
    });
  });

  test("outlasts a preemption", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("job", ONE, { limit: "1h" });
    await extend(stage, "job", "1h");
    await stage.job("urgent", ONE, { priority: 9, runs: "1m" });
    await stage.pass("5m");
    expect(stage.group("job")).toMatchObject({ attempt: 2, timeLimitMs: ms("2h") });
  });

  test.each([
    ["90m", "90m", "Extended"],
    ["30m", "30m", "Shortened"],
    ["5h", "1h", "NotExtended"],
  ])("is asked for by editing the mark to %s, even while Berth is away", async (mark, limit, event) => {
    const stage = await beforeReservation();
    const run = await stage.job("short", ONE, { limit: "1h" });
    stage.crash();
    stage.cluster.update(run.pods.get(0), { timeLimitMs: ms(mark) });
    await stage.restart("1m");
    await stage.restart();
    await stage.pass("3h");
    expect(said(stage, event)).toHaveLength(1);
    expect(stage.group("short").endedAt).toBe(ms(limit));
  });
});

test("an edit that cannot be read does not put the tenant's default in the limit's place", async () => {
  const stage = new Stage(
    nodes(1, { gpu: 1 }),
    sharing([tenant("default", { defaultTimeLimitMs: ms("1h") })]),
  );
  const run = await stage.job("train", ONE, { limit: "8h" });
  await stage.pass("2h");
  run.editLimit(undefined);
  await stage.pass("9h");
  expect([stage.group("train").endedAt, said(stage, "NotExtended")]).toEqual([
    ms("8h"),
    [expect.stringContaining("cannot be read")],
  ]);
});

describe("notice", () => {
  const NOTICE = { limit: "1h", stops: "10m", backoffLimit: 0, timing: { noticeMs: ms("5m") } };

  test("lets a gang go on in a new attempt, behind those that have waited", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const task = (_, retry) => (retry > 0 ? { runMs: ms("10m") } : {});
    await stage.job("train", PAIR, { ...NOTICE, checkpointMs: ms("2m"), task });
    await stage.job("next", PAIR, { runs: "1h" });
    await stage.pass("56m");
    expect(await extend(stage, "train", "1h")).toMatchObject({ refusal: expect.stringContaining("notice") });
    await stage.restart();
    await stage.pass("3h");
    expect(stage.startOf("next")).toBe(ms("57m"));
    expect(stage.group("train")).toMatchObject({ outcome: "Succeeded", attempt: 2, endedAt: ms("2h7m") });
  });

  test.each([
    [ms("2m"), "Succeeded"],
    [undefined, "TimeLimit"],
  ])(
    "whose answer Berth has missed is taken as a checkpoint, if the job can make one",
    async (checkpointMs, outcome) => {
      const stage = new Stage(nodes(2, { gpu: 1 }));
      const task = (_, retry) => (retry > 0 ? { runMs: ms("10m") } : {});
      await stage.job("train", PAIR, { ...NOTICE, checkpointMs, task });
      await stage.pass("56m");
      await stage.restart("10m");
      await stage.pass("3h");
      expect(stage.group("train").outcome).toBe(outcome);
    },
  );

  test("ends a gang that does not ask to go on", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const run = await stage.job("train", PAIR, NOTICE);
    await stage.pass("3h");
    expect(stage.log.filter(({ what }) => what === "bound")).toHaveLength(2);
    expect(stage.group("train")).toMatchObject({ outcome: "TimeLimit", endedAt: ms("1h") });
    expect(run.status.outcome).toBe("Failed");
  });

  test("is no longer than the grace period", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("train", ONE, { ...NOTICE, stops: "30s" });
    await stage.pass("2h");
    expect(stage.history.find(({ event }) => event === "Notice").at).toBe(ms("59m30s"));
  });
});

test("a checkpoint counts though the pod's deletion was never seen", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  const run = await stage.job("train", ONE, { limit: "1h", stops: "5m", timing: { noticeMs: ms("5m") } });
  stage.cluster.notify = async () => ({ result: "done" });
  await stage.pass("56m");
  stage.cluster.finish(run.pods.get(0), "failed", { kind: "requeue", cause: "exited with 75" });
  await stage.pass();
  expect(stage.history.filter(({ event }) => event === "Requeued")).toMatchObject([
    { reason: "Checkpointed" },
  ]);
});

describe("a Job that is no gang", () => {
  const LONE = { lone: true, limit: "1h", stops: "5m", backoffLimit: 0, timing: { noticeMs: ms("5m") } };
  const boundAt = (stage) => stage.log.filter(({ what }) => what === "bound").map(({ at }) => at);

  test.each([false, true])(
    "ends at its limit if it does not checkpoint (failure policy: %s)",
    async (failurePolicy) => {
      const stage = new Stage(nodes(2, { gpu: 1 }));
      const run = await stage.job("job", ONE, { ...LONE, failurePolicy });
      await stage.pass("56m");
      await stage.restart();
      await stage.pass("3h");
      expect([boundAt(stage), run.status.outcome]).toEqual([[0], "Failed"]);
      expect(stage.ended.map(({ outcome }) => outcome)).toEqual(["TimeLimit"]);
    },
  );

  test.each([false, true])(
    "goes on in its group once it has saved its work (failure policy: %s)",
    async (failurePolicy) => {
      const stage = new Stage(nodes(2, { gpu: 1 }));
      const task = (_, retry) => ({ runMs: retry === 0 ? Infinity : ms("10m") });
      await stage.job("job", ONE, { ...LONE, failurePolicy, checkpointMs: ms("2m"), task });
      await stage.pass("3h");
      expect(boundAt(stage)).toEqual([0, ms("57m")]);
      expect(stage.ended).toMatchObject([{ outcome: "Succeeded", attempt: 2 }]);
    },
  );

  test("has its Job's verdict if that comes within the notice", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const run = await stage.job("job", ONE, { ...LONE, failurePolicy: true });
    const uid = run.pods.get(0);
    await stage.pass("56m");
    run.over = true;
    await stage.cluster.forceDelete({ uid });
    await stage.pass();
    stage.cluster.setWorkload({ ...stage.cluster.workloads.get(run.uid), outcome: "Succeeded" });
    await stage.pass();
    expect(stage.ended).toMatchObject([{ outcome: "Succeeded" }]);
  });

  test("counts a task that overruns as a failure", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const run = await stage.job("job", ONE, { ...LONE, completions: 3 });
    await stage.pass("3h");
    expect([boundAt(stage), run.status.outcome, stage.ended[0].outcome]).toEqual([
      [0],
      "Failed",
      "TimeLimit",
    ]);
  });
});
