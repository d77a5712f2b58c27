import type { V1PodSpec, V1PodTemplateSpec } from "@kubernetes/client-node";
import { GPU } from "./manifests.ts";

// The least manifests of the operators' kinds. They have no marks.

type Template = V1PodTemplateSpec;

/** Of a pod that is Berth's, and needs one GPU. */
export function template(spec: Partial<V1PodSpec> = {}): Template {
  const resources = { requests: { [GPU]: "1" }, limits: { [GPU]: "1" } };
  return {
    spec: { schedulerName: "berth", containers: [{ name: "main", image: "busybox", resources }], ...spec },
  };
}

export function withMetadata<T extends { metadata?: object }>(manifest: T, metadata: object): T {
  return { ...manifest, metadata: { ...manifest.metadata, ...metadata } };
}

function work<Spec>(apiVersion: string, kind: string, spec: Spec) {
  return { apiVersion, kind, metadata: { name: "work" }, spec };
}

function neverRestarting({ spec }: Template): Template {
  return { spec: { ...spec!, restartPolicy: "Never" } };
}

export function replicatedJob(name: string, replicas: number, pods: number, pod = template(), rest = {}) {
  const spec = { parallelism: pods, completions: pods, backoffLimit: 0, template: neverRestarting(pod) };
  return { name, replicas, template: { spec }, ...rest };
}

export function jobSet(replicatedJobs: object[], spec = {}) {
  return work("jobset.x-k8s.io/v1alpha2", "JobSet", { replicatedJobs, ...spec });
}

/** A launcher and two workers. */
export function mpiJob(pod = template(), spec = {}) {
  const mpiReplicaSpecs = {
    Launcher: { replicas: 1, restartPolicy: "Never", template: pod },
    Worker: { replicas: 2, template: pod },
  };
  return work("kubeflow.org/v2beta1", "MPIJob", { mpiReplicaSpecs, ...spec });
}

/** A master and two workers. */
export function pyTorchJob({ spec: pod } = template(), spec = {}) {
  const named = { spec: { ...pod, containers: [{ ...pod!.containers[0], name: "pytorch" }] } };
  const replicas = (replicas: number) => ({ replicas, restartPolicy: "Never", template: named });
  const pytorchReplicaSpecs = { Master: replicas(1), Worker: replicas(2) };
  return work("kubeflow.org/v1", "PyTorchJob", { pytorchReplicaSpecs, ...spec });
}

export function trainJob(spec = {}) {
  return work("trainer.kubeflow.org/v1alpha1", "TrainJob", { runtimeRef: { name: "torch" }, ...spec });
}

/** A head and two workers. */
export function rayCluster(pod = template(), workers = {}, spec = {}) {
  return work("ray.io/v1", "RayCluster", {
    headGroupSpec: { template: pod },
    workerGroupSpecs: [{ groupName: "gpu", replicas: 2, template: pod, ...workers }],
    ...spec,
  });
}

/** A head, a worker and a submitter. */
export function rayJob(pod = template(), spec = {}) {
  return work("ray.io/v1", "RayJob", {
    entrypoint: "python train.py",
    shutdownAfterJobFinishes: true,
    rayClusterSpec: rayCluster(pod, { replicas: 1 }).spec,
    submitterPodTemplate: neverRestarting(pod),
    ...spec,
  });
}

/** One replica of a leader and two workers. */
export function leaderWorkerSet(pod = template(), spec = {}) {
  const leaderWorkerTemplate = { size: 3, workerTemplate: pod };
  return work("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", {
    replicas: 1,
    leaderWorkerTemplate,
    ...spec,
  });
}

/** A server and two workers. */
export function volcanoJob(pod = template(), workers = {}, spec = {}) {
  const task = (name: string, replicas: number) => ({ name, replicas, template: neverRestarting(pod) });
  const tasks = [task("server", 1), { ...task("worker", 2), ...workers }];
  return work("batch.volcano.sh/v1alpha1", "Job", { queue: "default", tasks, ...spec });
}

export function appWrapper(components: object[], spec = {}) {
  return work("workload.codeflare.dev/v1beta2", "AppWrapper", { components, ...spec });
}

/** A driver and two executors. */
export function sparkApplication(spec = {}) {
  return work("sparkoperator.k8s.io/v1beta2", "SparkApplication", {
    type: "Scala",
    driver: { schedulerName: "berth" },
    executor: { schedulerName: "berth", instances: 2 },
    ...spec,
  });
}
