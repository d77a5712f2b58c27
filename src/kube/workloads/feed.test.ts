import { describe, expect, test } from "vitest";
import { job, pod, type Shape } from "../../../test/support/manifests.ts";
import { templateReader } from "../admission/template.ts";
import { NOTHING_KNOWN } from "../cache/catalog.ts";
import { kindIdOf } from "../kinds/kind.ts";
import { BUILT_IN_KINDS } from "../kinds/table.ts";
import { asOwner, ownedBy, stored, translated } from "../objects.fixture.ts";
import { WorkloadFeed } from "./feed.ts";

/** The workloads that the engine is left knowing, by name, once it has been fed these objects. */
function fed(...manifests) {
  const known = new Map();
  const feed = new WorkloadFeed(
    BUILT_IN_KINDS,
    (event) =>
      event.type === "workload" ? known.set(event.workload.uid, event.workload) : known.delete(event.uid),
    templateReader(() => true, NOTHING_KNOWN),
  );
  const put = (manifest) => feed.put(kindIdOf(manifest), stored(manifest));
  for (const manifest of manifests) put(manifest);
  return { known, feed, put };
}

const workloadOf = (manifest) => fed(manifest).known.get(manifest.metadata.name);
const condition = (type, status = "True") => ({ conditions: [{ type, status }] });
const replicated = (kind, name, replicas) => ({
  apiVersion: "apps/v1",
  kind,
  metadata: { name },
  spec: {
    replicas,
    template: { metadata: { labels: { "berth.dev/group": "g" } }, spec: { containers: [] } },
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
  const owner = { apiVersion: "batch.volcano.sh/v1alpha1", kind: "Job", metadata: { name: "train" } };
  const { marks } = translated(ownedBy(owner, pod("pod", { group: "g" })), asOwner(job("train", 4)));
  expect(marks.workload).toEqual({ uid: "train", key: "Job/train", podSet: undefined });
});

describe("a JobSet of 1 driver and 2 × 3 workers", () => {
  const labels = { "jobset.sigs.k8s.io/replicatedjob-name": "workers" };
  const template = (pods: number, shape?: Shape) => ({
    spec: job("", pods, { group: undefined, ...shape }).spec,
  });
  const jobSet = ({ spec = {}, driver = {}, workers = {} } = {}) => ({
    apiVersion: "jobset.x-k8s.io/v1alpha2",
    kind: "JobSet",
    metadata: { name: "set", labels: { "berth.dev/group": "g" } },
    spec: {
      replicatedJobs: [
        { name: "driver", template: template(1, driver) },
        { name: "workers", replicas: 2, template: template(3), ...workers },
      ],
      ...spec,
    },
  });
  const child = (status = {}) =>
    ownedBy(jobSet(), { ...job("", 3), metadata: { name: "set-workers-0", labels }, status });
  const setsOf = ({ podSets }) =>
    podSets.map(({ count, due, marks }) => `${count} in ${marks.group}${due ? "" : " later"}`);
  const inOrder = { spec: { startupPolicy: { startupPolicyOrder: "InOrder" } } };

  test.for([
    ["makes all of them at once", {}, ["1 in g", "6 in g"]],
    ["may start its driver first", inOrder, ["1 in g", "6 in g later"]],
    [
      "may have its workers depend on it",
      { workers: { dependsOn: [{ name: "driver" }] } },
      ["1 in g", "6 in g later"],
    ],
    ["may give its driver another group", { driver: { group: "other" } }, ["1 in other", "6 in g"]],
  ])("%s", ([, setting, sets]) => {
    expect(setsOf(workloadOf(jobSet(setting)))).toEqual(sets);
  });

  test("has its workers due for as long as their Jobs exist, and counts the work that those have done", () => {
    const { known, feed } = fed(jobSet(inOrder), child({ succeeded: 2 }));
    expect([...known.keys()]).toEqual(["set"]);
    expect(known.get("set")).toMatchObject({
      begun: true,
      podSets: [{ due: true }, { due: true, spent: 2 }],
    });
    feed.remove("set-workers-0");
    expect(known.get("set").podSets[1]).toMatchObject({ due: false, spent: 0 });
  });

  test("is the workload of its Jobs' pods, and gives the verdict", () => {
    const { marks } = translated(
      ownedBy(child(), pod("pod", { labels })),
      asOwner(child()),
      asOwner(jobSet()),
    );
    expect(marks).toMatchObject({ group: "g", workload: { key: "JobSet/set", podSet: "workers" } });
    expect(workloadOf({ ...jobSet(), status: condition("Completed") }).outcome).toBe("Succeeded");
  });
});
