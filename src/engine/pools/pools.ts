import { groupBy } from "../../core/base/collections.ts";
import { MINUTE } from "../../core/base/duration.ts";
import { isPlanned, type Node } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { Nodes } from "../cluster/nodes.ts";
import type { Journal } from "../effects/journal.ts";
import type { OutsideReply } from "../effects/outside-request.ts";
import type { QueueFigures } from "../ports/outside.ts";
import type { Figures, FiguresRecord, Sighting } from "../ports/records.ts";
import type { PoolSpec } from "../ports/settings.ts";
import type { PoolView } from "../ports/view.ts";
import { BACKEND, Pool } from "./pool.ts";
import { PROVIDER, Sightings } from "./sightings.ts";

/** Whoever asks what fits is likely to submit or hold it next. */
const INTEREST_MS = MINUTE;

/** Keeps each pool's capacity on the timeline, and asks providers for as long as their pools are wanted. */
export class Pools {
  /** When a pool is next to be asked about, or goes stale. */
  dueAt = Infinity;
  readonly sightings: Sightings;
  readonly #byName: ReadonlyMap<string, Pool>;
  readonly #byType: ReadonlyMap<string, readonly Pool[]>;
  readonly #published = new Map<Pool, number | undefined>();
  readonly #timeline: Timeline;
  readonly #nodes: Nodes;
  readonly #journal: Journal;

  constructor(
    specs: readonly PoolSpec[],
    timeline: Timeline,
    nodes: Nodes,
    journal: Journal,
    seen: readonly Sighting[],
  ) {
    this.sightings = new Sightings(seen, journal);
    const pools = specs.map((spec) => new Pool(spec));
    this.#byName = new Map(pools.map((pool) => [pool.spec.name, pool]));
    this.#byType = groupBy(pools, ({ spec }) => spec.type);
    this.#timeline = timeline;
    this.#nodes = nodes;
    this.#journal = journal;
    for (const pool of pools) timeline.setNode(pool.nodeName, pool.node(undefined));
  }

  get(name: string): Pool | undefined {
    return this.#byName.get(name);
  }

  all(): Pool[] {
    return [...this.#byName.values()];
  }

  /** The pool that the planner knows as that node. */
  onNode({ name, spec }: Node): Pool {
    const pool = this.get(spec?.labels[BACKEND] ?? "");
    if (!pool) throw new Error(`${name} is no pool`);
    return pool;
  }

  ofType(type: string): readonly Pool[] {
    return this.#byType.get(type) ?? [];
  }

  views(now: number): PoolView[] {
    return Array.from(this.#byName.values(), (pool) => {
      let booked = 0;
      for (const booking of this.#timeline.graph.node(pool.nodeName).bookings)
        if (!isPlanned(booking) && booking.cause !== "outage") booked += pool.unitsOf(booking);
      const queues = this.sightings.inUse(pool.spec.name, now).map(({ waitMs, length, at, namespace }) => ({
        waitMs,
        length,
        at,
        namespace: namespace === PROVIDER ? undefined : namespace,
      }));
      return { ...pool.view(now, booked), queues };
    });
  }

  /** Has the pool's provider asked again at once, if it has one and the pool is wanted. */
  outdate(pool: Pool): void {
    if (pool.pollAt === Infinity) pool.outdated = true;
    else pool.pollAt = -Infinity;
  }

  /** Has the providers of these types asked for a while. True once each has answered, or failed to. */
  inquire(types: readonly string[], now: number): boolean {
    const pools = types.flatMap((type) => this.ofType(type)).filter(({ leased }) => leased);
    for (const pool of pools) pool.wantedUntil = now + INTEREST_MS;
    return pools.every(({ staleAt, fault }) => staleAt > now || fault !== undefined);
  }

  /** Takes in new figures. They are stored, so that a restart neither closes the pool nor counts Berth's units twice. */
  observe(name: string, figures: Figures & QueueFigures): void {
    const pool = this.get(name);
    if (!pool) return;
    const { total, inUse, at } = figures;
    pool.observe({ total, inUse, at });
    this.sightings.report(name, figures, at);
    this.#journal.figures.put(name, { pool: name, total, inUse, at, ...pool.ledger.balance });
  }

  /** To be called once the pool's leases are back. */
  restore({ pool: name, total, inUse, at, ...balance }: FiguresRecord): void {
    const pool = this.get(name);
    if (!pool || pool.spec.source.kind === "fixed") return;
    pool.figures = { total, inUse, at };
    if (pool.spec.source.kind === "provider") pool.pollAt = at + pool.spec.source.pollMs;
    pool.ledger.resume(balance);
  }

  polled({ pool: name, askedAt, reply }: OutsideReply<"poll">, now: number): void {
    const pool = this.get(name);
    if (!pool) return;
    const { source } = pool.spec;
    pool.pollAt = pool.outdated || source.kind !== "provider" ? now : now + source.pollMs;
    pool.outdated = false;
    if ("failure" in reply) pool.fault = reply.failure;
    else this.observe(name, { ...reply, at: askedAt });
  }

  /** Brings the timeline up to date with the figures. */
  publish(now: number): void {
    for (const pool of this.#byName.values()) {
      const capacity = pool.capacity(now);
      if (capacity === this.#published.get(pool)) continue;
      this.#published.set(pool, capacity);
      // A provider that nobody has asked has not gone silent.
      const silent = capacity === undefined && (pool.fault !== undefined || !pool.leased);
      this.#nodes.set(pool.nodeName, { ...pool.node(capacity), downSince: silent ? now : undefined }, now);
    }
  }

  /** @param asksFor whether any waiting group or hold wants a pool of the type */
  poll(now: number, asksFor: (type: string) => boolean): void {
    this.dueAt = Infinity;
    for (const pool of this.#byName.values()) {
      const { name, type, source } = pool.spec;
      if (pool.staleAt > now) this.dueAt = Math.min(this.dueAt, pool.staleAt);
      // A pool with leases is asked too, since that is how a lost one is heard of.
      if (source.kind !== "provider" || !(asksFor(type) || pool.ledger.own > 0 || pool.wantedUntil > now)) {
        if (pool.pollAt !== Infinity) pool.pollAt = -Infinity;
        continue;
      }
      if (pool.pollAt <= now) {
        pool.pollAt = Infinity;
        this.#journal.requests.push({ type: "poll", pool: name, askedAt: now });
      }
      this.dueAt = Math.min(this.dueAt, pool.pollAt);
    }
  }
}
