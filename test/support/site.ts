import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import type { CoreV1Event, KubernetesObject, V1Job, V1Pod } from "@kubernetes/client-node";
import { pino } from "pino";
import { afterAll, afterEach, beforeEach, onTestFinished } from "vitest";
import type { ControlPlane, ControlPlaneOptions } from "../../src/sandbox/control-plane.ts";
import { addNode, playKubelet, type StandInNode } from "../../src/sandbox/stand-in-nodes.ts";
import { Berth, type BerthOptions } from "./berth.ts";
import { useControlPlane } from "./control-plane.ts";
import { GPU } from "./manifests.ts";
import { waitFor } from "./wait-for.ts";

export const PODS = "/api/v1/namespaces/default/pods";
export const JOBS = "/apis/batch/v1/namespaces/default/jobs";
const EVENTS = "/api/v1/namespaces/default/events";

const CONTROLLERS = [
  "job-controller",
  "garbage-collector-controller",
  "disruption-controller",
  "resourceclaim-controller",
];
const CLUSTER_SCOPED =
  /^(PriorityClass|RuntimeClass|Device.*|ResourceSlice|CustomResourceDefinition|(Validating|Mutating).*)$/;

/**
 * A control plane with a stand-in kubelet for the tests of this file, emptied of nodes, Jobs and pods after each.
 * @param shared starts one Berth for all of them, as `site.berth`
 */
export function useSite(
  shared?: BerthOptions,
  moreControllers: string[] = [],
  options?: ControlPlaneOptions,
): Site {
  const site = useLastingSite(shared, moreControllers, options);
  let ran = false;
  beforeEach(() => {
    ran = true;
  });
  afterEach(() => ran && site.empty());
  return site;
}

/** The same, but never emptied, for tests that run side by side. */
export function useLastingSite(
  shared?: BerthOptions,
  moreControllers: string[] = [],
  options?: ControlPlaneOptions,
): Site {
  let berth: Berth | undefined;
  const plane = useControlPlane(
    { ...options, controllers: [...CONTROLLERS, ...moreControllers] },
    async (started) => {
      playKubelet(started.client, { log: pino({ level: "silent" }) });
      berth = shared && (await Berth.start(started, shared));
    },
  );
  afterAll(() => berth?.stop());
  return new Site(plane, () => berth!);
}

type NodeShape = Pick<StandInNode, "labels" | "annotations" | "taints"> & { gpus?: number; prefix?: string };

/** What a user would do to the cluster, and see in it, in the default namespace. */
export class Site {
  readonly #plane: () => ControlPlane;
  readonly #berth: () => Berth;

  constructor(plane: () => ControlPlane, berth: () => Berth) {
    this.#plane = plane;
    this.#berth = berth;
  }

  get plane(): ControlPlane {
    return this.#plane();
  }

  get client(): ControlPlane["client"] {
    return this.plane.client;
  }

  get berth(): Berth {
    return this.#berth();
  }

  /** A Berth for this test alone. It may not be ready yet. */
  async launchBerth(options?: BerthOptions): Promise<Berth> {
    const berth = await Berth.launch(this.plane, options);
    onTestFinished(() => berth.stop());
    return berth;
  }

  async startBerth(options?: BerthOptions): Promise<Berth> {
    const berth = await this.launchBerth(options);
    await berth.ready();
    return berth;
  }

  /** Adds `<prefix>-1`, `<prefix>-2` and so on. */
  async addNodes(count: number, { gpus = 8, prefix = "node", ...rest }: NodeShape = {}): Promise<void> {
    const allocatable = { cpu: "64", memory: "512Gi", [GPU]: `${gpus}` };
    for (let n = 1; n <= count; n++)
      await addNode(this.client, { name: `${prefix}-${n}`, allocatable, ...rest });
  }

  /** One after another. Returns the last, as it was stored. */
  async create<T extends KubernetesObject>(...manifests: T[]): Promise<T> {
    let stored: T | undefined;
    for (const manifest of manifests) stored = await this.client.post<T>(collectionOf(manifest), manifest);
    return stored!;
  }

