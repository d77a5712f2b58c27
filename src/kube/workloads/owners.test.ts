import type { V1JobSpec, V1JobStatus } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { job, pod, type Shape } from "../../../test/support/manifests.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";

type Owner = Parameters<typeof asOwner>[0];

const controllerOf = (owner: Owner) =>
  translated(ownedBy(owner, pod("pod", { group: "g" })), asOwner(owner)).marks?.controller;

describe("a Job of parallelism 4", () => {
  test.for<[string, Partial<V1JobSpec>, V1JobStatus, { size: number; spent: number }]>([
    ["has that size", { completions: 10 }, {}, { size: 4, spent: 0 }],
    ["is capped by its completions", { completions: 3 }, {}, { size: 3, spent: 0 }],
    ["needs no completions", { completions: undefined }, {}, { size: 4, spent: 0 }],
    ["is whole while a full wave is left", { completions: 10 }, { succeeded: 6 }, { size: 4, spent: 0 }],
    ["has a smaller last wave", { completions: 10 }, { succeeded: 8 }, { size: 4, spent: 2 }],
    [
      "counts successes that it has yet to add up",
      { completions: 10 },
      { succeeded: 7, uncountedTerminatedPods: { succeeded: ["a", "b"] } },
      { size: 4, spent: 3 },
    ],
    ["runs failed pods again", { completions: 4 }, { failed: 2 }, { size: 4, spent: 0 }],
    ["but not failed indexes", { completions: 14 }, { failedIndexes: "0,2-12" }, { size: 4, spent: 2 }],
  ])("%s", ([, spec, status, wanted]) => {
    expect(controllerOf({ ...job("train", 4, {}, spec), status })).toEqual({
      key: "Job/train",
      uid: "train",
      ...wanted,
    });
  });
});

test.for(["StatefulSet", "ReplicaSet"])("a %s's size is its replicas", (kind) => {
  expect(
    controllerOf({ apiVersion: "apps/v1", kind, metadata: { name: "web" }, spec: { replicas: 5 } })?.size,
  ).toBe(5);
});

test("an owner of a kind that Berth does not read gives no size", () => {
  const owner = { apiVersion: "batch.volcano.sh/v1alpha1", kind: "Job", metadata: { name: "train" } };
  const { marks } = translated(ownedBy(owner, pod("pod", { group: "g" })), asOwner(job("train", 4)));
  expect(marks?.controller).toMatchObject({ key: "Job/train", size: undefined });
});

describe("in a JobSet of 1 driver and 2 × 3 workers, a worker's gang", () => {
  interface Setting {
    spec?: object;
    driver?: Shape;
    workers?: object;
    worker?: Shape;
  }

  test.for<[string, Setting, number]>([
    ["is all of them", {}, 7],
    [
      "leaves out a driver that starts first",
      { spec: { startupPolicy: { startupPolicyOrder: "InOrder" } } },
      6,
    ],
    [
      "leaves out a driver that it depends on",
      { workers: { dependsOn: [{ name: "driver", status: "Ready" }] } },
      6,
    ],
    ["leaves out a driver that has its own group", { driver: { group: "other" } }, 6],
    ["has the size that the pods state", { worker: { size: 2 } }, 2],
  ])("%s", ([, { spec, driver, workers, worker }, size]) => {
    const template = (pods: number, shape?: Shape) => ({
      spec: job("", pods, { group: undefined, ...shape }).spec,
    });
    const set = {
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
    };
    const child = ownedBy(set, job("set-workers-0", 3));
    const labels = { "jobset.sigs.k8s.io/replicatedjob-name": "workers" };
    const { marks } = translated(
      ownedBy(child, pod("pod", { labels, ...worker })),
      asOwner(child),
      asOwner(set),
    );
    expect(marks).toMatchObject({ group: "g", size: { pods: size } });
  });
});
