import { afterAll, expect } from "vitest";
import { serveJson } from "../support/json-server.ts";
import { rayCluster, rayJob, withMetadata } from "../support/operator-objects.ts";
import { useOperators } from "./cluster.ts";
import { AUTOSTART, BRIEFLY, live, runsWhole, type Subject } from "./life.ts";
import { kubeRay } from "./operators.ts";
import type { Scene } from "./scene.ts";

// No Ray runs here. The tests answer for its dashboard, and edit a cluster as its autoscaler would.

/** Of the Ray job in each namespace. */
const statuses = new Map<string, string>();
const dashboards = await serveJson(({ path }) => {
  const [, namespace = ""] = new URL(path).hostname.split(".");
  return [200, { status: statuses.get(namespace) ?? "RUNNING" }];
});
afterAll(() => dashboards.close());

const scenario = useOperators([kubeRay(dashboards.url)], { defaultScheduler: true });

const SUBMITTER = /^work-\w+$/;

function deployed(scene: Scene, status: string) {
  return scene.until(
    `the RayJob to be ${status}`,
    async () => (await scene.workload()).status.jobDeploymentStatus === status,
  );
}

const conclude: Subject["conclude"] = async (scene, outcome) => {
  await deployed(scene, "Running");
  statuses.set(scene.namespace, outcome.toUpperCase());
  await scene.exit(0, SUBMITTER);
  await deployed(scene, outcome === "Succeeded" ? "Complete" : "Failed");
};

live(scenario, {
  title: "a RayCluster",
  size: 3,
  manifest: (pod, suspend) => rayCluster(pod, {}, { suspend }),
});

live(scenario, {
  title: "a RayJob",
  size: 3,
  first: 2,
  conclude,
  manifest: (pod, suspend) => rayJob(pod, { suspend }),
});

const overHttp = (pod, spec = {}) =>
  rayJob(pod, { submissionMode: "HTTPMode", submitterPodTemplate: undefined, ...spec });

live(
  scenario,
  { title: "a RayJob with no submitter", size: 2, conclude, manifest: (pod) => overHttp(pod) },
  BRIEFLY,
);

live(
  scenario,
  {
    title: "a RayJob in SidecarMode",
    size: 2,
    manifest: (pod, suspend) => overHttp(pod, { submissionMode: "SidecarMode", suspend }),
  },
  [AUTOSTART],
);

live(
  scenario,
  {
    title: "a RayJob that is never told of its job",
    size: 2,
    manifest: (pod) => overHttp(pod, { submissionMode: "InteractiveMode" }),
  },
  ["is ended once at its time limit"],
);

scenario("a RayJob that tries again on a new cluster stays one run", async (scene) => {
  await scene.addNodes(3);
  await scene.submit(rayJob(scene.template, { backoffLimit: 1, submitterConfig: { backoffLimit: 0 } }));
  await runsWhole(scene, { size: 3 });
  await scene.restart();
  await scene.exit(1, SUBMITTER);
  await scene.until("all of its pods to be bound again", () => scene.everBound.length >= 6);
  await runsWhole(scene, { size: 3 });
  await conclude(scene, "Succeeded");
  await scene.group({ state: "finished", reason: "Succeeded" });
  expect(await scene.runs()).toHaveLength(1);
});

scenario("a RayJob that has lost its head runs again", async (scene) => {
  await scene.addNodes(2);
  await scene.submit(overHttp(scene.template));
  await deployed(scene, "Running");
  await scene.site.kubectl(
    "delete",
    "pods",
    `--namespace=${scene.namespace}`,
    "--selector=ray.io/node-type=head",
  );
  // Berth first waits a minute for a replacement, and the other scenarios need their restarts meanwhile.
  await scene.restart();
  await scene.restart();
  await scene.group({ state: "running", attempt: 2, pods: 2 });
  await conclude(scene, "Succeeded");
  await scene.group({ state: "finished", reason: "Succeeded" });
});

scenario(
  "a RayJob on another's cluster is ended once at its time limit, and that cluster runs on",
  async (scene) => {
    await scene.addNodes(4);
    await scene.submit(withMetadata(rayCluster(scene.template), { name: "shared" }));
    const borrower = {
      clusterSelector: { "ray.io/cluster": "shared" },
      rayClusterSpec: undefined,
      shutdownAfterJobFinishes: false,
    };
    await scene.submit(rayJob(scene.template, borrower), { "berth.dev/time-limit": "10s" });
    await scene.running(4);
    await scene.restart();
    await deployed(scene, "Failed");
    await scene.running(3);
    await scene.restart();
    await scene.group({ state: "finished", reason: "TimeLimit" });
    await scene.occupy("next");
    await scene.group({ state: "running", attempt: 1 }, "shared");
    expect(scene.live).toHaveLength(3);
    expect(await scene.runs()).toHaveLength(1);
  },
);

const lasting = (pod) => overHttp(pod, { shutdownAfterJobFinishes: false });

live(scenario, { title: "a RayJob that keeps its cluster", size: 2, conclude, manifest: lasting }, [
  "runs again after a preemption",
  "is ended once at its time limit",
  "is recorded as failed, and gives up its room",
]);

