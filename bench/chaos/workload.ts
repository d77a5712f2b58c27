import { setTimeout as sleep } from "node:timers/promises";
import type { V1Job, V1JobSpec } from "@kubernetes/client-node";
import { ApiError, type KubeClient } from "../../src/kube/client/client.ts";
import type { Random } from "../../src/sim/random.ts";
import { job, type Shape } from "../../test/support/manifests.ts";
import { waitFor } from "../../test/support/wait-for.ts";
import { claiming, GPU_COUNTS } from "./devices.ts";
import type { SeenPod, Witness } from "./witness.ts";

export const JOBS = "/apis/batch/v1/namespaces/default/jobs";
export const PODS = "/api/v1/namespaces/default/pods";
const POOLS = ["fixed=1", "leased=1"];

/** Submits gangs as Jobs. As with MPI, no pod ends until all of its gang have run together. */
export class Workload {
  readonly submitted: string[] = [];
  readonly completed = new Set<string>();
  /** Those whose Job has failed for good. */
  readonly failed = new Set<string>();
  pods = 0;
  readonly #client: KubeClient;
  readonly #witness: Witness;
  readonly #random: Random;
  /** When each gang that is whole has done its work. */
  readonly #doneAt = new Map<string, number>();
  /** How many indexes each Job has completed, since their pods are lost with their nodes. */
  readonly #succeeded = new Map<string, number>();
  /** The gangs that run until a drill lets them end. */
  readonly #kept = new Set<string>();

  constructor(client: KubeClient, witness: Witness, random: Random) {
    this.#client = client;
    this.#witness = witness;
    this.#random = random;
  }

  get unfinished(): string[] {
    return this.submitted.filter((name) => !this.completed.has(name));
  }

  async submitSome(count: number, overMs = 0): Promise<void> {
    const random = this.#random;
    for (let n = 0; n < count; n++) {
      const annotations = random.chance(0.3)
        ? { "berth.dev/group-resources": random.pick(POOLS) }
        : undefined;
      const gpus = random.pick(GPU_COUNTS);
      const asking = random.chance(0.3) ? claiming(gpus) : { gpus };
      await this.submit(random.int(2, 4), { ...asking, annotations });
      await sleep(overMs / count);
    }
  }

  /** It has retries, since the loss of a node counts against a Job. */
  submit(size: number, shape: Shape): Promise<void> {
    const retries = { backoffLimit: undefined, backoffLimitPerIndex: 20 };
    return this.#create(this.#newName(), size, { ...shape, limit: "20m" }, retries);
  }

  /** It runs until `letEnd`, and fails for good with its first failed pod. Returns its name. */
  async submitKept(size: number, shape: Shape): Promise<string> {
    const name = this.#newName();
    this.keep(name);
    await this.#create(name, size, shape, { backoffLimit: 0 });
    return name;
  }

  keep(gang: string): void {
    this.#kept.add(gang);
  }

  letEnd(gang: string): void {
    this.#kept.delete(gang);
  }

  #newName(): string {
    const name = `gang-${this.submitted.length}`;
    this.submitted.push(name);
    return name;
  }

  #create(name: string, size: number, shape: Shape, retries: Partial<V1JobSpec>): Promise<void> {
    this.pods += size;
    const manifest = job(name, size, { ...shape, labels: { ...shape.labels, size: `${size}` } }, retries);
    return insist(`Job ${name} to be made`, () => this.#client.post(JOBS, manifest));
  }

  /** Ends the gangs that have done their work, and clears away complete Jobs. A write that fails is made again. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      this.#witness.tick(Date.now());
      await Promise.allSettled([this.#clearAway(), ...this.#due().map((pod) => this.#end(pod))]);
      await sleep(500);
    }
  }

  #due(): SeenPod[] {
    const pods = [...this.#witness.pods.values()];
    return pods.filter(({ gang, size, phase, toldToEnd }) => {
      if (phase !== "Running" || toldToEnd || this.#kept.has(gang)) return false;
      const peers = pods.filter(
        (pod) => pod.gang === gang && (pod.phase === "Running" || pod.phase === "Succeeded"),
      );
      const running = peers.filter((pod) => pod.phase === "Running").length;
      const isWhole =
        new Set(peers.map(({ index }) => index)).size >= size ||
        running + (this.#succeeded.get(gang) ?? 0) >= size;
      if (!isWhole) return false;
      if (!this.#doneAt.has(gang)) this.#doneAt.set(gang, Date.now() + this.#random.int(0, 3000));
      return this.#doneAt.get(gang)! <= Date.now();
    });
  }

  #end({ name }: SeenPod): Promise<unknown> {
    return this.#client.patch(`${PODS}/${name}`, {
      metadata: { annotations: { "sandbox.berth.dev/run-for": "0s" } },
    });
  }

  async #clearAway(): Promise<void> {
    const { items } = await this.#client.get<{ items: V1Job[] }>(`${JOBS}?resourceVersion=0`);
    for (const { metadata, status } of items) {
      this.#succeeded.set(metadata!.name!, status?.succeeded ?? 0);
      if (status?.conditions?.some(({ type }) => type === "Failed")) this.failed.add(metadata!.name!);
      if (!status?.conditions?.some(({ type }) => type === "Complete")) continue;
      this.completed.add(metadata!.name!);
      await this.#client.delete(`${JOBS}/${metadata!.name}`, { propagationPolicy: "Background" });
    }
  }
}

/** Repeats a write through an outage. One that turns out to have been done already is done. */
export async function insist(what: string, write: () => Promise<unknown>): Promise<void> {
  const attempt = () =>
    write().then(
      () => true,
      (error) => (error instanceof ApiError && [404, 409].includes(error.status)) || Promise.reject(error),
    );
  await waitFor(what, attempt, { timeoutMs: 120_000, pollMs: 500 });
}
