import { SetMap } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { AllocatedDevice, ClaimAllocation } from "../../core/model/devices.ts";
import { makeRole } from "../../core/model/specs.ts";
import { makeOwner } from "../../core/timeline/booking.ts";
import type { Groups } from "../group/groups.ts";
import type { Member } from "../group/member.ts";
import type { ResourceClaim } from "../ports/cluster.ts";
import type { Allocations } from "./allocations.ts";

/** A write that has had no answer by then is taken not to land. */
const LATE_WRITE_MS = 30 * SECOND;

type Allocated = ResourceClaim & Required<Pick<ResourceClaim, "allocation">>;

/**
 * The cluster's ResourceClaims. A device is taken for as long as any claim lists it. It is booked with the claim's pods
 * while some have room, so that it is planned to end and can be preempted with them, and otherwise by itself.
 */
export class ResourceClaims {
  /** By UID: the pod for which a shared claim was last written. */
  readonly writers = new Map<string, string>();
  /** Of the bookings of those that are booked by themselves. */
  readonly owner = makeOwner({ priority: 0, sequence: 0, evictable: false, preemptible: false });
  readonly #allocations: Allocations;
  readonly #groups: Groups;
  readonly #byUid = new Map<string, ResourceClaim>();
  /** The allocated ones, by each of their pods' UIDs, and by each of their devices and counters. */
  readonly #byUser = new SetMap<string, Allocated>();
  readonly #byStock = new SetMap<string, Allocated>();
  /** Claims that may yet be allocated for a pod that has gone. */
  readonly #doubtful = new Map<string, { readonly claim: Allocated; readonly until: number }>();
  readonly #changedClaims = new Set<string>();
  readonly #changedPods = new Set<string>();

