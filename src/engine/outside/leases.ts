import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { poolPod, poolRole } from "../../core/match/demand.ts";
import type { Labels } from "../../core/model/labels.ts";
import { type Booking, GRACE_MS } from "../../core/timeline/booking.ts";
import type { Allocations } from "../allocations.ts";
import type { Group } from "../group.ts";
import type { Journal } from "../journal.ts";
import { backoff } from "../ports/clock.ts";
import type { Grant } from "../ports/outside.ts";
import type { LeaseRecord, LeaseState } from "../ports/records.ts";
import type { Answer } from "./errands.ts";
import { BACKEND, type Pool, resourceOf } from "./pool.ts";
import type { Pools } from "./pools.ts";

/** Units of one pool that one attempt of a group has. Only a provider's has to be asked for, and given back. */
export class Lease {
  state: LeaseState;
  attributes: Labels;
  /** A call to its provider is under way. */
  busy = false;
  /** Once it is ending: the UIDs of pods that may still be using it. */
  users: readonly string[] = [];
  /** Tries to give it back that have failed, and when the next is due. */
  failures = 0;
  retryAt = 0;
  readonly pool: Pool;
  /** Missing if it was found ending after a restart. */
  readonly group: Group | undefined;
  readonly #terms: LeaseRecord;

  constructor(record: LeaseRecord, pool: Pool, group: Group | undefined) {
    this.#terms = record;
    this.state = record.state;
    this.attributes = record.attributes;
    this.pool = pool;
    this.group = group;
  }

  get id(): string {
    return this.#terms.id;
  }

  get count(): number {
    return this.#terms.count;
  }

  get leased(): boolean {
    return this.pool.spec.source.kind === "provider";
  }

  grant(): Grant {
    const { name, type, attributes } = this.pool.spec;
    return { pool: name, type, count: this.count, attributes: { ...attributes, ...this.attributes } };
  }

  record(): LeaseRecord {
    return { ...this.#terms, state: this.state, attributes: this.attributes };
  }
}

/** Every lease from its intent to its release. Each step is stored before it is acted on, so none can leak. */
export class Leases {
  readonly #byId = new Map<string, Lease>();
  readonly #ending = new Set<Lease>();
  readonly #pools: Pools;
  readonly #allocations: Allocations;
  readonly #journal: Journal;
  #made = 0;

  constructor(pools: Pools, allocations: Allocations, journal: Journal) {
    this.#pools = pools;
    this.#allocations = allocations;
    this.#journal = journal;
  }

  get(id: string): Lease | undefined {
    return this.#byId.get(id);
  }

  /** When a release is next to be tried again. */
  dueAfter(now: number): number {
    let next = Infinity;
    for (const { retryAt } of this.#ending) if (retryAt > now) next = Math.min(next, retryAt);
    return next;
  }

  /** Takes charge of pool units that the planner has booked. */
  open(booking: Booking, group: Group, now: number): void {
    const pool = this.#pools.get(booking.node.spec!.labels[BACKEND]!)!;
    const [uid] = group.members.keys();
    const lease = this.#register(pool, group, {
      // A pod's UID is unique across clusters; the rest tells attempts apart, across restarts too.
      id: `${uid}-${now.toString(36)}-${this.#made++}`,
      pool: pool.spec.name,
      count: booking.pod.role.requests[resourceOf(pool.spec.type)]!,
      groupId: group.id,
      attempt: group.attempt,
      namespace: group.namespace,
      state: pool.spec.source.kind === "provider" ? "intended" : "held",
      attributes: {},
    });
    this.#allocations.adopt(booking, group, lease.id);
    if (lease.state === "held") this.#hold(lease, now);
    this.#journal.saveLease(lease);
  }

  /**
   * @param group missing if the lease's attempt is over
   * @param users the pods that may still be using it then
   */
  restore(record: LeaseRecord, group: Group | undefined, users: readonly string[], now: number): void {
    const pool = this.#pools.get(record.pool);
    // Not even as a retired pool. It stays in the store, and is given back if its pool is configured again.
    if (!pool) return;
    const lease = this.#register(pool, group, record);
    const perpetual = group?.where(({ pod }) => pod.role.perpetual).length !== 0;
    const pod = { ...poolPod(poolRole(pool.spec.type, record.count, {}, perpetual)), uid: record.id };
    this.#allocations.chargeFor(group, pod, pool.nodeName, now);
    if (record.state !== "intended") this.#hold(lease, group?.startedAt ?? now);
    if (!group) this.end(lease, users, now);
  }

  /** Asks for the next lease that a group lacks, one at a time. True once it has them all. */
  acquire(group: Group): boolean {
    const next = group.leases.find(({ state }) => state === "intended");
    if (!next || next.busy) return !next;
    next.busy = true;
    const { id, count, pool } = next;
    this.#journal.send({
      type: "lease",
      pool: pool.spec.name,
      id,
      count,
      group: `${group.namespace}/${group.name}`,
    });
    return false;
  }

  granted(lease: Lease, attributes: Labels, now: number): void {
    lease.state = "held";
    lease.attributes = attributes;
    this.#hold(lease, now);
    this.#journal.saveLease(lease);
  }

  /** Its units stay booked until its users have gone, since a pod that is stopping still has its licence. */
  end(lease: Lease, users: readonly string[], now: number): void {
    const { group, pool, count, state } = lease;
    const { booking } = this.#allocations.get(lease.id)!;
    if (group) group.leases = group.leases.filter((other) => other !== lease);
    if (group && state === "held") {
      group.bill({ [resourceOf(pool.spec.type)]: count }, now - booking.start);
      this.#journal.saveGroup(group);
    }
    lease.state = "ending";
    lease.users = users;
    this.#ending.add(lease);
    this.#allocations.markLeaving(this.#allocations.get(lease.id)!, now + GRACE_MS);
    this.#journal.saveLease(lease);
  }

  /** Gives back the ending leases that nobody uses any more. */
  settle(now: number): void {
    for (const lease of this.#ending) {
      if (lease.busy || lease.retryAt > now) continue;
      if (lease.users.some((uid) => this.#allocations.get(uid)?.booking.leaving)) continue;
      lease.busy = true;
      if (lease.leased) this.#journal.send({ type: "release", pool: lease.pool.spec.name, id: lease.id });
      else this.#forget(lease);
    }
  }

  hearRelease({ id, reply }: Answer<"release">, now: number): void {
    const lease = this.#byId.get(id)!;
    lease.busy = false;
    if (reply) lease.retryAt = now + backoff(++lease.failures, SECOND, MINUTE);
    else this.#forget(lease);
  }

  #register(pool: Pool, group: Group | undefined, record: LeaseRecord): Lease {
    const lease = new Lease(record, pool, group);
    this.#byId.set(lease.id, lease);
    if (group) group.leases = [...group.leases, lease];
    return lease;
  }

  /** A provider counts a lease from the moment that it grants it. A monitor sees only checkouts. */
  #hold({ id, count, pool, leased }: Lease, since: number): void {
    pool.ledger.add(id, count, since);
    if (leased) pool.ledger.expect(id, since);
  }

  #forget(lease: Lease): void {
    lease.pool.ledger.remove(lease.id);
    this.#pools.outdate(lease.pool);
    this.#allocations.release(lease.id);
    this.#ending.delete(lease);
    this.#byId.delete(lease.id);
    this.#journal.dropLease(lease.id);
  }
}
