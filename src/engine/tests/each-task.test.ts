import { describe, expect, test } from "vitest";
import { ended, Hybrid, task, whole } from "./hybrid.fixture.ts";
import { times } from "./stage.fixture.ts";

const EACH = { release: "each" };
/** Tasks a, b and c, of which those named have completed. */
const batch = (done) =>
  [..."abc"].map((id) => (done.includes(id) ? { ...task(undefined, id), state: "completed" } : task(5, id)));
/** The task of each consumer that runs, by its index. */
const given = (stage, run) =>
  Object.fromEntries(
    [...run.pods.keys()].flatMap((i) => {
      const { briefing } = stage.live(run, i);
      return briefing?.role === "consumer" ? [[i, briefing.tasks.id ?? "none"]] : [];
    }),
  );

describe("a batch that is released task by task", () => {
  test("starts one consumer for each completed task, across restarts, each with its own time limit", async () => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 3, EACH);
    await stage.tell(run, batch(""));
    expect(given(stage, run)).toEqual({});
    expect((await stage.tell(run, batch("b"))).done).toBe(false);
    expect(given(stage, run)).toEqual({ 1: "b" });
    expect(stage.live(run, 1).briefing.tasks.resultUri).toBe("s3://results/b");
    expect(stage.live(run, 2).pod.marks.shared.gated).toBe(true);
    expect(stage.group("vqe").wait.reason).toBe("WaitingForTask");
    await stage.restart();
    await stage.pass("1h");
    await stage.restart();
    await stage.tell(run, batch("abc"));
    expect(given(stage, run)).toEqual({ 2: "a", 3: "c" });
    await stage.exit(run, "succeeded");
    expect((await stage.tell(run, batch("abc"), { final: true })).done).toBe(true);
    await stage.finish(run, "succeeded");
    await stage.pass("11m");
    expect(stage.group("vqe")).toMatchObject({ outcome: "Succeeded", attempt: 1, succeeded: 4 });
  });

  test("needs room for only one consumer at a time", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 3, EACH);
    await stage.tell(run, batch("abc"));
    for (const expected of [{ 1: "a" }, { 2: "b" }, { 3: "c" }]) {
      expect(given(stage, run)).toEqual(expected);
      await stage.pass("10m");
    }
  });

  test("gives a consumer that is made again its index's task", async () => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 3, EACH);
    await stage.tell(run, batch("bc"));
    await stage.finish(run, "failed", 2);
    expect(given(stage, run)).toEqual({ 1: "b", 2: "c" });
  });

  test("hands on the task of a lost pod that has no index, but not that of one which succeeded", async () => {
    const stage = new Hybrid(4);
    const run = await stage.job("p", [whole], {
      group: "vqe",
      size: 5,
      shared: { ...EACH, role: "producer" },
    });
    const shared = { ...EACH, role: "consumer", probed: false, gated: true };
    for (const name of "wxyz") await stage.pod(name, whole, { marks: { group: "vqe", shared } });
    const taskOf = (name) => stage.cluster.pods.get(name).briefing?.tasks.id;
    await stage.tell(run, batch("ab"));
    stage.cluster.finish("w", "succeeded");
    stage.cluster.finish("x", "failed");
    await stage.restart();
    expect([taskOf("y"), taskOf("z")]).toEqual(["b", undefined]);
  });

  test.each([
    ["lost", (stage, run) => stage.finish(run, "failed")],
    ["preempted", (stage) => stage.job("urgent", times(4, whole), { priority: 9, runs: "1m" })],
  ])("goes on with the next producer when one is %s", async (_, strike) => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 3, EACH);
    await stage.tell(run, batch("a"));
    await stage.pass("10m");
    await stage.tell(run, batch("ab"));
    await strike(stage, run);
    await stage.pass("2m");
    expect(stage.live(run, 0).briefing.earlier).toHaveLength(3);
    await stage.tell(run, batch("ab"));
    expect(given(stage, run)).toEqual({ 2: "b" });
    await stage.pass("1h");
    await stage.tell(run, batch("abc"));
    expect(given(stage, run)).toEqual({ 3: "c" });
  });

  test("starts the consumers that are left over with no task, once none can come", async () => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 2, EACH);
    const tasks = [ended("completed", "a"), ended("failed", "b")];
    await stage.tell(run, tasks);
    expect(given(stage, run)).toEqual({ 1: "a" });
    await stage.exit(run, "succeeded");
    await stage.tell(run, tasks, { final: true });
    expect(given(stage, run)).toEqual({ 1: "a", 2: "none" });
  });

  test.each([
    ["its longest wait has passed", (stage) => stage.pass("1h")],
    ["nobody follows its tasks any more", (stage, run) => stage.finish(run, "succeeded")],
  ])("is ended once %s", async (_, strike) => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 2, { ...EACH, longestWaitMs: 3_600_000 });
    await stage.tell(run, batch("a"));
    await strike(stage, run);
    await stage.pass("11m");
    expect(stage.group("vqe").outcome).toBe("NotReleased");
  });

  test("lets its session be closed once only consumers without a task are left", async () => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 2, EACH);
    const report = () => stage.tell(run, [ended("completed")], { session: "s1" });
    expect((await report()).consumersEnded).toBeUndefined();
    expect((await report()).consumersEnded).toBeUndefined();
    await stage.pass("10m");
    expect(await report()).toMatchObject({ done: false, consumersEnded: true });
  });
});
