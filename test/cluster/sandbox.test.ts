import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { V1Job, V1Pod, V1PodList, V1PodSpec } from "@kubernetes/client-node";
import { pino } from "pino";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { findBinaries } from "../../src/sandbox/binaries.ts";
import { startControlPlane } from "../../src/sandbox/control-plane.ts";
import { addNode, playKubelet } from "../../src/sandbox/stand-in-nodes.ts";
import { MissingComponent } from "../../src/sandbox/toolset.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { processesMentioning } from "../support/processes.ts";
import { waitFor } from "../support/wait-for.ts";

const PODS = "/api/v1/namespaces/default/pods";
const JOBS = "/apis/batch/v1/namespaces/default/jobs";

type Script = Partial<Record<"run-for" | "exit-code" | "stop-takes", string>>;

function template(script: Script, spec: Partial<V1PodSpec> = {}) {
  const annotations = Object.entries(script).map(([key, value]) => [`sandbox.berth.dev/${key}`, value]);
  return {
    metadata: { annotations: Object.fromEntries(annotations) },
    spec: { restartPolicy: "Never", containers: [{ name: "main", image: "busybox" }], ...spec },
  };
}

const exitCodeOf = (pod: V1Pod) => pod.status?.containerStatuses?.[0]?.state?.terminated?.exitCode;

