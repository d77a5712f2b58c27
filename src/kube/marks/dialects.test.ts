import type { V1PodSpec } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { pod, type Shape } from "../../../test/support/manifests.ts";
import type { AnySource } from "../cache/catalog.ts";
import { asOwner, type Known, ownedBy, stored, translated } from "../objects.fixture.ts";
import { COSCHEDULING, LEADER_WORKER_SETS, NATIVE, VOLCANO, WORKLOADS } from "./pod-groups.ts";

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

describe("a gang of 4 named g, as it is written for", () => {
  test.for<[string, Shape, Known?]>([
    ["Berth", { group: "g", size: 4 }],
    [
      "Fluence",
      {
        labels: { "fluence.flux-framework.org/group": "g" },
        annotations: { "fluence.flux-framework.org/group-size": "4" },
      },
    ],
    ["Fluxnetes", { labels: { "fluxnetes.group-name": "g", "fluxnetes.group-size": "4" } }],
    ["flux-k8s", { labels: { ...COSCHEDULED, "fluence.group-size": "4" } }],
    ["coscheduling", { labels: COSCHEDULED }, object(COSCHEDULING, { minMember: 4 })],
    [
      "coscheduling before PodGroups",
      {
        labels: {
          "pod-group.scheduling.x-k8s.io/name": "g",
          "pod-group.scheduling.x-k8s.io/min-available": "4",
        },
      },
    ],
    ["Volcano", { annotations: { "scheduling.k8s.io/group-name": "g" } }, object(VOLCANO, { minMember: 4 })],
    [
      "Volcano's own annotation",
      { annotations: { "scheduling.volcano.sh/group-name": "g" } },
      object(VOLCANO, { minMember: 4 }),
    ],
    [
      "Kueue",
      {
        labels: { "kueue.x-k8s.io/pod-group-name": "g" },
        annotations: { "kueue.x-k8s.io/pod-group-total-count": "4" },
      },
    ],
    ...NATIVE.map((source): [string, Shape, Known] => [
      source.path,
      NATIVE_POD,
      object(source, { schedulingPolicy: { gang: { minCount: 4 } } }),
    ]),
  ])("%s", ([, shape, other]) => {
    expect(gangOf(shape, ...(other ? [other] : []))).toEqual({ group: "g", size: 4 });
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
    expect(gangOf({ labels: COSCHEDULED, spec: { schedulerName: "fluence" } })).toEqual({ group: "g" });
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
  const LEADER_READY = object(LEADER_WORKER_SETS, { startupPolicy: "LeaderReady" });

  function member(marks: Record<string, string>): Shape {
    const all = { name: "g", "group-index": "2", "template-revision-hash": "abc", size: "4", ...marks };
    const named = Object.entries(all).map(([name, value]) => [`leaderworkerset.sigs.k8s.io/${name}`, value]);
    return { annotations: Object.fromEntries(named) };
  }

  test("has a gang for each replica and revision", () => {
    expect(gangOf(member({ "worker-index": "0" }))).toEqual({ group: "g-2-abc", size: 4 });
  });

  test.for<[string, Record<string, string>, Known[]]>([
    ["LeaderReady", {}, [LEADER_READY]],
    ["an exclusive topology", { "exclusive-topology": "rack" }, []],
  ])("starts its leader alone under %s, since the workers are made later", ([, marks, others]) => {
    const [leader, worker] = ["0", "1"].map((index) =>
      gangOf(member({ ...marks, "worker-index": index }), ...others),
    );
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
