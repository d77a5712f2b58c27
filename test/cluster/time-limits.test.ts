import type { V1Job, V1JobSpec, V1Pod } from "@kubernetes/client-node";
import { beforeAll, describe, expect, test } from "vitest";
import { HOUR } from "../../src/core/base/duration.ts";
import { job, type Shape } from "../support/manifests.ts";
import { JOBS, useLastingSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useLastingSite({});
beforeAll(() => site.addNodes(1));

const AWAITS_EXITS = { podReplacementPolicy: "Failed" };
const IGNORE_DISRUPTION = {
  action: "Ignore",
  onPodConditions: [{ type: "DisruptionTarget", status: "True" }],
};
const IGNORE_REQUEUE = { action: "Ignore", onExitCodes: { operator: "In", values: [75] } };
const PER_INDEX = { backoffLimit: undefined, backoffLimitPerIndex: 0 };
const WITH_POLICY = { ...PER_INDEX, podFailurePolicy: { rules: [IGNORE_DISRUPTION, IGNORE_REQUEUE] } };
const ARRAY = { group: undefined };

const endOf = ({ metadata }: V1Pod) => metadata.annotations["berth.dev/ends-at"];
const jobNamed = (name: string) => site.client.get<V1Job>(`${JOBS}/${name}`);

/** Its pods get their notice two seconds after their start, and answer it with that code. */
function notified(name: string, stopCode: number | "none", spec: Partial<V1JobSpec> = {}, shape: Shape = {}) {
  const annotations = {
    "berth.dev/notice": "6s",
    "berth.dev/requeue-on-exit": "75",
    // Long enough for the Job controller to see the deletion before the exit.
    "sandbox.berth.dev/stop-takes": stopCode === "none" ? "1h" : "2s",
    ...(stopCode !== "none" && { "sandbox.berth.dev/stop-code": `${stopCode}` }),
  };
  return job(name, 2, { limit: "8s", annotations, ...shape }, spec);
}

/** Waits until that many pods of the Job have been bound. */
async function binds(name: string, count: number): Promise<void> {
  const seen = new Set<string>();
  await waitFor(
    `${count} pods of ${name} to have been bound`,
    async () => {
      for (const { metadata, spec } of await site.pods(name)) if (spec.nodeName) seen.add(metadata.uid);
      return seen.size >= count;
    },
    { timeoutMs: 90_000 },
  );
}

describe.concurrent("a time limit", () => {
  test("is told to each pod, and follows an edit of the Job's mark", async () => {
    const annotations = { "berth.dev/notice": "5m" };
    await site.create(job("edited", 2, { limit: "1h", annotations }));
    const [pod] = await site.running("edited", 2);
    expect(endOf(pod)).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
    expect(pod.metadata.annotations["berth.dev/notice-given"]).toBe("30s");

    await site.kubectl("annotate", "job", "edited", "berth.dev/time-limit=3h");
    await waitFor("the pods to be told their new end", () => site.pods("edited"), {
      until: (pods) => pods.every((some) => Date.parse(endOf(some)) === Date.parse(endOf(pod)) + 2 * HOUR),
    });
    await site.berth.recalls("edited", /limit is now 3h/);
  });

  test("is not extended past the Job's own deadline", async () => {
    await site.create(job("bounded", 1, { limit: "1h" }, { activeDeadlineSeconds: 7200 }));
    await site.running("bounded", 1);
    await site.kubectl("annotate", "job", "bounded", "berth.dev/time-limit=3h");
    await site.berth.recalls("bounded", /stays at 1h.*activeDeadlineSeconds.*by (1h|59m\d*s?) at most/);
  });

  test.for([
    ["plain", {}],
    ["patient", AWAITS_EXITS],
    ["ruled", WITH_POLICY],
  ])(
    "lets a %s Job with no retries go on from its checkpoint",
    { timeout: 120_000 },
    async ([name, spec]) => {
      await site.create(notified(name, 75, spec));
      await binds(name, 4);
      expect((await site.berth.group(name)).attempt).toBeGreaterThanOrEqual(2);
      await site.client.delete(`${JOBS}/${name}`, { propagationPolicy: "Background" });
    },
  );

  test("lets a Job go on for a fifth time", { timeout: 120_000 }, async () => {
    await site.create(notified("often", 75, { parallelism: 4, completions: 4 }));
    await binds("often", 6 * 4);
    expect((await site.berth.group("often")).attempt).toBeGreaterThanOrEqual(6);
    expect((await jobNamed("often")).spec.backoffLimit).toBe(0);
    await site.client.delete(`${JOBS}/often`, { propagationPolicy: "Background" });
  });

  test.for([
    ["gang-done", { ...AWAITS_EXITS, parallelism: 4, completions: 4 }, {}],
    ["policy-done", WITH_POLICY, {}],
    ["array-done", {}, ARRAY],
  ])("counts an exit with 0 at the notice as success in %s", async ([name, spec, shape]) => {
    await site.create(notified(name, 0, spec, shape));
    await site.job(name, "Complete");
    await site.berth.group(name, { state: "finished", reason: "Succeeded" });
  });

  test.for([
    ["gang-deaf", {}],
    ["policy-deaf", WITH_POLICY],
  ])("ends %s, whose pods ignore their notice", async ([name, spec]) => {
    await site.create(notified(name, "none", spec));
    const { status } = await site.job(name, "Failed");
    expect(status.conditions).toContainEqual(
      expect.objectContaining({ type: "Failed", reason: "TimeLimit" }),
    );
  });

  test("counts an array's task that is killed as a failure", async () => {
    await site.create(notified("array-deaf", "none", WITH_POLICY, ARRAY));
    expect((await site.job("array-deaf", "Failed")).status.failedIndexes).toBe("0,1");
  });

  test("counts it so too where the Job was lent a retry for it", async () => {
    await site.create(notified("array-lent", "none", {}, ARRAY));
    expect((await site.job("array-lent", "Failed")).status.failed).toBe(2);
  });

  test.for([
    ["array-again", { backoffLimit: 0 }],
    ["array-ruled", WITH_POLICY],
  ])("runs the tasks of %s again from their checkpoints", { timeout: 120_000 }, async ([name, spec]) => {
    await site.create(notified(name, 75, spec, ARRAY));
    await binds(name, 4);
    const { spec: after, status } = await jobNamed(name);
    expect(status.failedIndexes ?? "").toBe("");
    expect(after.backoffLimit - (status.failed ?? 0)).toBeGreaterThanOrEqual(0);
    await site.client.delete(`${JOBS}/${name}`, { propagationPolicy: "Background" });
  });
});
