import { expect, test } from "vitest";
import { install } from "../support/crd.ts";
import { job, pod, type Shape } from "../support/manifests.ts";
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
