import { describe, expect, test } from "vitest";
import { gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

/** Makes the pods of several Jobs before Berth looks. */
async function together(stage, ...jobs) {
  const runs = jobs.map(([name, pods, options]) =>
    stage.plan(name, pods, { group: "g", ...options }).start(),
  );
  await stage.pass();
  return runs;
}

describe("a gang of several Jobs", () => {
  test("a later Job under the same label is a gang of its own, with its own limit", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("first", times(2, gpus(1)), { group: "g", runs: "9m", limit: "10m" });
    await stage.pass("5m");
    await stage.job("second", times(2, gpus(1)), { group: "g", runs: "9m", limit: "10m" });
    expect(stage.where("g")).toHaveLength(2);
    await stage.pass("1h");
    expect(stage.startOf("second")).toBe(ms("9m"));
    expect(stage.jobsThat("succeeded")).toEqual(["first", "second"]);
  });

  test.each([3, undefined])("with size %s, starts again without the Job that had finished", async (size) => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await together(stage, ["setup", [gpus(1)], { size, runs: "1m" }], ["work", times(2, gpus(1)), { size }]);
    await stage.pass("5m");
    await stage.job("urgent", times(3, gpus(1)), { priority: 1, runs: "1m" });
    await stage.restart();
    await stage.pass("2m");
    expect(stage.group("g")).toMatchObject({ state: "running", attempt: 2, size: 2 });
  });

  test("does not take the loss of one Job's only pod for a smaller size", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    const [launcher] = await together(stage, ["launcher", [gpus(1)]], ["workers", times(2, gpus(1))]);
    launcher.over = true;
    stage.cluster.stop(launcher.pods.get(0), "deleted");
    await stage.pass("1s");
    expect(stage.group("g").size).toBe(3);
  });

  test("after a preemption, waits for the Job that is slower to make its pods", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    const [launcher] = await together(stage, ["launcher", [gpus(1)]], ["workers", times(2, gpus(1))]);
    launcher.over = true;
    await stage.job("urgent", times(3, gpus(1)), { priority: 1, runs: "1m" });
    await stage.pass("2m");
    expect(stage.group("g").wait.message).toMatch(/^2 of 3 pods exist/);
    launcher.makePod(0);
    await stage.pass();
    expect(stage.where("g")).toHaveLength(3);
  });
});

