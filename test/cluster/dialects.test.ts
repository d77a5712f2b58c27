import { describe, expect, test } from "vitest";
import { install } from "../support/crd.ts";
import { GPU, job, pod, type Shape } from "../support/manifests.ts";
import { useSite } from "../support/site.ts";

// Berth starts before any of the CRDs is installed.
const site = useSite({ config: { schedulerNames: ["berth", "volcano", "scheduler-plugins-scheduler"] } });

test("coscheduling's and Volcano's gangs wait for PodGroups whose CRDs are installed later, and follow them", async () => {
  const dialects: { name: string; apiVersion: string; shape: Shape }[] = [
    {
      name: "cosched",
      apiVersion: "scheduling.x-k8s.io/v1alpha1",
      shape: {
        labels: { "scheduling.x-k8s.io/pod-group": "cosched" },
        spec: { schedulerName: "scheduler-plugins-scheduler" },
      },
    },
    {
      name: "ray",
      apiVersion: "scheduling.volcano.sh/v1beta1",
      shape: { annotations: { "scheduling.k8s.io/group-name": "ray" }, spec: { schedulerName: "volcano" } },
    },
  ];
  await site.addNodes(1);
  const play = async ({ name, apiVersion, shape }: (typeof dialects)[number]) => {
    await site.create(pod(`${name}-0`, shape), pod(`${name}-1`, shape));
    await site.told(name, "InvalidGroup", new RegExp(`PodGroup ${name} does not exist`));

    const createPodGroup = await install(site, apiVersion, "PodGroup");
    await createPodGroup({ name }, { minMember: 3 });
    await site.told(name, "WaitingForPods", /2 of 3 pods exist/);

    await site.client.patch(`/apis/${apiVersion}/namespaces/default/podgroups/${name}`, {
      spec: { minMember: 2 },
    });
    await site.running(name, 2);
  };
  await Promise.all(dialects.map(play));
});

test("a group label on a JobSet makes one gang of all its Jobs", async () => {
  await site.addNodes(1);
  const createJobSet = await install(site, "jobset.x-k8s.io/v1alpha2", "JobSet");
  const jobOf = (role: string, name: string, pods: number) =>
    job(name, pods, { group: undefined, labels: { "jobset.sigs.k8s.io/replicatedjob-name": role } });
  const { apiVersion, kind, metadata } = await createJobSet(
    { name: "set", labels: { "berth.dev/group": "set" } },
    {
      replicatedJobs: [
        { name: "driver", template: { spec: jobOf("driver", "", 1).spec } },
        { name: "workers", replicas: 2, template: { spec: jobOf("workers", "", 2).spec } },
      ],
    },
  );
  // What the JobSet controller would do.
  const ownerReferences = [{ apiVersion, kind, name: "set", uid: metadata!.uid!, controller: true }];
  const createJob = (role: string, name: string, pods: number) =>
    site.create({ ...jobOf(role, name, pods), metadata: { name, ownerReferences } });

  await createJob("driver", "set-driver-0", 1);
  await createJob("workers", "set-workers-0", 2);
  await site.told("set", "WaitingForPods", /3 of 5 pods exist/);
  await createJob("workers", "set-workers-1", 2);
  await site.running("set", 5);
});

test("a pod for a scheduler that is not in schedulerNames is left alone", async () => {
  await site.addNodes(1);
  await site.create(pod("theirs", { spec: { schedulerName: "yunikorn" } }), pod("ours"));
  await site.running("ours", 1);
  expect(await site.nodesOf("theirs")).toEqual([]);
  expect((await site.berth.groups()).map(({ name }) => name)).not.toContain("theirs");
});

describe("with room for 5, a gang that needs 2 workers and 2 servers starts with both", () => {
  const least = { worker: 2, server: 2 };
  const subGroups = Object.entries(least).map(([name, minMember]) => ({ name, minMember }));

  test.for<[string, (task: string) => Record<string, string>, string?, object?]>([
    [
      "volcano",
      (task) => ({ "scheduling.k8s.io/group-name": "volcano", "volcano.sh/task-spec": task }),
      "scheduling.volcano.sh/v1beta1",
      { minMember: 4, minTaskMember: least },
    ],
    [
      "kai",
      (task) => ({ "pod-group-name": "kai", "kai.scheduler/subgroup-name": task }),
      "scheduling.run.ai/v2alpha2",
      { subGroups },
    ],
    [
      "yunikorn",
      (task) => ({
        "yunikorn.apache.org/app-id": "yunikorn",
        "yunikorn.apache.org/task-group-name": task,
        "yunikorn.apache.org/task-groups": JSON.stringify(subGroups),
      }),
    ],
  ])("%s", async ([name, marksOf, apiVersion, spec]) => {
    await site.addNodes(5);
    if (apiVersion) {
      await install(site, apiVersion, "PodGroup").catch((error) => expect(error.status).toBe(409));
      await site.create({ apiVersion, kind: "PodGroup", metadata: { name }, spec });
    }
    const podsOf = (task: string, count: number) =>
      Array.from({ length: count }, (_, i) =>
        pod(`${name}-${task}-${i}`, { gpus: 8, annotations: marksOf(task) }),
      );
    await site.create(...podsOf("worker", 5));
    await site.told(name, "WaitingForPods", /5 of 7 pods exist/);
    await site.create(...podsOf("server", 2));
    await site.running(`${name}-server`, 2);
    await site.running(`${name}-worker`, 3);
  });
});

test("a YuniKorn driver starts only with room for its executors, which is then kept for them", async () => {
  const taskGroups = [
    { name: "spark-driver", minMember: 1, minResource: { cpu: "1" } },
    { name: "spark-executor", minMember: 2, minResource: { [GPU]: "8" } },
  ];
  const member = (name: string, role: string, shape: Shape) =>
    pod(name, {
      ...shape,
      labels: { "spark-app-selector": "spark-1" },
      annotations: { "yunikorn.apache.org/task-group-name": role, ...shape.annotations },
    });
  await site.addNodes(1);
  const annotations = { "yunikorn.apache.org/task-groups": JSON.stringify(taskGroups) };
  const { metadata } = await site.create(member("driver", "spark-driver", { annotations }));
  await site.told("driver", "Unschedulable");
  await site.addNodes(1, { prefix: "new" });
  await site.running("driver", 1);
  await site.create(pod("other", { gpus: 8 }));
  await site.told("other", "Unschedulable");

  const ownerReferences = [
    { apiVersion: "v1", kind: "Pod", name: "driver", uid: metadata.uid, controller: true },
  ];
  for (const name of ["executor-0", "executor-1"]) {
    const executor = member(name, "spark-executor", { gpus: 8 });
    await site.create({ ...executor, metadata: { ...executor.metadata, ownerReferences } });
  }
  await site.running("executor", 2);
  await site.berth.group("spark-1", { state: "running", pods: 3 });
});

test("bare pods with Fluxnetes's group name and no size each start when they fit", async () => {
  await site.addNodes(1);
  const shape = { gpus: 8, labels: { "fluxnetes.group-name": "solo" } };
  await site.create(pod("solo-0", shape), pod("solo-1", shape));
  await site.running("solo-0", 1);
  await site.finish("solo-0");
  await site.running("solo-1", 1);
});