describe("stand-in nodes", () => {
  let kubelet: { ready: Promise<void>; stop(): void } | undefined;
  const plane = useControlPlane({}, async ({ client }) => {
    kubelet = playKubelet(client, { log: pino({ level: "silent" }) });
    await kubelet.ready;
    await addNode(client, {
      name: "gpu-1",
      allocatable: { cpu: "8", memory: "32Gi", "nvidia.com/gpu": "2" },
    });
  });
  afterAll(() => kubelet?.stop());

  function createPod(name: string, script: Script, spec: Partial<V1PodSpec> = {}) {
    const pod = template(script, { nodeName: "gpu-1", ...spec });
    return plane().client.post(PODS, { ...pod, metadata: { ...pod.metadata, name } });
  }
  const getPod = (name: string) => plane().client.get<V1Pod>(`${PODS}/${name}`);
  const podIn = (phase: string, name: string) =>
    waitFor(`pod ${name} to be ${phase}`, () => getPod(name), {
      until: (pod) => pod.status?.phase === phase,
    });
  const completed = (name: string) =>
    waitFor(`job ${name} to complete`, () => plane().client.get<V1Job>(`${JOBS}/${name}`), {
      until: (job) => job.status?.completionTime,
    });

  /** Given once the pod has been seen running, so that it cannot end unseen. */
  const runFor = (name: string, time: string) =>
    plane().client.patch(`${PODS}/${name}`, { metadata: template({ "run-for": time }).metadata });

  /** Keeps a deleted pod there to be looked at. */
  const keep = (name: string) =>
    plane().client.patch(`${PODS}/${name}`, { metadata: { finalizers: ["berth.dev/test"] } });

  test("an Indexed Job that needs the node twice over completes under kube-scheduler", async () => {
    const scheduler = await plane().startKubeScheduler({ schedulerName: "baseline" });
    onTestFinished(() => scheduler.stop());
    const resources = { limits: { "nvidia.com/gpu": "1" } };
    const containers = [{ name: "main", image: "busybox", command: ["sleep", "1"], resources }];
    await plane().client.post(JOBS, {
      metadata: { name: "train" },
      spec: {
        completionMode: "Indexed",
        completions: 4,
        parallelism: 4,
        template: template({}, { schedulerName: "baseline", containers }),
      },
    });

    expect((await completed("train")).status).toMatchObject({ succeeded: 4, completedIndexes: "0-3" });
    expect(await scheduler.metrics()).toContain('attempts_total{profile="baseline",result="scheduled"} 4');
  });

  test("a pod runs for its time, and then ends with its exit code", async () => {
    const createdAt = Date.now();
    await createPod("crash", { "exit-code": "42" });
    expect((await podIn("Running", "crash")).status).toMatchObject({
      startTime: expect.any(String),
      conditions: expect.arrayContaining([expect.objectContaining({ type: "Ready", status: "True" })]),
      containerStatuses: [{ name: "main", ready: true }],
    });
    await runFor("crash", "2s");
    expect(exitCodeOf(await podIn("Failed", "crash"))).toBe(42);
    expect(Date.now() - createdAt).toBeGreaterThanOrEqual(2000);
  });

  test("a pod fails at its deadline, even one that is set while it runs", async () => {
    await createPod("overrun", { "run-for": "100d" });
    await podIn("Running", "overrun");
    await plane().client.patch(`${PODS}/overrun`, { spec: { activeDeadlineSeconds: 1 } });
    expect((await podIn("Failed", "overrun")).status?.reason).toBe("DeadlineExceeded");
  });

  test.each<Script>([{ "run-for": "20" }, { "stop-takes": "soon" }, { "exit-code": "256" }])(
    "a pod marked %j fails, naming the mark",
    async (script) => {
      const [key, value] = Object.entries(script)[0]!;
      await createPod(key, script);
      expect((await podIn("Failed", key)).status?.message).toContain(
        `sandbox.berth.dev/${key} is "${value}"`,
      );
    },
  );

  test("a deleted pod takes its time to stop, and is then removed", async () => {
    await createPod("slow", { "stop-takes": "2s" });
    await podIn("Running", "slow");
    const deletedAt = Date.now();
    await plane().client.delete(`${PODS}/slow`);
    await waitFor("the pod to go", () => getPod("slow").catch((error) => error), {
      until: ({ status }) => status === 404,
    });
    expect(Date.now() - deletedAt).toBeGreaterThanOrEqual(2000);
  });

  test("a pod that outlasts its grace period is killed", async () => {
    await createPod("stubborn", { "stop-takes": "1h" }, { terminationGracePeriodSeconds: 1 });
    await podIn("Running", "stubborn");
    await keep("stubborn");
    await plane().client.delete(`${PODS}/stubborn`);
    expect(exitCodeOf(await podIn("Failed", "stubborn"))).toBe(137);
  });

  test("an evicted pod keeps DisruptionTarget, so its Job's failure policy can forgive it", async () => {
    const { client } = plane();
    await client.post(JOBS, {
      metadata: { name: "evicted" },
      spec: {
        backoffLimit: 0,
        podFailurePolicy: { rules: [{ action: "Ignore", onPodConditions: [{ type: "DisruptionTarget" }] }] },
        template: template({}, { nodeName: "gpu-1" }),
      },
    });
    const running = () =>
      waitFor("the Job's pod to run", async () => {
        const { items } = await client.get<V1PodList>(`${PODS}?labelSelector=job-name=evicted`);
        return items.find((pod) => pod.status?.phase === "Running")?.metadata?.name;
      });
    const name = await running();
    await keep(name);
    await client.post(`${PODS}/${name}/eviction`, {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name },
    });

    expect(exitCodeOf(await podIn("Failed", name))).toBe(143);
    await runFor(await running(), "0s");
    expect((await completed("evicted")).status?.failed).toBeUndefined();
  });

  test("a pod is left alone until its node is a stand-in", async () => {
    await createPod("early", {}, { nodeName: "late" });
    await createPod("witness", { "run-for": "0s" });
    await podIn("Succeeded", "witness");
    expect((await getPod("early")).status?.phase).toBe("Pending");

    await addNode(plane().client, { name: "late", allocatable: { cpu: "1" } });
    await podIn("Running", "early");
  });

  test("a pod that ends during an outage of the API server is reported after it", async () => {
    await createPod("patient", {});
    await podIn("Running", "patient");
    await runFor("patient", "2s");
    await plane().stopApiServer();
    await expect(getPod("patient")).rejects.toThrow();
    await plane().startApiServer();
    await podIn("Succeeded", "patient");
  });
});

