import { expect, test } from "vitest";
import { job } from "../../../test/support/manifests.ts";
import { SiteKind } from "../kinds/site.ts";
import { Kinds } from "../kinds/table.ts";
import { autostartPatch } from "./autostart.ts";

const MARK = "berth.dev/autostart";
const SWEEP = { apiVersion: "example.com/v1", kind: "Sweep" };
const kinds = new Kinds([
  SiteKind.parse({
    ...SWEEP,
    plural: "sweeps",
    podSets: [{ template: "spec.template" }],
    suspend: "spec.run.paused",
  }),
]);
const { template } = job("a", 1).spec;

const patchFor = (object) => autostartPatch(object, { kinds, schedulerNames: ["berth"] });
const jobWith = (metadata) => ({ ...job("a", 2), metadata });
const ownedBy = (apiVersion, kind) => jobWith({ ownerReferences: [{ apiVersion, kind, controller: true }] });
const rayJob = (spec) => ({
  apiVersion: "ray.io/v1",
  kind: "RayJob",
  metadata: {},
  spec: { rayClusterSpec: { headGroupSpec: { template } }, ...spec },
});

test.each([
  ["a Job", job("a", 2, {}, { suspend: false }), "/spec/suspend", true],
  ["a CronJob's Job", ownedBy("batch/v1", "CronJob"), "/spec/suspend", true],
  ["a RayJob that shuts down", rayJob({ shutdownAfterJobFinishes: true }), "/spec/suspend", true],
  ["a site's kind", { ...SWEEP, metadata: {}, spec: { template } }, "/spec/run", { paused: true }],
])("%s is suspended and marked", (_, object, path, value) => {
  expect(patchFor(object)).toEqual([
    { op: "add", path: "/metadata/annotations", value: { [MARK]: "true" } },
    { op: "add", path, value },
  ]);
});

test("a workload keeps its other annotations", () => {
  expect(patchFor(jobWith({ annotations: { a: "b" } }))[0]).toEqual({
    op: "add",
    path: "/metadata/annotations/berth.dev~1autostart",
    value: "true",
  });
});

test.each([
  ["is created suspended", job("a", 2, {}, { suspend: true })],
  ["declines", jobWith({ labels: { [MARK]: "false" } })],
  ["declines in its template", job("a", 2, { annotations: { [MARK]: "false" } })],
  ["has a mark that means nothing", jobWith({ annotations: { [MARK]: "soon" } })],
  ["is Kueue's", jobWith({ labels: { "kueue.x-k8s.io/queue-name": "q" } })],
  ["is a JobSet's", ownedBy("jobset.x-k8s.io/v1alpha2", "JobSet")],
  [
    "is a copy of one that was started",
    jobWith({ annotations: { "berth.dev/autostarted": "2027-01-15T09:00:00Z" } }),
  ],
  ["names another scheduler", job("a", 2, { spec: { schedulerName: "default-scheduler" } })],
  ["names its own node", job("a", 2, { spec: { nodeName: "n" } })],
  ["makes no pods", job("a", 0)],
  ["needs other settings to be suspended", rayJob({})],
  ["objects to suspension", rayJob({ shutdownAfterJobFinishes: true, submissionMode: "InteractiveMode" })],
  ["cannot be suspended", { apiVersion: "apps/v1", kind: "StatefulSet", metadata: {}, spec: { template } }],
  ["makes no sense", rayJob({ shutdownAfterJobFinishes: true, rayClusterSpec: { workerGroupSpecs: 1 } })],
])("a workload that %s is left alone", (_, object) => expect(patchFor(object)).toEqual([]));