  /** For what `empty` does not remove. */
  async createForTest<T extends KubernetesObject>(manifest: T): Promise<T> {
    onTestFinished(() => this.client.delete(`${collectionOf(manifest)}/${manifest.metadata!.name}`));
    return this.create(manifest);
  }

  /** The pods named `name` or `name-…`, which are those of a Job or a `gang`; by default, all. */
  async pods(name?: string): Promise<V1Pod[]> {
    const { items } = await this.client.get<{ items: V1Pod[] }>(PODS);
    return items.filter(({ metadata }) => !name || `${metadata!.name}-`.startsWith(`${name}-`));
  }

  /** The nodes of those that are bound and have not ended, sorted. */
  async nodesOf(name: string): Promise<string[]> {
    return (await this.pods(name)).flatMap((pod) => (isLive(pod) && pod.spec!.nodeName) || []).sort();
  }

  /** Waits until just this many run. */
  running(name: string, count: number, timeoutMs?: number): Promise<V1Pod[]> {
    const read = async () => (await this.pods(name)).filter(({ status }) => status?.phase === "Running");
    return waitFor(`${count} pods of ${name} to run`, read, {
      until: (pods) => pods.length === count,
      timeoutMs,
    });
  }

  /** Waits until each of the pods says that it is not scheduled, for this reason. Returns the first's message. */
  async told(name: string, reason: string, message = /./): Promise<string> {
    const read = async () =>
      (await this.pods(name)).map(({ status }) =>
        status?.conditions?.find(({ type }) => type === "PodScheduled"),
      );
    const conditions = await waitFor(`the pods of ${name} to say ${reason} ${message}`, read, {
      until: (all) =>
        all.length > 0 && all.every((it) => it?.reason === reason && message.test(it.message ?? "")),
    });
    return conditions[0]!.message!;
  }

  async annotate(name: string, annotations: Record<string, string>): Promise<void> {
    const pods = (await this.pods(name)).filter(isLive);
    await Promise.all(
      pods.map(({ metadata }) =>
        this.client.patch(`${PODS}/${metadata!.name}`, { metadata: { annotations } }),
      ),
    );
  }

  /** Has the pods succeed. */
  finish(name: string): Promise<void> {
    return this.annotate(name, { "sandbox.berth.dev/run-for": "0s" });
  }

  /** Waits until the Job has this condition. */
  job(name: string, condition: "Complete" | "Failed", timeoutMs?: number): Promise<V1Job> {
    return waitFor(`Job ${name} to be ${condition}`, () => this.client.get<V1Job>(`${JOBS}/${name}`), {
      until: ({ status }) => status?.conditions?.some(({ type }) => type === condition),
      timeoutMs,
    });
  }

  /** Berth's events about these pods. */
  async events(name: string): Promise<CoreV1Event[]> {
    const { items } = await this.client.get<{ items: CoreV1Event[] }>(
      `${EVENTS}?fieldSelector=source%3Dberth`,
    );
    return items.filter(({ involvedObject }) => `${involvedObject.name}-`.startsWith(`${name}-`));
  }

  async kubectl(...args: string[]): Promise<string> {
    const { binaries, kubeconfig, dir } = this.plane;
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(dir, "kubectl-cache")}`];
    return (await promisify(execFile)(binaries.kubectl, [...flags, ...args], { maxBuffer: Infinity })).stdout;
  }

  async empty(): Promise<void> {
    await this.client.delete(JOBS, { propagationPolicy: "Background" });
    await this.client.delete("/api/v1/nodes");
    await waitFor("all pods to be gone", async () => {
      await this.client.delete(PODS, { gracePeriodSeconds: 0 });
      return (await this.pods()).length === 0;
    });
  }
}

export function isLive({ status }: V1Pod): boolean {
  return status?.phase !== "Succeeded" && status?.phase !== "Failed";
}

function collectionOf({ apiVersion, kind = "" }: KubernetesObject): string {
  const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  const plural = `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s`;
  return `${root}${CLUSTER_SCOPED.test(kind) ? "" : "/namespaces/default"}/${plural}`;
}
