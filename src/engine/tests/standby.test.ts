import { describe, expect, test, vi } from "vitest";
import { ended, Hybrid, limits, task, whole } from "./hybrid.fixture.ts";
import { cpus, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

describe("a shared gang", () => {
  test("runs only its producer until the task is at the front, and then tells the consumers of it", async () => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 3);
    expect(stage.group("vqe").state).toBe("standby");
    expect(stage.live(run, 0).briefing).toEqual({ role: "producer", tasks: undefined });

    expect(await stage.tell(run, [task(7)])).toEqual({ done: false, producerExited: false });
    expect(stage.where("vqe")).toHaveLength(1);
    expect(stage.live(run, 1).pod.marks.shared.gated).toBe(true);
    expect(stage.group("vqe").wait.message).toBe("Waiting for its task to reach the front: at position 7.");

    expect((await stage.tell(run, [task(1)])).done).toBe(true);
    expect(stage.where("vqe")).toHaveLength(4);
    expect(stage.group("vqe").state).toBe("running");
    expect(stage.live(run, 2).briefing).toMatchObject({
      role: "consumer",
      tasks: { ids: ["t1"], id: "t1", resultUri: "s3://results/t1" },
    });
  });

  test("is not started early by someone who opens its gates, or by a consumer's report", async () => {
    const stage = new Hybrid(3);
    const run = await stage.gang("vqe", 2);
    for (const uid of run.pods.values()) await stage.cluster.ungate({ uid });
    await stage.tell(run, [task(1)], {}, run.pods.get(1));
    await stage.pass("1h");
    expect(stage.where("vqe")).toHaveLength(1);
  });

  test("starts its consumers while the queue is suspended, though no other gang starts its producer", async () => {
    const stage = new Hybrid(6);
    const run = await stage.gang("vqe", 2);
    await stage.answer(stage.scheduler.steering.suspendQueue("s", "ops"));
    await stage.gang("next", 2);
    await stage.tell(run, [task(1)]);
    expect(stage.where("vqe")).toHaveLength(3);
    expect(stage.group("next")).toMatchObject({ state: "queued", wait: { reason: "Suspended" } });
  });

  test("has no answer for a pod without a probe", async () => {
    const stage = new Hybrid(1);
    expect(await stage.tell(await stage.job("plain", [whole]), [task(1)])).toBeUndefined();
  });

  test("counts its producer's pool request once, and a consumers' own type for each of them", async () => {
    const pool = (type, capacity) => ({
      name: type,
      type,
      attributes: {},
      rank: 0,
      headroom: 0,
      source: { kind: "fixed", capacity },
    });
    const stage = new Hybrid(4, { pools: [pool("qpu", 1), pool("matlab", 3)] });
    const wants = (each) => ({ pools: { each, once: {}, require: {} }, group: "vqe", size: 4 });
    const producer = await stage.job("p", [whole], { shared: { role: "producer" }, ...wants({ qpu: 1 }) });
    await stage.job("c", times(3, whole), { shared: { role: "consumer" }, ...wants({ qpu: 1, matlab: 1 }) });
    const booked = () => stage.scheduler.pools().map((some) => some.booked);
    expect(booked()).toEqual([1, 0]);
    await stage.tell(producer, [task(1)]);
    expect(booked()).toEqual([1, 3]);
    expect(stage.where("vqe")).toHaveLength(4);
  });

  test("has a time limit that runs from the consumers' start, for the producer too", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1);
    await stage.pass("5h");
    await stage.tell(run, [task(1)]);
    await stage.pass("14m");
    expect(stage.group("vqe").state).toBe("running");
    await stage.pass("1m");
    expect(stage.group("vqe").outcome).toBe("TimeLimit");
  });

  test("starts its consumers whole, though their Job is made after the producer has started", async () => {
    const stage = new Hybrid(3);
    await stage.job("busy", [whole], { runs: "20m" });
    const producer = await stage.job("p", [whole], { group: "vqe", shared: { role: "producer" } });
    await stage.job("c", times(2, whole), { group: "vqe", shared: { role: "consumer" } });
    await stage.tell(producer, [task(1)]);
    expect(stage.where("vqe")).toHaveLength(1);
    await stage.pass("20m");
    expect(stage.where("vqe")).toHaveLength(3);
  });

  test("waits, and says why, with no producer or with two", async () => {
    const stage = new Hybrid(4);
    await stage.job("none", times(2, whole), { shared: { role: "consumer" } });
    await stage.job("two", times(2, whole), { shared: { role: "producer" } });
    expect(stage.group("none").wait.message).toMatch(/None of its pods can be the producer/);
    expect(stage.group("two").wait.message).toMatch(/two-0 and two-1 both have that role/);
    expect(stage.jobsThat("bound")).toEqual([]);
  });
});

