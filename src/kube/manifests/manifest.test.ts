import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { SiteKind } from "../kinds/site.ts";
import { Shapes } from "../shapes/schema.ts";
import {
  object,
  pods,
  raySpec,
  replicatedJob,
  runtime,
  SWEEP,
  SWEEP_KIND,
  TRAIN_JOB,
  twoStages,
} from "./kinds.fixture.ts";
import { gangsIn } from "./manifest.ts";

const JOB_SET = "jobset.x-k8s.io/v1alpha2 JobSet";
const RAY_CLUSTER = "ray.io/v1 RayCluster";
const [one, two] = [pods({ cpu: 1 }), pods({ cpu: 2 })];
const terms = { schedulerNames: ["berth"], workloadKinds: [SiteKind.parse(SWEEP_KIND)] };

const read = (manifests, atMost = false) =>
  gangsIn(
    [manifests]
      .flat()
      .map((it) => stringify(it))
      .join("---\n"),
    { terms, atMost },
  );

/** Such as `1x1+4x2`, in cores. The API must take it. */
function cores(shape): string {
  Shapes.parse(JSON.parse(JSON.stringify([shape])));
  return shape.roles.map(({ count, requests }) => `${count}x${requests.cpu}`).join("+");
}

const autoscaled = (workers) => object(RAY_CLUSTER, raySpec(workers, { enableInTreeAutoscaling: true }));
const mpi = (launcher) =>
  object("kubeflow.org/v2beta1 MPIJob", {
    launcherCreationPolicy: "WaitForWorkersReady",
    mpiReplicaSpecs: { Launcher: { template: launcher }, Worker: { replicas: 4, template: two } },
  });
const exclusive = (replicas) =>
  object(
    JOB_SET,
    { replicatedJobs: [replicatedJob("a", 2, two, { replicas })] },
    { annotations: { "alpha.jobset.sigs.k8s.io/exclusive-topology": "rack" } },
  );
const wrapped = (...parts) =>
  object("workload.codeflare.dev/v1beta2 AppWrapper", {
    components: parts.map((template) => ({ template })),
  });
const lws = (replicas) =>
  object(
    "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet",
    { replicas, leaderWorkerTemplate: { size: 3, leaderTemplate: one, workerTemplate: two } },
    { annotations: { "leaderworkerset.sigs.k8s.io/exclusive-topology": "rack" } },
  );

const spared = (spec, marks = {}) =>
  object(
    "batch/v1 Job",
    { parallelism: 4, template: two, ...spec },
    { annotations: { "berth.dev/gang": "true", "berth.dev/spares": "2", ...marks } },
  );

test("spares are refused where each of many pods would keep its own", () => {
  const apart = { "berth.dev/gang": "false" };
  for (const spec of [{}, { completions: 4, completionMode: "Indexed" }])
    expect(() => read(spared(spec, apart))).toThrow("berth.dev/spares is for a gang");
  expect(cores(read(spared({ parallelism: 1 }, apart))[0].shape)).toBe("1x2+2x2");
});

test("a spare takes no units of a pool, and is in no slice", () => {
  const template = pods({ cpu: 2, "berth.dev/matlab": 1 });
  const marks = { "berth.dev/slice-topology": "rack", "berth.dev/slice-size": "2" };
  const [{ shape, spares }] = read(spared({ template, completions: 4, completionMode: "Indexed" }, marks));
  expect(spares).toBe(2);
  expect(shape.roles.map(({ count, requests, slices }) => [count, requests, slices])).toEqual([
    [4, { cpu: "2", "berth.dev/matlab": "1" }, [{ topology: "rack", size: 2 }]],
    [2, { cpu: "2" }, undefined],
  ]);
});

