import { describe, expect, test } from "vitest";
import { Operator } from "./operator.fixture.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, shape, times } from "./stage.fixture.ts";

const WHEN_READY = { first: 0, after: "ready" };
const mpi = (launcher = {}) => [
  { name: "worker", count: 2, role: gpus(1) },
  { name: "launcher", count: 1, role: gpus(1), late: WHEN_READY, ...launcher },
];
const eventsOf = (stage, name) =>
  stage.history.filter(({ groupId }) => groupId === stage.group(name).id).map(({ event }) => event);
const stall = (stage) => {
  stage.cluster.kubelet = () => "stalls";
};
const finishStarting = async (stage) => {
  stage.cluster.kubelet = undefined;
  for (const { pod } of [...stage.cluster.pods.values()])
    if (pod.node) stage.cluster.update(pod.uid, { started: true });
  await stage.pass();
};

describe("a gang with a late pod set", () => {
  test("starts only when that fits too", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("busy", [gpus(1)], { runs: "10m" });
    const run = await Operator.submit(stage, "mpi", mpi());
    expect(stage.group("mpi")).toMatchObject({ state: "queued", size: 3, pods: 2, requests: { [GPU]: 3 } });
    expect(stage.where("mpi")).toEqual([]);
    await stage.pass("10m");
    expect([...run.where("worker"), ...run.where("launcher")].sort()).toEqual(["n0", "n1", "n2"]);
    expect(await stage.holds()).toEqual([]);
  });

  test.for([false, true])("keeps its room until it comes (restart: %s)", async (restart) => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    stall(stage);
    const run = await Operator.submit(stage, "mpi", mpi());
    await stage.job("other", [gpus(1)]);
    if (restart) await stage.restart();
    await stage.pass("20m");
    expect(stage.where("other")).toEqual([]);
    await finishStarting(stage);
    expect(run.where("launcher")).toHaveLength(1);
    expect(stage.group("mpi")).toMatchObject({ state: "running", attempt: 1 });
  });

  test("counts it in a size that is stated", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await Operator.submit(stage, "mpi", mpi(), { marks: { size: { pods: 3, source: "a PodGroup" } } });
    expect(stage.where("mpi")).toHaveLength(3);
  });

  test("keeps no room for it beyond a size that is stated", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await Operator.submit(stage, "mpi", mpi(), { marks: { size: { pods: 2, source: "a mark" } } });
    expect(stage.where("mpi")).toHaveLength(2);
  });

  test("leaves it out if it names another scheduler", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await Operator.submit(stage, "mpi", mpi({ foreign: true, stalls: true }));
    expect(stage.group("mpi")).toMatchObject({ state: "running", size: 2 });
  });

  test("is told that it never fits", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await Operator.submit(stage, "mpi", mpi());
    expect(stage.group("mpi").wait.reason).toBe("NeverFits");
  });

  test("gives up the room and backs off if the set is due and is not made", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }), { startTimeoutMs: ms("5m") });
    await Operator.submit(stage, "mpi", mpi({ stalls: true }));
    await stage.job("other", times(3, gpus(1)));
    await stage.pass("3m");
    await stage.restart();
    await stage.pass("119s");
    expect(stage.where("other")).toEqual([]);
    await stage.pass("1s");
    expect(stage.where("other")).toHaveLength(3);
    expect(stage.group("mpi")).toMatchObject({ attempt: 2, wait: { reason: "BackingOff" } });
    expect(stage.group("mpi").wait.message).toContain("pod set launcher were not made within 5m");
  });

  test("waits longer at each attempt, so that a slow workload does not restart for ever", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }), { startTimeoutMs: ms("5m") });
    const run = await Operator.submit(stage, "mpi", mpi({ stalls: true }));
    await stage.pass("13m");
    await run.amend("launcher", { stalls: false });
    expect(stage.group("mpi")).toMatchObject({ state: "running", attempt: 2, pods: 3 });
  });

  test("comes back after a preemption, though the set that led it is done", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await Operator.submit(stage, "set", [
      { name: "init", count: 1, role: gpus(1), runs: "1m" },
      { name: "driver", count: 1, role: gpus(1), late: WHEN_READY },
      { name: "worker", count: 1, role: gpus(1), late: WHEN_READY },
    ]);
    await stage.pass("2m");
    await stage.job("urgent", times(3, gpus(1)), { priority: 1, runs: "1m" });
    await stage.pass("1m");
    expect(stage.where("set")).toHaveLength(2);
  });

  test("keeps room for as many of an elastic set as a stated size needs", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const sets = [
      { name: "driver", count: 1, role: gpus(1) },
      { name: "executor", count: 0, most: 9, replicas: 3, role: gpus(1), late: WHEN_READY },
    ];
    await Operator.submit(stage, "spark", sets, { marks: { size: { pods: 4, source: "a mark" } } });
    expect(stage.where("spark")).toHaveLength(4);
  });

  test("is preempted with the room that it keeps", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    stall(stage);
    const run = await Operator.submit(stage, "mpi", mpi());
    await stage.restart();
    stage.cluster.kubelet = undefined;
    await stage.job("urgent", times(3, gpus(1)), { priority: 1, runs: "1m" });
    expect(stage.where("urgent")).toHaveLength(3);
    await stage.pass("1m");
    expect(stage.where("mpi")).toHaveLength(3);
    expect(run.edits).toEqual(["suspend", "resume"]);
  });

  test("does not put a small late pod in a large one's place", async () => {
    const stage = new Stage(
      [...nodes(2, { cpu: 4 })].map((node, i) => ({
        ...node,
        capacity: { ...node.capacity, cpu: i ? 2000 : 4000 },
      })),
      { nodePolicy: "spread" },
    );
    await Operator.submit(stage, "run", [
      { name: "a", count: 1, role: cpus(1) },
      { name: "b", count: 1, role: cpus(1), late: WHEN_READY },
      { name: "c", count: 1, role: cpus(4), late: WHEN_READY },
    ]);
    expect(stage.where("run")).toEqual(["n0", "n1", "n1"]);
  });

  test("starts its first pods for an autoscaler that sees only pods", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }), { autoscaling: { provisioningMs: ms("5m") } });
    const run = await Operator.submit(stage, "mpi", mpi());
    expect(stage.group("mpi")).toMatchObject({ state: "running", wait: { moreNodesHelp: true } });
    await stage.pass("5m");
    stage.cluster.setNode(nodes(3, { gpu: 1 })[2]);
    await stage.pass();
    expect(run.where("launcher")).toEqual(["n2"]);
  });
});

