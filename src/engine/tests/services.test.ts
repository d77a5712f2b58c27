import { describe, expect, test } from "vitest";
import { GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const DEPLOYMENT = { uid: "web", key: "Deployment/web", podSet: "main" };
const MARKS = { group: "web", workload: DEPLOYMENT, topology: {}, preemptible: false, preempts: true };

function deploy(stage, count, { marks = MARKS, ...rest } = {}) {
  const podSets = [{ name: "main", count, spent: 0, waves: false, marks }];
  const workload = { ...DEPLOYMENT, namespace: "default", createdAt: 0, begun: true, service: true };
  stage.cluster.setWorkload({ ...workload, podSets, ...rest });
}

/** Each pod's revision is the first word of its name. */
async function replicas(stage, names, { gpu = 1, marks = MARKS, ...rest } = {}) {
  for (const name of names) {
    const workload = marks.workload && { ...marks.workload, revision: name.split("-")[0] };
    await stage.pod(name, gpus(gpu, { perpetual: true }), { marks: { ...marks, workload }, ...rest });
  }
}

const evicted = (stage) => stage.log.filter(({ what }) => what === "evicted").map(({ pod }) => pod);

describe("a service of 4 that has lost a pod", () => {
  async function lacking(nodeCount = 4) {
    const stage = new Stage(nodes(nodeCount, { gpu: 1 }));
    deploy(stage, 4);
    await replicas(stage, ["old-0", "old-1", "old-2", "old-3"]);
    await stage.job("next", [gpus(1)]);
    stage.cluster.stop("old-3", "deleted");
    return stage;
  }

  test("keeps its room for the pod of a new revision", async () => {
    const stage = await lacking();
    await stage.pass("30s");
    await replicas(stage, ["new-0"]);
    expect([stage.where("web").length, stage.where("next")]).toEqual([4, []]);
  });

  test("keeps its old pods while a new revision cannot fit", async () => {
    const stage = await lacking();
    await replicas(stage, ["new-0", "new-1"], { gpu: 2 });
    await stage.pass("1h");
    await stage.restart();
    await stage.pass("1h");
    expect([evicted(stage), stage.group("web").attempt]).toEqual([[], 1]);
  });

  test("keeps its old pods while those of a new revision fail to start, time after time", async () => {
    const stage = await lacking(5);
    stage.cluster.kubelet = ({ name }) => (name.startsWith("new") ? "stalls" : undefined);
    const names = Array.from({ length: 6 }, (_, i) => `new-${i}`);
    for (const name of names) {
      await replicas(stage, [name]);
      await stage.pass("1h");
    }
    expect([evicted(stage), stage.group("web").attempt]).toEqual([names, 1]);
  });

  test("goes back to the queue if a replacement of the same revision has no place", async () => {
    const stage = await lacking();
    await stage.pass("2m");
    await replicas(stage, ["old-4"]);
    expect(evicted(stage)).toEqual(["old-0", "old-1", "old-2"]);
  });
});

describe("a service that is scaled from 2 to 4", () => {
  async function scaled(nodeCount, { kubelet = undefined, marks = MARKS } = {}) {
    const stage = new Stage(nodes(nodeCount, { gpu: 1 }));
    deploy(stage, 2, { marks });
    await replicas(stage, ["web-0", "web-1"], { priority: 9, marks });
    await stage.job("low", times(nodeCount - 2, gpus(1)));
    if (kubelet) stage.cluster.kubelet = kubelet;
    deploy(stage, 4, { marks });
    await replicas(stage, ["web-2", "web-3"], { priority: 9, marks });
    await stage.pass("1h");
    return stage;
  }

  test("preempts for its new pods, which then count in its size", async () => {
    const stage = await scaled(4);
    expect(stage.where("web")).toHaveLength(4);
    expect(stage.group("web")).toMatchObject({ size: 4, requests: { [GPU]: 4 }, attempt: 1 });
  });

  test("does not preempt for pods beyond a size that it states", async () => {
    const stage = await scaled(4, { marks: { ...MARKS, size: { pods: 2, source: "a mark" } } });
    expect([evicted(stage), stage.where("web").length]).toEqual([[], 2]);
  });

  test("keeps its pods if the last one does not fit", async () => {
    const stage = await scaled(3);
    await stage.restart();
    await stage.pass("1h");
    expect(evicted(stage)).toEqual(["low-0"]);
    expect(stage.group("web")).toMatchObject({ state: "running", size: 3, attempt: 1 });
  });

  test("keeps its pods if the new ones do not start", async () => {
    const stage = await scaled(4, { kubelet: ({ name }) => (name.startsWith("web") ? "stalls" : undefined) });
    expect(evicted(stage).sort()).toEqual(["low-0", "low-1", "web-2", "web-3"]);
    expect(stage.group("web")).toMatchObject({ state: "running", size: 2, attempt: 1 });
  });
});

describe("a waiting pod with no group mark", () => {
  const marks = { ...MARKS, group: undefined };

  test.each([
    ["was stored as its ReplicaSet's", { uid: "rs", key: "ReplicaSet/web-abc" }, true],
    ["is adopted", undefined, false],
  ])("starts if it %s", async (_, workload, restarts) => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("blocker", [gpus(1)], { runs: "10m" });
    await replicas(stage, ["web-0"], { marks: { ...marks, workload } });
    if (restarts) stage.crash();
    deploy(stage, 1, { marks });
    stage.cluster.update("web-0", { marks });
    if (restarts) await stage.restart();
    await stage.pass("1h");
    expect(stage.startOf("web-0")).toBe(ms("10m"));
  });
});

describe("a group that 0.1.0 stored under its pods' own controllers", () => {
  async function upgrade(stage, workloads) {
    stage.crash();
    for (const [id, group] of stage.store.groups)
      if (group.name.startsWith("web")) stage.store.groups.set(id, { ...group, workloads });
    await stage.restart();
  }

  test("is not undone for a scale-up that was waiting", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    deploy(stage, 2);
    await replicas(stage, ["web-0", "web-1"]);
    deploy(stage, 4, { children: ["rs"] });
    await replicas(stage, ["web-2", "web-3"]);
    await upgrade(stage, { "ReplicaSet/web-abc": { uid: "rs" } });
    await stage.pass("1h");
    expect([evicted(stage), stage.group("web").size]).toEqual([[], 2]);
  });

  test("keeps its place for a lone pod that was evicted and has yet to be made again", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const marks = { ...MARKS, group: undefined };
    deploy(stage, 1, { marks, children: ["rs"] });
    await replicas(stage, ["web-0"], { marks });
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    await upgrade(stage, { "ReplicaSet/web-abc": { uid: "rs" } });
    await replicas(stage, ["web-1"], { marks });
    expect(stage.group("web-1")).toMatchObject({ sequence: 1, attempt: 2 });
  });

  test("counts a JobSet's finished Job once", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const workload = { uid: "web", key: "JobSet/web", podSet: "main" };
    const marks = { ...MARKS, workload, size: { pods: 3, source: "a mark" } };
    const setup = { name: "setup", count: 1, spent: 1, waves: false };
    const podSets = [setup, { name: "main", count: 2, spent: 0 }].map((set) => ({
      ...set,

      marks,
    }));
    deploy(stage, 0, { ...workload, podSets, service: false, children: ["setup", "main"] });
    await replicas(stage, ["web-0"], { marks });
    await upgrade(stage, {
      "Job/web-setup-0": { uid: "setup", outcome: "Succeeded", podSets: [setup] },
      "Job/web-main-0": { uid: "main" },
    });
    expect(stage.group("web").wait.message).toBe("1 of 2 pods exist.");
  });
});
