import { describe, expect, test } from "vitest";
import { ended, Hybrid, task, whole } from "./hybrid.fixture.ts";
import { times } from "./stage.fixture.ts";

const lines = (stage, event) => stage.history.filter((line) => line.event === event);
const earlierOf = (stage, run) =>
  stage.live(run, 0).briefing.earlier?.map(({ id, submission }) => `${submission}=${id}`);
const noted = (id, state = "queued") => ({ id, state, submission: `braket.${id}` });
const cancel = (stage) =>
  stage.answer(stage.scheduler.steering.steer(stage.group("vqe").id, "cancel", "A user"));
const LEAVING = { done: false, producerExited: false, keep: true };
const urgent = (stage, pods) => stage.job("urgent", times(pods, whole), { priority: 9, runs: "1m" });

describe("a later producer learns of the earlier tasks", () => {
  const tasks = [noted("a", "completed"), noted("b", "failed"), noted("c", "cancelled"), noted("d")];
  test.each([
    ["preempted", {}, (stage) => urgent(stage, 2)],
    ["preempted after the release", { front: 9 }, (stage) => urgent(stage, 2)],
    ["lost", {}, (stage, run) => stage.cluster.stop(run.pods.get(0), "deleted")],
    ["retried", {}, (stage, run) => stage.finish(run, "failed")],
    ["retried after the release", { front: 9 }, (stage, run) => stage.finish(run, "failed")],
  ])("when one is %s", async (_, shared, strike) => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1, shared);
    const first = run.pods.get(0);
    await stage.tell(run, [...tasks.slice(0, -1), { ...tasks.at(-1), position: 5 }]);
    await stage.restart();
    await strike(stage, run);
    await stage.pass("2m");
    expect(run.pods.get(0)).not.toBe(first);
    expect(earlierOf(stage, run)).toEqual(["braket.a=a", "braket.d=d"]);
    expect(lines(stage, "TasksLeft")).toEqual([]);
  });

  test("that the last one reports only as it stops, and no cancel is ordered", async () => {
    const stage = new Hybrid(3);
    const run = await stage.gang("vqe", 1, {}, { stops: "30s" });
    const first = run.pods.get(0);
    stage.cluster.stop(first, "deleted");
    await stage.pass("5s");
    expect(stage.group("vqe").wait.message).toMatch(/the last producer, .*, to stop/);
    expect(await stage.tell(run, [noted("late")], {}, first)).toEqual(LEAVING);
    await stage.pass("25s");
    expect(earlierOf(stage, run)).toEqual(["braket.late=late"]);
  });

  test("that the last one submitted after the release, even as it stopped", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1, {}, { stops: "30s" });
    const first = run.pods.get(0);
    await stage.tell(run, [noted("a", "running")]);
    await urgent(stage, 2);
    expect(await stage.tell(run, [noted("a", "running"), noted("b")], {}, first)).toEqual(LEAVING);
    await stage.pass("3m");
    expect(earlierOf(stage, run)).toEqual(["braket.a=a", "braket.b=b"]);
  });

  test("of all attempts, and a gang that succeeds names those that it had no use for", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1);
    for (const id of ["a", "b"]) {
      await stage.tell(run, [noted(id)]);
      await stage.finish(run, "failed");
    }
    expect(earlierOf(stage, run)).toEqual(["braket.a=a", "braket.b=b"]);
    await stage.tell(run, [task(1, "b")]);
    await stage.finish(run, "succeeded");
    await stage.pass("11m");
    expect(lines(stage, "TasksLeft")).toMatchObject([{ message: expect.stringMatching(/: a$/) }]);
  });

  test("on the same device, though another has room first", async () => {
    const source = { kind: "fixed", capacity: 1 };
    const pools = ["a", "b"].map((name, rank) => ({
      name,
      type: "qpu",
      attributes: {},
      rank,
      headroom: 0,
      source,
    }));
    const wants = { pools: { once: { qpu: 1 }, each: {}, require: {} } };
    const stage = new Hybrid(3, { pools });
    await stage.job("other", [whole], { runs: "1m", ...wants });
    const run = await stage.gang("vqe", 1, {}, wants);
    await stage.tell(run, [noted("a")]);
    await stage.pass("2m");
    await stage.finish(run, "failed");
    expect(stage.live(run, 0).grants).toMatchObject([{ pool: "b" }]);
  });

  test("within a bound, which the tasks that still wait are the last to fall out of", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1, { release: "signal" });
    await stage.tell(run, [noted("oldest")]);
    for (const round of "abc")
      await stage.tell(
        run,
        Array.from({ length: 1000 }, (_, i) => ended("completed", round + i)),
      );
    const ids = stage.group("vqe").standby.tasks.map(({ id }) => id);
    expect([ids.length, ids[0], ids[1], ids.at(-1)]).toEqual([2000, "oldest", "b1", "c999"]);
  });
});