test("pods that are made one after another start as a gang", async () => {
  const stage = new Stage(nodes(4, { gpu: 1 }));
  await stage.job("busy", [gpus(1)], { runs: "10m" });
  await Operator.submit(stage, "db", [
    { name: "main", count: 4, role: gpus(1), late: { first: 1, after: "ready" } },
  ]);
  await stage.job("later", [gpus(1)]);
  expect(stage.where("db")).toEqual([]);
  await stage.pass("10m");
  expect(stage.where("db")).toHaveLength(4);
});

test("a running set that comes to make its pods in order is not undone for those that it never had", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }), { startTimeoutMs: ms("5m") });
  const run = await Operator.submit(stage, "db", [{ name: "main", count: 1, role: gpus(1) }]);
  await run.amend("main", { count: 3, replicas: 3, late: { first: 1, after: "ready" } });
  await stage.pass("1h");
  expect(stage.group("db")).toMatchObject({ state: "running", attempt: 1, size: 2 });
});

describe("pod sets that never run together", () => {
  const staged = (first, then) => [
    { name: "prepare", runs: "2h", stages: [0, 0], ...first },
    { name: "train", runs: "1h", stages: [1, 2], ...then },
  ];

  test.for([
    ["alike", { count: 4, role: cpus(8) }, { count: 4, role: cpus(8) }],
    [
      "the second is wider",
      { count: 1, role: cpus(1) },
      { count: 4, role: gpus(1, { requests: { [GPU]: 1, cpu: 8000, pods: 1 } }) },
    ],
    ["the first is wider", { count: 4, role: cpus(8) }, { count: 2, role: cpus(8) }],
    ["neither fits in the other's pods", { count: 4, role: cpus(5) }, { count: 8, role: cpus(4) }],
  ])("need not fit together, and nobody gets between them: %s", async ([, first, then]) => {
    const stage = new Stage(nodes(4, { gpu: 1, cpu: 8 }));
    const run = await Operator.submit(stage, "set", staged(first, then));
    await stage.job("other", times(4, cpus(7)));
    expect(run.where("prepare")).toHaveLength(first.count);
    await stage.pass("90m");
    await stage.restart();
    await stage.pass("30m");
    expect(run.where("train")).toHaveLength(then.count);
    await stage.pass("1h");
    expect(stage.group("set")).toMatchObject({ outcome: "Succeeded", attempt: 1 });
    expect(stage.startOf("other")).toBe(ms("3h"));
  });

  test("wait for room for the widest", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("busy", [gpus(1)], { runs: "10m" });
    await Operator.submit(stage, "set", staged({ count: 1, role: gpus(1) }, { count: 4, role: gpus(1) }));
    await stage.pass("10m");
    expect(stage.startOf("set")).toBe(ms("10m"));
  });

  test("are told if one can never fit", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await Operator.submit(stage, "set", staged({ count: 4, role: cpus(64) }, { count: 1, role: gpus(2) }));
    expect(stage.group("set").wait.reason).toBe("NeverFits");
  });

  test("share one time limit", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const one = { count: 1, role: gpus(1) };
    const run = await Operator.submit(stage, "set", staged(one, one), { limit: "150m" });
    await stage.pass("150m");
    expect(stage.group("set").outcome).toBe("TimeLimit");
    expect(run.edits).toEqual(["end"]);
  });

  test.for(["0s", "2m"])("each have the whole of a limit that is their pods' own (gap: %s)", async (gap) => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const one = { count: 1, role: gpus(1) };
    const sets = staged(one, { ...one, stalls: true });
    const run = await Operator.submit(stage, "set", sets, { limit: "121m", ownLimit: true });
    await stage.pass("2h");
    await stage.pass(gap);
    await run.amend("train", { stalls: false });
    await stage.pass("1h");
    expect(stage.group("set")).toMatchObject({ outcome: "Succeeded", attempt: 1 });
  });

  test("are not ended between them if they are sweeps, whose tasks each have the limit", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const one = { count: 1, role: gpus(1), waves: true };
    const run = await Operator.submit(stage, "set", staged(one, { ...one, stalls: true }), { limit: "121m" });
    await stage.pass("122m");
    await run.amend("train", { stalls: false });
    await stage.pass("1h");
    expect(stage.group("set")).toMatchObject({ outcome: "Succeeded", attempt: 1 });
  });

  test("come back after a preemption with the stage that they were in", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const run = await Operator.submit(
      stage,
      "set",
      staged({ count: 4, role: gpus(1) }, { count: 2, role: gpus(1) }),
    );
    await stage.pass("130m");
    await stage.job("urgent", times(3, gpus(1)), { priority: 1, runs: "1m" });
    expect(stage.group("set")).toMatchObject({ state: "queued", size: 2 });
    await stage.pass("1m");
    expect(run.where("train")).toHaveLength(2);
  });
});

