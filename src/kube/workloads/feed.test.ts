import { describe, expect, test } from "vitest";
import { job, pod } from "../../../test/support/manifests.ts";
import {
  appWrapper,
  jobSet,
  leaderWorkerSet,
  rayJob,
  replicatedJob,
  template,
  trainJob,
  withMetadata,
} from "../../../test/support/operator-objects.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";
import { condition, fed, setsOf, workloadOf } from "./feed.fixture.ts";

const replicated = (kind, name, replicas) => ({
  apiVersion: "apps/v1",
  kind,
  metadata: { name },
  spec: {
    replicas,
    template: { metadata: { labels: { "berth.dev/group": "g" } }, spec: template().spec },
  },
});

describe("a Job of parallelism 4", () => {
  test.for([
    ["has that size", { completions: 10 }, {}, { count: 4, spent: 0, waves: true }],
    ["is capped by its completions", { completions: 3 }, {}, { count: 3, spent: 0, waves: false }],
    ["needs no completions", { completions: undefined }, {}, { count: 4, spent: 0, waves: false }],
    ["is whole while a full wave is left", { completions: 10 }, { succeeded: 6 }, { count: 4, spent: 0 }],
    ["has a smaller last wave", { completions: 10 }, { succeeded: 8 }, { count: 4, spent: 2 }],
    [
      "counts successes that it has yet to add up",
      { completions: 10 },
      { succeeded: 7, uncountedTerminatedPods: { succeeded: ["a", "b"] } },
      { count: 4, spent: 3 },
    ],
    ["runs failed pods again", { completions: 4 }, { failed: 2 }, { count: 4, spent: 0 }],
    ["but not failed indexes", { completions: 14 }, { failedIndexes: "0,2-12" }, { count: 4, spent: 2 }],
  ])("%s", ([, spec, status, wanted]) => {
    expect(workloadOf({ ...job("train", 4, {}, spec), status })).toMatchObject({
      key: "Job/train",
      podSets: [wanted],
    });
  });

  test.for([
    [{}, undefined],
    [condition("Complete"), "Succeeded"],
    [condition("SuccessCriteriaMet"), "Succeeded"],
    [condition("Failed"), "Failed"],
    [condition("FailureTarget"), "Failed"],
    [condition("Failed", "False"), undefined],
    [condition("Suspended"), undefined],
  ])("with the status %j has the verdict %s", ([status, outcome]) => {
    expect(workloadOf({ ...job("train", 4), status }).outcome).toBe(outcome);
  });

  test("names its group before it has a pod, and says when it has had one", () => {
    const fresh = job("train", 4, { group: "g", size: 2 });
    expect(workloadOf(fresh)).toMatchObject({
      begun: false,
      podSets: [{ marks: { group: "g", size: { pods: 2 } } }],
    });
    expect(workloadOf({ ...fresh, status: { failed: 1 } }).begun).toBe(true);
  });

  test("is a workload of its own under a CronJob, which is its series", () => {
    const nightly = { apiVersion: "batch/v1", kind: "CronJob", metadata: { name: "nightly" } };
    expect(workloadOf(ownedBy(nightly, job("train", 4)))).toMatchObject({
      key: "Job/train",
      series: "nightly",
    });
  });

  test("does not go back to an older version of itself", () => {
    const at = (resourceVersion, status) => ({
      ...job("train", 4),
      metadata: { name: "train", resourceVersion },
      status,
    });
    expect(fed(at("10", condition("Complete")), at("9", {})).known.get("train").outcome).toBe("Succeeded");
  });
});

test.for(["StatefulSet", "ReplicaSet", "Deployment"])(
  "a %s runs its replicas until it is scaled to none",
  (kind) => {
    expect(workloadOf(replicated(kind, "web", 5))).toMatchObject({
      service: true,
      outcome: undefined,
      podSets: [{ count: 5 }],
    });
    expect(workloadOf(replicated(kind, "web", 0)).outcome).toBe("Deleted");
  },
);

describe("a Deployment's ReplicaSet", () => {
  const deployment = replicated("Deployment", "web", 5);
  const revision = ownedBy(deployment, replicated("ReplicaSet", "web-1", 2));

  test("is no workload, and its pods are the Deployment's", () => {
    expect([...fed(revision, deployment).known.values()]).toMatchObject([
      { uid: "web", children: ["web-1"] },
    ]);
    const { marks } = translated(
      ownedBy(revision, pod("pod", { group: "g" })),
      asOwner(revision),
      asOwner(deployment),
    );
    expect(marks.workload).toEqual({ uid: "web", key: "Deployment/web", podSet: "main" });
  });

  test("stands for itself if the Deployment cannot be read", () => {
    const { known, feed } = fed(revision);
    feed.unreadable("web");
    expect(known.get("web-1")).toMatchObject({ podSets: [{ count: 2 }] });
    const { marks } = translated(ownedBy(revision, pod("pod", { group: "g" })), asOwner(revision));
    expect(marks.workload).toEqual({ uid: "web-1", key: "ReplicaSet/web-1", podSet: "main" });
  });
});

