import { describe, expect, test } from "vitest";
import { job, pod, type Shape } from "../../../test/support/manifests.ts";
import { gangsOf } from "../manifests/manifest.ts";
import { DEFAULT_TERMS } from "../manifests/terms.ts";
import { asOwner, type Known, ownedBy, stored, translated } from "../objects.fixture.ts";
import { Shapes } from "../shapes/schema.ts";
import { VOLCANO } from "./pod-groups.ts";

const OURS = { "berth.dev/slice-topology": "rack", "berth.dev/slice-size": "4" };
const KUEUE = "kueue.x-k8s.io/podset-slice";
const KUEUES = { [`${KUEUE}-required-topology`]: "rack", [`${KUEUE}-size`]: "4" };
const NESTED = `${KUEUE}-required-topology-constraints`;
const RACKS = [{ key: "rack", size: 4 }];

const template = (annotations = {}) => job("g", 1, { group: undefined, annotations }).spec.template;
const workload = (apiVersion: string, kind: string, spec: object, annotations = {}) => ({
  apiVersion,
  kind,
  metadata: { name: "g", annotations },
  spec,
});
const memberOf = (owner, shape: Shape, ...others: Known[]) =>
  translated(ownedBy(owner, pod("pod", shape)), asOwner(owner), ...others);
const bare = (annotations, labels = {}, ...others: Known[]) =>
  translated(pod("pod", { group: "g", size: 8, annotations, labels }), ...others);

const kubeflow = (index, type = "worker", label = "replica-type") => ({
  [`training.kubeflow.org/${label}`]: type,
  "training.kubeflow.org/replica-index": `${index}`,
});
const pyTorchJob = (ofMaster, ofWorkers, own = {}) =>
  workload(
    "kubeflow.org/v1",
    "PyTorchJob",
    {
      pytorchReplicaSpecs: {
        Worker: { replicas: 7, template: template(ofWorkers) },
        Master: { template: template(ofMaster) },
      },
    },
    own,
  );
const mpiJob = (runLauncherAsWorker) =>
  workload(
    "kubeflow.org/v2beta1",
    "MPIJob",
    {
      runLauncherAsWorker,
      mpiReplicaSpecs: { Launcher: { template: template() }, Worker: { replicas: 7, template: template() } },
    },
    OURS,
  );
const volcanoJob = (networkTopology, whole = undefined) =>
  workload("batch.volcano.sh/v1alpha1", "Job", {
    networkTopology: whole,
    tasks: [
      {
        name: "w",
        replicas: 8,
        template: template(),
        partitionPolicy: { totalPartitions: 2, partitionSize: 4, networkTopology },
      },
    ],
  });
const jobSet = (annotations) =>
  workload("jobset.x-k8s.io/v1alpha2", "JobSet", {
    replicatedJobs: [
      {
        name: "w",
        replicas: 3,
        template: { spec: { parallelism: 4, completions: 4, template: template(annotations) } },
      },
    ],
  });

describe("a pod's index", () => {
  test.for([
    [
      "an Indexed Job",
      workload("batch/v1", "Job", job("g", 8).spec),
      { "batch.kubernetes.io/job-completion-index": "5" },
    ],
    [
      "a StatefulSet",
      workload("apps/v1", "StatefulSet", { replicas: 8 }),
      { "apps.kubernetes.io/pod-index": "5" },
    ],
    [
      "a JobSet",
      jobSet({}),
      { "jobset.sigs.k8s.io/job-index": "1", "batch.kubernetes.io/job-completion-index": "1" },
    ],
    ["a PyTorchJob, after its master", pyTorchJob({}, {}), kubeflow(4)],
    ["a PyTorchJob whose master has no slices", pyTorchJob({}, OURS), kubeflow(5)],
    ["an MPIJob", mpiJob(false), kubeflow(5, "worker", "job-role")],
    ["an MPIJob whose launcher works too", mpiJob(true), kubeflow(5, "worker", "job-role")],
    ["a Volcano Job", volcanoJob(undefined), { "volcano.sh/task-index": "5" }],
    [
      "a LeaderWorkerSet",
      workload("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", { leaderWorkerTemplate: { size: 8 } }),
      { "leaderworkerset.sigs.k8s.io/worker-index": "5", "apps.kubernetes.io/pod-index": "2" },
    ],
  ] as const)("is read in %s", ([, owner, labels]) => {
    expect(memberOf(owner, { group: "g", annotations: OURS, labels }).rank).toMatchObject({
      index: 5,
      slices: RACKS,
    });
  });

  test("is read from the label that Kueue's annotation names, or from the name of a bare pod", () => {
    expect(
      bare({ ...OURS, "kueue.x-k8s.io/pod-group-pod-index-label": "nth" }, { nth: "3" }).rank.index,
    ).toBe(3);
    expect(translated(pod("g-6", { group: "g", annotations: OURS })).rank.index).toBe(6);
    expect(bare(OURS).rank.index).toBeUndefined();
  });

  test("is in one sequence for a master and its workers, unless their slices differ", () => {
    const sequences = (owner) =>
      new Set(
        [kubeflow(0, "master"), kubeflow(0)].map(
          (labels) => memberOf(owner, { labels, annotations: OURS }).rank.sequence,
        ),
      );
    expect([sequences(pyTorchJob(OURS, OURS)).size, sequences(pyTorchJob({}, OURS)).size]).toEqual([1, 2]);
  });

  test("is read only if the pod asks for a topology", () => {
    expect(bare({}).rank).toBeUndefined();
    expect(bare({ "berth.dev/preferred-topology": "rack" }).rank.slices).toEqual([]);
  });
});