describe("a workload with autostart", () => {
  const workers = (rest = {}) => [{ name: "worker", count: 2, role: gpus(1), ...rest }];

  test.for([false, true])(
    "has a place and an estimate with no pods, and is resumed in its room (restart: %s)",
    async (restart) => {
      const stage = new Stage(nodes(2, { gpu: 1 }));
      await stage.job("busy", [gpus(1)], { runs: "10m", limit: "10m" });
      const run = await Operator.submit(stage, "run", workers(), { autostart: true, limit: "1h" });
      await stage.job("later", times(2, gpus(1)), { limit: "1h" });
      if (restart) await stage.restart();
      expect(stage.group("run")).toMatchObject({
        state: "queued",
        pods: 0,
        size: 2,
        timeLimitMs: ms("1h"),
        wait: { reason: "Resources" },
        estimate: { at: ms("10m"), reserved: true },
      });
      expect(run.edits).toEqual([]);
      await stage.pass("10m");
      expect(run.edits).toEqual(["resume"]);
      expect(stage.where("run")).toHaveLength(2);
      expect(await stage.holds()).toEqual([]);
    },
  );

  test("preempts, and when it is preempted waits without pods again", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const low = await Operator.submit(stage, "low", workers(), { autostart: true });
    await Operator.submit(stage, "high", workers({ runs: "5m" }), { autostart: true, priority: 1 });
    expect(stage.where("high")).toHaveLength(2);
    expect(stage.group("low")).toMatchObject({ state: "queued", pods: 0, attempt: 2 });
    await stage.pass("5m");
    expect(low.edits).toEqual(["resume", "suspend", "resume"]);
    expect(stage.where("low")).toHaveLength(2);
  });

  test("keeps room for its late pods too", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    stall(stage);
    const run = await Operator.submit(stage, "mpi", mpi(), { autostart: true });
    await stage.job("other", [gpus(1)]);
    await finishStarting(stage);
    expect(run.where("launcher")).toHaveLength(1);
  });

  test("places the real pods where they differ from its templates", async () => {
    const stage = new Stage(nodes(2, { gpu: 2 }));
    await stage.job("busy", [gpus(1)], { runs: "10m" });
    await Operator.submit(stage, "run", workers({ made: gpus(2) }), { autostart: true });
    expect(stage.group("run")).toMatchObject({ state: "queued", pods: 2, requests: { [GPU]: 4 } });
    expect(await stage.holds()).toEqual([]);
    await stage.pass("10m");
    expect(stage.where("run")).toEqual(["n0", "n1"]);
  });

  test("loses its room if its pods are not made", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }), { startTimeoutMs: ms("5m") });
    await Operator.submit(stage, "run", workers({ stalls: true }), { autostart: true });
    await stage.job("other", [gpus(1)]);
    await stage.pass("5m");
    expect(stage.startOf("other")).toBe(ms("5m"));
    expect(eventsOf(stage, "run")).toEqual(["Queued", "RoomKept", "Requeued"]);
  });

  test("loses its room at once if it may not be resumed", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    stage.cluster.resume = async () => ({ result: "refused", cause: "forbidden" });
    await Operator.submit(stage, "run", workers(), { autostart: true });
    expect(stage.group("run").wait.message).toContain("Run/run could not be resumed (forbidden).");
    await stage.job("other", [gpus(1)]);
    expect(stage.where("other")).toHaveLength(1);
  });

  test("is resumed after a crash that came before that", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const { resume } = stage.cluster;
    stage.cluster.resume = async () => ({ result: "unknown", cause: "no answer" });
    await Operator.submit(stage, "run", workers(), { autostart: true });
    stage.cluster.resume = resume;
    await stage.restart();
    expect(stage.where("run")).toHaveLength(2);
  });

  test("has no room once someone else has suspended it", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const run = await Operator.submit(stage, "run", workers({ stalls: true }), { autostart: true });
    await run.change({ suspended: true });
    await stage.job("other", times(2, gpus(1)));
    expect(stage.where("other")).toHaveLength(2);
    expect(stage.group("run").wait.reason).toBe("Suspended");
  });

  test("is resumed if it joins a gang that has started", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const options = { autostart: true, marks: { group: "both", implicit: false } };
    await Operator.submit(stage, "first", workers(), options);
    await Operator.submit(stage, "second", workers(), options);
    expect(stage.where("both")).toHaveLength(4);
  });

  test("is resumed if it is elastic, and states a size above its least", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const marks = { size: { pods: 3, source: "a mark" } };
    await Operator.submit(stage, "run", workers({ most: 5, replicas: 3 }), { autostart: true, marks });
    expect(stage.where("run")).toHaveLength(3);
  });

  test("claims a hold", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.pass();
    await stage.hold("h", [shape("two", times(2, gpus(1)))]);
    await stage.job("ahead", times(2, gpus(1)));
    await Operator.submit(stage, "run", workers(), { autostart: true, marks: { hold: "h" } });
    expect(stage.where("run")).toHaveLength(2);
    expect(await stage.holds()).toEqual([]);
  });

  test("is resumed without room where an autoscaler needs pods to see", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }), { autoscaling: { provisioningMs: ms("5m") } });
    await Operator.submit(stage, "run", workers(), { autostart: true });
    expect(stage.group("run")).toMatchObject({ pods: 2, wait: { moreNodesHelp: true } });
  });

  test("that is no gang begins with one pod's room, and goes on pod by pod", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const marks = { independent: true, size: { pods: 1, source: "autostart" } };
    await Operator.submit(stage, "run", workers({ count: 3, runs: "1m" }), { autostart: true, marks });
    expect(stage.where("run")).toHaveLength(2);
    await stage.pass("2m");
    expect(stage.group("run").outcome).toBe("Succeeded");
  });
});

