import { describe, expect, test } from "vitest";
import { gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const count = (stage, what) => stage.log.filter((entry) => entry.what === what).length;

describe("a Job with more completions than parallelism", () => {
  test("gives each of 200 tasks the whole limit, also across a restart", async () => {
    const stage = new Stage(nodes(4, { gpu: 8 }));
    await stage.job("sweep", times(32, gpus(1)), { completions: 200, runs: "4m", limit: "10m" });
    await stage.pass("11m");
    await stage.restart();
    await stage.pass("1h");
    expect([count(stage, "succeeded"), count(stage, "expired")]).toEqual([200, 0]);
    expect(stage.ended).toMatchObject([{ outcome: "Succeeded", attempt: 1 }]);
  });

  test("has only the task that overruns deleted", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    const task = (index, retry) => (index === 2 && retry === 0 ? { runMs: Infinity } : {});
    await stage.job("sweep", times(2, gpus(1)), {
      completions: 8,
      runs: "4m",
      limit: "10m",
      task,
      backoffLimit: 1,
    });
    await stage.pass("1h");
    expect(stage.log.filter(({ what }) => what === "expired")).toMatchObject([
      { pod: "sweep-2", at: ms("14m") },
    ]);
    expect(stage.ended).toMatchObject([{ outcome: "Succeeded" }]);
  });

  test("is recorded as past its time limit if that makes it fail", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    await stage.job("sweep", times(2, gpus(1)), { completions: 8, limit: "10m", backoffLimit: 0 });
    await stage.pass("1h");
    expect(stage.ended).toMatchObject([{ outcome: "TimeLimit" }]);
  });

  test("starts no task that could run into another gang's reservation", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    await stage.job("running", [gpus(1)], { runs: "15m", limit: "15m" });
    await stage.job("wide", [gpus(2)], { runs: "1m", limit: "1m" });
    await stage.job("sweep", [gpus(1)], { completions: 5, runs: "4m", limit: "10m" });
    await stage.pass("1h");
    expect([stage.startOf("wide"), stage.group("sweep").outcome]).toEqual([ms("15m"), "Succeeded"]);
  });

  test("does not keep a licence past the time from which it is promised to another", async () => {
    const source = { kind: "fixed", capacity: 2 };
    const stage = new Stage(nodes(1, { gpu: 8 }), {
      pools: [{ name: "seat", type: "seat", attributes: {}, rank: 0, headroom: 0, source }],
    });
    const seats = (seat) => ({ pools: { once: { seat }, each: {}, require: {} } });
    await stage.job("running", [gpus(1)], { runs: "15m", limit: "15m", ...seats(1) });
    await stage.job("both", [gpus(1)], { runs: "1m", limit: "1m", ...seats(2) });
    const task = (index) => ({ runMs: ms(`${3 + (index % 2)}m`) });
    await stage.job("sweep", times(2, gpus(1)), { completions: 30, task, limit: "10m", ...seats(1) });
    await stage.pass("2h");
    expect([stage.startOf("both"), stage.group("sweep").outcome]).toEqual([ms("15m"), "Succeeded"]);
  });
});

test("a replacement in a gang ends with the others", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const run = await stage.job("gang", times(2, gpus(1)), { limit: "10m" });
  await stage.pass("5m");
  stage.cluster.finish(run.pods.get(0), "failed");
  await stage.pass("1h");
  expect(stage.log.filter(({ what }) => what === "expired").map(({ at }) => at)).toEqual(times(2, ms("10m")));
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
    stage.plan("setup", [gpus(1)], { group: "g", runs: "30s", limit: "1m", ownLimit: true }).start();
    await stage.job("work", [gpus(1)], { group: "g" });
    await stage.pass("10m");
    expect(stage.where("g")).toHaveLength(1);
  });
});

test("a Job with more pods than its size fails at its limit, though one of them has succeeded", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const task = (index) => (index === 0 ? { runMs: ms("1m") } : {});
  const job = await stage.job("g", times(4, gpus(1)), { size: 2, limit: "10m", backoffLimit: 6, task });
  await stage.pass("10m");
  expect([job.status.outcome, stage.group("g").outcome]).toEqual(["Failed", "TimeLimit"]);
});
