import type { Logger } from "pino";
import { DAY } from "../core/base/duration.ts";
import type { Labels } from "../core/model/labels.ts";
import { Ledger } from "../core/quota/ledger.ts";
import type { Availability, ListedLease } from "../engine/ports/outside.ts";
import { Problem } from "../http/problem.ts";
import { queueOf } from "../http/queue-figures.ts";
import { KeyedQueue } from "./keyed-queue.ts";
import type { LeaseStore } from "./lease-store.ts";
import { type Freshness, type Lease, type Reading, SETTLES_WITHIN_MS, type Supply } from "./supply.ts";

const REMEMBER_MS = 7 * DAY;

/** The states in which a lease takes up units. */
const COUNTED: readonly Lease["state"][] = ["intended", "held", "ending"];

type Terms = Pick<Lease, "id" | "owner" | "count" | "group">;

/** Lends one feature's units. Calls about one id take turns, so a release waits for a slow grant and undoes it. */
export class LeaseManager {
  readonly #supply: Supply;
  readonly #store: LeaseStore;
  readonly #log: Logger;
  readonly #counted = new Map<string, Lease>();
  readonly #ledger = new Ledger();
  readonly #queue = new KeyedQueue();
  #observed: Reading | undefined;

  static async open(supply: Supply, store: LeaseStore, log: Logger): Promise<LeaseManager> {
    const manager = new LeaseManager(supply, store, log);
    for (const lease of await store.list(...COUNTED)) manager.#count(lease);
    return manager;
  }

  private constructor(supply: Supply, store: LeaseStore, log: Logger) {
    this.#supply = supply;
    this.#store = store;
    this.#log = log;
  }

  async availability(owner: string): Promise<Availability> {
    await this.#store.requireCurrent();
    const reading = await this.#read("recent");
    const { total, lost = [] } = reading;
    const theirs = lost.filter((id) => this.#counted.get(id)?.owner === owner);
    return { total, inUse: this.#inUse, ...(theirs.length > 0 && { lost: theirs }), ...queueOf(reading) };
  }

  /** Those that the client has not released, oldest first. One that is still being granted counts. */
  async leases(owner: string): Promise<ListedLease[]> {
    await this.#store.requireCurrent();
    return [...this.#counted.values()]
      .filter((lease) => lease.owner === owner && lease.state !== "ending")
      .map(({ id, count, group, attributes }) => ({ id, count, group, attributes }));
  }

  lease(terms: Terms): Promise<Labels> {
    return this.#queue.take(terms.id, async () => {
      const lease = (await this.#find(terms)) ?? (await this.#admit(terms));
      if (lease.state !== "intended" && lease.state !== "held")
        throw new Problem(409, "this lease has ended");
      if (lease.count !== terms.count) throw new Problem(409, `this lease has a count of ${lease.count}`);
      return lease.state === "held" ? lease.attributes : this.#acquire(lease);
    });
  }

  release(id: string, owner: string): Promise<void> {
    return this.#queue.take(id, async () => {
      const lease = await this.#find({ id, owner });
      if (!lease) await this.#closeUnknown(id, owner);
      else if (COUNTED.includes(lease.state)) await this.#end(lease);
    });
  }

  /** Finishes what failures and crashes have left half done, in case the client never asks again. */
  async tidy(): Promise<void> {
    await this.#store.requireCurrent();
    for (const { id } of await this.#store.list("intended", "ending", "released")) {
      await this.#queue
        .take(id, async () => {
          // Read again, since the lease may have moved on while this waited its turn.
          const lease = await this.#store.find(id);
          if (lease) await this.#settle(lease);
        })
        .catch((err) => this.#log.warn({ err, lease: id }, "cannot give a lease back yet"));
    }
    await this.#store.forgetClosed(Date.now() - REMEMBER_MS);
  }

  idle(): Promise<void> {
    return this.#queue.idle();
  }

  get #inUse(): number {
    return this.#ledger.outside + this.#ledger.own;
  }

  async #read(freshness: Freshness): Promise<Reading> {
    const held = [...this.#counted.values()].filter(({ state }) => state === "held");
    const reading = await this.#supply.read(freshness, held);
    // Seen again after a release, a reading would pass that job's checkout off as someone else's.
    const seen = reading.asOf === this.#observed?.asOf && reading.inUse === this.#observed.inUse;
    if (!seen) this.#ledger.observe(reading.inUse, reading.asOf);
    this.#observed = reading;
    return reading;
  }

  async #find({ id, owner }: Pick<Lease, "id" | "owner">): Promise<Lease | undefined> {
    const lease = this.#counted.get(id) ?? (await this.#store.find(id));
    if (lease && lease.owner !== owner) throw new Problem(403, "this lease is another client's");
    return lease;
  }

  async #admit(terms: Terms): Promise<Lease> {
    const { total } = await this.#read("fresh");
    // Nothing is awaited between this check and the count, so the last seat goes to one caller.
    const free = Math.max(0, total - this.#inUse);
    if (terms.count > free) throw new Problem(409, `${terms.count} wanted, and ${free} of ${total} free`);
    return this.#count({ ...terms, state: "intended", since: Date.now(), attributes: {} });
  }

  /** After any failure but a refusal the outcome is unknown, so the lease stays intended and counted. */
  async #acquire(lease: Lease): Promise<Labels> {
    // An intent is stored for the sake of the outside call, and a commit waits for the disk.
    if (this.#supply.acquire) await this.#move(lease, "intended");
    try {
      const attributes = (await this.#supply.acquire?.(lease)) ?? {};
      await this.#move({ ...lease, attributes }, "held");
      return attributes;
    } catch (error) {
      if (error instanceof Problem && error.status === 409) await this.#end(lease);
      throw error;
    }
  }

  async #end(lease: Lease): Promise<void> {
    if (!this.#supply.release) return this.#move(lease, "closed");
    await this.#move(lease, "ending");
    await this.#supply.release(lease);
    await this.#move(lease, "released");
  }

  async #closeUnknown(id: string, owner: string): Promise<void> {
    await this.#supply.releaseUnknown?.(id);
    // The lease's PUT may still be on the way, and must find it closed.
    await this.#move({ id, owner, count: 0, group: "", attributes: {} }, "closed");
  }

  async #settle(lease: Lease): Promise<void> {
    const settled = lease.since + SETTLES_WITHIN_MS <= Date.now();
    if (lease.state === "ending" || (lease.state === "intended" && settled)) return this.#end(lease);
    if (lease.state !== "released" || !settled) return;
    // What was still being made when it was first given back has appeared by now.
    await this.#supply.release?.(lease);
    await this.#move(lease, "closed");
  }

  async #move(terms: Omit<Lease, "state" | "since">, state: Lease["state"]): Promise<void> {
    const lease = { ...terms, state, since: Date.now() };
    await this.#store.save(lease);
    this.#count(lease);
    const { id, owner, group, count } = lease;
    this.#log.info({ lease: id, client: owner, group, count }, `lease ${state}`);
  }

  #count(lease: Lease): Lease {
    const { id, count, state, since } = lease;
    if (COUNTED.includes(state)) {
      this.#counted.set(id, lease);
      this.#ledger.add(id, count, since);
      if (state === "held") this.#ledger.expect(id, since + this.#supply.showsWithinMs);
    } else {
      this.#counted.delete(id);
      this.#ledger.remove(id);
    }
    return lease;
  }
}
