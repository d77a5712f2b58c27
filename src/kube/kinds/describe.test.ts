import { describe, expect, test } from "vitest";
import { GPU, job, pod } from "../../../test/support/manifests.ts";
import {
  appWrapper,
  jobSet,
  leaderWorkerSet,
  mpiJob,
  pyTorchJob,
  rayCluster,
  rayJob,
  replicatedJob,
  sparkApplication,
  template,
  trainJob,
  volcanoJob,
  withMetadata,
} from "../../../test/support/operator-objects.ts";
import { condition, setsOf, workloadOf } from "../workloads/feed.fixture.ts";

const berth = template();
const annotated = (manifest, annotations) => withMetadata(manifest, { annotations });
const after = (name, status) => ({ dependsOn: [{ name, status }] });
const driver = replicatedJob("driver", 1, 1);
const workers = (rest?) => replicatedJob("workers", 2, 3, berth, rest);
const EXCLUSIVE = { "alpha.jobset.sigs.k8s.io/exclusive-topology": "rack" };
const AUTOSCALED = { enableInTreeAutoscaling: true };
const autoscaledJob = rayJob(berth, {
  submissionMode: "HTTPMode",
  rayClusterSpec: rayCluster(berth, { minReplicas: 1, maxReplicas: 4 }, AUTOSCALED).spec,
});
const ofKind = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: "work" }, spec });
const training = (kind, field, replicas, spec = {}) => {
  const specs = Object.entries(replicas).map(([type, replicas]) => [type, { replicas, template: berth }]);
  return ofKind("kubeflow.org/v1", kind, { [field]: Object.fromEntries(specs), ...spec });
};
const statefulSet = (spec) => ofKind("apps/v1", "StatefulSet", { replicas: 3, template: berth, ...spec });

