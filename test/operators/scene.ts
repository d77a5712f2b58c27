import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CoreV1Event, KubernetesObject, V1Pod, V1PodTemplateSpec } from "@kubernetes/client-node";
import type { Group, GroupDetail } from "../../src/api/schemas.ts";
import { addNode } from "../../src/sandbox/stand-in-nodes.ts";
import { GPU, gang, type Shape } from "../support/manifests.ts";
import { template } from "../support/operator-objects.ts";
import { isLive, type Site } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import type { Restarts } from "./restarts.ts";

export const URGENT = "urgent";
/** The name of each scene's workload. */
const WORK = "work";
const PATIENCE = { timeoutMs: 80_000, pollMs: 400 };

export type SeenPod = V1Pod & { gone?: boolean };
type Labels = Record<string, string>;

/** One workload in a namespace of its own, on nodes of its own, and what a user would do to it and see of it. */
export class Scene {
  readonly namespace: string;
  readonly site: Site;
  readonly #seen: ReadonlyMap<string, SeenPod>;
  readonly #restarts: Restarts;
  readonly #nodes: string[] = [];
  #path = "";

  /** @param seen every pod that there has been */
  constructor(namespace: string, site: Site, seen: ReadonlyMap<string, SeenPod>, restarts: Restarts) {
    this.namespace = namespace;
    this.site = site;
    this.#seen = seen;
    this.#restarts = restarts;
  }

  /** Of a pod that needs one of this scene's nodes to itself. */
  get template(): V1PodTemplateSpec {
    return template({ nodeSelector: { scene: this.namespace } });
  }

  async addNodes(count: number, rack = "a"): Promise<void> {
    const labels = { scene: this.namespace, rack: `${this.namespace}-${rack}` };
    for (let n = 0; n < count; n++) {
      const name = `${labels.rack}-${this.#nodes.length}`;
      this.#nodes.push(name);
      await addNode(this.site.client, {
        name,
        labels,
        allocatable: { cpu: "8", memory: "32Gi", [GPU]: "1" },
      });
    }
  }

