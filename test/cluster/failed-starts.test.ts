import { describe, expect, test } from "vitest";
import { LICENSED_JOB } from "../support/examples.ts";
import { job, type Shape } from "../support/manifests.ts";
import { useLastingSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useLastingSite({ config: { startTimeout: "10s" } }, ["pod-garbage-collector-controller"]);

const exits = (code: number) => ({
  "sandbox.berth.dev/run-for": "0s",
  "sandbox.berth.dev/exit-code": `${code}`,
});
const starts = (how: string) => ({ "sandbox.berth.dev/start": how });

/** A Job with the documented policy and no failure to spare, on two nodes of its own. The first has the fault. */
async function submit(name: string, fault: Record<string, string>, shape: Shape = {}): Promise<void> {
  const labels = { case: name };
  await site.addNodes(1, { prefix: `${name}-faulty`, labels, annotations: fault });
  await site.addNodes(1, { prefix: `${name}-sound`, labels });
  const annotations = { "berth.dev/requeue-on-exit": "75", "berth.dev/bad-node-on-exit": "76" };
  const { podFailurePolicy } = LICENSED_JOB.spec!;
  const pods = { gpus: 8, annotations, ...shape, spec: { nodeSelector: labels, ...shape.spec } };
  await site.create(job(name, 2, pods, { podFailurePolicy, backoffLimit: 0 }));
}

async function expectToComplete(name: string, attempt: number, nodes: string[]): Promise<void> {
  await site.running(name, 2, 90_000);
  expect(await site.nodesOf(name)).toEqual(nodes.map((node) => `${name}-${node}-1`));
  await site.finish(name);
  expect((await site.job(name, "Complete")).status!.failed).toBeUndefined();
  expect(await site.berth.group(name, { state: "finished" })).toMatchObject({ reason: "Succeeded", attempt });
}

const addSpare = (name: string) => site.addNodes(1, { prefix: `${name}-spare`, labels: { case: name } });

describe.concurrent("with the documented podFailurePolicy", () => {
  test("a failed checkout sends the whole gang back, and is not counted", async () => {
    await submit("checkout", exits(75));
    await site.berth.recalls("checkout", /exited with 75.*keeps its place/);
    await site.client.patch("/api/v1/nodes/checkout-faulty-1", { metadata: { annotations: null } });
    await expectToComplete("checkout", 2, ["faulty", "sound"]);
  });

  test.for([
    ["judges its node bad", "judged", exits(76), /exited with 76/],
    [
      "the kubelet rejects",
      "rejected",
      starts("rejected"),
      /rejected by the kubelet \(UnexpectedAdmissionError/,
    ],
    ["does not start in time", "stalled", starts("stalls"), /did not start on .* within 10s/],
  ] as const)("a pod that %s is placed elsewhere, and is not counted", async ([, name, fault, cause]) => {
    await submit(name, fault);
    await site.berth.recalls(name, cause);
    await addSpare(name);
    await expectToComplete(name, 1, ["sound", "spare"]);
  });

  test("a pod whose image is being pulled is waited for", async () => {
    await submit("pulling", starts("stalls"));
    const { startedAt } = await site.berth.group("pulling", { state: "running" });
    for (const { metadata } of await site.pods("pulling")) {
      const { name, namespace, uid } = metadata!;
      const event = { reason: "Pulling", involvedObject: { kind: "Pod", name, namespace, uid } };
      await site.create({ apiVersion: "v1", kind: "Event", metadata: { name }, ...event });
    }
    await waitFor("the start timeout to pass", async () => Date.now() > Date.parse(startedAt!) + 13_000);
    await site.client.patch("/api/v1/nodes/pulling-faulty-1", { metadata: { annotations: null } });
    await expectToComplete("pulling", 1, ["faulty", "sound"]);
    expect((await site.berth.group("pulling")).history.map(({ event }) => event)).not.toContain("Repairing");
  });

  test("a pod whose node is lost is placed elsewhere, and is not counted", async () => {
    await submit("lost", starts("stalls"), { spec: { terminationGracePeriodSeconds: 1 } });
    await site.berth.group("lost", { state: "running" });
    const node = "/api/v1/nodes/lost-faulty-1";
    await site.client.patch(`${node}/status`, {
      status: { conditions: [{ type: "Ready", status: "Unknown" }] },
    });
    // No kubelet will confirm the eviction, and the Job makes no other pod until this one has gone.
    await addSpare("lost");
    await expectToComplete("lost", 1, ["sound", "spare"]);
  });

  test.for<[string, string, Record<string, string>, Shape]>([
    ["a kill for want of memory", "oom", exits(137), {}],
    ["the pod's own deadline", "deadline", {}, { spec: { activeDeadlineSeconds: 3 } }],
  ])("%s still fails the Job", async ([, name, fault, shape]) => {
    await submit(name, fault, shape);
    const { conditions } = (await site.job(name, "Failed")).status!;
    expect(conditions!.at(-1)!.reason).toBe("BackoffLimitExceeded");
  });
});