describe("a control plane without controllers", () => {
  const plane = useControlPlane({ controllers: [] });

  /** Has further control planes make their folders in one that the test can inspect. */
  function useOwnTmpdir(): string {
    const dir = mkdtempSync(join(tmpdir(), "berth-test-"));
    vi.stubEnv("TMPDIR", dir);
    onTestFinished(() => {
      vi.unstubAllEnvs();
      rmSync(dir, { recursive: true });
    });
    return dir;
  }

  const nothingLeftIn = (dir: string) =>
    waitFor("every process and folder to go", () => [...processesMentioning(dir), ...readdirSync(dir)], {
      until: (left) => left.length === 0,
    });

  test("takes pods in a namespace as soon as that exists", async () => {
    const { client } = plane();
    await client.post("/api/v1/namespaces", { metadata: { name: "new" } });
    const pod = await client.post<V1Pod>("/api/v1/namespaces/new/pods", {
      ...template({}),
      metadata: { name: "a" },
    });
    expect(pod.status?.phase).toBe("Pending");
  });

  test("reports a component that dies, and leaves nothing behind when stopped", async () => {
    const tmp = useOwnTmpdir();
    const other = await startControlPlane({ controllers: [] });
    const etcd = processesMentioning(`--data-dir=${other.dir}`).find(
      ({ command }) => !command.startsWith("/bin/sh"),
    );
    process.kill(etcd!.pid, "SIGKILL");
    expect((await other.crashed).message).toMatch(/^etcd ended with SIGKILL\. The end of its log:\n.+/);

    await other.stop();
    expect(existsSync(other.dir)).toBe(false);
    await nothingLeftIn(tmp);
  });

  test("says why it could not start, and leaves nothing behind", async () => {
    const tmp = useOwnTmpdir();
    await expect(startControlPlane({ apiServerFlags: ["--no-such-flag"] })).rejects.toThrow(
      /kube-apiserver ended with exit code 1.*unknown flag: --no-such-flag/s,
    );
    await nothingLeftIn(tmp);
  });

  test.each(["SIGINT", "SIGKILL"] as const)("goes with an owner that is ended by %s", async (signal) => {
    const tmp = useOwnTmpdir();
    const script = `
      import { startControlPlane } from "./src/sandbox/control-plane.ts";
      await startControlPlane({ controllers: [] });
      console.log("ready");`;
    const owner = spawn(process.execPath, ["--import=tsx", "--input-type=module", "--eval", script], {
      env: { ...process.env, TSX_DISABLE_CACHE: "1" },
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void owner.kill());
    await once(owner.stdout, "data");
    expect(processesMentioning(tmp)).not.toEqual([]);

    owner.kill(signal);
    await nothingLeftIn(tmp);
  });
});

test("with no binaries and no micromamba, the error says what to install", async () => {
  const search = findBinaries({ PATH: "/nowhere", XDG_CACHE_HOME: "/nowhere" });
  await expect(search).rejects.toThrow(MissingComponent);
  await expect(search).rejects.toThrow(/needs etcd, kube-apiserver.*install micromamba/);
});

test("an install that fails counts as a missing component, and says why", async () => {
  const folder = mkdtempSync(join(tmpdir(), "berth-offline-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "micromamba"), "#!/bin/sh\necho 'Download error' >&2; exit 1", { mode: 0o755 });
  const search = findBinaries({ PATH: folder, XDG_CACHE_HOME: folder });
  await expect(search).rejects.toThrow(MissingComponent);
  await expect(search).rejects.toThrow("could not install the local control plane (Download error)");
});

describe("the tests' Postgres server", () => {
  const postgres = usePostgres();

  test("keeps databases apart, and keeps their rows through an outage", async () => {
    const [url, otherUrl] = [await postgres().createDatabase(), await postgres().createDatabase()];
    await query(url, "create table kept as select 7 as value");
    await expect(query(otherUrl, "table kept")).rejects.toThrow("does not exist");

    await postgres().stopServer();
    await expect(query(url, "table kept")).rejects.toThrow("ECONNREFUSED");
    await postgres().startServer();
    expect(await query(url, "table kept")).toEqual([{ value: 7 }]);
  });
});
