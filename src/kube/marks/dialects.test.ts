import type { V1PodSpec } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { DIALECTS } from "../../../test/support/dialects.ts";
import { job, pod, type Shape } from "../../../test/support/manifests.ts";
import type { AnySource } from "../cache/catalog.ts";
import { asOwner, type Known, ownedBy, stored, translated } from "../objects.fixture.ts";
import { COSCHEDULING, KAI, NATIVE, POD_GROUP_SOURCES, VOLCANO, WORKLOADS } from "./pod-groups.ts";

const COSCHEDULED = { "scheduling.x-k8s.io/pod-group": "g" };
const NATIVE_POD = { spec: { schedulingGroup: { podGroupName: "g" } } as Partial<V1PodSpec> };

/** The object named `g`. */
const object = (source: AnySource, spec: object): Known => [
  source,
  stored({ metadata: { name: "g" }, spec }),
];

function gangOf(shape: Shape, ...others: Known[]) {
  const { marks, gate } = translated(pod("pod", shape), ...others);
  return { group: marks?.group, size: marks?.size?.pods, held: gate?.message };
}

const workload = (apiVersion: string, kind: string, annotations = {}, spec = {}) => ({
  apiVersion,
  kind,
  metadata: { name: "g", annotations },
  spec,
});
const jobWith = (annotations = {}, pods = 9) => workload("batch/v1", "Job", annotations, job("g", pods).spec);
const memberOf = (owner, shape: Shape = {}, ...others: Known[]) =>
  translated(ownedBy(owner, pod("pod", shape)), asOwner(owner), ...others);

describe.for(DIALECTS)(
  "a gang of 4 named g, as it is written for $name",
  ({ shape, podGroup, needsOwner }) => {
    const stated = podGroup?.(4);
    const source = POD_GROUP_SOURCES.find(({ path }) => path.startsWith(`/apis/${stated?.apiVersion}/`));
    const others = source ? [object(source, stated!.spec)] : [];

    test("is one of bare pods too, unless it is named after its owner", () => {
      expect(gangOf(shape("g", 4), ...others)).toEqual(needsOwner ? {} : { group: "g", size: 4 });
    });

    test("is the same for the old and the new pods of a Deployment", () => {
      const deployment = workload("apps/v1", "Deployment", {}, { replicas: 4 });
      for (const revision of ["old", "new"]) {
        const set = ownedBy(deployment, { ...deployment, kind: "ReplicaSet", metadata: { name: revision } });
        expect(memberOf(set, shape("g", 4), asOwner(deployment), ...others)).toMatchObject({
          gate: undefined,
          marks: { group: "g", size: { pods: 4 }, workload: { key: "Deployment/g" } },
        });
      }
    });
  },
);

describe("a gang of 4 named g, as it is written for", () => {
  test.for(NATIVE)("$path", (source) => {
    const podGroup = object(source, { schedulingPolicy: { gang: { minCount: 4 } } });
    expect(gangOf(NATIVE_POD, podGroup)).toEqual({ group: "g", size: 4 });
  });

  test("Volcano, on an owner that has no PodGroup", () => {
    const metadata = { name: "g", annotations: { "scheduling.volcano.sh/group-min-member": "4" } };
    const owner = { apiVersion: "apps/v1", kind: "StatefulSet", metadata, spec: { replicas: 9 } };
    expect(translated(ownedBy(owner, pod("pod")), asOwner(owner)).marks).toMatchObject({
      group: "g",
      size: { pods: 4 },
    });
  });

  test("Volcano, under an owner of a kind that Berth does not read", () => {
    const owner = { apiVersion: "kubeflow.org/v1", kind: "PyTorchJob", metadata: { name: "g" } };
    const member = pod("pod", { annotations: { "scheduling.volcano.sh/group-min-member": "4" } });
    expect(translated(ownedBy(owner, member)).marks).toMatchObject({ group: "g", size: { pods: 4 } });
  });
});