describe("the release", () => {
  const batch = (last) => [ended("completed", "a"), ended("running", "b"), task(last, "c")];
  test.each([
    ["front waits for the last task of a batch", {}, batch(2), {}, false],
    ["front takes a batch that is all there", {}, batch(1), {}, true],
    ["front can be set further back", { front: 3 }, batch(3), {}, true],
    ["front waits while tasks are still being submitted", {}, [task(1)], { settled: false }, false],
    ["front waits for a position that is unknown", {}, [task(undefined)], {}, false],
    ["front waits with no task", {}, [], {}, false],
    ["front is not a task that failed", {}, [ended("failed")], {}, false],
    ["front is not a task that was cancelled", {}, [ended("cancelled")], {}, false],
    ["front takes a task that was submitted again", {}, [ended("failed"), task(1, "t2")], {}, true],
    ["completed waits for a running task", { release: "completed" }, [ended("running")], {}, false],
    ["completed takes a finished one", { release: "completed" }, [ended("completed")], {}, true],
    ["signal ignores the tasks", { release: "signal" }, [ended("completed")], {}, false],
    ["signal needs no task", { release: "signal" }, [], { signalled: true }, true],
    [
      "producer-exit ignores the tasks",
      { release: "producer-exit" },
      [ended("completed")],
      { final: true },
      false,
    ],
  ])("%s", async (_, shared, tasks, rest, released) => {
    const stage = new Hybrid(2);
    await stage.tell(await stage.gang("vqe", 1, shared), tasks, rest);
    expect(stage.where("vqe")).toHaveLength(released ? 2 : 1);
  });

  test("on the producer's exit waits for the probe's last look, and hands over every task of a loop", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1, { release: "producer-exit" });
    const tasks = Array.from({ length: 300 }, (_, i) => ended("completed", `t${i}`));
    await stage.exit(run, "succeeded");
    expect(await stage.tell(run, tasks.slice(0, -1))).toEqual({ done: false, producerExited: true });
    await stage.tell(run, tasks, { final: true });
    expect(stage.live(run, 1).briefing.tasks).toMatchObject({ id: "t299", ids: tasks.map(({ id }) => id) });
  });

  test("follows the task of a producer that submits and exits at once", async () => {
    const stage = new Hybrid(3);
    const run = await stage.gang("vqe", 2);
    await stage.exit(run, "succeeded");
    expect((await stage.tell(run, [task(30)], { final: true })).done).toBe(false);
    await stage.tell(run, [task(1)], { final: true });
    await stage.finish(run, "succeeded");
    await stage.pass("11m");
    expect(stage.group("vqe")).toMatchObject({ outcome: "Succeeded", succeeded: 3, endedAt: ms("10m") });
  });

  test.each([[[]], [[task(1)]]])(
    "waits for the replacement of a producer that crashed, with tasks %j",
    async (tasks) => {
      const stage = new Hybrid(3);
      const run = await stage.gang("vqe", 2);
      const { sequence } = stage.group("vqe");
      await stage.exit(run, "failed");
      expect((await stage.tell(run, tasks, { final: true })).done).toBe(true);
      await stage.finish(run, "failed");
      expect(stage.group("vqe")).toMatchObject({ state: "standby", attempt: 2, sequence });
      expect(stage.where("vqe")).toHaveLength(1);
      await stage.tell(run, [task(1, "second")]);
      expect(stage.live(run, 1).briefing.tasks.ids).toEqual(["second"]);
    },
  );

  test.each([
    ["its task failed", {}, [ended("failed")]],
    ["its task was cancelled", {}, [ended("cancelled")]],
    ["it submitted nothing", {}, []],
    ["it gave no signal", { release: "signal" }, [ended("completed")]],
  ])("can never come once the producer has exited and %s, so the gang is ended", async (_, shared, tasks) => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1, shared);
    await stage.exit(run, "succeeded");
    await stage.tell(run, tasks, { final: true });
    expect(stage.group("vqe")).toMatchObject({ state: "finished", outcome: "NotReleased" });
    expect(stage.log.filter(({ what }) => what === "bound")).toHaveLength(1);
  });

  test("does not come in an outage, which the reason tells of, and comes after it", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1);
    await stage.tell(run, [task(4)], { problem: { kind: "outage", message: "Braket answers 500." } });
    expect(stage.group("vqe").wait.message).toMatch(/position 4\. The probe says: Braket answers 500\./);
    await stage.tell(run, [ended("completed")]);
    expect(stage.where("vqe")).toHaveLength(2);
  });

  test("is waited for no longer than the longest wait, less the time that Berth was down", async () => {
    const stage = new Hybrid(2);
    await stage.gang("vqe", 1, { longestWaitMs: ms("2h") });
    await stage.pass("1h");
    await stage.restart("3h");
    await stage.restart("1h");
    await stage.pass("59m");
    expect(stage.group("vqe").state).toBe("standby");
    await stage.pass("1m");
    expect(stage.group("vqe").outcome).toBe("NotReleased");
    expect(stage.cluster.pods.size).toBe(0);
  });

  test("survives a restart while the consumers wait for room and the producer has gone", async () => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 2);
    await stage.job("busy", times(3, whole), { runs: "30m" });
    await stage.tell(run, [task(1)]);
    await stage.finish(run, "succeeded");
    await stage.restart();
    await stage.pass("30m");
    expect(stage.live(run, 1).briefing).toMatchObject({ role: "consumer", tasks: { id: "t1" } });
  });

  test("is kept for a consumer that is made after the producer has finished", async () => {
    const stage = new Hybrid(2);
    const producer = await stage.job("p", [whole], { group: "vqe", shared: { role: "producer" } });
    await stage.tell(producer, [task(1)]);
    await stage.finish(producer, "succeeded");
    await stage.pass("30s");
    const late = await stage.job("c", times(2, whole), { group: "vqe", shared: { role: "consumer" } });
    expect(stage.live(late, 1).briefing.tasks.id).toBe("t1");
  });

  test("is kept for a consumer that is made again, but not for a new run under the same name", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1);
    await stage.tell(run, [task(1)]);
    await stage.finish(run, "succeeded");
    await stage.finish(run, "failed", 1);
    expect(stage.live(run, 1).briefing.tasks.id).toBe("t1");
    await stage.finish(run, "succeeded", 1);
    await stage.gang("again", 1, {}, { group: "vqe" });
    expect(stage.where("vqe")).toHaveLength(1);
  });

  test("is kept through preemption if the producer is done, and made anew if it is not", async () => {
    for (const done of [true, false]) {
      const stage = new Hybrid(3);
      const run = await stage.gang("vqe", 2);
      await stage.tell(run, [task(1)]);
      if (done) await stage.finish(run, "succeeded");
      await stage.job("urgent", times(3, whole), { priority: 9, runs: "1m" });
      await stage.pass("2m");
      expect(stage.group("vqe")).toMatchObject({ attempt: 2, state: done ? "running" : "standby" });
      expect(stage.where("vqe")).toHaveLength(done ? 2 : 1);
    }
  });
});

