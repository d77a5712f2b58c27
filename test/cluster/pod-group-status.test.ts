import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import type { Berth } from "../support/berth.ts";
import { install } from "../support/crd.ts";
import { job, pod } from "../support/manifests.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// The tests make what Volcano's Job controller and the Training Operator would.
const site = useSite();
const VOLCANO = "scheduling.volcano.sh/v1beta1";
const POD_GROUPS = `/apis/${VOLCANO}/namespaces/default/podgroups`;
const VOLCANO_JOB = { apiVersion: "batch.volcano.sh/v1alpha1", kind: "Job" };
const PYTORCH_JOB = { apiVersion: "kubeflow.org/v1", kind: "PyTorchJob" };

beforeAll(() =>
  Promise.all(
    [{ apiVersion: VOLCANO, kind: "PodGroup" }, VOLCANO_JOB, PYTORCH_JOB].map(({ apiVersion, kind }) =>
      install(site, apiVersion, kind),
    ),
  ),
);

const template = (schedulerName?: string) => ({
  spec: { schedulerName, containers: [{ name: "main", image: "busybox" }] },
});
const volcanoJob = (schedulerName: string, ofTemplate?: string) => ({
  ...VOLCANO_JOB,
  spec: { schedulerName, tasks: [{ name: "worker", replicas: 2, template: template(ofTemplate) }] },
});
const pyTorchJob = (schedulerName?: string) => ({
  ...PYTORCH_JOB,
  spec: { pytorchReplicaSpecs: { Worker: { replicas: 2, template: template(schedulerName) } } },
});

async function podGroup(name: string, owner?: object, status?: object) {
  const made = owner && (await site.createForTest({ ...owner, metadata: { name } }));
  const ownerReferences = made && [
    { apiVersion: made.apiVersion, kind: made.kind, name, uid: made.metadata.uid, controller: true },
  ];
  const metadata = { name, ownerReferences };
  await site.create({ apiVersion: VOLCANO, kind: "PodGroup", metadata, spec: { minMember: 2 }, status });
  onTestFinished(() => site.client.delete(POD_GROUPS));
}

async function phases() {
  const { items } = await site.client.get(POD_GROUPS);
  return Object.fromEntries(items.map(({ metadata, status }) => [metadata.name, status?.phase]));
}

const enqueued = (name: string) =>
  waitFor(`${name} to be Inqueue`, phases, { until: (all) => all[name] === "Inqueue" });

test.for([
  ["berth", undefined],
  ["berth,volcano", "Inqueue"],
])("as %s, Berth lets the operators make the pods of its own PodGroups only", async ([names, asVolcano]) => {
  await podGroup("earlier", volcanoJob("berth"));
  await site.startBerth({ config: { schedulerNames: names.split(",") } });
  await podGroup("by-template", volcanoJob("other", "berth"), { phase: "Pending" });
  await podGroup("torch", pyTorchJob("berth"));
  await podGroup("running", volcanoJob("berth"), { phase: "Running" });
  await podGroup("foreign", volcanoJob("berth", "other"));
  await podGroup("foreign-torch", pyTorchJob("other"));
  await podGroup("volcanos", volcanoJob("volcano"));
  await podGroup("unnamed", pyTorchJob());
  await podGroup("ownerless");
  // They are taken in order, so all the others have been judged once this one is.
  await podGroup("last", volcanoJob("berth"));
  expect(await enqueued("last")).toEqual({
    ...{
      earlier: "Inqueue",
      "by-template": "Inqueue",
      torch: "Inqueue",
      last: "Inqueue",
      running: "Running",
    },
    ...{ foreign: undefined, "foreign-torch": undefined },
    ...{ volcanos: asVolcano, unnamed: asVolcano, ownerless: asVolcano },
  });

  await site.client.patch(`${POD_GROUPS}/torch`, { status: { phase: "Pending" } });
  await enqueued("torch");
  await site.client.patch(
    "/apis/kubeflow.org/v1/namespaces/default/pytorchjobs/foreign-torch",
    pyTorchJob("berth"),
  );
  await enqueued("foreign-torch");
});

describe("with room for 5, a minimum of 2 workers and 2 servers holds", () => {
  const spec = { minMember: 4, minTaskMember: { worker: 2, server: 2 } };
  const shapeOf = (podGroup: string, task: string) => ({
    group: undefined,
    gpus: 8,
    annotations: { "scheduling.k8s.io/group-name": podGroup, "volcano.sh/task-spec": task },
  });

  let berth: Berth;
  beforeEach(async () => {
    [berth] = await Promise.all([site.startBerth(), site.addNodes(5)]);
  });

  test("in a Volcano Job, which is one run from before it has pods", async () => {
    const tasks = Object.entries({ worker: 5, server: 2 }).map(([name, replicas]) => ({
      ...{ name, replicas, minAvailable: 2 },
      template: { spec: pod(name, { gpus: 8 }).spec },
    }));
    const { metadata } = await site.createForTest({
      ...VOLCANO_JOB,
      metadata: { name: "train" },
      spec: { minAvailable: 4, tasks },
    });
    const ownerReferences = [{ ...VOLCANO_JOB, name: "train", uid: metadata.uid, controller: true }];
    const name = `train-${metadata.uid}`;
    await site.createForTest({
      apiVersion: VOLCANO,
      kind: "PodGroup",
      metadata: { name, ownerReferences },
      spec,
    });
    await enqueued(name);
    for (const task of tasks)
      for (let i = 0; i < task.replicas; i++) {
        const member = pod(`train-${task.name}-${i}`, shapeOf(name, task.name));
        await site.create({ ...member, metadata: { ...member.metadata, ownerReferences } });
      }
    await site.running("train-server", 2);
    await site.running("train-worker", 3);
    expect(await berth.groups("all=true")).toMatchObject([{ name, size: 4 }]);
  });

  test("across two Jobs, though each has as many pods as the gang needs", async () => {
    await site.createForTest({ apiVersion: VOLCANO, kind: "PodGroup", metadata: { name: "pair" }, spec });
    await site.create(job("pair-worker", 5, shapeOf("pair", "worker")));
    await site.told("pair-worker", "WaitingForPods", /5 of 7 pods exist/);
    await site.create(job("pair-server", 4, shapeOf("pair", "server")));
    await site.running("pair", 5);
    for (const task of ["pair-worker", "pair-server"])
      expect((await site.nodesOf(task)).length).toBeGreaterThanOrEqual(2);
  });
});