describe("slices", () => {
  test("are the same in Kueue's words, and make their workload a gang", () => {
    const { rank, marks, gate } = memberOf(workload("batch/v1", "Job", job("g", 8).spec), {
      annotations: KUEUES,
    });
    expect([rank.slices, marks.group, gate]).toEqual([RACKS, "g", undefined]);
  });

  test("are left to Kueue once it has admitted the pod", () => {
    expect(bare({ ...KUEUES, "kueue.x-k8s.io/workload": "job-g" }).rank).toBeUndefined();
  });

  test("nest inside Kueue's wider ones, and inside its pod set's domain", () => {
    const levels = '[{"topology": "block", "size": 8}, {"topology": "rack", "size": 4}]';
    const { slices } = bare({ [NESTED]: levels, "kueue.x-k8s.io/podset-required-topology": "zone" }).rank;
    expect(slices).toMatchObject([{ key: "zone" }, { key: "block", size: 8 }, ...RACKS]);
  });

  test("that are marked on a workload leave out its launcher", () => {
    const labels = { "training.kubeflow.org/job-role": "launcher" };
    expect(memberOf(mpiJob(false), { labels }).rank).toBeUndefined();
    expect(memberOf(mpiJob(true), { labels: kubeflow(0, "launcher", "job-role") }).rank).toMatchObject({
      index: 0,
      slices: RACKS,
    });
  });

  const podGroup = (spec): Known => [VOLCANO, stored({ metadata: { name: "g" }, spec })];
  const inPodGroup = (spec, labels = {}) =>
    translated(pod("pod", { labels, annotations: { "scheduling.k8s.io/group-name": "g" } }), podGroup(spec));

  test("are Volcano's subgroups, which labels name", () => {
    const policy = {
      name: "p",
      subGroupSize: 4,
      minSubGroups: 2,
      labelSelector: { matchLabels: { role: "w" } },
      matchLabelKeys: ["part"],
      networkTopology: { highestTierName: "rack" },
    };
    const spec = {
      minMember: 1,
      subGroupPolicy: [policy],
      networkTopology: { mode: "soft", highestTierName: "zone" },
    };
    expect(inPodGroup(spec, { role: "w", part: "left" })).toMatchObject({
      rank: { slices: RACKS, slice: "left" },
      marks: { size: { pods: 8 }, topology: { preferred: "zone" } },
    });
    expect(inPodGroup(spec, { role: "driver", part: "left" }).rank.slices).toEqual([]);
  });

  test("warn of a tier that no level stands for", () => {
    expect(inPodGroup({ networkTopology: { highestTierAllowed: 2 } })).toMatchObject({
      gate: undefined,
      warning: "Berth's topologyLevels have no tier 2, so networkTopology allows the whole cluster.",
    });
  });

  test.for([
    [{ "berth.dev/slice-size": "4" }, "berth.dev/slice-size is set, but berth.dev/slice-topology is not."],
    [
      { "berth.dev/slice-topology": "rack" },
      "berth.dev/slice-topology is set, but berth.dev/slice-size is not.",
    ],
    [{ ...OURS, "berth.dev/slice-size": "0" }, 'berth.dev/slice-size is "0", but must be a whole number'],
    [{ ...OURS, "berth.dev/slice-topology": "a rack" }, "must be the key of a node label"],
    [
      { "berth.dev/slice-topology": "rack", "berth.dev/slice-sise": "4" },
      "Did you mean berth.dev/slice-size?",
    ],
    [{ ...OURS, ...KUEUES, [`${KUEUE}-size`]: "2" }, "asks for slices of 4 in one rack, but kueue"],
    [{ ...KUEUES, [NESTED]: '[{"topology": "rack", "size": 4}]' }, "are both set, but only one may be."],
    [
      { [NESTED]: '[{"topology": "block", "size": 6}, {"topology": "rack", "size": 4}]' },
      "each size divides",
    ],
    [{ [NESTED]: '[{"topology": "rack", "sizes": [1, 3]}]' }, "must be a JSON list"],
    [{ [NESTED]: "null" }, "must be a JSON list"],
  ] as const)("hold the gang if they are marked %j", ([annotations, cause]) => {
    expect(bare(annotations).gate).toMatchObject({
      reason: "InvalidGroup",
      message: expect.stringContaining(cause),
    });
  });

  test("hold a pod that is in no gang, and one whose tier is stated twice", () => {
    expect(translated(pod("pod", { annotations: OURS })).gate.message).toContain("the pod is in no gang");
    const networkTopology = { highestTierAllowed: 1, highestTierName: "rack" };
    expect(inPodGroup({ networkTopology }).gate.message).toContain("may have only one");
  });
});

describe("a manifest's shape has the slices of", () => {
  function shapeOf(manifest) {
    const terms = { ...DEFAULT_TERMS, topologyLevels: ["zone", "rack", "kubernetes.io/hostname"] };
    return Shapes.parse(gangsOf([manifest], { terms }).map(({ shape }) => shape))[0];
  }
  const slices = [{ topology: "rack", size: 4 }];

  test("a JobSet, which to Kueue are its Jobs if no size is given", () => {
    expect(shapeOf(jobSet({ [`${KUEUE}-required-topology`]: "rack" })).roles).toMatchObject([
      { count: 12, slices },
    ]);
  });

  test("a PyTorchJob, which begin with its master", () => {
    const { roles } = shapeOf(pyTorchJob({}, {}, OURS));
    expect(roles).toMatchObject([
      { count: 1, slices },
      { count: 7, slices, sequence: roles[0].sequence },
    ]);
  });

  test("a Volcano Job, whose tiers are the configured levels from the narrowest", () => {
    const shape = shapeOf(volcanoJob({ mode: "hard", highestTierAllowed: 1 }, { highestTierAllowed: 2 }));
    expect(shape).toMatchObject({ requiredTopology: "zone", roles: [{ count: 8, slices }] });
  });
});
