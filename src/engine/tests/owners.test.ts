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
    launcher.delete();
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

describe("a limit that is each pod's own", () => {
  test("runs from that pod's start, also across a restart", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("tasks", times(3, gpus(1)), { size: 1, runs: "50s", limit: "1m", ownLimit: true });
    await stage.pass("70s");
    await stage.restart();
    await stage.pass("5m");
    expect(stage.group("tasks")).toMatchObject({ outcome: "Succeeded", succeeded: 3 });
  });

  test("does not let a later pod run into a reservation", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    await stage.job("running", [gpus(1)], { runs: "90s", limit: "90s" });
    await stage.job("wide", [gpus(2)], { runs: "1m", limit: "1m" });
    await stage.job("tasks", times(3, gpus(1)), { size: 1, runs: "50s", limit: "1m", ownLimit: true });
    await stage.pass("100s");
    expect(stage.startOf("wide")).toBe(ms("90s"));
  });

  test("does not end a member that has none", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await together(
      stage,
      ["setup", [gpus(1)], { runs: "30s", limit: "1m", ownLimit: true }],
      ["work", [gpus(1)]],
    );
    await stage.pass("10m");
    expect(stage.where("g")).toHaveLength(1);
  });
});