test.each([
  ["a Job with spares", spared({}), "4x2+2x2"],
  ["a Job that runs in waves, and so has no spares", spared({ completions: 9 }), "4x2"],
  [
    "an MPIJob, whose spares are like its workers",
    { ...mpi(one), metadata: { name: "w", annotations: { "berth.dev/spares": "1" } } },
    "1x1+4x2+1x2",
  ],
  ["an MPIJob, with its late launcher", mpi(one), "1x1+4x2"],
  [
    "an MPIJob whose launcher is another scheduler's",
    mpi(pods({ cpu: 1 }, { schedulerName: undefined })),
    "4x2",
  ],
  [
    "a Job that names no scheduler",
    object("batch/v1 Job", { parallelism: 2, template: pods({ cpu: 1 }, { schedulerName: undefined }) }),
    "2x1",
  ],
  [
    "a CronJob",
    object("batch/v1 CronJob", { jobTemplate: { spec: { parallelism: 2, template: one } } }),
    "2x1",
  ],
  [
    "a PyTorchJob",
    object("kubeflow.org/v1 PyTorchJob", {
      pytorchReplicaSpecs: { Master: { template: one }, Worker: { replicas: 2, template: two } },
    }),
    "1x1+2x2",
  ],
  ["a RayCluster", object(RAY_CLUSTER, raySpec({ replicas: 2, numOfHosts: 2 })), "1x1+4x2"],
  [
    "a RayCluster of an older version",
    object("ray.io/v1alpha1 RayCluster", raySpec({ replicas: 2 })),
    "1x1+2x2",
  ],
  [
    "a RayJob with a submitter",
    object("ray.io/v1 RayJob", { rayClusterSpec: raySpec({ replicas: 2 }), submitterPodTemplate: one }),
    "1x1+2x2+1x1",
  ],
  [
    "a RayCronJob",
    object("ray.io/v1 RayCronJob", { jobTemplate: { rayClusterSpec: raySpec({ replicas: 2 }) } }),
    "1x1+2x2",
  ],
  [
    "a SparkApplication",
    object("sparkoperator.k8s.io/v1beta2 SparkApplication", {
      driver: { cores: 1 },
      executor: { cores: 2, instances: 3 },
    }),
    "1x1+3x2",
  ],
  [
    "Volcano's Job, with each task's minimum first",
    object("batch.volcano.sh/v1alpha1 Job", {
      minAvailable: 5,
      tasks: [
        { name: "a", replicas: 4, minAvailable: 2, template: one },
        { name: "b", replicas: 4, minAvailable: 2, template: two },
      ],
    }),
    "3x1+2x2",
  ],
  ["a JobSet whose first stage fits in the second's room", twoStages(one, 3, two), "3x2"],
  ["a JobSet with an exclusive topology", exclusive(2), "2x2+2x2"],
  ["a JobSet with more exclusive Jobs than a shape has roles", exclusive(40), "80x2"],
  ["a TrainJob", [TRAIN_JOB, runtime()], "3x4"],
  [
    "a TrainJob whose MPI launcher is a node",
    [TRAIN_JOB, runtime({ mpi: { runLauncherAsNode: true } }, "launcher", replicatedJob("node", 1, one))],
    "1x4+2x4",
  ],
  [
    "a TrainJob whose MPI launcher is not",
    [TRAIN_JOB, runtime({ mpi: {} }, "launcher", replicatedJob("node", 1, one))],
    "1x1+3x4",
  ],
  [
    "an AppWrapper",
    [
      wrapped(
        TRAIN_JOB,
        object("v1 Pod", one.spec),
        object("policy/v1 PodDisruptionBudget", { minAvailable: "50%" }),
      ),
      runtime(),
    ],
    "3x4+1x1",
  ],
  ["a site's kind", SWEEP, "3x2"],
  [
    "an AppWrapper of other kinds, whose fields have the names of counts",
    wrapped(SWEEP, object("example.com/v1 Cache", { size: "10Gi", metadata: "none" })),
    "3x2",
  ],
  [
    "a SparkApplication whose volume has a size",
    object("sparkoperator.k8s.io/v1beta2 SparkApplication", {
      volumes: [{ name: "scratch", csi: { driver: "lvm", volumeAttributes: { size: "10Gi" } } }],
    }),
    "1x1+1x1",
  ],
  [
    "a finished Job that was read back",
    {
      ...object("batch/v1 Job", { template: one }),
      status: { conditions: [{ type: "Complete", status: "True" }] },
    },
    "1x1",
  ],
])("the gang of %s", (_, manifests, expected) => {
  expect(read(manifests).map(({ shape }) => `${shape.name} ${cores(shape)}`)).toEqual([`w ${expected}`]);
});

test("a LeaderWorkerSet is a gang for each replica", () => {
  const [gang, ...more] = read(lws(4));
  expect([cores(gang.shape), gang.replicas, gang.shape.requiredTopology, more]).toEqual([
    "1x1+2x2",
    4,
    "rack",
    [],
  ]);
});

