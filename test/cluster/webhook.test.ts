import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { connect } from "node:tls";
import type { V1Container, V1Pod, V1Secret } from "@kubernetes/client-node";
import { beforeEach, describe, expect, test } from "vitest";
import { certificate, serve } from "../../src/kube/client/loopback.fixture.ts";
import { exampleJobs } from "../support/examples.ts";
import { gang, job, pod, type Shape } from "../support/manifests.ts";
import { JOBS, PODS, useLastingSite } from "../support/site.ts";
import { containerOf, queuedAt, reportFrom, tokenFor, variablesOf } from "../support/stand-in-probe.ts";
import { waitFor } from "../support/wait-for.ts";
import { admitting, DEFAULT_ACCOUNT, dryRun, localWebhook, SHARED } from "../support/webhook.ts";

const GATE = { name: "berth.dev/standby" };
const CONFIGURATION = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/berth";
const FLUENCE = "fluence.flux-framework.org";

const webhook = await localWebhook();
const site = useLastingSite(
  {
    config: {
      schedulerNames: ["berth", "fluence"],
      // So short that every test here runs across renewals.
      webhook: { ...webhook, certLifetime: "9s" },
      pools: [
        { name: "garnet", type: "qpu", capacity: 9, attributes: { vendor: "braket", arn: "arn:garnet" } },
        { name: "campus", type: "matlab", capacity: 1, attributes: { "licence-server": "27000@campus" } },
        { name: "north", type: "annealer", push: { ttl: "1h" }, attributes: { cost_usd: 1 } },
        { name: "south", type: "annealer", capacity: 9, attributes: { cost_usd: 5 } },
      ],
      fluence: { resources: resolve("examples/fluence-resources.yaml") },
    },
  },
  ["deployment-controller", "replicaset-controller"],
);

let prepared: Promise<unknown> | undefined;
beforeEach(async () => {
  prepared ??= Promise.all([site.addNodes(2), site.create(DEFAULT_ACCOUNT), admitting(site)]);
  await prepared;
});

function asking(resource: string, more: Partial<V1Container> = {}): Shape["spec"] {
  return {
    containers: [{ name: "main", image: "busybox", resources: { limits: { [resource]: "1" } }, ...more }],
  };
}

/** Waits for the gang's producer to run, and returns the way to report as its probe. */
async function producerOf(name: string) {
  const producer = (await site.running(name, 1))[0]!;
  const token = await tokenFor(site, producer);
  return { producer, report: (report: object) => reportFrom(producer, token, report) };
}

async function unbound(name: string): Promise<V1Pod[]> {
  return (await site.pods(name)).filter(({ spec }) => !spec!.nodeName);
}

/** Waits until these pods say so. */
function saying(name: string, reason: string, message: RegExp): Promise<V1Pod[]> {
  const says = ({ status }: V1Pod) =>
    status!.conditions!.some((it) => it.reason === reason && message.test(it.message ?? ""));
  return waitFor(`the waiting pods of ${name} to say ${message}`, () => unbound(name), {
    until: (pods) => pods.length > 0 && pods.every(says),
  });
}

