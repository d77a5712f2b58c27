import { SetMap } from "../../core/base/collections.ts";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { poolPod, poolRole } from "../../core/match/demand.ts";
import type { Labels } from "../../core/model/labels.ts";
import { type Lifetime, lifetimeOf } from "../../core/model/specs.ts";
import { type Booking, makeOwner, type Owner } from "../../core/timeline/booking.ts";
import type { Allocations } from "../cluster/allocations.ts";
import type { RunTime } from "../cluster/planned-end.ts";
import type { Journal } from "../effects/journal.ts";
import type { Group } from "../group/group.ts";
import type { Member } from "../group/member.ts";
import { backoff } from "../ports/clock.ts";
import type { Failure, Grant } from "../ports/outside.ts";
import type { LeaseRecord } from "../ports/records.ts";
import { leaseId } from "./lease-id.ts";
import type { Pool } from "./pool.ts";
import type { Pools } from "./pools.ts";

/** Units of one pool that one attempt of a group has. Only a provider's has to be asked for, and given back. */
export class Lease {
  terms: LeaseRecord;
  /** A call to its provider is under way. */
  busy = false;
  /** It was adopted, and no pod is bound under it before its provider has been asked for its attributes. */
  awaitsList = false;
  readonly pool: Pool;

  constructor(terms: LeaseRecord, pool: Pool) {
    this.terms = terms;
    this.pool = pool;
  }

  grant(): Grant {
    const { name, type, attributes } = this.pool.spec;
    return {
      pool: name,
      type,
      count: this.terms.count,
      ...(this.pool.leased && { lease: this.terms.id }),
      attributes: { ...attributes, ...this.terms.attributes },
    };
  }

  record(): LeaseRecord {
    return this.terms;
  }
}

/** A gang's lease is for all of its pods, and a task's for that task alone. */
export function serves({ users }: LeaseRecord, { pod }: Member): boolean {
  return users?.includes(pod.uid) ?? true;
}

/** A lease on its way back. */
interface Return {
  failures: number;
  retryAt: number;
}

/** Whose a lease's booking is, and what its end is planned by. */
interface Tenure {
  readonly owner: Owner | undefined;
  readonly runTime: RunTime;
  readonly lifetime: Lifetime;
}

/** Every lease from its intent to its release. Each step is stored before it is acted on, so none can leak. */
export class Leases {
  /** What this Berth signs its leases with, once the cluster has said. */
  installation: string | undefined;
  readonly #byId = new Map<string, Lease>();
  /** Those of the present attempts, in the order in which they are asked for. */
  readonly #byGroup = new SetMap<LeaseRecord["groupId"], Lease>();
  readonly #returns = new Map<Lease, Return>();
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

  of(groupId: number): Lease[] {
    return [...this.#byGroup.get(groupId)];
  }

  /** When a release is next to be tried again. */
  dueAfter(now: number): number {
    let next = Infinity;
    for (const { retryAt } of this.#returns.values()) if (retryAt > now) next = Math.min(next, retryAt);
    return next;
  }

  newId(group: Group, now: number): string {
    const [podUid] = group.members.keys();
    return leaseId(`${podUid}`, `${now.toString(36)}-${this.#made++}`, this.installation);
  }

  /** Takes charge of a pool's units that the planner has booked. They last for as long as the attempt does, or the task. */
  open(booking: Booking, group: Group, owner: Owner, runTime: RunTime, now: number, task?: string): void {
    const pool = this.#pools.onNode(booking.node);
    const id = this.newId(group, now);
    const lease = this.#register(pool, {
      id,
      pool: pool.spec.name,
      count: pool.unitsOf(booking),
      groupId: group.id,
      attempt: group.facts.attempt,
      namespace: group.namespace,
      state: pool.leased ? "intended" : "held",
      since: now,
      users: task === undefined ? undefined : [task],
      attributes: {},
    });
    this.#allocations.adopt(booking, runTime, { pod: { ...booking.pod, uid: id }, owner });
    this.#journal.leases.save(id, lease);
  }

  /** A lease whose pool is unknown stays in the store, and is given back if its pool is configured again. */
  restore(record: LeaseRecord, tenure: Tenure, now: number): Lease | undefined {
    const pool = this.#pools.get(record.pool);
    return pool && this.#book(pool, record, tenure, now);
  }

  /** Takes charge of units that are in use, and that the store does not know of. */
  adopt(pool: Pool, terms: Omit<LeaseRecord, "pool" | "state">, tenure: Tenure, now: number): Lease {
    const lease = this.#book(pool, { ...terms, pool: pool.spec.name, state: "held" }, tenure, now);
    this.#journal.leases.save(terms.id, lease);
    return lease;
  }

