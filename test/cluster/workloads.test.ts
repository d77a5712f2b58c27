import { describe, expect, test } from "vitest";
import { GPU, job } from "../support/manifests.ts";
import { JOBS, PODS, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useSite({}, ["deployment-controller", "replicaset-controller", "statefulset-controller"]);
const APPS = "/apis/apps/v1/namespaces/default";

const runsOf = (name: string, until: (runs) => boolean) =>
  waitFor(
    `the runs of ${name}`,
    async () => (await site.berth.groups("all=true")).filter((it) => it.name === name),
    { until },
  );

function service(kind: string, name: string, replicas: number, rest = {}) {
  const { template } = job(name, 1, {
    gpus: 8,
    labels: { app: name },
    spec: { restartPolicy: "Always" },
  }).spec;
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name },
    spec: { replicas, selector: { matchLabels: { app: name } }, template, ...rest },
  };
}

describe("a Job", () => {
  test("of a CronJob is a run of its own, which its id leads to", async () => {
    await site.addNodes(3);
    const { spec } = job("nightly", 2, { gpus: 8 });
    const schedule = { schedule: "0 0 1 1 *", jobTemplate: { spec } };
    await site.createForTest({
      apiVersion: "batch/v1",
      kind: "CronJob",
      metadata: { name: "nightly" },
      spec: schedule,
    });
    for (const name of ["monday", "tuesday"])
      await site.kubectl("create", "job", name, "--from=cronjob/nightly");
    const runs = await runsOf("nightly", (all) => all.map(({ state }) => state).join() === "running,queued");
    expect(runs).toMatchObject([{ size: 2 }, { size: 2, reason: "Resources" }]);
    expect((await site.berth.ask("queue")).output).toContain(runs[0].id);
    expect((await site.berth.ask("describe", runs[0].id)).output).toContain("monday-0");
    expect((await site.berth.ask("describe", "nightly")).output).toContain("tuesday-0");

    await site.finish("monday");
    await site.running("tuesday", 2);
    expect(await site.berth.group(runs[0].id, { state: "finished" })).toMatchObject({ reason: "Succeeded" });
  });

  test("that fails is recorded so, though its group's size was reached without the pod that failed", async () => {
    await site.addNodes(3);
    await site.create(job("partial", 3, { gpus: 8, size: 2 }));
    await site.running("partial", 3);
    await site.berth.group("partial", { pods: 3, state: "running" });
    expect((await site.berth.group("partial")).requests[GPU]).toBe("24");
    expect((await site.berth.ask("queue")).output).toContain("3 (needs 2)");
    await site.annotate("partial-2", {
      "sandbox.berth.dev/run-for": "0s",
      "sandbox.berth.dev/exit-code": "1",
    });
    expect(await site.berth.group("partial", { state: "finished" })).toMatchObject({ reason: "Failed" });
  });

  test("whose pods cannot be made has a group all the same, until it is deleted", async () => {
    await site.create(job("podless", 2, { spec: { priorityClassName: "missing" } }));
    await site.berth.group("podless", { state: "provisional", message: "0 of 2 pods exist." });
    await site.client.delete(`${JOBS}/podless`);
    await site.berth.group("podless", { state: "cancelled", reason: "Deleted" });
  });

  test("that ends while Berth is down is billed by its pods' own times", async () => {
    await site.addNodes(1);
    await site.create(job("unseen", 1, { gpus: 8 }));
    await site.berth.group("unseen", { state: "running" });
    await site.running("unseen", 1);
    await site.berth.kill();
    await site.finish("unseen");
    await site.job("unseen", "Complete");
    const [{ status }] = await site.pods("unseen");
    const boundAt = status.conditions.find(({ type }) => type === "PodScheduled").lastTransitionTime;
    const heldMs = Date.parse(status.containerStatuses[0].state.terminated.finishedAt) - Date.parse(boundAt);
    await site.berth.restart();
    await site.berth.group("unseen", { reason: "Succeeded" });
    const { groups } = await site.berth.get("/v1/history");
    expect(groups.find(({ name }) => name === "unseen").hours[GPU]).toBeCloseTo((8 * heldMs) / 3_600_000, 9);
  });
});