  constructor(allocations: Allocations, groups: Groups) {
    this.#allocations = allocations;
    this.#groups = groups;
    allocations.onChange = (uid) => {
      for (const claim of this.#byUser.get(uid)) this.#changedClaims.add(claim.uid);
    };
  }

  /** The claim behind one of a member's allocations. */
  of({ pod }: Member, { claim }: ClaimAllocation): ResourceClaim | undefined {
    return this.#byUid.get(pod.resourceClaims?.get(claim) ?? "");
  }

  reservedFor(podUid: string): ReadonlySet<Allocated> {
    return this.#byUser.get(podUid);
  }

  /** Whether any claim but that one has any of these devices, or draws on any of their counters. */
  isContested({ devices }: Pick<ClaimAllocation, "devices">, own: ResourceClaim | undefined): boolean {
    return stocksOf(devices).some((stock) => {
      const [first, second] = this.#byStock.get(stock);
      return second !== undefined || (first !== undefined && first !== own);
    });
  }

  /** The allocated claims that have any of these devices, or draw on any of their counters. */
  competingFor(devices: readonly AllocatedDevice[]): Allocated[] {
    return [...new Set([...new Set(stocksOf(devices))].flatMap((stock) => [...this.#byStock.get(stock)]))];
  }

  observe(uid: string, claim: ResourceClaim | undefined): void {
    const before = this.#byUid.get(uid);
    if (claim) this.#byUid.set(uid, claim);
    else this.#byUid.delete(uid);
    if (!claim || claim.users.includes(this.writers.get(uid) ?? "")) this.writers.delete(uid);
    if (!claim || claim.allocation) this.#doubtful.delete(uid);
    if (isAllocated(before)) this.#index(before, "delete");
    if (isAllocated(claim)) this.#index(claim, "add");
    for (const id of isAllocated(claim) ? claim.users.map((user) => standInId(user, claim.allocation)) : [])
      if (this.#doubtful.delete(id)) this.#changedClaims.add(id);
    this.#changedClaims.add(uid);
  }

  /** For a member that has gone unbound: its devices stay booked while their allocation may still land. */
  expectLateWrites(member: Member, now: number): void {
    const { pod, placement } = member;
    for (const allocation of placement?.step === "committed" ? [] : (placement?.devices ?? [])) {
      const claim = this.of(member, allocation) ?? this.#unseen(pod, allocation);
      if (!claim || claim.allocation) continue;
      const written = { ...claim, allocation, node: placement?.node, users: [pod.uid] };
      this.#doubtful.set(claim.uid, { claim: written, until: now + LATE_WRITE_MS });
      this.#changedClaims.add(claim.uid);
    }
  }

  /** Stands in for a claim that Berth makes itself, until the watch shows that. */
  #unseen({ uid, namespace }: Member["pod"], allocation: ClaimAllocation): ResourceClaim | undefined {
    const signature = signatureOf(allocation);
    const isShown = [...this.#byUser.get(uid)].some((claim) => signatureOf(claim.allocation) === signature);
    return isShown
      ? undefined
      : { uid: standInId(uid, allocation), namespace, name: allocation.claim, users: [], version: "" };
  }

  get unsettled(): boolean {
    return this.#doubtful.size + this.#changedClaims.size + this.#changedPods.size > 0;
  }

  /** Brings the bookings up to date, and returns the claims that have changed, and the UIDs of the pods that they concern. */
  settle(now: number): { claims: ResourceClaim[]; pods: string[] } {
    for (const [uid, { until }] of this.#doubtful)
      if (until <= now && this.#doubtful.delete(uid)) this.#changedClaims.add(uid);
    for (const uid of this.#changedClaims) this.#settleClaim(uid, now);
    const claims = [...this.#changedClaims].flatMap((uid) => this.#byUid.get(uid) ?? []);
    this.#changedClaims.clear();
    const pods = [...this.#changedPods];
    this.#changedPods.clear();
    for (const uid of pods) this.#settlePod(uid);
    return { claims, pods };
  }

  #index(claim: Allocated, change: "add" | "delete"): void {
    for (const stock of stocksOf(claim.allocation.devices)) this.#byStock[change](stock, claim);
    for (const user of claim.users) {
      this.#byUser[change](user, claim);
      this.#changedPods.add(user);
    }
  }

  #settleClaim(uid: string, now: number): void {
    const allocations = this.#allocations;
    const claim = this.#doubtful.get(uid)?.claim ?? this.#byUid.get(uid);
    for (const user of claim?.users ?? []) this.#changedPods.add(user);
    const since = allocations.get(uid)?.start ?? now;
    allocations.release(uid);
    if (!isAllocated(claim) || this.#payerOf(claim) !== undefined) return;
    // Kubernetes frees a claim when the last of its pods ends, and never one that is reserved for none.
    const perpetual = claim.users.length === 0;
    const role = makeRole({ requests: {}, perpetual, nodeRules: {} });
    const pod = { uid, namespace: claim.namespace, name: claim.name, labels: {}, role };
    const devices = [{ ...claim.allocation, claim: claim.name }];
    allocations.charge(pod, claim.node ?? "", this.owner, since, { deadline: undefined }, now, devices);
    if (!perpetual) allocations.expectGone(uid, since, now);
  }

  /** A pod has what its claims say, and what Berth has chosen for those that say nothing yet. */
  #settlePod(uid: string): void {
    const booked = this.#allocations.get(uid);
    if (!booked) return;
    const reserved = this.#byUser.get(uid);
    const { member } = this.#groups.find(uid) ?? {};
    const isUnwritten = (allocation: ClaimAllocation): boolean => {
      const claim = member && this.of(member, allocation);
      return !(isAllocated(claim) && reserved.has(claim));
    };
    const devices = [
      ...Array.from(reserved, (claim) => ({
        ...claim.allocation,
        claim: claim.name,
        follows: this.#payerOf(claim) !== uid,
      })),
      ...(member?.placement?.devices?.filter(isUnwritten) ?? []),
    ];
    if (summaryOf(devices) !== summaryOf(booked.devices ?? [])) this.#allocations.amend(uid, { devices });
  }

  #payerOf({ users }: ResourceClaim): string | undefined {
    return users.find((user) => this.#allocations.get(user));
  }
}

/** The same for two allocations of the same devices, and the same shares of them. */
export function signatureOf({ devices }: Pick<ClaimAllocation, "devices">): string {
  return devices
    .map(({ id, share = {} }) => `${id} ${Object.entries(share).sort()}`)
    .sort()
    .join();
}

function standInId(podUid: string, allocation: Pick<ClaimAllocation, "devices">): string {
  return `${podUid} ${signatureOf(allocation)}`;
}

function summaryOf(allocations: readonly ClaimAllocation[]): string {
  return allocations
    .map((some) => `${signatureOf(some)} ${Boolean(some.follows)}`)
    .sort()
    .join();
}

function isAllocated(claim: ResourceClaim | undefined): claim is Allocated {
  return claim?.allocation !== undefined;
}

function stocksOf(devices: readonly AllocatedDevice[]): string[] {
  return devices.flatMap(({ id, counters = {}, admin }) => (admin ? [] : [id, ...Object.keys(counters)]));
}