  /** Ends a lease that the store does not know of, and that no gang needs. */
  giveBack(
    pool: Pool,
    terms: Pick<LeaseRecord, "id" | "count" | "namespace">,
    users: readonly string[],
    now: number,
  ): void {
    const record = { ...terms, groupId: undefined, attempt: undefined, since: now, attributes: {} };
    const tenure = { owner: undefined, runTime: { deadline: undefined }, lifetime: lifetimeOf([]) };
    this.end(this.adopt(pool, record, tenure, now), users, now);
  }

  /** Gives an adopted lease the attributes that its provider lists. */
  describe(lease: Lease, attributes: Labels): void {
    const isBare = (labels: Labels): boolean => Object.keys(labels).length === 0;
    if (lease.terms.state === "held" && isBare(lease.terms.attributes) && !isBare(attributes))
      this.#update(lease, { attributes });
  }

  /** Lets the pool's adopted leases be used, once their provider's list has come or failed to. Returns them. */
  resume(pool: Pool): Lease[] {
    const waiting = [...this.#byId.values()].filter((lease) => lease.pool === pool && lease.awaitsList);
    for (const lease of waiting) lease.awaitsList = false;
    return waiting;
  }

  /** Asks for the next lease that a group lacks, one at a time. True once it has them all. */
  acquire({ id: groupId, namespace, name }: Group): boolean {
    const own = this.of(groupId);
    if (own.some(({ awaitsList }) => awaitsList)) return false;
    const next = own.find(({ terms }) => terms.state === "intended");
    if (!next || next.busy) return !next;
    next.busy = true;
    const { id, count, pool } = next.terms;
    this.#journal.requests.push({ type: "lease", pool, id, count, group: `${namespace}/${name}` });
    return false;
  }

  granted(lease: Lease, attributes: Labels, now: number): void {
    this.#update(lease, { state: "held", attributes });
    this.#count(lease, now);
  }

  /** The units stay booked until their users have gone, since a pod that is stopping still has its licence. */
  end(lease: Lease, users: readonly string[], now: number): void {
    this.#byGroup.delete(lease.terms.groupId, lease);
    this.#returns.set(lease, { failures: 0, retryAt: now });
    this.#allocations.markLeaving(lease.terms.id, now);
    this.#update(lease, { state: "ending", users });
  }

  /** Gives back the ending leases that nobody uses any more. */
  settle(now: number): void {
    for (const [lease, { retryAt }] of this.#returns) {
      const { id, pool, users = [] } = lease.terms;
      if (lease.busy || retryAt > now || this.#allocations.leaveWith(id, users, now)) continue;
      lease.busy = true;
      if (lease.pool.leased) this.#journal.requests.push({ type: "release", pool, id });
      else this.#forget(lease);
    }
  }

  released(lease: Lease, failure: Failure | undefined, now: number): void {
    const pending = this.#returns.get(lease);
    if (pending && failure) pending.retryAt = now + backoff(++pending.failures, SECOND, MINUTE);
    else this.#forget(lease);
  }

  #book(pool: Pool, record: LeaseRecord, { owner, runTime, lifetime }: Tenure, now: number): Lease {
    const pod = { ...poolPod(poolRole(pool.spec.type, record.count, {}, lifetime)), uid: record.id };
    const nobody = { priority: 0, sequence: 0, evictable: false, preemptible: false };
    this.#allocations.charge(pod, pool.nodeName, owner ?? makeOwner(nobody), record.since, runTime, now);
    return this.#register(pool, record);
  }

  #register(pool: Pool, record: LeaseRecord): Lease {
    const lease = new Lease(record, pool);
    this.#byId.set(record.id, lease);
    this.#byGroup.add(record.groupId, lease);
    if (record.state !== "intended") this.#count(lease, record.since);
    return lease;
  }

  #update(lease: Lease, changes: Partial<LeaseRecord>): void {
    lease.terms = { ...lease.terms, ...changes };
    this.#journal.leases.save(lease.terms.id, lease);
  }

  /** A provider counts a lease from the moment that it grants it. A monitor sees only checkouts. */
  #count({ terms: { id, count }, pool }: Lease, since: number): void {
    pool.ledger.add(id, count, since);
    if (pool.leased) pool.ledger.expect(id, since);
  }

  #forget(lease: Lease): void {
    const { id } = lease.terms;
    lease.pool.ledger.remove(id);
    this.#pools.outdate(lease.pool);
    this.#allocations.release(id);
    this.#returns.delete(lease);
    this.#byId.delete(id);
    this.#journal.leases.delete(id);
  }
}