describe("a gang that gives up", () => {
  const tasks = [task(5, "a"), task(6, "b"), ended("running", "c")];
  async function waiting(shared = {}, options = {}) {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1, shared, { stops: "30s", ...options });
    const uid = run.pods.get(0);
    await stage.tell(run, tasks);
    return { stage, run, report: (rest?) => stage.tell(run, tasks, rest, uid) };
  }

  test.each([
    ["berth cancel", cancel],
    ["its Job's deletion", (_, run) => run.delete()],
    ["its Job's failure", (_, run) => run.fail()],
    ["its longest wait", (stage) => stage.pass("1h")],
  ])("by %s orders its probe to cancel until that is confirmed", async (_, end) => {
    const { stage, run, report } = await waiting({ longestWaitMs: 3_600_000 });
    await end(stage, run);
    expect(await report()).toMatchObject({ cancel: true, done: false });
    await stage.restart();
    expect(await report()).toMatchObject({ cancel: true, done: false });
    expect(await report({ uncancelled: [] })).toEqual({ done: true, producerExited: false });
    await stage.pass("5m");
    expect(stage.group("vqe").endedAt).toBeDefined();
    expect([lines(stage, "TasksCancelled").length, lines(stage, "TasksLeft")]).toEqual([1, []]);
  });

  test("names, once, the tasks that its probe could not cancel", async () => {
    const { stage, report } = await waiting();
    await cancel(stage);
    await report({ uncancelled: ["b"] });
    await report({ uncancelled: ["b"] });
    await stage.pass("5m");
    expect(lines(stage, "TasksLeft").map(({ message }) => message)).toEqual([
      "Its probe could not cancel 1 task, last seen waiting at the vendor: b",
    ]);
  });

  test.each([
    ["berth cancel", cancel],
    ["its Job's deletion", (_, run) => run.delete()],
  ])("by %s names them all if its probe goes without a word, though no pod is left", async (_, end) => {
    const { stage, run } = await waiting();
    const uid = run.pods.get(0);
    await end(stage, run);
    await stage.pass("29s");
    expect(lines(stage, "TasksLeft")).toEqual([]);
    await stage.pass("5m");
    expect(lines(stage, "TasksLeft")).toMatchObject([
      { message: expect.stringMatching(/: a, b$/), pod: { uid } },
    ]);
  });

  test("names them at once if its probe is done already", async () => {
    const { stage, run, report } = await waiting({ front: 9 });
    await stage.exit(run, "succeeded");
    await report();
    await cancel(stage);
    expect(lines(stage, "TasksLeft")).toHaveLength(1);
  });

  test("after the release has its probe cancel what was submitted since", async () => {
    const { stage, run } = await waiting({ front: 9 });
    const uid = run.pods.get(0);
    const report = (rest?) => stage.tell(run, [...tasks, task(30, "late")], rest, uid);
    await report();
    await cancel(stage);
    expect(await report()).toMatchObject({ cancel: true });
    await report({ uncancelled: [] });
    await stage.pass("5m");
    expect(lines(stage, "TasksCancelled")[0].message).toMatch(/3 tasks/);
    expect(lines(stage, "TasksLeft")).toEqual([]);
  });

  test("by a crash with no retry left has its tasks cancelled before the pod fails", async () => {
    const { stage, run, report } = await waiting({}, { backoffLimit: 1, backsOff: true });
    await stage.exit(run, "failed");
    expect(await report()).toEqual({ done: true, producerExited: true, keep: true });
    await stage.finish(run, "failed");
    await stage.pass("10s");
    await stage.exit(run, "failed");
    expect(await stage.tell(run, [])).toEqual({ done: false, producerExited: true, cancel: true });
    expect(await stage.tell(run, [], { uncancelled: [] })).toEqual({ done: true, producerExited: true });
    await stage.finish(run, "failed");
    await stage.pass("5m");
    expect(stage.group("vqe").outcome).toBe("Failed");
    expect([lines(stage, "TasksCancelled").length, lines(stage, "TasksLeft")]).toEqual([1, []]);
  });

  test.each(["workload", "index"])("by a crash that fails its %s has its tasks cancelled", async (fails) => {
    const { stage, run, report } = await waiting({}, { backoffLimit: 6 });
    stage.cluster.update(run.pods.get(0), { exited: "failed", fails });
    await stage.pass();
    expect(await report()).toEqual({ done: false, producerExited: true, cancel: true });
  });

  test("is not one whose producer's index fails after the release", async () => {
    const { stage, run, report } = await waiting({ front: 9 }, { backoffLimit: 6 });
    stage.cluster.update(run.pods.get(0), { exited: "failed", fails: "index" });
    await stage.pass();
    expect(await report()).toEqual({ done: true, producerExited: true, keep: true });
  });

  test("is not one with no retry left whose application is killed by a preemption", async () => {
    const { stage, run, report } = await waiting({}, { backoffLimit: 0 });
    const uid = run.pods.get(0);
    await urgent(stage, 2);
    stage.cluster.update(uid, { exited: "failed" });
    await stage.pass();
    expect(await report()).toEqual({ done: true, producerExited: true, keep: true });
  });

  test("leaves them alone if it is marked so", async () => {
    const { stage, report } = await waiting({ keepsTasks: true });
    await cancel(stage);
    expect(await report()).toEqual({ done: true, producerExited: false, keep: true });
    await stage.pass("5m");
    expect([lines(stage, "TasksKept").length, lines(stage, "TasksLeft")]).toEqual([1, []]);
  });

  test("is not one that is preempted or suspended", async () => {
    for (const strike of [(stage) => urgent(stage, 2), (_, run) => run.suspend()]) {
      const { stage, run, report } = await waiting();
      await strike(stage, run);
      expect(await report({ session: "s1" })).toEqual(LEAVING);
    }
  });
});

