import type { AllocatedDevice } from "../../../core/model/devices.ts";
import type { ResourceClaim } from "../../../engine/ports/cluster.ts";
import { add, excess, type Sums } from "./amounts.ts";
import type { Evidence } from "./evidence.ts";
import type { PodLife } from "./run.ts";

/** The claims of this namespace are another scheduler's. */
export const RIVALS = "rivals";

/** No device is given twice, no pod is bound without its devices, and none keeps them while it waits. */
export class Devices {
  readonly #evidence: Evidence;
  /** When each allocated claim was allocated, by UID. */
  readonly #since = new Map<string, number>();
  /** The UIDs of the allocated claims that draw on each device, share and counter, and the same the other way. */
  readonly #drawers = new Map<string, Set<string>>();
  readonly #drawn = new Map<string, readonly string[]>();
  /** What there is of each device, share and counter. */
  readonly #stock: Sums = {};

  constructor(evidence: Evidence) {
    const { cluster, now } = evidence.witness;
    this.#evidence = evidence;
    for (const { inventory } of cluster.nodes.values()) {
      Object.assign(this.#stock, inventory?.counters);
      for (const { id, capacity } of inventory?.devices ?? []) {
        this.#stock[id] = 1;
        for (const [name, { value }] of Object.entries(capacity)) this.#stock[`${id} ${name}`] = value;
      }
    }
    void cluster.watch((event) => {
      if (event.type !== "resourceClaim") return;
      this.#index(event.uid, event.claim);
      if (!event.claim?.allocation) this.#since.delete(event.uid);
      else if (!this.#since.has(event.uid)) {
        this.#since.set(event.uid, now());
        this.#checkAllocation(event.claim);
      }
    }, new AbortController().signal);
  }

  /** To be called as each pod is bound. */
  checkBinding({ uid, name, requests, stay }: PodLife): void {
    const { witness, complain } = this.#evidence;
    const inventory = witness.cluster.nodes.get(stay?.node ?? "")?.inventory;
    const classes = new Set(inventory?.devices.flatMap((device) => device.classes));
    if (classes.size === 0) return;
    const claims = this.#allocated().filter(({ users }) => users.includes(uid));
    const devices = claims.flatMap(devicesOf);
    const wanted = { ...requests };
    for (const { shared, most } of witness.cluster.pods.get(uid)?.pod.role.claims ?? [])
      if (shared) add(wanted, most);
    for (const className of classes) {
      const [has, needs] = [devices.filter((it) => it.class === className).length, wanted[className] ?? 0];
      if (has !== needs)
        complain("devices-once", `${name} is bound with ${has} of ${className}, and needs ${needs}`);
    }
    const foreign = devices.find(({ id }) => !inventory?.devices.some((device) => device.id === id));
    if (foreign)
      complain("devices-once", `${name} is bound on ${stay?.node}, which cannot reach ${foreign.id}`);
    // A claim that was allocated before the pod's own cannot have been missed.
    const order = [...this.#since.keys()];
    const last = Math.max(...claims.map((claim) => order.indexOf(claim.uid)));
    const clash = this.#clashOf(
      claims,
      (other) => other.namespace === RIVALS && order.indexOf(other.uid) < last,
    );
    if (clash) complain("devices-once", `${name} is bound, though another scheduler had ${clash} first`);
  }

  /** @param calmSince since when calls have gone through */
  checkLeaks(calmSince: number): void {
    const { witness, books, settleMs, complain } = this.#evidence;
    const overdue = (since: number): boolean =>
      Math.max(since, calmSince, books.upSince) + settleMs < witness.now();
    const isBound = (uid: string): boolean => witness.pods.get(uid)?.stay !== undefined;
    for (const claim of this.#allocated()) {
      if (claim.namespace === RIVALS || !overdue(this.#since.get(claim.uid) ?? 0)) continue;
      if (!claim.users.some(isBound))
        complain("devices-returned", `${claim.name} has devices, and no pod on a node`);
      const runs = claim.users.some((uid) => witness.cluster.pods.get(uid)?.pod.goneBy === undefined);
      const clash = runs && this.#clashOf([claim], (other) => overdue(this.#since.get(other.uid) ?? 0));
      if (clash) complain("devices-once", `${claim.name} still has ${clash} beside another claim`);
    }
  }

  #index(uid: string, claim: ResourceClaim | undefined): void {
    for (const key of this.#drawn.get(uid) ?? []) this.#drawers.get(key)?.delete(uid);
    const keys = claim ? Object.keys(drawnBy([claim])) : [];
    this.#drawn.set(uid, keys);
    for (const key of keys) this.#drawers.set(key, (this.#drawers.get(key) ?? new Set<string>()).add(uid));
  }

  #checkAllocation(claim: ResourceClaim): void {
    if (claim.namespace === RIVALS) return;
    const clash = this.#clashOf([claim], ({ namespace }) => namespace !== RIVALS);
    if (clash) this.#evidence.complain("devices-once", `${claim.name} is given ${clash}, which is taken`);
  }

  /** What the claims take that there is too little of, beside some others. */
  #clashOf(claims: readonly ResourceClaim[], counts: (other: ResourceClaim) => boolean): string | undefined {
    const keys = Object.keys(drawnBy(claims));
    const rivals = new Set(keys.flatMap((key) => [...(this.#drawers.get(key) ?? [])]));
    const { all } = this.#evidence.witness.cluster.claims;
    const others = [...rivals]
      .flatMap((uid) => all.get(uid) ?? [])
      .filter((other) => !claims.includes(other) && counts(other));
    const own = keys.map((key) => [key, this.#stock[key] ?? 0]);
    return excess(drawnBy([...claims, ...others]), Object.fromEntries(own));
  }

  #allocated(): ResourceClaim[] {
    return [...this.#since.keys()].flatMap((uid) => this.#evidence.witness.cluster.claims.all.get(uid) ?? []);
  }
}

function devicesOf({ allocation }: ResourceClaim): readonly AllocatedDevice[] {
  return allocation?.devices ?? [];
}

function drawnBy(claims: readonly ResourceClaim[]): Sums {
  const sums: Sums = {};
  for (const { id, share, counters = {} } of claims.flatMap(devicesOf)) {
    const shares = Object.entries(share ?? {}).map(([name, amount]) => [`${id} ${name}`, amount]);
    add(add(sums, share ? Object.fromEntries(shares) : { [id]: 1 }), counters);
  }
  return sums;
}