describe("a producer", () => {
  test("does not start for a gang that can never fit", async () => {
    const stage = new Hybrid(3);
    await stage.gang("vqe", 3);
    expect(stage.group("vqe").wait.reason).toBe("NeverFits");
    expect(stage.jobsThat("bound")).toEqual([]);
  });

  test("waits where it would strand a gang on standby, and blocks nobody", async () => {
    const stage = new Hybrid(4, { strategy: "fcfs" });
    const first = await stage.gang("first", 3);
    await stage.gang("second", 1);
    await stage.job("plain", [whole], { runs: "1m" });
    expect(stage.group("second").wait.reason).toBe("WaitingForStandby");
    expect(stage.jobsThat("bound")).toEqual(["first", "plain"]);
    await stage.tell(first, [task(1)]);
    await stage.pass("11m");
    expect(stage.group("second").state).toBe("standby");
  });

  test("evicts nobody for a start that would strand a gang on standby", async () => {
    const stage = new Hybrid(4);
    await stage.gang("first", 3, {}, { priority: 2 });
    await stage.job("low", times(3, whole), { stops: "1s" });
    await stage.gang("second", 1, {}, { priority: 1 });
    await stage.pass("10s");
    expect(stage.jobsThat("evicted")).toEqual([]);
  });

  test("takes the node that its consumers do not need", async () => {
    const [small] = nodes(1, { cpu: 4 });
    const stage = new Stage([small, { ...nodes(2, { cpu: 8 })[1] }], { nodePolicy: "spread" });
    await stage.job("vqe", [cpus(4), cpus(8)], { shared: {} });
    expect(stage.where("vqe")).toEqual(["n0"]);
  });
});

