import type { ResourceV1ResourceClaim as Claim, V1Pod } from "@kubernetes/client-node";
import { GPUS_PER_NODE, gpusOf } from "./witness.ts";

// It imports nothing of Berth's. Pods and claims come on two watches, and etcd's revisions put them in one order.

/** Ends the name of each node that has a ResourceSlice in place of a device plugin. */
export const WITH_SLICE = "-dra";
/** Time enough for several take-overs in a row, between a claim's allocation and its pod's binding. */
const LASTING_MS = 60_000;

/** Of revisions. It does not include `to`. */
interface Span {
  readonly from: number;
  to: number;
}

/** One version of an allocated claim. Its devices are named `node/device`. */
interface Allocation extends Span {
  readonly claim: string;
  readonly devices: readonly string[];
  readonly users: readonly string[];
}

/** A pod that was bound and had not ended at this revision, and so must have had devices. */
interface Sighting {
  readonly revision: number;
  readonly uid: string;
  readonly name: string;
  readonly node: string;
  readonly gpus: number;
  readonly byClaim: boolean;
}

/** Checks every state of the ResourceClaims that it is shown, and each bound pod against them. */
export class DeviceWitness {
  /** The longest that a claim has had devices for a pod that was not bound. */
  longestUnusedMs = 0;
  readonly #violations = new Set<string>();
  /** By the claim's UID. */
  readonly #present = new Map<string, Allocation>();
  readonly #unusedSince = new Map<string, number>();
  /** By the pod's UID. */
  readonly #history = new Map<string, Allocation[]>();
  readonly #everBound = new Set<string>();
  readonly #sightings: Sighting[] = [];
  /** When it saw every change to a claim. */
  readonly #watched: Span[] = [];
  #revision = 0;

  get allocatedClaims(): number {
    return this.#present.size;
  }

  /** How many pods have been checked for their devices, which shows that both ways to ask were in play. */
  get checked(): { byClaim: number; byResource: number } {
    const pods = [...new Map(this.#judged().map(({ uid, byClaim }) => [uid, byClaim])).values()];
    const byClaim = pods.filter(Boolean).length;
    return { byClaim, byResource: pods.length - byClaim };
  }

  /** A new list of the claims follows. */
  relist(revision: number): void {
    this.#watched.push({ from: revision, to: Infinity });
    this.#revision = revision;
  }

  /** The API server is away, so nobody can bind a pod, and the claims may change unseen when it is back. */
  loseSight(): void {
    const last = this.#watched.at(-1);
    for (const span of [...this.#present.values(), ...(last ? [last] : [])]) span.to = this.#revision + 1;
    this.#present.clear();
  }

  seeClaim({ metadata, status }: Claim, revision: number): void {
    const { uid = "", name = "" } = metadata ?? {};
    this.forgetClaim(uid, revision);
    if (!status?.allocation) return;
    const devices = (status.allocation.devices?.results ?? []).map(({ pool, device }) => `${pool}/${device}`);
    const users = (status.reservedFor ?? []).map((user) => user.uid);
    const allocation = { claim: name, devices, users, from: revision, to: Infinity };
    this.#present.set(uid, allocation);
    for (const user of users) this.#history.set(user, [...(this.#history.get(user) ?? []), allocation]);

    const all = [...this.#present.values()].flatMap((some) => some.devices);
    for (const device of devices.filter((it) => all.indexOf(it) !== all.lastIndexOf(it)))
      this.#violations.add(`device allocated twice: ${device}, last to ${name}`);
  }

  forgetClaim(uid: string, revision: number): void {
    const allocation = this.#present.get(uid);
    if (allocation) allocation.to = revision;
    this.#present.delete(uid);
    this.#revision = revision;
  }

  seePod(pod: V1Pod, revision: number): void {
    const { uid = "", name = "" } = pod.metadata ?? {};
    const node = pod.spec?.nodeName;
    if (!node) return;
    this.#everBound.add(uid);
    const byClaim = pod.spec?.resourceClaims !== undefined;
    const ended = pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
    if (!ended && (byClaim || node.endsWith(WITH_SLICE)))
      this.#sightings.push({ revision, uid, name, node, gpus: gpusOf(pod), byClaim });
  }

  /** Kubernetes frees the claims of pods that have run. Only Berth can free the others. */
  tick(now: number): void {
    const unused = [...this.#present].filter(([, { users }]) => !users.some((it) => this.#everBound.has(it)));
    const before = new Map(this.#unusedSince);
    this.#unusedSince.clear();
    for (const [uid, { claim }] of unused) {
      const since = before.get(uid) ?? now;
      this.#unusedSince.set(uid, since);
      this.longestUnusedMs = Math.max(this.longestUnusedMs, now - since);
      if (now - since > LASTING_MS) this.#violations.add(`devices kept for a waiting pod: ${claim}`);
    }
  }

  /** For when every pod has gone, and both watches have caught up. */
  audit(): string[] {
    const lacking = this.#judged().filter((sighting) => !this.#hadDevices(sighting));
    return [
      ...this.#violations,
      ...new Set(lacking.map(({ name, node }) => `bound without its devices: ${name} on ${node}`)),
      ...Array.from(this.#present.values(), ({ claim }) => `leaked devices: ${claim}`),
    ];
  }

  #judged(): Sighting[] {
    return this.#sightings.filter(({ revision }) => this.#watched.some((span) => covers(span, revision)));
  }

  #hadDevices({ revision, uid, node, gpus }: Sighting): boolean {
    const published = Array.from({ length: GPUS_PER_NODE }, (_, i) => `${node}/gpu-${i}`);
    const allocations = (this.#history.get(uid) ?? []).filter((span) => covers(span, revision));
    // Two lists at one revision show the same claim twice.
    const had = [...new Map(allocations.map(({ claim, devices }) => [claim, devices])).values()].flat();
    return node.endsWith(WITH_SLICE) && had.length === gpus && had.every((it) => published.includes(it));
  }
}

function covers({ from, to }: Span, revision: number): boolean {
  return from <= revision && revision < to;
}