test("a Deployment is one run through a rolling update, until it is scaled to nothing", async () => {
  await site.addNodes(3);
  await site.createForTest(
    service("Deployment", "web", 3, { strategy: { rollingUpdate: { maxUnavailable: 1 } } }),
  );
  await site.running("web", 3);
  await site.kubectl("rollout", "restart", "deployment/web");
  await site.kubectl("rollout", "status", "deployment/web", "--timeout=60s");
  expect(await runsOf("web", ([run]) => run?.pods === 3)).toMatchObject([
    { state: "running", size: 3, attempt: 1 },
  ]);
  await site.client.patch(`${APPS}/deployments/web`, { spec: { replicas: 0 } });
  expect(await runsOf("web", ([run]) => run?.endedAt)).toMatchObject([{ reason: "Deleted", size: 3 }]);
});

test.for([
  ["Deployment", { strategy: { rollingUpdate: { maxUnavailable: 1, maxSurge: 0 } } }],
  ["StatefulSet", { podManagementPolicy: "Parallel" }],
])("a %s keeps its old pods while those of its new template fail to start", async ([kind, spec]) => {
  const name = kind.toLowerCase();
  await site.addNodes(3);
  await site.createForTest(service(kind, name, 3, spec));
  const old = (await site.running(name, 3)).map(({ metadata }) => metadata.uid);
  const template = { metadata: { annotations: { "sandbox.berth.dev/start": "rejected" } } };
  await site.client.patch(`${APPS}/${name}s/${name}`, { spec: { template } });
  // Any other gang is undone when it needs a fourth repair.
  await waitFor("four pods to be rejected", () => site.berth.ask("describe", name), {
    until: ({ output }) => output.split("was rejected").length > 4,
  });
  expect(await site.berth.group(name)).toMatchObject({ state: "running", attempt: 1 });
  for (const { metadata } of await site.running(name, 2)) expect(old).toContain(metadata.uid);
  await site.client.patch(`${APPS}/${name}s/${name}`, { spec: { replicas: 0 } });
});

test("a StatefulSet that loses all its pods is the same run when they are back", async () => {
  await site.addNodes(2);
  await site.createForTest(service("StatefulSet", "db", 2, { podManagementPolicy: "Parallel" }));
  await site.running("db", 2);
  const { id } = await site.berth.group("db", { state: "running" });
  const before = (await site.pods("db")).map(({ metadata }) => metadata.uid);
  await site.client.delete(`${PODS}?labelSelector=app%3Ddb`);
  await waitFor("new pods to run", () => site.running("db", 2), {
    until: (pods) => pods.every(({ metadata }) => !before.includes(metadata.uid)),
  });
  expect(await runsOf("db", ([run]) => run?.state === "running")).toMatchObject([{ id }]);
});

test.for(["Deployment", "StatefulSet"])("cancelling a %s deletes it, with its pods", async (kind) => {
  const name = `cancelled-${kind.toLowerCase()}`;
  await site.addNodes(2);
  await site.create(
    service(kind, name, 2, kind === "StatefulSet" ? { podManagementPolicy: "Parallel" } : {}),
  );
  await site.running(name, 2);
  expect(await site.berth.ask("cancel", name)).toEqual({
    code: 0,
    output: `default/${name} is cancelled.\n`,
  });
  await waitFor("its pods to be gone", async () => (await site.pods(name)).length === 0);
  await expect(site.client.get(`${APPS}/${kind.toLowerCase()}s/${name}`)).rejects.toMatchObject({
    status: 404,
  });
  await site.berth.group(name, { reason: "Cancelled" });
});