describe("a PodGroup", () => {
  test("gives its minResources, without the keys that are only a quota's", () => {
    const quota = { "count/pods": 3, pods: 3, "requests.cpu": 4, "limits.nvidia.com/gpu": 2 };
    const minResources = { cpu: 4, memory: "1Ki", "nvidia.com/gpu": "2", ...quota };
    const { marks } = translated(pod("pod", { labels: COSCHEDULED }), object(COSCHEDULING, { minResources }));
    expect(marks?.minResources).toEqual({ cpu: 4000, memory: 1024, "nvidia.com/gpu": 2 });
  });

  test("is waited for, by name", () => {
    expect(gangOf({ labels: COSCHEDULED }).held).toBe(
      "PodGroup g does not exist. Create it, or set berth.dev/group-size.",
    );
  });

  test("is not waited for if the pod states a size of Berth's", () => {
    expect(gangOf({ labels: COSCHEDULED, size: 2 })).toEqual({ group: "g", size: 2 });
  });

  test("is not waited for under flux-k8s, whose users write none", () => {
    expect(gangOf({ labels: COSCHEDULED, spec: { schedulerName: "fluence" } })).toEqual({
      group: "g",
      size: 1,
    });
  });

  test("is heeded under flux-k8s where there is one", () => {
    const shape = { labels: COSCHEDULED, spec: { schedulerName: "fluence" } };
    expect(gangOf(shape, object(COSCHEDULING, { minMember: 4 }))).toEqual({ group: "g", size: 4 });
  });

  test("gives its minTaskMember, and the pod its task", () => {
    const annotations = { "scheduling.k8s.io/group-name": "g", "volcano.sh/task-spec": "server" };
    const podGroup = object(VOLCANO, { minMember: 4, minTaskMember: { worker: 2, server: 2, spare: 0 } });
    expect(translated(pod("pod", { annotations }), podGroup).marks?.tasks).toEqual({
      own: "server",
      least: { worker: 2, server: 2 },
    });
  });

  test("of one scheduler does not stand in for another's", () => {
    expect(gangOf({ labels: COSCHEDULED }, object(VOLCANO, { minMember: 4 })).held).toContain(
      "does not exist",
    );
  });

  test("gives way to Berth's own label", () => {
    const both = { group: "ours", size: 2, labels: COSCHEDULED };
    expect(gangOf(both, object(COSCHEDULING, { minMember: 4 }))).toEqual({ group: "ours", size: 2 });
  });

  test("with no minimum lets its pods start one by one", () => {
    expect(gangOf({ labels: COSCHEDULED }, object(COSCHEDULING, {}))).toEqual({ group: "g", size: 1 });
  });

  test("with a bad minimum is named", () => {
    const { held } = gangOf({ labels: COSCHEDULED }, object(COSCHEDULING, { minMember: -2 }));
    expect(held).toContain('PodGroup g is "-2"');
  });
});

describe("the native API", () => {
  test("makes no gang of a group with the basic policy", () => {
    expect(gangOf(NATIVE_POD, object(NATIVE[0]!, { schedulingPolicy: { basic: {} } }))).toEqual({});
  });

  test("gives a required topology", () => {
    const spec = {
      schedulingPolicy: { gang: { minCount: 2 } },
      schedulingConstraints: { topology: [{ key: "rack" }] },
    };
    expect(translated(pod("pod", NATIVE_POD), object(NATIVE[0]!, spec)).marks?.topology.required).toBe(
      "rack",
    );
  });

  test("of Kubernetes 1.35 has a gang for each replica of a Workload's pod group", () => {
    const spec = {
      workloadRef: { name: "g", podGroup: "workers", podGroupReplicaKey: "1" },
    } as Partial<V1PodSpec>;
    const workload = object(WORKLOADS, {
      podGroups: [{ name: "workers", policy: { gang: { minCount: 4 } } }],
    });
    expect(gangOf({ spec }, workload)).toEqual({ group: "g-workers-1", size: 4 });
  });
});