  /** Whether pods that are bound to its nodes start, or stay where they are. */
  async setStarts(start: "runs" | "stalls"): Promise<void> {
    const metadata = { annotations: { "sandbox.berth.dev/start": start } };
    for (const name of this.#nodes) await this.site.client.patch(`/api/v1/nodes/${name}`, { metadata });
  }

  async submit(manifest: KubernetesObject, annotations: Labels = {}): Promise<void> {
    const { apiVersion, kind = "", metadata } = manifest;
    const collection = `/apis/${apiVersion}/namespaces/${this.namespace}/${kind.toLowerCase()}s`;
    const marked = {
      ...manifest,
      metadata: { ...metadata, annotations: { ...metadata?.annotations, ...annotations } },
    };
    // An operator can be ready a moment before its webhooks are.
    await this.until(`the ${kind} to be admitted`, () => this.site.client.post(collection, marked));
    this.#path = `${collection}/${metadata?.name}`;
  }

  workload() {
    return this.site.client.get(this.#path);
  }

  edit(patch: object): Promise<unknown> {
    return this.site.client.patch(this.#path, patch);
  }

  delete(): Promise<void> {
    return this.site.client.delete(this.#path, { propagationPolicy: "Background" });
  }

  /** Puts a gang of bare pods in line for its nodes. */
  async rival(name: string, count = 1, shape: Shape = {}): Promise<void> {
    const spec = { nodeSelector: { scene: this.namespace }, ...shape.spec };
    for (const pod of gang(name, count, { gpus: 1, ...shape, spec }))
      await this.site.client.post(this.#inNamespace("pods"), pod);
  }

  /** The same, once it runs. Returns the way to have it succeed. */
  async occupy(name: string, count = 1, shape: Shape = {}): Promise<() => Promise<void>> {
    await this.rival(name, count, shape);
    const own = () => this.#pods().filter((pod) => rivalOf(pod) === name && isRunning(pod));
    await this.until(`${name} to run`, () => own().length === count);
    return () => this.#exit(own(), 0);
  }

  preempt(count = 1): Promise<() => Promise<void>> {
    return this.occupy(URGENT, count, { spec: { priorityClassName: URGENT } });
  }

  /** Every pod that the workload has ever had. */
  get made(): SeenPod[] {
    return this.#pods().filter((pod) => !rivalOf(pod));
  }

  get everBound(): SeenPod[] {
    return this.made.filter(({ spec }) => spec?.nodeName);
  }

  /** Its pods that exist, and have not ended. */
  get live(): SeenPod[] {
    return this.made.filter((pod) => !pod.gone && isLive(pod));
  }

  /** Waits until just this many of its pods run. */
  async running(count: number): Promise<SeenPod[]> {
    await this.until(`${count} pods to run`, () => this.made.filter(isRunning).length === count);
    return this.made.filter(isRunning);
  }

  /** Waits until it has just this many pods, running or not. */
  async hasPods(count: number): Promise<void> {
    await this.until(`${count} pods to exist`, () => this.live.length === count);
  }

  /** Ends its running pods whose names match. */
  exit(code: number, name = /./): Promise<void> {
    return this.#exit(
      this.made.filter((pod) => isRunning(pod) && name.test(pod.metadata!.name!)),
      code,
    );
  }

  /** Waits until the workload's group, or another, has these values. */
  group(wanted: Partial<Group> = {}, name = WORK): Promise<GroupDetail> {
    const read = () => this.site.berth.get<GroupDetail>(`/v1/groups/${this.namespace}/${name}`);
    const pick = (group: Group) => JSON.stringify(group, Object.keys(wanted));
    return this.until(`group ${name} to be ${JSON.stringify(wanted)}`, async () => {
      const group = await read();
      if (pick(group) !== JSON.stringify(wanted)) throw pick(group);
      return group;
    });
  }

  /** Every group that the workload has had. */
  async runs(): Promise<Group[]> {
    const groups = await this.site.berth.groups(`all=true&namespace=${this.namespace}`);
    return groups.filter(({ name }) => name.startsWith(WORK));
  }

  /** Waits until Berth has posted this event on the workload. */
  event(reason: string): Promise<CoreV1Event> {
    const selector = encodeURIComponent(`source=berth,reason=${reason},involvedObject.name=${WORK}`);
    const read = () =>
      this.site.client.get<{ items: CoreV1Event[] }>(this.#inNamespace(`events?fieldSelector=${selector}`));
    return this.until(`the event ${reason}`, async () => (await read()).items[0]);
  }

  /** Kills Berth, and resolves once it is scheduling again. */
  restart(meanwhile?: () => Promise<unknown>): Promise<unknown> {
    return this.#restarts.next(meanwhile);
  }

  /** Runs a command of Berth's in this namespace, and returns what it printed. */
  async ask(args: string[], manifest?: object): Promise<string> {
    const file = join(this.site.plane.dir, `${this.namespace}.json`);
    if (manifest) await writeFile(file, JSON.stringify(manifest));
    const flags = [`--namespace=${this.namespace}`, ...(manifest ? ["-f", file] : [])];
    return (await this.site.berth.ask(...args, ...flags)).output;
  }

  until<T>(what: string, read: () => T | Promise<T>): Promise<NonNullable<T>> {
    return waitFor(what, read, PATIENCE);
  }

  /** What helps to understand a failure. */
  async report(): Promise<string> {
    const { berth } = this.site;
    const { status } = await this.workload().catch(() => ({}));
    const runs = await Promise.all((await this.runs()).map(({ id }) => this.group({}, id)));
    return [
      ...runs.flatMap(({ state, reason, message, history }) => [
        `group: ${state} ${reason} ${message}`,
        ...history.map(({ at, message }) => `  ${at} ${message}`),
      ]),
      ...this.#pods().map(
        ({ metadata, spec, status, gone }) =>
          `pod: ${metadata?.name} ${spec?.nodeName} ${gone ? "gone" : status?.phase}`,
      ),
      `status: ${JSON.stringify(status)}`,
      ...berth.process.output.split("\n").filter((line) => line.includes(`${this.namespace}/`)),
    ].join("\n");
  }

  #pods(): SeenPod[] {
    return [...this.#seen.values()].filter(({ metadata }) => metadata?.namespace === this.namespace);
  }

  async #exit(pods: readonly V1Pod[], code: number): Promise<void> {
    const annotations = { "sandbox.berth.dev/run-for": "0s", "sandbox.berth.dev/exit-code": `${code}` };
    const end = ({ metadata }: V1Pod) =>
      this.site.client.patch(this.#inNamespace(`pods/${metadata!.name}`), { metadata: { annotations } });
    await Promise.all(pods.map(end));
  }

  #inNamespace(path: string): string {
    return `/api/v1/namespaces/${this.namespace}/${path}`;
  }
}

function rivalOf({ metadata }: V1Pod): string | undefined {
  return metadata?.ownerReferences ? undefined : metadata?.labels?.["berth.dev/group"];
}

function isRunning({ metadata, status, gone }: SeenPod): boolean {
  return !gone && !metadata?.deletionTimestamp && status?.phase === "Running";
}
