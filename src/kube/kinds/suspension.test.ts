import { describe, expect, test } from "vitest";
import { job } from "../../../test/support/manifests.ts";
import {
  appWrapper,
  jobSet,
  leaderWorkerSet,
  mpiJob,
  pyTorchJob,
  rayCluster,
  rayJob,
  sparkApplication,
  template,
  trainJob,
  volcanoJob,
  withMetadata,
} from "../../../test/support/operator-objects.ts";
import { ownedBy, stored } from "../objects.fixture.ts";
import { condition, workloadOf } from "../workloads/feed.fixture.ts";
import { patchAt, valueAt } from "./paths.ts";
import { remind, resume, suspend, suspensionOf } from "./suspension.ts";
import { BUILT_IN_KINDS, endOf } from "./table.ts";

const CAUSE = { reason: "TimeLimit", message: "Passed its time limit of 1h." } as const;
const AUTOSTART = { annotations: { "berth.dev/autostart": "true" } };
const SUSPENDED = condition("Suspended");

/** As the API server applies a merge patch. */
function merged(object, patch) {
  if (typeof patch !== "object" || Array.isArray(patch)) return patch;
  const result = { ...object };
  for (const [key, value] of Object.entries(patch))
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  return result;
}

const edited = (object, edits) => edits.reduce((all, { patch }) => merged(all, patch), object);
const how = (object) => BUILT_IN_KINDS.of(object).suspension;
const suspending = (object) => suspend(how(object), stored(object), 0);
const resuming = (object) => resume(how(object), stored(object), 0);
const ending = (object) => endOf(BUILT_IN_KINDS.of(object), stored(object), CAUSE, 0);
const stateOf = (object) => suspensionOf(how(object), stored(object));

describe.for([
  ["Job", job("work", 1), "suspend", SUSPENDED],
  ["JobSet", jobSet([]), "suspend", SUSPENDED],
  ["MPIJob", mpiJob(), "runPolicy.suspend", SUSPENDED],
  ["PyTorchJob", pyTorchJob(), "runPolicy.suspend", SUSPENDED],
  ["TrainJob", trainJob(), "suspend", SUSPENDED],
  ["RayCluster", rayCluster(), "suspend", condition("RayClusterSuspended")],
  ["RayJob", rayJob(), "suspend", { jobDeploymentStatus: "Suspended" }],
  ["SparkApplication", sparkApplication(), "suspend", { applicationState: { state: "SUSPENDED" } }],
  ["AppWrapper", appWrapper([]), "suspend", { phase: "Suspended" }],
])("a %s", ([kind, running, path, status]) => {
  const field = ["spec", ...path.split(".")];
  const byHand = (object) => merged(object, patchAt(field, true));
  const setBy = (manager, object) =>
    withMetadata(object, {
      managedFields: [
        {
          manager,
          fieldsV1: patchAt(
            field.map((key) => `f:${key}`),
            {},
          ),
        },
      ],
    });
  const interrupted = edited(running, suspending(running));
  const settled = { ...interrupted, status };

  test("is suspended once, and resumed only after its controller has acted", () => {
    expect(valueAt(interrupted, field)).toBe(true);
    expect([suspending(interrupted), resuming(interrupted)]).toEqual([[], []]);
    expect(stateOf(settled)).toEqual({ suspended: true, resumable: true });
    expect(stateOf(edited(settled, resuming(settled)))).toEqual({ suspended: false });
  });

  test("has its controller reminded until that has acted, and keeps no trace of it", () => {
    const reminding = (object) => remind(how(object), stored(object), 0);
    const reminded = edited(interrupted, reminding(interrupted));
    expect(reminded.metadata.annotations).toHaveProperty(["berth.dev/reminded"]);
    expect([running, byHand(running), settled].flatMap(reminding)).toEqual([]);
    const late = { ...reminded, status };
    expect(edited(late, resuming(late)).metadata.annotations).toEqual({});
  });

  test("that a person has suspended stays so, even on top of Berth's own suspension", () => {
    expect(resuming({ ...byHand(running), status })).toEqual([]);
    const taken = setBy("kubectl", settled);
    expect(stateOf(edited(taken, resuming(taken)))).toEqual({ suspended: true });
  });

  test("with autostart is started once, and waits again only after Berth's own suspension", () => {
    const waiting = byHand(withMetadata(running, AUTOSTART));
    expect(stateOf(waiting)).toEqual({ suspended: true, autostart: true });
    const started = edited(waiting, resuming(waiting));
    expect(stateOf(started)).toEqual({ suspended: false });
    expect(stateOf(byHand(started))).toEqual({ suspended: true });
    expect(stateOf({ ...edited(started, suspending(started)), status })).toEqual({
      suspended: true,
      autostart: true,
    });
  });

  test("is left to Kueue, or to a controller that owns it", () => {
    const queued = withMetadata(running, { ...AUTOSTART, labels: { "kueue.x-k8s.io/queue-name": "main" } });
    expect(suspending(queued)).toEqual({ refusal: "Kueue says when it is suspended" });
    expect(suspending(setBy("kueue", running))).toEqual({ refusal: "Kueue says when it is suspended" });
    expect(stateOf(byHand(queued))).toEqual({ suspended: true });
    const owner = { apiVersion: "example.com/v1", kind: "Pipeline", metadata: { name: "nightly" } };
    expect(suspending(ownedBy(owner, running))).toEqual({ refusal: "Pipeline says when it is suspended" });
  });

  test("that is ended does not run again", () => {
    for (const object of [running, settled]) {
      const ended = edited(object, ending(object));
      const wanted = kind === "Job" ? { outcome: "Failed" } : { suspended: true };
      expect(workloadOf(ended)).toMatchObject(wanted);
      if (kind === "Job") continue;
      expect(resuming({ ...ended, status })).toEqual([]);
      expect(ended.metadata.annotations["berth.dev/ended"]).toBe(`${CAUSE.reason}: ${CAUSE.message}`);
    }
  });
});

