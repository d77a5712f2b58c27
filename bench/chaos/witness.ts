import type { V1Pod } from "@kubernetes/client-node";

// It imports nothing of Berth's, and reads only what the workload wrote and the API server says.

export const INDEX = "batch.kubernetes.io/job-completion-index";
/** A label that says how many GPUs a pod's claim asks for. */
export const CLAIMED = "claimed";
export const GPUS_PER_NODE = 8;
/** Units of each pool. A gang takes one. */
export const SEATS = 8;
/** Berth gives a broken gang a minute, and a Job waits before it replaces a pod. */
const LASTING_MS = 120_000;

export interface SeenPod {
  readonly name: string;
  readonly gang: string;
  readonly index: string;
  readonly size: number;
  readonly gpus: number;
  readonly pool: string | undefined;
  /** While it has room there. */
  readonly node: string | undefined;
  readonly phase: string | undefined;
  readonly toldToEnd: boolean;
}

/** Checks every state of the pods that it is shown. */
export class Witness {
  readonly violations = new Set<string>();
  readonly pods = new Map<string, SeenPod>();
  /** The fullest that any node and the fixed pool have been, which shows that the limits were in play. */
  readonly peak = { gpus: 0, seats: 0, partialMs: 0 };
  readonly #partialSince = new Map<string, number>();
  readonly #hasHadLease: (gang: string) => boolean;

  constructor(hasHadLease: (gang: string) => boolean) {
    this.#hasHadLease = hasHadLease;
  }

  get partialGangs(): number {
    return this.#partialSince.size;
  }

  see(pod: V1Pod, now: number): void {
    const seen = read(pod);
    this.pods.set(pod.metadata!.uid!, seen);
    if (seen.node) this.#checkRoom(seen);
    this.#checkGang(seen.gang, now);
  }

  forget(uid: string, now: number): void {
    const gang = this.pods.get(uid)?.gang;
    this.pods.delete(uid);
    if (gang) this.#checkGang(gang, now);
  }

  /** For a gang that stays partial, and so has no events. */
  tick(now: number): void {
    for (const gang of this.#partialSince.keys()) this.#checkGang(gang, now);
  }

  #checkRoom({ node, pool, gang }: SeenPod): void {
    const bound = [...this.pods.values()].filter((pod) => pod.node);
    const gpus = bound.reduce((sum, pod) => sum + (pod.node === node ? pod.gpus : 0), 0);
    const seats = new Set(bound.filter((pod) => pod.pool === "fixed=1").map((pod) => pod.gang)).size;
    this.peak.gpus = Math.max(this.peak.gpus, gpus);
    this.peak.seats = Math.max(this.peak.seats, seats);
    if (gpus > GPUS_PER_NODE) this.violations.add(`overbooked node: ${node} has ${gpus} GPUs bound`);
    if (seats > SEATS) this.violations.add(`overbooked pool: ${seats} gangs are bound`);
    if (pool === "leased=1" && !this.#hasHadLease(gang))
      this.violations.add(`bound without a lease: ${gang}`);
  }

  #checkGang(gang: string, now: number): void {
    const pods = [...this.pods.values()].filter((pod) => pod.gang === gang);
    const present = new Set(
      pods.filter((pod) => pod.node || pod.phase === "Succeeded").map((pod) => pod.index),
    );
    const since = this.#partialSince.get(gang) ?? now;
    this.peak.partialMs = Math.max(this.peak.partialMs, now - since);
    if (now - since > LASTING_MS) this.violations.add(`lasting partial gang: ${gang}`);
    if (pods.some((pod) => pod.node && present.size < pod.size)) this.#partialSince.set(gang, since);
    else this.#partialSince.delete(gang);
  }
}

export function gpusOf({ metadata, spec }: V1Pod): number {
  return Number(metadata?.labels?.[CLAIMED] ?? spec?.containers[0]?.resources?.requests?.["nvidia.com/gpu"]);
}

function read(pod: V1Pod): SeenPod {
  const { metadata, spec, status } = pod;
  const { name = "", labels = {}, annotations = {} } = metadata!;
  const phase = status?.phase;
  return {
    name,
    gang: labels["berth.dev/group"]!,
    index: annotations[INDEX]!,
    size: Number(labels.size),
    gpus: gpusOf(pod),
    pool: annotations["berth.dev/group-resources"],
    node: phase === "Succeeded" || phase === "Failed" ? undefined : spec!.nodeName,
    phase,
    toldToEnd: "sandbox.berth.dev/run-for" in annotations,
  };
}