describe.concurrent("a shared gang", () => {
  test("examples/hybrid.yaml: index 0 runs alone, and the rest start at the front with the task in their variables", async () => {
    await site.create(...exampleJobs("hybrid.yaml"));
    const { producer, report } = await producerOf("hybrid");
    expect(producer.metadata!.name).toMatch(/^hybrid-0-/);
    expect(variablesOf(producer)).toMatchObject({
      BERTH_ROLE: "producer",
      BERTH_BACKEND: "garnet",
      BERTH_TASK_ID: "",
    });
    expect(variablesOf(producer, "berth-probe")).toMatchObject({
      BERTH_POD_UID: producer.metadata!.uid,
      BERTH_VENDOR: "braket",
      BERTH_ARN: "arn:garnet",
      BERTH_FRONT: "1",
    });

    const deep = await report({ ...queuedAt(40), estimateSeconds: 2400 });
    expect(deep).toEqual({ status: 200, body: { done: false, producerExited: false } });
    const consumers = await saying("hybrid", "WaitingForTask", /position 40/);
    expect(consumers.map(({ spec }) => [spec!.schedulingGates, spec!.containers.length])).toEqual(
      Array(3).fill([[GATE], 1]),
    );
    expect(await site.kubectl("describe", "pod", consumers[0]!.metadata!.name!)).toContain("position 40");
    expect((await site.berth.ask("describe", "hybrid")).output).toMatch(
      /State: +standby.*Tasks: .*at position 40/s,
    );
    const { pools } = await site.berth.group("hybrid", { state: "standby" });
    expect(pools).toMatchObject([{ name: "garnet", count: 1 }]);

    expect((await report(queuedAt(1))).body).toMatchObject({ done: true });
    for (const consumer of (await site.running("hybrid", 4)).slice(1)) {
      expect(variablesOf(consumer)).toMatchObject({
        BERTH_ROLE: "consumer",
        BERTH_BACKEND: "garnet",
        BERTH_TASK_ID: "task-1",
        BERTH_TASK_IDS: "task-1",
        BERTH_RESULT_URI: "s3://results/task-1",
      });
    }
    expect(await site.berth.group("hybrid", { state: "running" })).toMatchObject({
      release: { taskId: "task-1" },
      taskIds: ["task-1"],
    });
  });

  test("examples/hybrid-roles.yaml: the consumers' Job starts once the task is complete, though the producer has exited", async () => {
    await site.create(...exampleJobs("hybrid-roles.yaml"));
    const { producer, report } = await producerOf("sample");
    await report(queuedAt(1));
    await saying("analyse", "WaitingForTask", /to complete/);

    const [main, probe] = producer.status!.containerStatuses!;
    const containerStatuses = [{ ...main, state: { terminated: { exitCode: 0 } } }, probe];
    await site.client.patch(`${PODS}/${producer.metadata!.name}/status`, { status: { containerStatuses } });
    await expect
      .poll(async () => (await report(queuedAt(1))).body, { interval: 300, timeout: 20_000 })
      .toEqual({ done: false, producerExited: true });

    await report({ ...queuedAt(1), tasks: [{ id: "task-1", state: "completed", resultUri: "s3://done" }] });
    const consumers = await site.running("analyse", 3);
    expect(consumers.map((consumer) => variablesOf(consumer).BERTH_RESULT_URI)).toEqual(
      Array(3).fill("s3://done"),
    );
  });

  test("a consumer that loses its gate and brings a briefing of its own is still held, and then told the truth", async () => {
    const forged = {
      "berth.dev/assigned-role": "producer",
      "berth.dev/task-id": "mine",
      "berth.dev/result-uri": "s3://mine",
    };
    await site.create(job("eager", 2, { annotations: { ...SHARED, ...forged } }));
    const { report } = await producerOf("eager");
    const [consumer] = await unbound("eager");
    await site.client.patch(`${PODS}/${consumer!.metadata!.name}`, { spec: { schedulingGates: null } });
    await report(queuedAt(7));
    await saying("eager", "WaitingForTask", /position 7/);

    await report({ ...queuedAt(1), tasks: [{ id: "real", state: "running" }] });
    expect(variablesOf((await site.running("eager", 2))[1]!)).toMatchObject({
      BERTH_ROLE: "consumer",
      BERTH_TASK_ID: "real",
      BERTH_RESULT_URI: "",
    });
  });

  test("someone else's gate holds it, and is left alone", async () => {
    const theirs = { name: "example.com/quota" };
    await site.create(pod("queued-elsewhere", { annotations: SHARED, spec: { schedulingGates: [theirs] } }));
    const { message } = await site.berth.group("queued-elsewhere", { reason: "SchedulingGated" });
    expect(message).toContain("(example.com/quota)");
    await expect
      .poll(async () => (await site.pods("queued-elsewhere"))[0]!.spec!.schedulingGates, { timeout: 20_000 })
      .toEqual([theirs]);
    await site.client.patch(`${PODS}/queued-elsewhere`, { spec: { schedulingGates: null } });
    await site.running("queued-elsewhere", 1);
  });

  test("a batch of 1,000 long ids fits in a pod, by leaving out the oldest", async () => {
    await site.create(job("batch", 2, { annotations: SHARED }));
    const { report } = await producerOf("batch");
    const ids = Array.from({ length: 1000 }, (_, i) => `${i}`.padStart(256, "x"));
    await report({ ...queuedAt(1), tasks: ids.map((id) => ({ id, state: "completed" })) });
    const given = variablesOf((await site.running("batch", 2))[1]!).BERTH_TASK_IDS!.split(",");
    expect(given).toEqual(ids.slice(-398));
  });

  test("a later producer and its probe learn of the earlier tasks, and consumers of their own task and the session", async () => {
    await site.create(job("again", 3, { annotations: { ...SHARED, "berth.dev/release": "each" } }));
    const first = await producerOf("again");
    const submission = "braket.0123456789abcdef";
    const tasks = [
      { id: "a", state: "queued", submission },
      { id: "b", state: "failed", submission },
      { id: "c", state: "queued" },
    ];
    await first.report({ ...queuedAt(1), tasks });
    await site.client.patch(`${JOBS}/again`, { spec: { suspend: true } });
    await site.berth.group("again", { reason: "Suspended" });
    await site.client.patch(`${JOBS}/again`, { spec: { suspend: false } });
    await site.berth.group("again", { state: "standby" });
    const { producer, report } = await producerOf("again");
    for (const container of ["main", "berth-probe"])
      expect(variablesOf(producer, container).BERTH_EARLIER_TASKS).toBe(`${submission}=a,-=c`);

    const completed = { id: "c", state: "completed", resultUri: "s3://c" };
    const reply = await report({ ...queuedAt(1), tasks: [tasks[0], completed], session: "s1" });
    expect(reply.body).toEqual({ done: false, producerExited: false });
    expect(variablesOf((await site.running("again", 2))[1]!)).toMatchObject({
      BERTH_TASK_ID: "c",
      BERTH_RESULT_URI: "s3://c",
      BERTH_SESSION_ID: "s1",
      BERTH_EARLIER_TASKS: "",
    });
    await saying("again", "WaitingForTask", /another of the producer's tasks/);
  });

  test.for([
    ["doomed", "true", "TasksLeft", "Warning"],
    ["spared", "false", "TasksKept", "Normal"],
  ])(
    "%s: a Job with cancel-tasks %s is deleted, and %s names what waits",
    async ([name, cancels, reason, type]) => {
      const annotations = {
        ...SHARED,
        "berth.dev/cancel-tasks": cancels,
        "sandbox.berth.dev/stop-takes": "1m",
      };
      await site.create(job(name, 2, { annotations, spec: { terminationGracePeriodSeconds: 60 } }));
      const { producer, report } = await producerOf(name);
      const path = `${PODS}/${producer.metadata!.name}`;
      await report(queuedAt(9));
      await site.client.delete(`${JOBS}/${name}`, { propagationPolicy: "Background" });
      const order = cancels === "true" ? { done: false, cancel: true } : { done: true, keep: true };
      await expect
        .poll(async () => (await report(queuedAt(9))).body, { interval: 300, timeout: 20_000 })
        .toMatchObject(order);
      expect((await report({ ...queuedAt(9), uncancelled: ["task-1"] })).body).toMatchObject({ done: true });
      await site.client.delete(path, { gracePeriodSeconds: 0 });
      const events = await waitFor("the event", () => site.events(name), {
        until: (all) => all.some((event) => event.reason === reason),
      });
      expect(events.filter((event) => event.reason!.startsWith("Tasks"))).toMatchObject([
        { type, message: expect.stringMatching(/: task-1$/) },
      ]);
    },
  );

  test("a token moves only the group of the pod that it is bound to", async () => {
    await site.create(job("ours", 2, { annotations: SHARED }), job("theirs", 2, { annotations: SHARED }));
    const [ours, theirs] = await Promise.all([producerOf("ours"), producerOf("theirs")]);
    await theirs.report({ ...queuedAt(1), podUid: ours.producer.metadata!.uid, group: "ours" });
    await site.running("theirs", 2);

    const plain = await site.create(pod("plain", { spec: { serviceAccountName: "default" } }));
    const boundTo = ({ metadata }: V1Pod) => ({ boundObjectRef: { kind: "Pod", name: metadata!.name } });
    const statusWith = async (changes: object) =>
      (await reportFrom(ours.producer, await tokenFor(site, ours.producer, changes), queuedAt(1))).status;
    expect(await statusWith({ audiences: [] })).toBe(401);
    expect(await statusWith({ audiences: ["sts.amazonaws.com"] })).toBe(401);
    expect(await statusWith({ boundObjectRef: undefined })).toBe(401);
    expect(await statusWith(boundTo(plain))).toBe(404);
    expect(await site.berth.group("ours")).toMatchObject({ state: "standby", progress: null, release: null });
  });

  test("a mark on the Job alone is not seen by the webhook, and the pods say where to put it", async () => {
    await site.create({ ...job("inherited", 2), metadata: { name: "inherited", annotations: SHARED } });
    await site.told("inherited", "NotAdmitted", /coordination is set on its owner inherited.*pod template/);
  });

  test("Fluence's manifest runs unchanged, on a device from its resources.yaml", async () => {
    const members = [0, 1].map((index) =>
      pod(`fluent-${index}`, {
        labels: { [`${FLUENCE}/group`]: "fluent" },
        annotations: {
          [`${FLUENCE}/group-size`]: "2",
          [`${FLUENCE}/coordination`]: "shared",
          [`${FLUENCE}/require-backend`]: "emerald",
          "batch.kubernetes.io/job-completion-index": `${index}`,
        },
        spec: { schedulerName: "fluence", ...asking("fluxion.flux-framework.org/qpu") },
      }),
    );
    await site.create(...members.toReversed());
    const { producer, report } = await producerOf("fluent");
    expect(producer.metadata!.name).toBe("fluent-0");
    expect(variablesOf(producer).FLUENCE_COORDINATION_ROLE).toBe("scout");
    expect(variablesOf(producer, "berth-probe").BERTH_QRMI_TYPE).toBe("braket-gate");
    await report(queuedAt(1));
    const consumer = (await site.running("fluent", 2))[1]!;
    expect(consumer.metadata!.annotations).toMatchObject({ [`${FLUENCE}/quantum-job-id`]: "task-1" });
    expect(variablesOf(consumer)).toMatchObject({
      FLUENCE_COORDINATION_ROLE: "worker",
      FLUENCE_QUANTUM_JOB_ID: "task-1",
      FLUXION_BACKEND: "emerald",
      FLUXION_COST_PER_TASK: "0.30",
    });
  });

  test("in Fluence's batch, a worker starts with the task that has finished and with the scout's session", async () => {
    const annotations = { [`${FLUENCE}/coordination`]: "batch" };
    await site.create(job("fanned", 3, { annotations, spec: { schedulerName: "fluence" } }));
    const { producer, report } = await producerOf("fanned");
    expect(variablesOf(producer)).toMatchObject({
      FLUENCE_COORDINATION_MODE: "batch",
      FLUENCE_GANG_SIZE: "3",
    });
    const tasks = [
      { id: "slow", state: "queued", position: 9 },
      { id: "quick", state: "completed" },
    ];
    await report({ ...queuedAt(9), tasks, session: "session-1" });
    expect(variablesOf((await site.running("fanned", 2))[1]!)).toMatchObject({
      FLUENCE_QUANTUM_JOB_ID: "quick",
      FLUENCE_QUANTUM_SESSION_ID: "session-1",
    });
  });

  test("a shared Deployment gets another producer before the release, and submits nothing more after it", async () => {
    const labels = { app: "served" };
    const template = {
      metadata: { labels, annotations: { [`${FLUENCE}/coordination`]: "shared" } },
      spec: { schedulerName: "fluence", ...asking("fluxion.flux-framework.org/qpu") },
    };
    const spec = { replicas: 3, selector: { matchLabels: labels }, template };
    await site.create({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "served" }, spec });
    const remove = async ({ metadata }: V1Pod) => {
      await site.client.delete(`${PODS}/${metadata!.name}?gracePeriodSeconds=0`);
    };
    const rolesOf = (pods: V1Pod[]) =>
      pods
        .map((it) => variablesOf(it))
        .map((it) => `${it.FLUENCE_COORDINATION_ROLE} ${it.FLUENCE_QUANTUM_JOB_ID}`)
        .sort();

    const first = await producerOf("served");
    expect(variablesOf(first.producer, "berth-probe").BERTH_PROBE_STAY).toBe("true");
    await remove(first.producer);
    const { producer, report } = await producerOf("served");
    await report(queuedAt(1));
    expect(rolesOf(await site.running("served", 3))).toEqual(["scout ", "worker task-1", "worker task-1"]);
    await remove(producer);
    expect(rolesOf(await site.running("served", 3))).toEqual(Array(3).fill("worker task-1"));
  });

  test("the backend is chosen by a monitor's word and by a probe's, and both are shown", async () => {
    const body = JSON.stringify({ sequence: 1, total: 9, inUse: 0, queueSeconds: 10_800, queueLength: null });
    const headers = { "content-type": "application/json" };
    await fetch(`${site.berth.url}/v1/pools/north/availability`, { method: "PUT", headers, body });
    const start = async (name: string, choice: string) => {
      const annotations = { "berth.dev/observe": "true", "berth.dev/choose-backend": choice };
      await site.create(pod(name, { annotations, spec: asking("berth.dev/annealer") }));
      const { producer, report } = await producerOf(name);
      return { backend: variablesOf(producer).BERTH_BACKEND, report };
    };
    const hurried = await start("hurried", "cheapest,2h");
    expect(hurried.backend).toBe("south");
    await hurried.report({ ...queuedAt(40), estimateSeconds: 18_000 });
    expect((await start("later", "soonest")).backend).toBe("north");
    expect((await site.berth.ask("pools")).output).toMatch(
      /^north .* 3h \(provider, .*\nsouth .* 5h\w* \(probe, /m,
    );
    expect((await site.berth.ask("describe", "later")).output).toMatch(/BackendChosen +Chose pool north/);
  });

  test("an observed pod has a probe and no gate, and any level of a device can be asked for by its name", async () => {
    const { spec } = await site.create(
      pod("watched", {
        labels: { [`${FLUENCE}/observe`]: "true" },
        annotations: { [`${FLUENCE}/require-backend`]: "ibm_torino" },
        spec: asking("fluxion.flux-framework.org/qubit"),
      }),
    );
    expect(spec!.schedulingGates).toBeUndefined();
    const { producer, report } = await producerOf("watched");
    expect(variablesOf(producer)).toMatchObject({ FLUXION_BACKEND: "ibm_torino", FLUXION_VENDOR: "ibm" });
    await report(queuedAt(12));
    expect(await site.berth.group("watched")).toMatchObject({ state: "running", progress: { position: 12 } });
  });

  test("a pod that only uses a pool gets its variables, and nothing else", async () => {
    await site.create(pod("licensed", { spec: asking("berth.dev/matlab") }));
    const [running] = await site.running("licensed", 1);
    expect(variablesOf(running!)).toMatchObject({
      BERTH_BACKEND: "campus",
      BERTH_LICENCE_SERVER: "27000@campus",
    });
    expect(variablesOf(running!)).not.toHaveProperty("BERTH_ROLE");
    expect([running!.spec!.containers.length, running!.spec!.initContainers]).toEqual([1, undefined]);
  });
});

describe("admission", () => {
  test("a dry run shows the whole pod and makes nothing, and admitting that again changes nothing", async () => {
    const { metadata, spec } = await dryRun(site, pod("rehearsed", { annotations: SHARED }));
    expect(spec!.initContainers!.map(({ name }) => name)).toEqual(["berth-stage", "berth-pythonpath-0"]);
    expect(await site.pods("rehearsed")).toEqual([]);
    const again = await dryRun(site, {
      metadata: { name: "again", annotations: metadata!.annotations },
      spec,
    });
    expect(again.spec).toEqual(spec);
  });

  test("a restricted, Guaranteed pod stays both", async () => {
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await site.client.post("/api/v1/namespaces", { metadata: { name: "strict", labels } });
    const securityContext = {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
      seccompProfile: { type: "RuntimeDefault" },
    };
    const spec = asking("", { securityContext, resources: { limits: { cpu: "2", memory: "1Gi" } } });
    const path = "/api/v1/namespaces/strict/pods?dryRun=All";
    const stored = await site.client.post<V1Pod>(path, pod("strict", { annotations: SHARED, spec }));
    expect([stored.status!.qosClass, stored.spec!.containers.length]).toEqual(["Guaranteed", 2]);
  });

  test("a gang that waits for an exit which cannot come is refused, with the remedy", async () => {
    const annotations = { ...SHARED, "berth.dev/release": "producer-exit" };
    const server = pod("server", { annotations, spec: { restartPolicy: "Always" } });
    await expect(dryRun(site, server)).rejects.toThrow(/restartPolicy: Always.*Use Never or OnFailure/);
  });

  test("what a later webhook gives the application reaches the probe too", async () => {
    const tls = certificate("injector");
    const { url } = await serve({
      tls,
      async handle({ request, reply }) {
        const review = (await json(request)) as { request: { uid: string } };
        const patch = [
          { op: "add", path: "/spec/containers/0/env/-", value: { name: "ROLE_ARN", value: "lab" } },
        ];
        const response = {
          uid: review.request.uid,
          allowed: true,
          patchType: "JSONPatch",
          patch: btoa(JSON.stringify(patch)),
        };
        reply(200, { ...review, response }, { "content-type": "application/json" });
      },
    });
    await site.createForTest({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "MutatingWebhookConfiguration",
      metadata: { name: "later" },
      webhooks: [
        {
          name: "later.example.com",
          clientConfig: { url, caBundle: btoa(tls.cert) },
          rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
          objectSelector: { matchLabels: { inject: "true" } },
          admissionReviewVersions: ["v1"],
          sideEffects: "None",
        },
      ],
    });
    const injected = await waitFor(
      "the later webhook to be consulted",
      () => dryRun(site, pod("injected", { annotations: SHARED, labels: { inject: "true" } })),
      { until: (stored) => variablesOf(stored).ROLE_ARN },
    );
    expect(variablesOf(injected, "berth-probe").ROLE_ARN).toBe("lab");
    expect(variablesOf(injected).PYTHONPATH).toBe("/berth/hook");
    expect(containerOf(injected, "main").volumeMounts).toHaveLength(1);
    expect(injected.spec!.schedulingGates).toEqual([GATE]);
  });
});

test("the certificate is renewed under the authority that a probe was given before", async () => {
  const { BERTH_REPORT_CA: ca } = variablesOf(await admitting(site), "berth-probe");
  const served = async (): Promise<X509Certificate> => {
    const socket = connect({ host: "127.0.0.1", port: Number(new URL(webhook.url).port), ca });
    await once(socket, "secureConnect");
    const peer = socket.getPeerX509Certificate()!;
    socket.destroy();
    return peer;
  };
  const first = await served();
  const next = await waitFor("a new certificate", served, {
    until: (it) => it.serialNumber !== first.serialNumber,
  });
  const { data } = await site.client.get<V1Secret>(
    "/api/v1/namespaces/kube-system/secrets/berth-webhook-tls",
  );
  expect(new X509Certificate(atob(data!["tls.crt"]!)).serialNumber).toBe(next.serialNumber);
  await admitting(site);
});

test("while Berth is down only its own marked pods are refused, and after a restart a waiting gang goes on", async () => {
  await site.create(job("patient", 2, { annotations: SHARED }));
  const { report } = await producerOf("patient");
  await report(queuedAt(9));
  await site.berth.kill();

  const bare = { metadata: { name: "bare" }, spec: { containers: [{ name: "main", image: "busybox" }] } };
  const foreign = pod("foreign", {
    annotations: SHARED,
    spec: { schedulerName: "volcano", ...asking("berth.dev/qpu") },
  });
  const independent = pod("independent", {
    gpus: 1,
    annotations: { "berth.dev/coordination": "independent" },
  });
  for (const manifest of [bare, foreign, independent]) await dryRun(site, manifest);
  await expect(dryRun(site, pod("shared", { labels: SHARED }))).rejects.toThrow(/failed calling webhook/);

  await site.client.delete(CONFIGURATION);
  await admitting(site, false);
  await site.create(...gang("missed", 2, { annotations: SHARED }));
  await site.berth.restart();
  await admitting(site);
  await site.told("missed", "NotAdmitted", /webhook did not see it.*make the pods again/);

  expect(await unbound("patient")).toHaveLength(1);
  expect((await report(queuedAt(1))).status).toBe(200);
  await site.running("patient", 2);
});