test("an owner of a kind that Berth does not read has no pod sets", () => {
  const owner = { apiVersion: "example.com/v1", kind: "Job", metadata: { name: "train" } };
  const { marks } = translated(ownedBy(owner, pod("pod", { group: "g" })), asOwner(job("train", 4)));
  expect(marks.workload).toEqual({ uid: "train", key: "Job/train", podSet: undefined });
});

describe("a JobSet of 1 driver and 2 × 3 workers", () => {
  const set = jobSet([replicatedJob("driver", 1, 1), replicatedJob("workers", 2, 3)]);
  const labels = { "jobset.sigs.k8s.io/replicatedjob-name": "workers" };
  const child = (name, status = {}) => ownedBy(set, { ...job("", 3), metadata: { name, labels }, status });

  test("counts the work that its Jobs have done, for as long as they exist", () => {
    const { known, feed } = fed(child("first", { succeeded: 2 }), set, child("second", { succeeded: 1 }));
    expect([...known.values()]).toMatchObject([{ uid: "work", begun: true, children: ["first", "second"] }]);
    expect(setsOf(known.get("work"))).toEqual(["driver: 1", "workers: 6, 3 spent"]);
    feed.remove("first");
    expect(setsOf(known.get("work"))).toEqual(["driver: 1", "workers: 6, 1 spent"]);
  });

  test("lets go of a Job that is orphaned", () => {
    const { known } = fed(set, child("first", { succeeded: 2 }), job("first", 3));
    expect([...known.keys()]).toEqual(["work", "first"]);
    expect(setsOf(known.get("work"))).toEqual(["driver: 1", "workers: 6"]);
  });

  test("is one group, but for a template that names another", () => {
    const apart = replicatedJob("driver", 1, 1);
    apart.template.spec.template.metadata = { labels: { "berth.dev/group": "other" } };
    const groupsOf = (manifest) => workloadOf(manifest).podSets.map(({ marks }) => marks.group);
    expect(groupsOf(set)).toEqual(["work", "work"]);
    expect(groupsOf(jobSet([apart, replicatedJob("workers", 2, 3)]))).toEqual(["other", "work"]);
  });
});

describe("a wrapper", () => {
  const set = withMetadata(jobSet([replicatedJob("node", 1, 4)]), { name: "set" });

  test("has the pod sets of the part that it has made, and their progress", () => {
    const done = ownedBy(set, { ...job("node", 4), status: { succeeded: 1 } });
    expect(setsOf(workloadOf(trainJob()))).toEqual([]);
    expect(setsOf(workloadOf(trainJob(), ownedBy(trainJob(), set), done))).toEqual([
      "JobSet/set node: 4, 1 spent",
    ]);
  });

  test("may wrap another", () => {
    const inner = withMetadata(trainJob(), { name: "train" });
    const outer = appWrapper([{ template: inner }]);
    expect(setsOf(workloadOf(outer, ownedBy(outer, inner), ownedBy(inner, set)))).toEqual([
      "TrainJob/train JobSet/set node: 4",
    ]);
  });

  test("counts a part with a generated name once", () => {
    const outer = appWrapper([{ template: { ...set, metadata: { generateName: "se" } } }]);
    const status = { componentStatus: [{ name: "set" }] };
    expect(setsOf(workloadOf({ ...outer, status }, ownedBy(outer, set)))).toEqual(["JobSet/set node: 4"]);
  });

  test("brings back a part that could not come back by itself", () => {
    const ray = withMetadata(rayJob(template(), { submissionMode: "InteractiveMode" }), { name: "ray" });
    const outer = appWrapper([{ template: ray }]);
    expect(workloadOf(outer, ownedBy(outer, ray)).revivedBy).toBe("suspension");
  });
});

test("a StatefulSet that names a LeaderWorkerSet stands for itself only until that is seen", () => {
  const labels = { "leaderworkerset.sigs.k8s.io/name": "work" };
  const workers = withMetadata(replicated("StatefulSet", "work-0", 2), { labels });
  expect([...fed(workers).known.keys()]).toEqual(["work-0"]);
  expect([...fed(workers, leaderWorkerSet()).known.values()]).toMatchObject([
    { uid: "work", children: ["work-0"] },
  ]);
});

test("objects that own each other are no workload, and harm no other", () => {
  const [one, other] = ["one", "other"].map((name) => withMetadata(appWrapper([]), { name }));
  expect([...fed(ownedBy(one, other), ownedBy(other, one), job("train", 4)).known.keys()]).toEqual(["train"]);
});