describe("Jobs that share a name", () => {
  const PAIR = times(2, gpus(1));
  const sizesOf = (stage) => stage.runs("g").map(({ size, pods }) => `${pods} of ${size}`);

  test("are a run each if they were made minutes apart and state no size, even while they wait", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("blocker", times(3, gpus(1)), { runs: "10m" });
    await stage.job("first", PAIR, { group: "g", runs: "1m" });
    await stage.pass("3m");
    await stage.job("second", PAIR, { group: "g", runs: "1m" });
    expect(sizesOf(stage)).toEqual(["2 of 2", "2 of 2"]);
    await stage.pass("1h");
    expect([stage.startOf("first"), stage.startOf("second")]).toEqual([ms("10m"), ms("11m")]);
  });

  test.each([undefined, 2])("with size %s, are not ended at an earlier run's deadline", async (size) => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("first", PAIR, { group: "g", size, limit: "10m" });
    await stage.pass("5m");
    await stage.job("second", PAIR, { group: "g", size, runs: "9m", limit: "10m" });
    await stage.pass("1h");
    expect(stage.ended.map(({ outcome, endedAt }) => [outcome, endedAt])).toEqual([
      ["TimeLimit", ms("10m")],
      ["Succeeded", ms("14m")],
    ]);
  });

  test.each([
    ["5s", ["4 of 4"]],
    ["6s", ["2 of 2", "2 of 2"]],
  ])("made %s apart with no size are %j", async (gap, sizes) => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("first", PAIR, { group: "g" });
    await stage.pass(gap);
    await stage.job("second", PAIR, { group: "g" });
    expect(sizesOf(stage)).toEqual(sizes);
    expect(stage.where("g")).toHaveLength(4);
  });

  test("start a Job that joins a running gang whole or not at all", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("first", PAIR, { group: "g" });
    const second = stage.plan("second", PAIR, { group: "g" });
    for (const index of [0, 1]) {
      second.makePod(index);
      await stage.pass("1s");
    }
    expect(stage.jobsThat("bound")).toEqual(["first"]);
  });

  test("join until their pods add up to the stated size, and the next begins a new run", async () => {
    const stage = new Stage([]);
    for (const [name, pods] of [
      ["launcher", 1],
      ["workers", 2],
      ["launcher-2", 1],
    ]) {
      await stage.job(name, times(pods, gpus(1)), { group: "g", size: 3 });
      await stage.pass("1h");
    }
    expect(sizesOf(stage)).toEqual(["3 of 3", "1 of 3"]);
  });

  test.each([undefined, 4])("with size %s, are never one run if one CronJob made them", async (size) => {
    const stage = new Stage([]);
    for (const name of ["monday", "tuesday"])
      await stage.job(name, PAIR, { group: "g", size, series: "nightly" });
    expect(stage.runs("g").map(({ pods }) => pods)).toEqual([2, 2]);
  });

  test("each keep their replacements, while a bare pod joins the newest", async () => {
    const stage = new Stage(nodes(5, { gpu: 1 }));
    const first = await stage.job("first", PAIR, { group: "g", size: 2 });
    await stage.job("second", PAIR, { group: "g", size: 2 });
    stage.cluster.finish(first.pods.get(0), "failed");
    await stage.pod("bare", gpus(1), { marks: { group: "g" } });
    expect(sizesOf(stage)).toEqual(["2 of 2", "3 of 2"]);
  });

  test("let a Job that is made again take its namesake's place beside the other", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    const [launcher] = await together(stage, ["launcher", [gpus(1)]], ["workers", PAIR]);
    await stage.pass("1h");
    launcher.delete();
    await stage.job("launcher", [gpus(1)], { group: "g" });
    expect(sizesOf(stage)).toEqual(["3 of 3"]);
    expect(stage.where("g")).toHaveLength(3);
  });

  test.each([4, undefined])(
    "with size %s, are a new run if all are made again before their old pods are collected",
    async (size) => {
      const stage = new Stage(nodes(4, { gpu: 1 }));
      const options = { size, limit: "10m", runs: "9m" };
      const old = await together(stage, ["a", PAIR, options], ["b", PAIR, options]);
      await stage.pass("5m");
      for (const run of old) {
        run.over = run.deleted = true;
        stage.cluster.removeWorkload(run.uid);
      }
      await together(stage, ["a", PAIR, options], ["b", PAIR, options]);
      for (const run of old) run.delete();
      await stage.pass("1h");
      expect(stage.ended.map(({ outcome, endedAt }) => [outcome, endedAt])).toEqual([
        ["Deleted", ms("5m")],
        ["Succeeded", ms("14m")],
      ]);
    },
  );

  test("let a Job under a new name take the place of one that was deleted while they waited", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    const options = { group: "g", size: 3, runs: "1m" };
    await stage.job("blocker", times(3, gpus(1)), { runs: "10m" });
    const [launcher] = await together(
      stage,
      ["launcher-abc", [gpus(1)], options],
      ["workers", PAIR, options],
    );
    launcher.delete();
    await stage.pass("1m");
    await stage.job("launcher-def", [gpus(1)], options);
    expect(sizesOf(stage)).toEqual(["3 of 3"]);
    await stage.pass("1h");
    expect(stage.group("g")).toMatchObject({ outcome: "Succeeded", endedAt: ms("11m") });
  });

  test.each([
    [1, ["3 of 3"]],
    [2, ["2 of 3", "2 of 3"]],
    [3, ["2 of 3", "3 of 3"]],
  ])(
    "once a Job of 1 has failed beside running workers, and one of %i is made, are %j",
    async (pods, sizes) => {
      const stage = new Stage(nodes(3, { gpu: 1 }));
      const failing = { size: 3, runs: "1m", task: () => ({ fails: true }), backoffLimit: 0 };
      await together(stage, ["launcher-abc", [gpus(1)], failing], ["workers", PAIR, { size: 3 }]);
      await stage.pass("5m");
      await stage.job("launcher-def", times(pods, gpus(1)), { group: "g", size: 3 });
      expect(sizesOf(stage)).toEqual(sizes);
      expect(stage.where("g")).toHaveLength(pods === 1 ? 3 : 2);
    },
  );
});

describe("a group with no pods", () => {
  test("is there from when its Job is, until that is deleted", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    const run = stage.plan("train", times(2, gpus(1))).create();
    await stage.pass("1d");
    await stage.restart();
    expect(stage.runs("train")).toMatchObject([
      { state: "provisional", wait: { message: "0 of 2 pods exist." } },
    ]);
    run.delete();
    await stage.pass();
    expect(stage.group("train")).toMatchObject({ state: "cancelled", outcome: "Deleted" });
  });

  test("is not there for a Job that is made suspended", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const run = await stage.job("train", [gpus(1)], { suspended: true });
    expect(stage.runs("train")).toEqual([]);
    run.resume();
    await stage.pass();
    expect(stage.where("train")).toEqual(["n0"]);
  });

  test("keeps no room while its Job is suspended, and is the same run afterwards", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    const run = await stage.job("train", times(2, gpus(1)), { runs: "1h" });
    await stage.job("other", [gpus(2)], { runs: "1m" });
    run.suspend();
    await stage.pass("1d");
    expect([stage.startOf("other"), stage.group("train").wait.message]).toEqual([
      0,
      "Job/train is suspended.",
    ]);
    run.resume();
    await stage.pass("2h");
    expect(stage.ended.filter(({ name }) => name === "train")).toMatchObject([
      { outcome: "Succeeded", attempt: 2 },
    ]);
  });

  test("keeps its place while its Job backs off, and then has its whole limit again", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const task = (_index, retry) => ({ fails: retry === 0 });
    await stage.job("flaky", [gpus(1)], { runs: "9m", limit: "10m", task, backoffLimit: 1, backsOff: true });
    await stage.pass("1h");
    expect(stage.ended).toMatchObject([{ outcome: "Succeeded", attempt: 2, sequence: 1 }]);
  });
});