test("a producer whose task is in line is evicted only if no other victim of its priority will do", async () => {
  for (const [tasks, pods, victims] of [
    [[], 1, ["vqe"]],
    [[task(5)], 1, ["old"]],
    [[task(5)], 2, ["old", "vqe"]],
  ]) {
    const stage = new Hybrid(2);
    await stage.job("old", [whole]);
    await stage.pass("1h");
    await stage.tell(await stage.gang("vqe", 1), tasks);
    await stage.job("urgent", times(pods, whole), { priority: 9 });
    expect(stage.jobsThat("evicted").sort()).toEqual(victims);
  }
});

describe("a session", () => {
  const open = { session: "s1" };

  test("reaches the consumers, and stays open until the last has ended", async () => {
    const stage = new Hybrid(3);
    const run = await stage.gang("vqe", 2);
    const report = () => stage.tell(run, [task(1)], open);
    expect(await report()).toEqual({ done: false, producerExited: false });
    await stage.restart();
    await stage.finish(run, "succeeded", 1);
    await stage.finish(run, "failed", 2);
    expect(stage.live(run, 2).briefing.session).toBe("s1");
    expect(await report()).toEqual({ done: false, producerExited: false });
    await stage.finish(run, "succeeded", 2);
    expect(await report()).toMatchObject({ done: true, consumersEnded: true });
  });

  test.each([
    ["producer-exit", [task(1)], true],
    ["signal", [task(1)], true],
    ["front", [ended("failed")], true],
    ["front", [task(5)], undefined],
    ["front", [], undefined],
  ])("may be closed before a release on %s, with tasks %j: %s", async (release, tasks, consumersEnded) => {
    const stage = new Hybrid(2);
    const reply = await stage.tell(await stage.gang("vqe", 1, { release }), tasks, open);
    expect(reply).toEqual({ done: false, producerExited: false, consumersEnded });
  });

  test("is kept open from the signal on", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1, { release: "signal" });
    expect(await stage.tell(run, [], { ...open, signalled: true })).toEqual({
      done: false,
      producerExited: false,
    });
  });

  test("of a gang that is only observed may be closed at once", async () => {
    const stage = new Hybrid(1);
    await stage.pod("plain", whole, { marks: { observed: true } });
    expect(await stage.tell(undefined, [task(5)], open, "plain")).toMatchObject({
      done: false,
      consumersEnded: true,
    });
  });

  test("is not kept open for consumers that never come", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 0);
    expect((await stage.tell(run, [task(1)], open)).done).toBe(false);
    await stage.pass("1m");
    expect(await stage.tell(run, [task(1)], open)).toMatchObject({ done: true, consumersEnded: true });
  });
});
