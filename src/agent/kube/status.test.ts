import { expect, test } from "vitest";
import { SiteKind } from "../../kube/kinds/site.ts";
import { Kinds } from "../../kube/kinds/table.ts";
import { statusUpdateFor } from "./status.ts";

const kinds = new Kinds([
  SiteKind.parse({
    apiVersion: "example.com/v1",
    kind: "Sweep",
    plural: "sweeps",
    podSets: [{ template: "spec.template" }],
    phase: "status.stage",
    succeeded: ["Done"],
  }),
]);

const JOB = "batch/v1/Job";
const RAY_JOB = "ray.io/v1/RayJob";
const JOB_SET = "jobset.x-k8s.io/v1alpha2/JobSet";
const SPARK = "sparkoperator.k8s.io/v1beta2/SparkApplication";
const APP_WRAPPER = "workload.codeflare.dev/v1beta2/AppWrapper";
const having = (type, status = "True") => ({ status: { conditions: [{ type, status, message: "why" }] } });
const ENDED = { annotations: { "berth.dev/ended": "TimeLimit: It ran for 1h." } };

test.each([
  [JOB, { status: { active: 2, ready: 0 } }, "queued"],
  [JOB, { status: { active: 2, ready: 1 } }, "running"],
  [JOB, having("Failed"), "failed", "why"],
  [JOB, having("Complete"), "succeeded"],
  [JOB_SET, { status: { replicatedJobsStatus: [{ ready: 1 }] } }, "running"],
  [JOB_SET, { spec: { suspend: true } }, "queued"],
  [JOB_SET, { metadata: ENDED, spec: { suspend: true } }, "failed", "TimeLimit: It ran for 1h."],
  ["kubeflow.org/v2beta1/MPIJob", having("Running"), "running"],
  ["kubeflow.org/v2beta1/MPIJob", having("Running", "False"), "queued"],
  [RAY_JOB, { status: { jobDeploymentStatus: "Initializing" } }, "queued"],
  [RAY_JOB, { status: { jobDeploymentStatus: "Running" } }, "running"],
  [RAY_JOB, { status: { jobDeploymentStatus: "Complete" } }, "succeeded"],
  [RAY_JOB, { status: { jobDeploymentStatus: "Failed", message: "why" } }, "failed", "why"],
  [SPARK, { status: { applicationState: { state: "RUNNING" } } }, "running"],
  [SPARK, { status: { applicationState: { state: "COMPLETED" } } }, "succeeded"],
  [APP_WRAPPER, { status: { phase: "Running", ...having("PodsReady", "False").status } }, "queued"],
  [APP_WRAPPER, { status: { phase: "Running", ...having("PodsReady").status } }, "running"],
  ["apps/v1/StatefulSet", { spec: { replicas: 0 } }, "cancelled", "It was stopped in its cluster."],
  ["example.com/v1/Sweep", { status: { stage: "Done" } }, "succeeded"],
  ["example.com/v1/Unknown", having("Succeeded"), "succeeded"],
  ["v1/Pod", { status: { phase: "Pending", ...having("Ready", "False").status } }, "queued"],
  ["v1/Pod", { status: { phase: "Failed", message: "why" } }, "failed", "why"],
])("a %s with %j is %s", (kind, object, state, message = undefined) => {
  const held = { place: { kind }, workload: { metadata: {}, ...object } };
  expect(statusUpdateFor(held, kinds)).toEqual({ state, message });
});
