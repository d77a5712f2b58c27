import { describe, expect, test } from "vitest";
import { Operator } from "./operator.fixture.ts";
import { gpus, nodes, Stage, shape, times } from "./stage.fixture.ts";

const ray = (workers = {}) => [
  { name: "head", count: 1, role: gpus(1), vital: true },
  { name: "workers", count: 1, most: 5, role: gpus(1), ...workers },
];

describe("an elastic workload", () => {
  test("starts at its least size, whatever order its pods come in", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const run = await Operator.submit(stage, "ray", ray({ replicas: 4 }).reverse());
    expect([run.where("head").length, run.where("workers").length]).toEqual([1, 1]);
    expect(stage.group("ray").size).toBe(2);
  });

  test("grows into idle room, and not into a waiting gang's", async () => {
    const stage = new Stage(nodes(5, { gpu: 1 }));
    const run = await Operator.submit(stage, "ray", ray());
    await stage.job("busy", [gpus(1)], { runs: "10m", limit: "10m" });
    await stage.job("gang", times(3, gpus(1)), { runs: "10m" });
    await run.scale("workers", 3);
    await stage.pass("10m");
    expect([run.where("workers").length, stage.where("gang").length]).toEqual([1, 3]);
    await stage.pass("10m");
    expect(run.where("workers")).toHaveLength(3);
  });

  test("that has shrunk and is preempted waits for its least size", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const run = await Operator.submit(stage, "ray", ray({ replicas: 3 }));
    await run.scale("workers", 1);
    await stage.job("urgent", times(4, gpus(1)), { priority: 1, runs: "1m" });
    await stage.job("next", times(2, gpus(1)), { priority: 1 });
    await stage.pass("1m");
    expect(stage.where("ray")).toHaveLength(2);
  });

  test("does not let a spare worker stand in for its lost head", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const [head, workers] = ray({ replicas: 3 });
    const run = await Operator.submit(stage, "ray", [{ ...head, vital: false }, workers]);
    await stage.job("waiting", [gpus(1)]);
    await run.lose("head");
    expect(run.where("head")).toHaveLength(1);
  });

  test("has a hold keep room up to its most size, also after it scales down", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.pass();
    await stage.hold("h", [shape("most", times(4, gpus(1)))], { ttl: "1h" });
    const run = await Operator.submit(stage, "ray", ray(), { marks: { hold: "h" } });
    await stage.job("other", [gpus(1)]);
    for (const replicas of [3, 1, 3, 2]) {
      await run.scale("workers", replicas);
      await stage.restart();
      await stage.pass("5m");
      expect([run.where("workers").length, stage.where("other").length]).toEqual([replicas, 0]);
    }
    await stage.pass("40m");
    expect(stage.where("other")).toHaveLength(1);
  });
});

describe("a workload that does not make its head again", () => {
  test("is suspended and resumed when it loses that", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const run = await Operator.submit(stage, "ray", ray(), { revivedBy: "suspension" });
    await run.lose("head");
    await stage.pass("1m");
    expect(run.edits).toEqual(["suspend", "resume"]);
    expect(stage.group("ray")).toMatchObject({ state: "running", attempt: 2 });
  });

  test("is ended with a cause if its suspension is refused", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const run = await Operator.submit(stage, "ray", ray(), { revivedBy: "suspension" });
    stage.cluster.suspend = async () => ({ result: "refused", cause: "Kueue says when it is suspended" });
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    expect(run.edits).toEqual(["end"]);
    expect(stage.group("ray").outcome).toBe("Failed");
    expect(stage.where("urgent")).toHaveLength(1);
  });

  test("and cannot be suspended is the last victim, and is then ended", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("costly", times(2, gpus(1)));
    await stage.pass("10h");
    const run = await Operator.submit(stage, "ray", ray(), { revivedBy: "nothing" });
    await stage.restart();
    await stage.job("urgent", times(2, gpus(1)), { priority: 2 });
    expect([stage.where("costly").length, stage.where("ray").length]).toEqual([0, 2]);
    await stage.job("more", times(2, gpus(1)), { priority: 2 });
    expect(run.edits).toEqual(["end"]);
    expect(stage.group("ray")).toMatchObject({ state: "finished", outcome: "Failed" });
    expect(stage.history.find(({ event }) => event === "Interrupted").message).toContain("cannot run again");
  });
});

describe("the pods that a finished workload leaves running", () => {
  const finished = async (options = {}, settings = {}) => {
    const stage = new Stage(nodes(3, { gpu: 1 }), settings);
    const sets = [
      { name: "worker", count: 2, role: gpus(1) },
      { name: "launcher", count: 1, role: gpus(1), runs: "1m" },
    ];
    const run = await Operator.submit(stage, "mpi", sets, { leavesPods: true, ...options });
    await stage.pass("1m");
    return { stage, run };
  };

  test("keep the group listed, with its outcome", async () => {
    const { stage, run } = await finished();
    expect(stage.group("mpi")).toMatchObject({ state: "running", outcome: "Succeeded", pods: 2 });
    await run.delete();
    expect(stage.group("mpi")).toMatchObject({ state: "finished", outcome: "Succeeded" });
  });

  test("give way to any group that needs their room, and to no other", async () => {
    const { stage } = await finished({ priority: 5 });
    await stage.restart();
    await stage.job("small", [gpus(1)]);
    expect(stage.where("mpi")).toHaveLength(2);
    await stage.job("next", times(2, gpus(1)));
    expect(stage.where("next")).toHaveLength(2);
    expect(stage.group("mpi")).toMatchObject({ state: "finished", outcome: "Succeeded" });
  });

  test.for([false, true])("give way to a group that needs their licence (restart: %s)", async (restart) => {
    const source = { kind: "fixed", capacity: 1 };
    const licence = { name: "matlab", type: "matlab", attributes: {}, rank: 0, headroom: 0, source };
    const pools = { once: { matlab: 1 }, each: {}, require: {} };
    const { stage } = await finished({ marks: { pools } }, { pools: [licence] });
    if (restart) await stage.restart();
    await stage.job("next", [gpus(1)], { pools });
    expect(stage.where("next")).toHaveLength(1);
    expect(stage.group("mpi")).toMatchObject({ state: "finished", outcome: "Succeeded" });
  });

  test("are deleted at the time limit, which does not change the outcome", async () => {
    const { stage } = await finished({ limit: "5m" });
    await stage.pass("4m");
    expect(stage.group("mpi")).toMatchObject({ state: "finished", outcome: "Succeeded" });
  });
});

test("a preempted group leaves the queue with its workload", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const run = await Operator.submit(stage, "ray", ray());
  await stage.job("urgent", [gpus(1)], { priority: 1 });
  await run.delete();
  expect(stage.group("ray")).toMatchObject({ state: "cancelled", outcome: "Deleted" });
});

test("a workload that became a gang by default while its pods ran alone still replaces one of them", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }));
  const sets = [{ name: "workers", count: 3, role: gpus(1) }];
  const run = await Operator.submit(stage, "old", sets, { marks: { group: undefined, implicit: false } });
  stage.crash();
  run.remark({ group: "old", implicit: true });
  await stage.restart();
  await run.lose("workers");
  expect(run.where("workers")).toHaveLength(3);
  expect(stage.runs("old")).toEqual([]);

  await run.change({ suspended: true });
  await run.change({ suspended: false });
  expect(stage.group("old")).toMatchObject({ size: 3, state: "running" });
});