test.for([
  ["a JobSet makes all its Jobs at once", jobSet([driver, workers()]), ["driver: 1", "workers: 6"]],
  [
    "a JobSet in order makes its later Jobs late",
    jobSet([driver, workers()], { startupPolicy: { startupPolicyOrder: "InOrder" } }),
    ["driver: 1", "workers: 6, 0 until ready"],
  ],
  [
    "a JobSet's Jobs may wait for others to be ready",
    jobSet([driver, workers(after("driver", "Ready"))]),
    ["driver: 1", "workers: 6, 0 until ready"],
  ],
  [
    "a JobSet's Jobs that wait for others to complete are a later stage",
    jobSet([driver, workers(after("driver", "Complete"))]),
    ["driver: 1, stages 0-0", "workers: 6, stages 1-2"],
  ],
  [
    "a JobSet's Job whose end nobody waits for may last through every stage",
    jobSet([
      replicatedJob("cache", 1, 1),
      driver,
      workers(after("driver", "Complete")),
      replicatedJob("monitor", 1, 1, berth, after("workers", "Ready")),
    ]),
    [
      "cache: 1, stages 0-4",
      "driver: 1, stages 0-0",
      "workers: 6, stages 1-4",
      "monitor: 1, 0 until ready, stages 1-4",
    ],
  ],
  [
    "a JobSet's exclusive Jobs each make one pod first",
    annotated(jobSet([driver, workers()]), EXCLUSIVE),
    ["driver-0: 1", "workers-0: 3, 1 until placed", "workers-1: 3, 1 until placed"],
  ],
  [
    "a JobSet whose domains are chosen ahead makes all pods at once",
    annotated(jobSet([workers()]), { ...EXCLUSIVE, "alpha.jobset.sigs.k8s.io/node-selector": "true" }),
    ["workers: 6"],
  ],

  ["an MPIJob makes its launcher with its workers", mpiJob(), ["launcher: 1", "worker: 2"]],
  [
    "an MPIJob's launcher may wait for them",
    mpiJob(berth, { launcherCreationPolicy: "WaitForWorkersReady" }),
    ["launcher: 1, 0 until ready", "worker: 2"],
  ],
  [
    "an MPIJob has no workers unless it says how many",
    mpiJob(berth, { mpiReplicaSpecs: { Launcher: { template: berth }, Worker: { template: berth } } }),
    ["launcher: 1", "worker: 0"],
  ],
  [
    "the Training Operator's MPIJob always launches late",
    training("MPIJob", "mpiReplicaSpecs", { Launcher: 1, Worker: 2 }),
    ["launcher: 1, 0 until ready", "worker: 2"],
  ],
  ["a PyTorchJob has a master and workers", pyTorchJob(), ["master: 1", "worker: 2"]],
  [
    "an elastic PyTorchJob needs its fewest workers",
    pyTorchJob(berth, { elasticPolicy: { minReplicas: 1, maxReplicas: 8 } }),
    ["master: 1", "worker: 1 to 8"],
  ],
  [
    "a PyTorchJob does not make again a worker that has succeeded",
    { ...pyTorchJob(), status: { replicaStatuses: { Worker: { succeeded: 1 } } } },
    ["master: 1", "worker: 2, 1 spent"],
  ],
  [
    "a TFJob has one of each type unless it says more",
    training("TFJob", "tfReplicaSpecs", { PS: 2, Worker: undefined }),
    ["ps: 2", "worker: 1"],
  ],
  [
    "an XGBoostJob is read",
    training("XGBoostJob", "xgbReplicaSpecs", { Master: 1, Worker: 3 }),
    ["master: 1", "worker: 3"],
  ],
  ["a PaddleJob is read", training("PaddleJob", "paddleReplicaSpecs", { Worker: 3 }), ["worker: 3"]],
  ["a JAXJob is read", training("JAXJob", "jaxReplicaSpecs", { Worker: 3 }), ["worker: 3"]],
  [
    "an MXJob is read",
    training("MXJob", "mxReplicaSpecs", { Scheduler: 1, Server: 2 }),
    ["scheduler: 1", "server: 2"],
  ],

  ["a RayCluster has a head and workers", rayCluster(), ["head: 1", "workers/gpu: 2"]],
  [
    "a RayCluster's replicas keep within their bounds",
    rayCluster(berth, { replicas: 9, maxReplicas: 3 }),
    ["head: 1", "workers/gpu: 3"],
  ],
  [
    "a RayCluster's replica may be several hosts",
    rayCluster(berth, { numOfHosts: 4 }),
    ["head: 1", "workers/gpu: 8"],
  ],
  [
    "a RayCluster's suspended group has no pods",
    rayCluster(berth, { suspend: true }),
    ["head: 1", "workers/gpu: 0"],
  ],
  [
    "an autoscaled RayCluster needs its fewest workers",
    rayCluster(berth, { minReplicas: 1, maxReplicas: 4 }, AUTOSCALED),
    ["head: 1", "workers/gpu: 1 to 4"],
  ],
  [
    "a RayJob makes its submitter last, and its head once",
    rayJob(),
    ["head: 1, vital", "workers/gpu: 1", "submitter: 1, 0 until ready"],
  ],
  [
    "a RayJob's default submitter is not Berth's",
    rayJob(berth, { submitterPodTemplate: undefined }),
    ["head: 1, vital", "workers/gpu: 1"],
  ],
  [
    "an autoscaled RayJob begins only with all the workers that it asks for",
    autoscaledJob,
    ["head: 1, vital", "workers/gpu: 2 to 4"],
  ],
  [
    "an autoscaled RayJob goes on with its fewest",
    { ...autoscaledJob, status: { dashboardURL: "head:8265" } },
    ["head: 1, vital", "workers/gpu: 1 to 4"],
  ],
  [
    "a RayJob on another's cluster has only a submitter",
    rayJob(berth, { clusterSelector: { "ray.io/cluster": "shared" } }),
    ["submitter: 1, 0 until ready"],
  ],

  ["a StatefulSet makes its pods in order", statefulSet({}), ["main: 3, 1 until ready"]],
  ["a StatefulSet may make them in parallel", statefulSet({ podManagementPolicy: "Parallel" }), ["main: 3"]],
  [
    "a LeaderWorkerSet describes one replica",
    leaderWorkerSet(berth, { replicas: 5 }),
    ["leader: 1", "worker: 2"],
  ],
  [
    "a LeaderWorkerSet's workers may wait for their leader",
    leaderWorkerSet(berth, { startupPolicy: "LeaderReady" }),
    ["leader: 1", "worker: 2, 0 until ready"],
  ],
  [
    "a LeaderWorkerSet's exclusive workers wait for their leader's node",
    annotated(leaderWorkerSet(), { "leaderworkerset.sigs.k8s.io/exclusive-topology": "rack" }),
    ["leader: 1", "worker: 2, 0 until placed"],
  ],

  [
    "a SparkApplication's driver makes its executors",
    sparkApplication(),
    ["driver: 1", "executor: 2, 0 until ready"],
  ],
  [
    "a SparkApplication may count them in its sparkConf",
    sparkApplication({ executor: {}, sparkConf: { "spark.executor.instances": "5" } }),
    ["driver: 1", "executor: 5, 0 until ready"],
  ],
  [
    "a SparkApplication with dynamic allocation needs its fewest",
    sparkApplication({ dynamicAllocation: { enabled: true, minExecutors: 1, maxExecutors: 9 } }),
    ["driver: 1", "executor: 1 to 9, 0 until ready"],
  ],
  [
    "a SparkApplication may ask for that in its sparkConf",
    sparkApplication({
      sparkConf: { "spark.dynamicAllocation.enabled": "true", "spark.dynamicAllocation.maxExecutors": "4" },
    }),
    ["driver: 1", "executor: 0 to 4, 0 until ready"],
  ],

  ["a Volcano Job has its tasks", volcanoJob(), ["server: 1", "worker: 2"]],
  [
    "a Volcano Job's task needs only its minAvailable",
    volcanoJob(berth, { minAvailable: 1 }),
    ["server: 1", "worker: 1 to 2"],
  ],
  [
    "a Volcano Job's task may depend on another",
    volcanoJob(berth, { dependsOn: { name: ["server"] } }),
    ["server: 1", "worker: 2, 0 until ready"],
  ],
  [
    "a Volcano Job does not make again a pod that has succeeded",
    { ...volcanoJob(), status: { taskStatusCount: { worker: { phase: { Succeeded: 1 } } } } },
    ["server: 1", "worker: 2, 1 spent"],
  ],

  [
    "an AppWrapper has the pod sets of all its parts",
    appWrapper(
      [job("prepare", 2), mpiJob(), pod("monitor"), ofKind("v1", "Service", {})].map((template) => ({
        template,
      })),
    ),
    ["Job/prepare main: 2", "MPIJob/work launcher: 1", "MPIJob/work worker: 2", "Pod/monitor main: 1"],
  ],
  [
    "an AppWrapper declares those of a kind that Berth does not read",
    appWrapper([
      {
        template: ofKind("example.com/v1", "Solver", { pods: [berth] }),
        podSets: [{ path: "template.spec.pods[0]", replicas: 4 }],
      },
    ]),
    ["Solver/work main: 4"],
  ],
])("%s", ([, manifest, sets]) => {
  expect(setsOf(workloadOf(manifest))).toEqual(sets);
});