test.for([
  ["JobSet", jobSet([]), { replicatedJobsStatus: [{ active: 1 }] }],
  ["MPIJob", mpiJob(), { replicaStatuses: { Launcher: { active: 1 } } }],
  ["TrainJob", trainJob(), { jobsStatus: [{ active: 1 }] }],
])("a %s is not resumed while it still has active pods", ([, running, status]) => {
  expect(resuming({ ...edited(running, suspending(running)), status: { ...SUSPENDED, ...status } })).toEqual(
    [],
  );
});

describe("a RayJob", () => {
  const SHUTDOWN = { shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: 0, deletionStrategy: null };

  test.for([
    [
      "on another's cluster",
      { clusterSelector: { "ray.io/cluster": "shared" } },
      /with a clusterSelector/,
      { activeDeadlineSeconds: 1 },
    ],
    [
      "that is interactive",
      { submissionMode: "InteractiveMode" },
      /InteractiveMode/,
      { ...SHUTDOWN, suspend: true, jobId: "none" },
    ],
  ])("%s cannot be suspended, but can be ended", ([, spec, objection, end]) => {
    const object = rayJob(template(), spec);
    expect(suspending(object).refusal).toMatch(objection);
    expect(ending(object).map(({ patch }) => patch.spec)).toEqual([end]);
  });

  test.for([
    { shutdownAfterJobFinishes: false },
    {
      shutdownAfterJobFinishes: undefined,
      deletionStrategy: { deletionRules: [{ policy: "DeleteWorkers" }] },
    },
  ])("that keeps its cluster is suspended as KubeRay allows, and resumed as it was", (spec) => {
    const running = rayJob(template(), spec);
    const suspended = {
      ...edited(running, suspending(running)),
      status: { jobDeploymentStatus: "Suspended" },
    };
    expect(suspended.spec).toMatchObject({ suspend: true, shutdownAfterJobFinishes: true });
    expect(suspended.spec.deletionStrategy).toBeUndefined();
    for (const object of [suspended, merged(suspended, { spec: { suspend: false } })]) {
      const resumed = edited(object, resuming(object));
      expect(resumed.spec).toEqual({ ...running.spec, suspend: false });
      expect(resumed.metadata.annotations).toEqual({});
    }
  });

  test("that has finished is only made to delete its cluster", () => {
    const finished = { ...rayJob(), status: { jobDeploymentStatus: "Complete" } };
    expect(ending(finished)).toEqual([{ patch: { spec: SHUTDOWN } }]);
  });
});

test.for([
  ["LeaderWorkerSet", leaderWorkerSet(), "scale"],
  [
    "StatefulSet",
    { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "work" }, spec: {} },
    "scale",
  ],
  ["Volcano Job", volcanoJob(template(), { minAvailable: 2 }, { minAvailable: 3 }), undefined],
])("a %s is ended by scaling it to nothing", ([, object, subresource]) => {
  expect(ending(object).map((edit) => edit.subresource)).toEqual([subresource]);
  expect(workloadOf(edited(object, ending(object))).outcome).toBe("Deleted");
});