test("a RayJob's pods end with it, and a RayCluster's never do", () => {
  const policy = (manifest) => read(manifest)[0].shape.roles[0].restartPolicy;
  expect(policy(object("ray.io/v1 RayJob", { rayClusterSpec: raySpec({}) }))).toBe("Never");
  expect(policy(object(RAY_CLUSTER, raySpec({})))).toBe("Always");
});

test("a TrainJob's patches and marks count", () => {
  const job = { name: "node", template: { spec: { template: { spec: { nodeSelector: { zone: "a" } } } } } };
  const runtimePatches = [{ trainingRuntimeSpec: { template: { spec: { replicatedJobs: [job] } } } }];
  const podTemplateOverrides = [{ targetJobs: [{ name: "node" }], spec: { nodeSelector: { disk: "ssd" } } }];
  const metadata = { name: "w", annotations: { "berth.dev/time-limit": "1s" } };
  const spec = { ...TRAIN_JOB.spec, runtimePatches, podTemplateOverrides };
  expect(read([{ ...TRAIN_JOB, metadata, spec }, runtime()])).toMatchObject([
    { timeLimitMs: 1000, shape: { roles: [{ count: 3, nodeSelector: { zone: "a", disk: "ssd" } }] } },
  ]);
});

describe("an autoscaled RayCluster", () => {
  const bounded = autoscaled({ replicas: 3, minReplicas: 2, maxReplicas: 8 });

  test("is its least size, with the autoscaler beside its head, or else its most", () => {
    expect(read(bounded)[0].range).toEqual({ least: 3, most: 9 });
    expect(cores(read(bounded)[0].shape)).toBe("1x1500m+2x2");
    expect(cores(read(bounded, true)[0].shape)).toBe("1x1500m+8x2");
  });

  test("may be written with yes and no", () => {
    const text = stringify(autoscaled({ minReplicas: 2, maxReplicas: 8, suspend: false }));
    const [gang] = gangsIn(text.replace("true", "yes").replace("false", "no"));
    expect(gang.range).toEqual({ least: 3, most: 9 });
  });

  test("has no most size without maxReplicas", () => {
    expect(read(autoscaled({}))[0].range).toEqual({ least: 1, most: Infinity });
    expect(() => read(autoscaled({}), true)).toThrow("w can grow without bound");
  });
});

test.each([
  [object(RAY_CLUSTER, raySpec({ replicas: "two" })), "RayCluster w: spec.workerGroupSpecs.0.replicas: "],
  [object(RAY_CLUSTER, raySpec({ minReplicas: -1 })), "spec.workerGroupSpecs.0.minReplicas: "],
  [
    object(RAY_CLUSTER, raySpec({ replicas: 1, template: pods({ memory: "1GB" }) })),
    "spec.workerGroupSpecs.0.template.spec.containers.0.resources.requests.memory",
  ],
  [
    object(RAY_CLUSTER, raySpec({ replicas: 1, template: undefined })),
    "the pod template of workers/g is missing",
  ],
  [object("batch/v1 Job", { template: { spec: {} } }), "Job w: its pod template: spec.containers"],
  [object(JOB_SET, { replicatedJobs: { name: "a" } }), "JobSet w: a field is missing, or is a list or a map"],
  [object("v1 Job", { template: one }), "Its apiVersion is v1, and Berth reads batch/v1"],
  [object("example.com/v1 Sweep", { width: 1.5, trial: one }), "Sweep w: spec.width: "],
  [
    wrapped(object("example.com/v1 Sweep", { width: "many", trial: one })),
    "components.0.template.spec.width: ",
  ],
  [object("example.com/v1 Sweep", { trail: one }), "Sweep w has no pod template at spec.trial"],
  [object(RAY_CLUSTER, raySpec({ replicas: 2, suspend: "false" })), "spec.workerGroupSpecs.0.suspend: "],
  [object(RAY_CLUSTER, raySpec({}, { enableInTreeAutoscaling: "true" })), "spec.enableInTreeAutoscaling: "],
  [object("batch/v1 Job", { template: pods({}, { hostNetwork: "false" }) }), "spec.hostNetwork: "],
  [object("example.com/v1 Study", { trial: one }), "add its kind to workloadKinds"],
  [TRAIN_JOB, "TrainJob w takes its pods from ClusterTrainingRuntime torch. Add that to the file"],
  [lws(0), "it makes no pods"],
])("bad file %#", (manifest, message) => expect(() => read(manifest)).toThrow(message));
