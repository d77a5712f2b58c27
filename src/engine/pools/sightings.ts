import { ensure } from "../../core/base/collections.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Journal } from "../effects/journal.ts";
import type { QueueFigures } from "../ports/outside.ts";
import type { Sighting } from "../ports/records.ts";

/** Stands in the place of a namespace for a pool's own provider or monitor, whose word counts for everybody. */
export const PROVIDER = "";

/** For a queue of which only the length is known. */
export const ASSUMED_TASK_MS = MINUTE;

/** A sighting counts for as long as the wait that it saw, within these bounds. */
const [LEAST_LIFE_MS, MOST_LIFE_MS] = [HOUR, DAY];
/** Probes report every few seconds, and a sighting that says the same is not stored each time. */
const STEADY_MS = MINUTE;

/** What was last seen of the queue behind each pool. A probe is a tenant's own, so it speaks only to its namespace. */
export class Sightings {
  /** By pool, and then by namespace. */
  readonly #all = new Map<string, Map<string, Sighting>>();
  readonly #journal: Journal;

  constructor(stored: readonly Sighting[], journal: Journal) {
    this.#journal = journal;
    for (const sighting of stored) this.#of(sighting.pool).set(sighting.namespace, sighting);
  }

  /** The one that a gang in that namespace goes by. */
  for(pool: string, namespace: string, now: number): Sighting | undefined {
    return this.#current(pool, PROVIDER, now) ?? this.#current(pool, namespace, now);
  }

  /** Those that some gang goes by: the provider's, or else each namespace's, newest first. */
  inUse(pool: string, now: number): Sighting[] {
    const reported = this.#current(pool, PROVIDER, now);
    if (reported) return [reported];
    return [...this.#of(pool).values()].filter(({ until }) => until > now).sort((a, b) => b.at - a.at);
  }

  /** Figures without a queue take back what their source has said before. */
  report(pool: string, { queueSeconds, queueLength: length }: QueueFigures, at: number): void {
    const waitMs = queueSeconds === undefined ? length && length * ASSUMED_TASK_MS : queueSeconds * SECOND;
    const before = this.#current(pool, PROVIDER, at);
    if (waitMs !== undefined) this.#put({ pool, namespace: PROVIDER, waitMs, length, at });
    else if (before) this.#put(before, at);
  }

  /** Takes in what a probe has seen. */
  see(seen: Omit<Sighting, "until">): void {
    const { pool, namespace, waitMs, at } = seen;
    const before = this.#current(pool, namespace, at);
    if (!before || at - before.at >= STEADY_MS || Math.abs(waitMs - before.waitMs) >= STEADY_MS)
      this.#put(seen);
  }

  #put(seen: Omit<Sighting, "until">, until?: number): void {
    const { pool, namespace, at } = seen;
    const waitMs = Math.round(seen.waitMs);
    const sighting = {
      ...seen,
      waitMs,
      until: until ?? at + Math.min(MOST_LIFE_MS, Math.max(LEAST_LIFE_MS, waitMs)),
    };
    this.#of(pool).set(namespace, sighting);
    this.#journal.sightings.put(`${pool}/${namespace}`, sighting);
  }

  #current(pool: string, namespace: string, now: number): Sighting | undefined {
    const sighting = this.#of(pool).get(namespace);
    return sighting && sighting.until > now ? sighting : undefined;
  }

  #of(pool: string): Map<string, Sighting> {
    return ensure(this.#all, pool, () => new Map());
  }
}
