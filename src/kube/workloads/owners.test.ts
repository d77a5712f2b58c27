import { expect, test } from "vitest";
import { job, pod } from "../../../test/support/manifests.ts";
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
  trainJob,
  volcanoJob,
  withMetadata,
} from "../../../test/support/operator-objects.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";

const named = (name, manifest) => withMetadata(manifest, { name });
const aJob = job("maker", 1);
const aSet = jobSet([replicatedJob("driver", 1, 1), replicatedJob("workers", 2, 3)]);
const exclusive = withMetadata(aSet, {
  annotations: { "alpha.jobset.sigs.k8s.io/exclusive-topology": "rack" },
});
const aStatefulSet = { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "maker" } };
const aSolver = { apiVersion: "example.com/v1", kind: "Solver", metadata: { name: "solver" } };
const WORKERS = { "jobset.sigs.k8s.io/replicatedjob-name": "workers", "jobset.sigs.k8s.io/job-index": "1" };
const RAY_WORKER = { "ray.io/node-type": "worker", "ray.io/group": "gpu" };
const WRAPPED = { "workload.codeflare.dev/appwrapper": "work" };
const lws = (index) => ({
  "leaderworkerset.sigs.k8s.io/name": "work",
  "leaderworkerset.sigs.k8s.io/worker-index": index,
});
const spark = (role) => ({ "sparkoperator.k8s.io/app-name": "work", "spark-role": role });

/** @param chain the pod's owners, with its controller first */
function podUnder(chain, labels, spec = {}) {
  const [own, ...owners] = [pod("pod", { labels, spec }), ...chain].map((object, i) =>
    chain[i] ? ownedBy(chain[i], object) : object,
  );
  const read = owners.filter(({ kind }) => !["Pod", "Solver"].includes(kind));
  return translated(own, ...read.map(asOwner));
}

test.for([
  ["a JobSet's pod is of its replicated job", [aJob, aSet], WORKERS, "workers"],
  ["an exclusive JobSet's pod is of its own Job", [aJob, exclusive], WORKERS, "workers-1"],
  ["an MPIJob's worker is its own pod", [mpiJob()], { "training.kubeflow.org/job-role": "worker" }, "worker"],
  [
    "an MPIJob's launcher is a Job's",
    [aJob, mpiJob()],
    { "training.kubeflow.org/job-role": "launcher" },
    "launcher",
  ],
  [
    "a PyTorchJob's pod is of its replica type",
    [pyTorchJob()],
    { "training.kubeflow.org/replica-type": "worker" },
    "worker",
  ],
  [
    "a TrainJob's pod is of its JobSet's replicated job",
    [aJob, named("set", aSet), trainJob()],
    WORKERS,
    "JobSet/set workers",
  ],
  [
    "a RayCluster's head is known by its type",
    [rayCluster()],
    { "ray.io/node-type": "head", "ray.io/group": "headgroup" },
    "head",
  ],
  [
    "a RayJob's worker is its cluster's",
    [named("cluster", rayCluster()), rayJob()],
    RAY_WORKER,
    "workers/gpu",
  ],
  ["a RayJob's submitter is a Job's", [aJob, rayJob()], {}, "submitter"],
  ["a LeaderWorkerSet's leader is a StatefulSet's", [aStatefulSet, leaderWorkerSet()], lws("0"), "leader"],
  [
    "a LeaderWorkerSet's worker is found past its leader's pod",
    [aStatefulSet, pod("leader"), leaderWorkerSet()],
    lws("2"),
    "worker",
  ],
  ["a SparkApplication's driver is its own pod", [sparkApplication()], spark("driver"), "driver"],
  [
    "a SparkApplication's executor is found past the driver's pod",
    [pod("driver"), sparkApplication()],
    spark("executor"),
    "executor",
  ],
  ["a Volcano Job's pod is of its task", [volcanoJob()], { "volcano.sh/task-spec": "worker" }, "worker"],
  [
    "an AppWrapper's pod is of its part's pod set",
    [named("cluster", rayCluster()), named("ray", rayJob()), appWrapper([])],
    { ...RAY_WORKER, ...WRAPPED },
    "RayJob/ray workers/gpu",
  ],
  ["an AppWrapper's bare pod is a set of its own", [appWrapper([])], WRAPPED, "Pod/pod main"],
  [
    "an AppWrapper's pod is found past a kind that Berth does not read",
    [aSolver, appWrapper([])],
    WRAPPED,
    "Solver/solver main",
  ],
  [
    "an AppWrapper is found above a workload that a label names",
    [pod("driver"), named("app", sparkApplication()), appWrapper([])],
    { ...spark("executor"), "sparkoperator.k8s.io/app-name": "app", ...WRAPPED },
    "SparkApplication/app executor",
  ],
  ["a pod with none of the sets' labels is of none", [mpiJob()], {}, undefined],
  ["a malformed workload's pod is of none", [jobSet([null])], WORKERS, undefined],
])("%s", ([, chain, labels, podSet]) => {
  expect(podUnder(chain, labels).marks.workload).toEqual({
    uid: "work",
    key: `${chain.at(-1).kind}/work`,
    podSet,
  });
});

test.for([
  ["a RayCluster's pod runs for ever", [rayCluster()], true],
  ["a RayJob's pod ends with it", [named("cluster", rayCluster()), rayJob()], false],
  ["a StatefulSet's pod runs for ever", [aStatefulSet], true],
  ["a wrapped StatefulSet's pod ends with its wrapper", [aStatefulSet, appWrapper([])], false],
])("%s", ([, chain, perpetual]) => {
  expect(podUnder(chain, {}, { restartPolicy: "Always" }).role.perpetual).toBe(perpetual);
});
