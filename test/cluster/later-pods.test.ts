import { expect, test } from "vitest";
import { job, pod } from "../support/manifests.ts";
import { JOBS, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// Gangs whose pods do not all exist, with the built-in controllers. test/operators has the other kinds.

const site = useSite({}, ["statefulset-controller"]);
const START = "sandbox.berth.dev/start";

test("an ordered StatefulSet starts only when all of it fits, and its later pods' room is kept", async () => {
  await site.addNodes(3);
  await site.create(pod("blocker", { gpus: 8 }));
  await site.running("blocker", 1);
  const { template } = job("db", 1, {
    gpus: 8,
    group: undefined,
    labels: { app: "db" },
    spec: { restartPolicy: "Always" },
  }).spec;
  await site.createForTest({
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name: "db", annotations: { "berth.dev/gang": "true" } },
    spec: { replicas: 3, selector: { matchLabels: { app: "db" } }, template },
  });
  await site.berth.group("db", { state: "queued", reason: "Resources", size: 3, pods: 1 });
  expect(await site.nodesOf("db")).toEqual([]);

  await site.kubectl("annotate", "nodes", "--all", "--overwrite", `${START}=stalls`);
  await site.finish("blocker");
  await waitFor("its first pod to be bound", async () => (await site.nodesOf("db")).length === 1);
  await site.create(pod("latecomer", { gpus: 8 }));
  await site.told("latecomer", "Unschedulable", /there is room for 0/);
  await site.berth.restart();
  await site.kubectl("annotate", "nodes", "--all", "--overwrite", `${START}=runs`);
  await site.running("db", 3);
  await site.berth.group("db", { state: "running", attempt: 1, pods: 3 });
  expect(await site.nodesOf("latecomer")).toEqual([]);
});

test("a Job with autostart has no pods while it waits, also after a preemption, and then completes", async () => {
  await site.addNodes(2);
  await site.createForTest({
    apiVersion: "scheduling.k8s.io/v1",
    kind: "PriorityClass",
    metadata: { name: "urgent" },
    value: 100,
  });
  await site.create(pod("blocker", { gpus: 8, limit: "1h" }));
  await site.running("blocker", 1);
  const annotations = { "berth.dev/autostart": "true", "berth.dev/gang": "true" };
  const suspended = job("training", 2, { gpus: 8, group: undefined }, { suspend: true });
  await site.create({ ...suspended, metadata: { name: "training", annotations } });
  await site.berth.group("training", {
    state: "queued",
    reason: "Resources",
    size: 2,
    estimateReserved: true,
  });
  expect(await site.pods("training")).toEqual([]);

  await site.finish("blocker");
  await site.running("training", 2);
  await site.create(pod("urgent", { gpus: 8, spec: { priorityClassName: "urgent" } }));
  await site.running("urgent", 1);
  await site.berth.restart();
  await site.berth.group("training", { state: "queued", reason: "Resources", attempt: 2, pods: 0 });
  expect((await site.client.get(`${JOBS}/training`)).spec.suspend).toBe(true);

  await site.finish("urgent");
  await site.running("training", 2);
  await site.finish("training");
  expect((await site.job("training", "Complete")).status.failed).toBeUndefined();
  await site.berth.group("training", { state: "finished", reason: "Succeeded" });
});