describe("a LeaderWorkerSet", () => {
  const setWith = (spec: object, annotations = {}) =>
    asOwner(
      workload("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", annotations, {
        leaderWorkerTemplate: { size: 4 },
        ...spec,
      }),
    );
  const LEADER_READY = setWith({ startupPolicy: "LeaderReady" });
  const EXCLUSIVE = { "exclusive-topology": "rack" };

  function member(marks: Record<string, string>): Shape {
    const all = { name: "g", "group-index": "2", "template-revision-hash": "abc", size: "4", ...marks };
    const named = Object.entries(all).map(([name, value]) => [`leaderworkerset.sigs.k8s.io/${name}`, value]);
    return { labels: Object.fromEntries(named) };
  }

  test("has a gang for each replica and revision", () => {
    expect(gangOf(member({ "worker-index": "0" }))).toEqual({ group: "g-2-abc", size: 4 });
  });

  const replica = (marks: object, ...others: Known[]) =>
    ["0", "1"].map((index) => gangOf(member({ ...marks, "worker-index": index }), ...others));

  test.for<[string, object, Known]>([
    ["LeaderReady", {}, LEADER_READY],
    [
      "an exclusive topology",
      EXCLUSIVE,
      setWith({}, { "leaderworkerset.sigs.k8s.io/exclusive-topology": "rack" }),
    ],
  ])("has its leader and its late workers in one gang under %s", ([, marks, set]) => {
    expect(replica(marks, set)).toEqual(Array(2).fill({ group: "g-2-abc", size: 4 }));
  });

  test("that cannot be read starts its leader alone under an exclusive topology, since the workers come later", () => {
    const [leader, worker] = replica(EXCLUSIVE);
    expect({ leader, worker }).toEqual({
      leader: { group: "g-2-abc-leader", size: 1 },
      worker: { group: "g-2-abc", size: 3 },
    });
  });

  test("with a bad size is told the value as it was written", () => {
    expect(gangOf(member({ size: "many", "worker-index": "1" }), LEADER_READY).held).toContain(
      '/size is "many"',
    );
  });
});

describe.for(["fluence.flux-framework.org/group", "fluxnetes.group-name"])("%s with no size", (name) => {
  const labels = { [name]: "g" };

  test("makes a bare pod a gang of one", () => expect(gangOf({ labels })).toEqual({ group: "g", size: 1 }));

  test("leaves the size to an owner, or to Berth's mark", () => {
    expect(memberOf(jobWith(), { labels }).marks).toMatchObject({ group: "g", size: undefined });
    expect(gangOf({ labels, size: 3 })).toEqual({ group: "g", size: 3 });
  });
});

describe("berth.dev/gang", () => {
  const GANG = "berth.dev/gang";
  const jobSet = (annotations = {}) => workload("jobset.x-k8s.io/v1alpha2", "JobSet", annotations);

  test.for<[string, boolean]>([
    ["jobset.x-k8s.io/v1alpha2 JobSet", true],
    ["kubeflow.org/v2beta1 MPIJob", true],
    ...["PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MXJob", "MPIJob"].map(
      (kind): [string, boolean] => [`kubeflow.org/v1 ${kind}`, true],
    ),
    ["trainer.kubeflow.org/v1alpha1 TrainJob", true],
    ["ray.io/v1 RayCluster", true],
    ["ray.io/v1 RayJob", true],
    ["workload.codeflare.dev/v1beta2 AppWrapper", true],
    ["sparkoperator.k8s.io/v1beta2 SparkApplication", true],
    ["batch.volcano.sh/v1alpha1 Job", true],
    ["batch/v1 Job", false],
    ["apps/v1 StatefulSet", false],
    ["apps/v1 ReplicaSet", false],
    ["apps/v1 Deployment", false],
  ])("overrides the default of %s, which is %s", ([id, byDefault]) => {
    const [apiVersion, kind] = id.split(" ");
    const groups = [{}, { [GANG]: "true" }, { [GANG]: "false" }].map(
      (annotations) => memberOf(workload(apiVersion, kind, annotations)).marks?.group,
    );
    expect(groups).toEqual([byDefault ? "g" : undefined, "g", undefined]);
  });

  test("makes a gang that is its workload's alone, and takes its size from it", () => {
    expect(memberOf(jobWith({ [GANG]: "true" })).marks).toMatchObject({ implicit: true, size: undefined });
  });

  test("on a pod goes before its workload's", () => {
    expect(
      memberOf(jobSet({ [GANG]: "true" }), { labels: { [GANG]: "false" } }).marks?.group,
    ).toBeUndefined();
  });

  test("with a bad value holds the gang that its kind makes", () => {
    expect(memberOf(jobSet({ [GANG]: "no" }))).toMatchObject({
      marks: { group: "g" },
      gate: { message: 'berth.dev/gang is "no", but must be "true" or "false".' },
    });
  });

  test.for<[string, Shape, string | undefined]>([
    ["true", { labels: { "fluxnetes.group-name": "theirs" } }, "theirs"],
    ["false", { labels: { "fluxnetes.group-name": "theirs" } }, undefined],
    ["false", { labels: COSCHEDULED }, undefined],
    ["false", { group: "ours" }, "ours"],
  ])("of %s, beside %j, gives the group %s", ([value, shape, group]) => {
    expect(memberOf(jobSet({ [GANG]: value }), shape)).toMatchObject({ gate: undefined, marks: { group } });
  });
});