describe("standby", () => {
  test("drains room just in time, lets backfill use it meanwhile, and starts on the release", async () => {
    const stage = new Hybrid(4);
    const run = await stage.gang("vqe", 3);
    await stage.tell(run, [task(30)], { estimateSeconds: 1800 });
    expect(stage.group("vqe").estimate).toMatchObject({ at: ms("30m"), reserved: true });
    await stage.job("long", times(2, whole), { runs: "1h", limit: "1h" });
    await stage.job("short", times(3, whole), { runs: "25m", limit: "25m" });
    await stage.countDown(run, (passed) => 30 - passed, 30);
    await stage.tell(run, [task(1)]);
    expect(stage.jobsThat("bound")).toEqual(["vqe", "short"]);
    expect(stage.where("vqe")).toHaveLength(4);
  });

  test("moves with the estimate", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1);
    await stage.tell(run, [task(9)], { estimateSeconds: 600 });
    await stage.job("hour", [whole], { runs: "1h", limit: "1h" });
    expect(stage.where("hour")).toEqual([]);
    await stage.tell(run, [task(9)], { estimateSeconds: 3700 });
    expect(stage.where("hour")).toHaveLength(1);
  });

  test("is outside the strategy's depth, and does not halt a queue that does not backfill", async () => {
    for (const strategy of ["easy", "fcfs"]) {
      const stage = new Hybrid(3, { strategy });
      const run = await stage.gang("vqe", 1);
      await stage.tell(run, [task(9)], { estimateSeconds: 3600 });
      await stage.job("brief", times(2, whole), { runs: "5m", limit: "5m" });
      await stage.job("next", times(2, whole), { runs: "5m", limit: "5m" });
      expect(stage.where("brief")).toHaveLength(2);
      expect(stage.group("next").estimate).toMatchObject({ at: ms("5m"), reserved: true });
      expect(stage.group("vqe").estimate).toMatchObject({ at: ms("1h"), reserved: true });
    }
  });

  test("keeps its place in line when it is released with no room", async () => {
    const stage = new Hybrid(3);
    const run = await stage.gang("vqe", 2);
    await stage.job("busy", times(2, whole), { runs: "20m" });
    await stage.job("later", times(2, whole));
    await stage.tell(run, [task(1)]);
    await stage.pass("20m");
    expect(stage.where("vqe")).toHaveLength(3);
  });

  test("books nothing for a probe that has gone silent", async () => {
    const stage = new Hybrid(2);
    await stage.tell(await stage.gang("vqe", 1), [task(2)], { estimateSeconds: 30 });
    await stage.job("hour", [whole], { limit: "1h" });
    await stage.pass("5m");
    expect(stage.startOf("hour")).toBe(ms("2m"));
  });

  test("keeps room drained only so long, for a probe that always says it is nearly there", async () => {
    const stage = new Hybrid(2, limits({ longestBookingMs: ms("20m") }));
    const run = await stage.gang("vqe", 1);
    await stage.countDown(run, () => 2, 1);
    await stage.job("hour", [whole], { limit: "1h" });
    await stage.countDown(run, () => 2, 30);
    expect(stage.startOf("hour")).toBe(ms("20m"));
    await stage.restart();
    await stage.countDown(run, () => 2, 1);
    expect(stage.group("vqe").wait.message).toMatch(/booked for 20m already/);
  });

  test("books only a share of the cluster for one namespace, and nothing far ahead", async () => {
    const stage = new Hybrid(8, limits({ share: 0.25 }));
    const reserved = [];
    for (const [name, namespace, estimateSeconds] of [
      ["a", "one", 600],
      ["b", "one", 600],
      ["c", "two", 600],
      ["d", "far", 9000],
    ]) {
      await stage.tell(await stage.gang(name, 2, {}, { namespace }), [task(9)], { estimateSeconds });
      reserved.push(stage.group(name).estimate.reserved);
    }
    expect(reserved).toEqual([true, false, true, false]);
    expect(stage.group("b").wait.message).toMatch(/over 25% of the cluster's cpu on standby/);
  });
});

test("a producer that finishes just as its gang is preempted still releases the consumers", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const { pods } = await stage.job("hybrid", times(2, gpus(1)), { shared: {} });
  const tasks = [{ id: "task", state: "running" }];
  await stage.answer(
    stage.scheduler.report(pods.get(0), { tasks, settled: true, signalled: false, final: false }),
  );
  vi.spyOn(stage.cluster, "suspend").mockImplementationOnce((workload) => {
    stage.cluster.finish(pods.get(0), "succeeded");
    return stage.cluster.suspend(workload);
  });
  await stage.job("urgent", times(2, gpus(1)), { priority: 1, runs: "1m" });
  await stage.pass("2m");
  expect(stage.cluster.pods.get(pods.get(1))).toMatchObject({ briefing: { tasks: { id: "task" } } });
});

test("released consumers pass a reservation that waits for their own producer", async () => {
  const stage = new Stage(nodes(4, { gpu: 1 }));
  const { pods } = await stage.job("hybrid", times(3, gpus(1)), { shared: {} });
  await stage.job("wide", times(4, gpus(1)), { priority: 1, preempts: false });
  const tasks = [{ id: "task", state: "running" }];
  await stage.answer(
    stage.scheduler.report(pods.get(0), { tasks, settled: true, signalled: false, final: false }),
  );
  expect(stage.where("hybrid")).toHaveLength(3);
});
