// Small workloads, as a user would write them.

export function pods(requests: object, spec: object = {}): object {
  return {
    spec: { schedulerName: "berth", containers: [{ name: "node", resources: { requests } }], ...spec },
  };
}

export function object(id: string, spec: object, metadata: object = {}): object {
  const [apiVersion, kind] = id.split(" ");
  return { apiVersion, kind, metadata: { name: "w", ...metadata }, spec };
}

export function replicatedJob(
  name: string,
  parallelism: number,
  template: object,
  more: object = {},
): object {
  return { name, template: { spec: { parallelism, template } }, ...more };
}

/** A head of one core, and workers of two. */
export function raySpec(workers: object, more: object = {}): object {
  return {
    headGroupSpec: { template: pods({ cpu: 1 }) },
    workerGroupSpecs: [{ groupName: "g", template: pods({ cpu: 2 }), ...workers }],
    ...more,
  };
}

/** A JobSet whose second job begins once its first is complete. */
export function twoStages(first: object, count: number, second: object): object {
  const dependsOn = [{ name: "prepare", status: "Complete" }];
  return object("jobset.x-k8s.io/v1alpha2 JobSet", {
    replicatedJobs: [
      replicatedJob("prepare", 1, first),
      replicatedJob("train", count, second, { dependsOn }),
    ],
  });
}

export const TRAIN_JOB = object("trainer.kubeflow.org/v1alpha1 TrainJob", {
  runtimeRef: { name: "torch" },
  trainer: { numNodes: 3, resourcesPerNode: { requests: { cpu: 4 } } },
});

const TRAINER = { labels: { "trainer.kubeflow.org/trainjob-ancestor-step": "trainer" } };

export function runtime(mlPolicy: object = { numNodes: 1 }, trainer = "node", ...others: object[]): object {
  const job = { name: trainer, template: { metadata: TRAINER, spec: { template: pods({ cpu: 1 }) } } };
  const spec = { mlPolicy, template: { spec: { replicatedJobs: [job, ...others] } } };
  return object("trainer.kubeflow.org/v1alpha1 ClusterTrainingRuntime", spec, { name: "torch" });
}

export const SWEEP_KIND = {
  apiVersion: "example.com/v1",
  kind: "Sweep",
  plural: "sweeps",
  podSets: [{ template: "spec.trial", count: "spec.width" }],
};

export const SWEEP = object("example.com/v1 Sweep", { width: 3, size: "large", trial: pods({ cpu: 2 }) });