describe("berth.dev/autostart", () => {
  const AUTOSTART = { "berth.dev/autostart": "true" };

  test.for<[string, object, object]>([
    [
      "a Job that is no gang a group that needs one pod",
      jobWith(AUTOSTART),
      { group: "g", independent: true, size: { pods: 1 } },
    ],
    [
      "the same to a kind that is told not to be a gang",
      workload("jobset.x-k8s.io/v1alpha2", "JobSet", { ...AUTOSTART, "berth.dev/gang": "false" }),
      { group: "g", independent: true, size: { pods: 1 } },
    ],
    ["a Job of one pod a plain gang", jobWith(AUTOSTART, 1), { group: "g", independent: undefined }],
    [
      "a gang nothing more",
      jobWith({ ...AUTOSTART, "berth.dev/gang": "true" }),
      { group: "g", independent: undefined, size: undefined },
    ],
    ["no group if it is false", jobWith({ "berth.dev/autostart": "false" }, 1), { group: undefined }],
  ])("gives %s", ([, owner, marks]) => expect(memberOf(owner).marks).toMatchObject(marks));
});

describe("KAI", () => {
  const MIN_MEMBER = "kai.scheduler/batch-min-member";
  const REQUIRED = { "kai.scheduler/topology-required-placement": "zone" };
  const NAMED = { "pod-group-name": "g" };

  test("needs each subgroup that has pods, and heeds the PodGroup's topology", () => {
    const subGroups = [
      { name: "decode", minMember: 2 },
      { name: "leader", parent: "decode", minMember: 1 },
      { name: "workers", parent: "decode", minMember: 4 },
    ];
    const topologyConstraint = { requiredTopologyLevel: "zone", preferredTopologyLevel: "rack" };
    const member = pod("pod", { annotations: NAMED, labels: { "kai.scheduler/subgroup-name": "leader" } });
    const { marks } = translated(member, object(KAI, { minMember: 1, subGroups, topologyConstraint }));
    expect(marks).toMatchObject({ size: { pods: 5 }, topology: { required: "zone", preferred: "rack" } });
    expect(marks?.tasks).toEqual({ own: "leader", least: { leader: 1, workers: 4 } });
  });

  test("waits for a PodGroup that an annotation names, and takes a label for someone else's", () => {
    expect(gangOf({ annotations: NAMED }).held).toContain("PodGroup g does not exist");
    expect(gangOf({ labels: NAMED })).toEqual({});
  });

  test("keeps a Job's gang when its pods are given a PodGroup later", () => {
    expect(
      memberOf(jobWith({ [MIN_MEMBER]: "3" }), { annotations: { "pod-group-name": "pg-g" } }),
    ).toMatchObject({
      gate: undefined,
      marks: { group: "g", size: { pods: 3 } },
    });
  });

  test("takes a JobSet's minimum from the JobSet, and not from one of its Jobs", () => {
    const sizeUnder = (annotations: object) =>
      memberOf(workload("jobset.x-k8s.io/v1alpha2", "JobSet", annotations), {
        annotations: { [MIN_MEMBER]: "2" },
      }).marks?.size?.pods;
    expect([sizeUnder({ [MIN_MEMBER]: "6" }), sizeUnder({})]).toEqual([6, undefined]);
  });

  test.for<[string, object, string | undefined, number | undefined]>([
    ["a Job with a minimum", jobWith({ ...REQUIRED, [MIN_MEMBER]: "3" }), "g", 3],
    ["a Job without one", jobWith(REQUIRED), "g", 1],
    ["a kind that is a gang", workload("kubeflow.org/v1", "PyTorchJob", REQUIRED), "g", undefined],
    ["each pod of a service", workload("apps/v1", "StatefulSet", REQUIRED), undefined, undefined],
  ])("requires a topology of %s", ([, owner, group, size]) => {
    const { marks } = memberOf(owner);
    expect([marks?.group, marks?.size?.pods, marks?.topology.required]).toEqual([group, size, "zone"]);
  });
});