test("a PodGroup's tasks each get their minimum", async () => {
  const stage = new Stage(nodes(5, { gpu: 1 }));
  const marks = (own) => ({
    group: "ps",
    size: { pods: 4, source: "a PodGroup" },
    tasks: { own, least: { worker: 2, server: 2 } },
  });
  for (let i = 0; i < 5; i++) await stage.pod(`worker-${i}`, gpus(1), { marks: marks("worker") });
  expect(stage.where("ps")).toEqual([]);
  for (let i = 0; i < 2; i++) await stage.pod(`server-${i}`, gpus(1), { marks: marks("server") });
  const bound = stage.log.filter(({ what }) => what === "bound").map(({ pod }) => pod);
  expect(bound.sort()).toEqual(["server-0", "server-1", "worker-0", "worker-1", "worker-2"]);
});

describe("a PodGroup whose tasks are workloads", () => {
  const task = (stage, own, set) => {
    const size = { pods: 4, source: "a PodGroup" };
    const tasks = { own, least: { worker: 2, server: 2 } };
    const marks = { group: "ps", implicit: false, podGroup: true, size, tasks };
    return Operator.submit(stage, own, [{ name: "main", role: gpus(1), ...set }], { marks });
  };

  test("is one gang, though each could make up its size", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await task(stage, "worker", { count: 4 });
    const servers = await task(stage, "server", { count: 4 });
    expect(servers.where("main")).toHaveLength(2);
  });

  test("does not wait after a preemption for a task that is done", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await task(stage, "worker", { count: 2 });
    await task(stage, "server", { count: 2, runs: "1m" });
    await stage.pass("2m");
    await stage.job("urgent", times(4, gpus(1)), { priority: 1, runs: "1m" });
    await stage.pass("1m");
    expect(stage.where("ps")).toHaveLength(2);
  });
});

test("tasks' minima count, whichever pod states them", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const marks = (own, least) => ({ group: "ps", size: { pods: 2, source: "a mark" }, tasks: { own, least } });
  await stage.pod("worker-0", gpus(1), { marks: marks("worker", {}) });
  await stage.pod("worker-1", gpus(1), { marks: marks("worker", { worker: 1, server: 1 }) });
  expect(stage.where("ps")).toEqual([]);
});