describe("the outcome", () => {
  const ray = (jobDeploymentStatus, jobStatus?) => ({ jobDeploymentStatus, jobStatus });
  const spark = (state) => ({ applicationState: { state } });
  const volcano = (phase) => ({ state: { phase } });

  test.for([
    ["JobSet", jobSet([driver]), condition("Completed"), condition("Failed"), condition("Suspended")],
    ["MPIJob", mpiJob(), condition("Succeeded"), condition("Failed"), condition("Running")],
    ["PyTorchJob", pyTorchJob(), condition("Succeeded"), condition("Failed"), condition("Failed", "False")],
    ["TrainJob", trainJob(), condition("Complete"), condition("Failed"), condition("Suspended")],
    ["RayJob", rayJob(), ray("Complete", "SUCCEEDED"), ray("ValidationFailed"), ray("Retrying", "FAILED")],
    ["SparkApplication", sparkApplication(), spark("COMPLETED"), spark("FAILED"), spark("FAILING")],
    ["Volcano Job", volcanoJob(), volcano("Completed"), volcano("Terminated"), volcano("Restarting")],
    ["AppWrapper", appWrapper([]), { phase: "Succeeded" }, { phase: "Failed" }, { phase: "Resetting" }],
  ])("of a %s is read from its status", ([, manifest, ...statuses]) => {
    const outcomes = statuses.map((status) => workloadOf({ ...manifest, status }).outcome);
    expect(outcomes).toEqual(["Succeeded", "Failed", undefined]);
  });

  test.for([
    ["a RayJob that someone has stopped", { ...rayJob(), status: ray("Complete", "STOPPED") }],
    [
      "a RayCluster that is being deleted",
      withMetadata(rayCluster(), { deletionTimestamp: "2027-01-01T00:00:00Z" }),
    ],
    ["a LeaderWorkerSet with no replicas", leaderWorkerSet(berth, { replicas: 0 })],
    ["a Volcano Job with no replicas", volcanoJob(berth, {}, { tasks: [{ name: "worker", replicas: 0 }] })],
  ])("of %s is Deleted", ([, manifest]) => {
    expect(workloadOf(manifest).outcome).toBe("Deleted");
  });
});