scenario("an interactive RayJob is the last victim, and is ended with a cause", async (scene) => {
  await scene.addNodes(4);
  await scene.occupy("older", 2);
  await scene.submit(overHttp(scene.template, { submissionMode: "InteractiveMode", entrypoint: undefined }));
  await runsWhole(scene, { size: 2 });
  await scene.restart();
  await scene.preempt(2);
  await scene.group({ state: "running", attempt: 1 });

  await scene.occupy("another", 1, { spec: { priorityClassName: "urgent" } });
  await scene.group({ state: "finished", reason: "Failed" });
  expect((await scene.event("Interrupted")).message).toContain("cannot run again");
  await deployed(scene, "Suspended");
  await scene.hasPods(0);
  expect(await scene.runs()).toHaveLength(1);
});

scenario("a submitter that is another scheduler's is no part of the gang", async (scene) => {
  await scene.addNodes(2);
  await scene.submit(rayJob(scene.template, { submitterPodTemplate: undefined }));
  const schedulers = (await scene.running(3)).map(({ spec }) => spec.schedulerName);
  expect(schedulers.sort()).toEqual(["berth", "berth", "default-scheduler"]);
  await scene.group({ state: "running", size: 2, pods: 2 });
  const leave = await scene.preempt();
  await scene.restart();
  await scene.group({ state: "queued", size: 2, attempt: 2 });
  await leave();
  await scene.running(3);
  await conclude(scene, "Succeeded");
  await scene.group({ state: "finished", reason: "Succeeded" });
});

const autoscaled = (pod, replicas: number, rest = {}) =>
  rayCluster(pod, { replicas, minReplicas: 1, maxReplicas: 3, ...rest }, { enableInTreeAutoscaling: true });

/** The autoscaler names the workers that are to go. */
function scale(scene: Scene, replicas: number) {
  const workers = scene.live.map(({ metadata }) => metadata.name).filter((name) => name.includes("worker"));
  const scaleStrategy = { workersToDelete: workers.slice(replicas) };
  return scene.edit({ spec: autoscaled(scene.template, replicas, { scaleStrategy }).spec });
}

scenario("an autoscaled cluster that has shrunk and is preempted waits for its least size", async (scene) => {
  await scene.addNodes(4);
  await scene.submit(autoscaled(scene.template, 3));
  expect(await runsWhole(scene, { size: 4 })).toMatchObject({ size: 2 });
  await scale(scene, 1);
  await runsWhole(scene, { size: 2 });
  await scene.occupy("neighbour", 2, { spec: { priorityClassName: "urgent" } });
  const leave = await scene.preempt();
  await scene.restart();
  await scene.group({ state: "queued", size: 2, attempt: 2 });
  await leave();
  await runsWhole(scene, { size: 2 });
});

scenario("an autoscaled cluster's further workers leave a waiting gang's room alone", async (scene) => {
  await scene.addNodes(4);
  await scene.submit(autoscaled(scene.template, 1));
  await runsWhole(scene, { size: 2 });
  const leave = await scene.occupy("blocker", 1, { limit: "1h" });
  await scene.rival("waiting", 2);
  await scene.group({ state: "queued", estimateReserved: true }, "waiting");
  await scale(scene, 2);
  await scene.group({ pods: 3 });
  await scene.restart();
  await leave();
  await scene.group({ state: "running" }, "waiting");
  expect(scene.everBound).toHaveLength(2);
});

scenario(
  "an autoscaled RayJob begins with the workers that it asks for, and then needs only its fewest",
  async (scene) => {
    await scene.addNodes(4);
    const unblock = await scene.occupy("blocker");
    await scene.submit(rayJob(scene.template, { rayClusterSpec: autoscaled(scene.template, 2).spec }));
    await scene.group({ state: "queued", size: 4 });
    await scene.restart();
    await unblock();
    await scene.running(4);
    await scene.group({ state: "running", size: 3 });
    await scene.preempt();
    await scene.running(3);
    await conclude(scene, "Succeeded");
    await scene.group({ state: "finished", reason: "Succeeded", attempt: 1 });
  },
);

scenario("a further worker is evicted alone", async (scene) => {
  await scene.addNodes(3);
  await scene.submit(autoscaled(scene.template, 2));
  await runsWhole(scene, { size: 3 });
  await scene.restart();
  const leave = await scene.preempt();
  await scene.running(2);
  await leave();
  expect(await runsWhole(scene, { size: 3 })).toMatchObject({ attempt: 1 });
  expect(scene.everBound).toHaveLength(4);
});

scenario("a hold keeps room for a cluster's most size, also after it scales down", async (scene) => {
  await scene.addNodes(4);
  const manifest = autoscaled(scene.template, 3);
  const [hold] = /h-[0-9a-f]+/.exec(await scene.ask(["hold", "--max", "--ttl=30m"], manifest));
  await scene.rival("latecomer");
  await scene.submit(manifest, { "berth.dev/hold": hold });
  await runsWhole(scene, { size: 4 });
  await scale(scene, 1);
  await runsWhole(scene, { size: 2 });
  await scene.restart();
  await scene.group({ state: "queued" }, "latecomer");
  await scale(scene, 3);
  await runsWhole(scene, { size: 4 });
});
