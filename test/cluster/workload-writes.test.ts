import type { V1Job, V1JobSpec, V1StatefulSet } from "@kubernetes/client-node";
import { pino } from "pino";
import { beforeAll, describe, expect, test } from "vitest";
import type { ClusterEvent } from "../../src/engine/ports/cluster.ts";
import { KubeClient } from "../../src/kube/client/client.ts";
import { loadConnection } from "../../src/kube/client/kubeconfig.ts";
import { KubeCluster } from "../../src/kube/cluster.ts";
import { accountsOn } from "../support/accounts.ts";
import { job, pod, type Shape } from "../support/manifests.ts";
import { JOBS, PODS, useLastingSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// What Berth does to workloads, under the real controllers. Each case has a node of its own.

const site = useLastingSite({ config: { preemption: "all" } }, ["statefulset-controller"]);

const URGENT = { priorityClassName: "urgent" };
const KUEUE = { "kueue.x-k8s.io/queue-name": "research" };
const read = (name: string) => site.client.get<V1Job>(`${JOBS}/${name}`);
const on = (name: string, shape: Shape = {}): Shape => ({
  gpus: 1,
  ...shape,
  spec: { nodeSelector: { case: name }, ...shape.spec },
});
const addNode = (name: string, gpus: number) =>
  site.addNodes(1, { prefix: name, gpus, labels: { case: name } });

beforeAll(async () => {
  const kind = { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass" };
  await site.create({ ...kind, metadata: { name: "urgent" }, value: 1000 });
  await waitFor("the class to be known", () =>
    site.client.post(`${PODS}?dryRun=All`, pod("probe", { spec: URGENT })),
  );
});

interface Victim {
  shape?: Shape;
  spec?: Partial<V1JobSpec>;
  labels?: Record<string, string>;
}

async function start(name: string, pods: number, { shape, spec, labels }: Victim = {}): Promise<void> {
  await addNode(name, pods);
  await site.create({ ...job(name, pods, on(name, shape), spec), metadata: { name, labels } });
  await site.running(name, pods);
}

/** Resolves once the Job runs again. Counted as failures, eight pods would keep it waiting for ten minutes. */
async function preempt(name: string, pods: number): Promise<V1Job> {
  await site.create(pod(`over-${name}`, on(name, { gpus: pods, spec: URGENT })));
  await site.running(`over-${name}`, 1);
  await site.finish(`over-${name}`);
  await site.running(name, pods, 45_000);
  return read(name);
}

const wasSuspended = ({ status }: V1Job) =>
  status!.conditions?.some(({ type }) => type === "Suspended") ?? false;

describe.concurrent("a Job that is preempted", () => {
  test("is suspended, resumed and left as it was, and then completes", async () => {
    await start("whole", 8);
    const back = await preempt("whole", 8);
    expect([wasSuspended(back), back.spec!.backoffLimit, back.metadata!.annotations]).toEqual([
      true,
      0,
      undefined,
    ]);
    await site.finish("whole");
    expect((await site.job("whole", "Complete")).status!.failed).toBeUndefined();
    expect(await site.berth.group("whole", { state: "finished" })).toMatchObject({
      reason: "Succeeded",
      attempt: 2,
    });
  });

  test("is touched again while its controller has not acted on the suspension", async () => {
    const metadata = { name: "unheard", annotations: { "berth.dev/interrupted": new Date().toISOString() } };
    const spec = { suspend: true, managedBy: "example.com/absent" };
    await site.client.post(`${JOBS}?fieldManager=berth-scheduler`, {
      ...job("unheard", 1, on("unheard"), spec),
      metadata,
    });
    await waitFor("a reminder", () => read("unheard"), {
      until: (it) => "berth.dev/reminded" in it.metadata!.annotations!,
      timeoutMs: 45_000,
    });
  });

  test("keeps its own deadline", async () => {
    await start("deadline", 1, { spec: { activeDeadlineSeconds: 24 } });
    const startedAt = new Date((await read("deadline")).status!.startTime!).getTime();
    await waitFor("more than half of it to pass", async () => Date.now() > startedAt + 13_000);
    await preempt("deadline", 1);
    const { conditions } = (await site.job("deadline", "Failed")).status!;
    const { reason, lastTransitionTime } = conditions!.find(({ type }) => type === "FailureTarget")!;
    expect(reason).toBe("DeadlineExceeded");
    // Started afresh, it would have had 37 seconds.
    expect((new Date(lastTransitionTime!).getTime() - startedAt) / 1000).toSatisfy((s) => s >= 23 && s < 32);
  });

  test("under Kueue is evicted, gets a retry for each pod, and still fails for a failure of its own", async () => {
    await start("queued", 2, { labels: KUEUE });
    const back = await preempt("queued", 2);
    expect([wasSuspended(back), back.spec!.backoffLimit, back.status!.failed]).toEqual([false, 2, 2]);
    await site.annotate("queued", { "sandbox.berth.dev/run-for": "0s", "sandbox.berth.dev/exit-code": "1" });
    await site.job("queued", "Failed");
  });

  test.for<[string, string, number, Victim]>([
    ["is wide and Kueue's", "wide", 8, { labels: KUEUE }],
    ["has a limit for each index", "indexed", 2, { labels: KUEUE, spec: { backoffLimitPerIndex: 0 } }],
    ["is no gang", "loose", 8, { shape: { group: undefined } }],
  ])("comes back with no failure counted if it %s", async ([, name, pods, victim]) => {
    await start(name, pods, victim);
    const back = await preempt(name, pods);
    expect([wasSuspended(back), back.spec!.backoffLimit, back.status!.failed]).toEqual([false, 0, undefined]);
  });

  test("is spared though it is another scheduler's", async () => {
    await start("theirs", 1, { shape: { spec: { schedulerName: "other", nodeName: "theirs-1" } } });
    await site.create(pod("over-theirs", on("theirs", { spec: URGENT })));
    await site.running("over-theirs", 1);
    expect((await read("theirs")).spec!.backoffLimit).toBe(1);
  });
});

describe.concurrent("Berth", () => {
  test("does not lift a user's suspension of a Job that still has its mark", async () => {
    const annotations = { "berth.dev/interrupted": new Date().toISOString() };
    await site.create({
      ...job("paused", 1, {}, { suspend: true }),
      metadata: { name: "paused", annotations },
    });
    const { spec } = await waitFor("the mark to go", () => read("paused"), {
      until: ({ metadata }) => !metadata!.annotations,
    });
    expect(spec!.suspend).toBe(true);
  });

  test("spares a Job even without the right to change it", async () => {
    const { account, grant } = accountsOn(() => site.plane);
    const token = await account("old");
    await grant("old", "ClusterRole", {
      apiGroups: ["*"],
      resources: ["*"],
      verbs: ["get", "list", "watch"],
    });
    const writes = {
      apiGroups: [""],
      resources: ["pods/status", "pods/eviction"],
      verbs: ["create", "patch"],
    };
    await grant("old-writes", "ClusterRole", writes, {
      kind: "ServiceAccount",
      name: "old",
      namespace: "default",
    });
    const admin = await loadConnection(site.plane.kubeconfig);
    const client = new KubeClient({
      ...admin,
      credentials: async () => ({ ca: (await admin.credentials!()).ca, token }),
    });
    await start("unowned", 1, { shape: { spec: { schedulerName: "other", nodeName: "unowned-1" } } });

    const cluster = new KubeCluster(client, ["other"], pino({ level: "silent" }));
    const events: ClusterEvent[] = [];
    try {
      await cluster.watch((event) => events.push(event), client.closed);
      const [workload] = events.flatMap((it) =>
        it.type === "workload" && it.workload.key === "Job/unowned" ? it.workload : [],
      );
      const [victim] = events.flatMap((it) =>
        it.type === "pod" && it.pod.name.startsWith("unowned") ? it.pod : [],
      );
      expect(await cluster.suspend(workload!)).toMatchObject({ result: "refused" });
      expect(await cluster.evict(victim!)).toEqual({ result: "done" });
      await waitFor("another pod", () => site.running("unowned", 1), {
        until: ([it]) => it!.metadata!.uid !== victim!.uid,
      });
      expect((await read("unowned")).status!.failed).toBeUndefined();
    } finally {
      await client.close();
    }
  });

  test("gives a Job back the retry that a rejected pod took", async () => {
    const faulty = { "sandbox.berth.dev/start": "rejected" };
    await site.addNodes(1, { prefix: "faulty", labels: { case: "rejected" }, annotations: faulty });
    await site.create(job("rejected", 1, on("rejected"), { backoffLimit: 1 }));
    await site.berth.recalls("rejected", /rejected by the kubelet/);
    await addNode("rejected", 1);
    await site.running("rejected", 1, 45_000);
    const { spec, status } = await read("rejected");
    expect(spec!.backoffLimit! - status!.failed!).toBe(1);
  });

  test.for([
    ["a gang", "gang", "gang"],
    ["a lone pod", "lone", undefined],
  ] as const)("fails the Job of %s at its time limit, and says why", async ([, name, group]) => {
    await addNode(name, 1);
    await site.create(job(name, 1, on(name, { group, limit: "2s" }), { backoffLimit: 6 }));
    const { conditions } = (await site.job(name, "Failed")).status!;
    expect(conditions!.at(-1)).toMatchObject({ type: "Failed", reason: "TimeLimit" });
    expect(await site.kubectl("describe", "job", name)).toMatch(/TimeLimit.*Passed its time limit of 2s/);
  });

  test("scales a StatefulSet to 0 at its time limit, and says why", async () => {
    await addNode("set", 1);
    const { template } = job("set", 1, on("set", { limit: "2s", spec: { restartPolicy: "Always" } })).spec!;
    const spec = { selector: { matchLabels: template.metadata!.labels }, template };
    await site.create({ apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "set" }, spec });
    await site.berth.group("set", { reason: "TimeLimit", state: "finished" });
    const set = await site.client.get<V1StatefulSet>("/apis/apps/v1/namespaces/default/statefulsets/set");
    expect(set.spec!.replicas).toBe(0);
    expect(await site.kubectl("describe", "statefulset", "set")).toMatch(/TimeLimit.*Passed its time limit/);
  });
});