test.for([
  ["an MPIJob leaves its workers running", mpiJob(), { leavesPods: true }],
  [
    "an MPIJob may clean them up",
    mpiJob(berth, { runPolicy: { cleanPodPolicy: "Running" } }),
    { leavesPods: false },
  ],
  [
    "the Training Operator's MPIJob may say so outside its runPolicy",
    training("MPIJob", "mpiReplicaSpecs", {}, { cleanPodPolicy: "All" }),
    { leavesPods: false },
  ],
  ["a RayJob comes back by a suspension", rayJob(), { revivedBy: "suspension", leavesPods: false }],
  [
    "a RayJob that keeps its cluster comes back too",
    rayJob(berth, { shutdownAfterJobFinishes: false }),
    { revivedBy: "suspension", leavesPods: true },
  ],
  [
    "an interactive RayJob does not come back",
    rayJob(berth, { submissionMode: "InteractiveMode" }),
    { revivedBy: "nothing" },
  ],
  [
    "a RayJob's cluster may outlast it for a while",
    rayJob(berth, { ttlSecondsAfterFinished: 60 }),
    { leavesPods: true },
  ],
  ["a RayCluster is a service", rayCluster(), { service: true }],
  [
    "a LeaderWorkerSet is a service with a group for each replica",
    leaderWorkerSet(),
    { service: true, groupPerReplica: true },
  ],
  [
    "a SparkApplication that is not restarted comes back by a suspension",
    sparkApplication(),
    { revivedBy: "suspension" },
  ],
  [
    "a Volcano Job that is aborted is suspended",
    { ...volcanoJob(), status: { state: { phase: "Aborted" } } },
    { suspended: true },
  ],
])("%s", ([, manifest, traits]) => {
  expect(workloadOf(manifest)).toMatchObject(traits);
});

describe("a pod that has yet to be made", () => {
  const MIB = 2 ** 20;
  const placeholderOf = (manifest, set) =>
    workloadOf(annotated(manifest, { "berth.dev/autostart": "true" })).podSets.find(
      ({ name }) => name === set,
    ).placeholder;
  const executor = (executor, spec = {}) => sparkApplication({ executor, ...spec });
  const sidecar = { name: "proxy", resources: { requests: { cpu: "100m" } } };
  const gpu = { name: "spark-kubernetes-executor", resources: { limits: { [GPU]: 1 } } };

  test.for([
    ["is as its template says", mpiJob(), "launcher", { [GPU]: 1 }],
    [
      "has Ray's autoscaler beside the head",
      rayCluster(berth, {}, AUTOSCALED),
      "head",
      { [GPU]: 1, cpu: 500, memory: 512 * MIB },
    ],
    [
      "has Ray's submitter there in SidecarMode",
      rayJob(berth, { submissionMode: "SidecarMode" }),
      "head",
      { [GPU]: 1, cpu: 500, memory: 200 * MIB },
    ],
    [
      "has KubeRay's init container in a worker",
      rayJob(),
      "workers/gpu",
      { [GPU]: 1, cpu: 200, memory: 256 * MIB },
    ],
    ["has PyTorch's there", pyTorchJob(), "worker", { [GPU]: 1, cpu: 50, memory: 10 * MIB }],
    [
      "lacks it with no master to wait for",
      training("PyTorchJob", "pytorchReplicaSpecs", { Worker: 2 }),
      "worker",
      { [GPU]: 1 },
    ],
    [
      "has the Training Operator's in a launcher",
      training("MPIJob", "mpiReplicaSpecs", { Launcher: 1 }),
      "launcher",
      { [GPU]: 1, cpu: 100, memory: 512 * MIB, "ephemeral-storage": 5120 * MIB },
    ],
    ["has Spark's least overhead", executor({}), "executor", { cpu: 1000, memory: 1408 * MIB }],
    [
      "has a tenth more than a JVM's heap",
      executor({ cores: 4, memory: "10g" }),
      "executor",
      { cpu: 4000, memory: 11264 * MIB },
    ],
    [
      "has more for Python",
      executor({ memory: "10g" }, { type: "Python" }),
      "executor",
      { cpu: 1000, memory: 14336 * MIB },
    ],
    [
      "has the core request, overhead and GPU that Spark is given",
      executor({ cores: 4, coreRequest: "1500m", memoryOverhead: "512", gpu: { name: GPU, quantity: 2 } }),
      "executor",
      { cpu: 1500, memory: 1536 * MIB, [GPU]: 2 },
    ],
    [
      "is sized by sparkConf where the fields are left out",
      executor({ cores: 2 }, { sparkConf: { "spark.executor.cores": "8", "spark.executor.memory": "2g" } }),
      "executor",
      { cpu: 2000, memory: 2432 * MIB },
    ],
    [
      "has an executor's off-heap and Python memory",
      executor(
        { memory: "10g" },
        {
          type: "Python",
          sparkConf: {
            "spark.memory.offHeap.enabled": "true",
            "spark.memory.offHeap.size": `${512 * MIB}`,
            "spark.executor.pyspark.memory": "1g",
          },
        },
      ),
      "executor",
      { cpu: 1000, memory: (14336 + 512 + 1024) * MIB },
    ],
    [
      "keeps what Spark's template adds",
      executor({ template: { spec: { containers: [sidecar, gpu] } } }),
      "executor",
      { cpu: 1100, memory: 1408 * MIB, [GPU]: 1 },
    ],
  ])("%s", ([, manifest, set, requests]) => {
    expect(placeholderOf(manifest, set).role.requests).toEqual({ ...requests, pods: 1 });
  });
});