describe("YuniKorn", () => {
  const TASK_GROUPS = "yunikorn.apache.org/task-groups";
  const APP = { applicationId: "app" };
  const taskGroup = (name: string, minMember: number) => ({
    name,
    minMember,
    minResource: { cpu: 2, memory: "1Ki" },
  });
  const TRAINING = [taskGroup("server", 2), taskGroup("worker", 3)];
  const member = (own: string, groups?: unknown, labels: object = APP): Shape => ({
    labels,
    annotations: {
      "yunikorn.apache.org/task-group-name": own,
      ...(groups && { [TASK_GROUPS]: typeof groups === "string" ? groups : JSON.stringify(groups) }),
    },
  });
  const marksOf = (shape: Shape) => translated(pod("pod", shape)).marks;

  test("needs the minimum of each task group, however long their description is", () => {
    const long = TRAINING.map((it) => ({ ...it, annotations: { note: "x".repeat(2000) } }));
    expect(marksOf(member("worker", long))).toMatchObject({
      group: "app",
      size: { pods: 5 },
      tasks: { own: "worker", least: { server: 2, worker: 3 } },
      minResources: undefined,
    });
  });

  test.for<[string, Shape]>([
    ["a driver", member("driver", [taskGroup("driver", 1), taskGroup("executor", 4)])],
    ["Spark's label", member("server", TRAINING, { "spark-app-selector": "app" })],
    ["a size of Berth's", { ...member("server", TRAINING), size: 1 }],
  ])("keeps room for the pods that come later, given %s", ([, shape]) => {
    expect(marksOf(shape)).toMatchObject({
      group: "app",
      size: { pods: 1 },
      minResources: { cpu: 10_000, memory: 5120 },
    });
  });

  test("takes in a pod that names only its task group", () => {
    expect(marksOf(member("worker"))).toMatchObject({
      group: "app",
      size: undefined,
      tasks: { own: "worker" },
    });
  });

  test("makes no gang of an application without task groups", () => {
    expect(gangOf({ labels: APP })).toEqual({});
  });

  test("names a gang after its owner if it has no application id", () => {
    expect(memberOf(jobWith(), member("worker", TRAINING, {})).marks?.group).toBe("g");
  });

  test("leaves a RayJob, whose submitter comes late, to its pod sets", () => {
    const groups = [taskGroup("headgroup", 1), taskGroup("submittergroup", 1)];
    const { marks } = memberOf(workload("ray.io/v1", "RayJob"), member("headgroup", groups));
    expect(marks).toMatchObject({ group: "g", size: undefined });
  });

  test.for([
    "[{",
    "{}",
    "[]",
    '[{"name":"a"}]',
    '[{"name":"a","minMember":-1}]',
    '[{"name":"a","minMember":1,"minResource":{"cpu":"lots"}}]',
  ])("holds a gang whose task groups are %s", (text) => {
    expect(gangOf(member("a", text)).held).toContain(
      `${TASK_GROUPS} is ${JSON.stringify(text)}, but must be a JSON list`,
    );
  });
});

test.for([
  ["rack", "rack", undefined],
  ["", undefined, undefined],
  ["a b", undefined, "InvalidGroup"],
])("Armada's node uniformity label %j requires the topology %s", ([label, required, held]) => {
  const annotations = { "armadaproject.io/gangId": "g", "armadaproject.io/gangNodeUniformityLabel": label };
  const { marks, gate } = translated(pod("pod", { annotations }));
  expect([marks?.topology.required, gate?.reason]).toEqual([required, held]);
});