test.for([
  [
    "a template that names another scheduler is not Berth's",
    mpiJob(template({ schedulerName: "other" })),
    false,
  ],
  [
    "a Volcano Job may name the scheduler for all its tasks",
    volcanoJob(template({ schedulerName: undefined }), {}, { schedulerName: "berth" }),
    true,
  ],
  [
    "a SparkApplication's batchScheduler goes before its pods' own",
    sparkApplication({ batchScheduler: "other" }),
    false,
  ],
  [
    "a SparkApplication may name the scheduler in its sparkConf",
    sparkApplication({ driver: {}, executor: {}, sparkConf: { "spark.kubernetes.scheduler.name": "berth" } }),
    true,
  ],
])("%s", ([, manifest, ours]) => {
  expect(workloadOf(manifest).podSets.map(({ marks }) => marks !== undefined)).toEqual([ours, ours]);
});

describe("a malformed object", () => {
  test.for([
    ["a list that is none", jobSet({} as never)],
    ["an empty entry in a list", jobSet([null])],
    ["a negative count", volcanoJob(berth, { replicas: -1 })],
    [
      "a count that is a word",
      sparkApplication({ executor: {}, sparkConf: { "spark.executor.instances": "many" } }),
    ],
    ["a size of memory that Spark would refuse", sparkApplication({ executor: { memory: "1.5g" } })],
    ["a count that is a fraction", rayCluster(berth, { replicas: 1.5 })],
    ["a size of 0", leaderWorkerSet(berth, { leaderWorkerTemplate: { size: 0 } })],
    ["a part with no template", appWrapper([{}])],
    ["no spec", { ...rayJob(), spec: undefined }],
  ])("with %s has no pod sets", ([, manifest]) => {
    expect(workloadOf(manifest).podSets).toEqual([]);
  });

  test("with a template that no pod could be made of keeps its counts", () => {
    const broken = { spec: { schedulerName: "berth", containers: "main" } };
    const workload = workloadOf(mpiJob(broken as never, { launcherCreationPolicy: "WaitForWorkersReady" }));
    expect(setsOf(workload)).toEqual(["launcher: 1, 0 until ready", "worker: 2"]);
    expect(workload.podSets[0].placeholder).toBeUndefined();
  });
});

const ignoring = (rule) => ({ podFailurePolicy: { rules: [{ action: "Ignore", ...rule }] } });
test.for([
  [{ backoffLimit: 0 }, {}, true],
  [{ backoffLimit: 2 }, { failed: 1 }, undefined],
  [{ backoffLimit: 2 }, { failed: 1, uncountedTerminatedPods: { failed: ["uid"] } }, true],
  [{ backoffLimit: 0, ...ignoring({ onPodConditions: [{ type: "DisruptionTarget" }] }) }, {}, true],
  [{ backoffLimit: 0, ...ignoring({ onExitCodes: { operator: "In", values: [3] } }) }, {}, undefined],
] as const)("a Job with %j and the status %j is on its last try: %s", ([spec, status, onLastTry]) => {
  const manifest = job("work", 1);
  expect(workloadOf({ ...manifest, spec: { ...manifest.spec, ...spec }, status }).onLastTry).toBe(onLastTry);
});
