import { ensure } from "../base/collections.ts";
import { Heap } from "../base/heap.ts";
import type { Demand } from "../match/demand.ts";
import { Bucket, type Place, type Ticket } from "./bucket.ts";
import type { StandingRefusal } from "./shortfalls.ts";

const FIRST_BATCH = 16;
/** A bucket that never has room would otherwise keep groups in memory that have long gone. */
const PASSES_PER_PRUNING = 256;

interface Deferred<D> extends Place {
  readonly demand: D;
}

/** The demands of one priority that might backfill, to be tried the shortest first. */
export class Backfill<D extends Demand> {
  readonly priority: number;
  #passes = 0;
  #deferred: Deferred<D>[] = [];
  readonly #buckets = new Map<StandingRefusal, Bucket<D>>();

  constructor(priority: number) {
    this.priority = priority;
  }

  /** For this pass alone. */
  add(demand: D, turn: number): void {
    this.#deferred.push({ demand, ms: demand.expectedMs, turn });
  }

  /** For one that needs no turn while its refusal holds. It stays from pass to pass, for as long as its ticket is valid. */
  addRefused(demand: D, turn: number, refusal: StandingRefusal, ticket: Ticket): void {
    ensure(this.#buckets, refusal, () => new Bucket<D>(refusal)).add(demand, turn, ticket);
  }

  /** A few starts use up the room, and then most of the rest need not be sorted. */
  *turns(now: number, isPassedOver: (demand: D) => boolean): Generator<D> {
    let rest: (Deferred<D> | Bucket<D>)[] = this.#deferred;
    this.#deferred = [];
    const prunes = ++this.#passes % PASSES_PER_PRUNING === 0;
    for (const [refusal, bucket] of this.#buckets) {
      bucket.beginTurns(prunes);
      if (bucket.size > 0) rest.push(bucket);
      else this.#buckets.delete(refusal);
    }
    for (let batch = FIRST_BATCH; rest.length > 0; batch *= 2) {
      const heap = new Heap<Deferred<D> | Bucket<D>>(shortestFirst, rest);
      for (let left = batch; left > 0 && heap.peek(); ) {
        const next = heap.pop()!;
        if (next instanceof Bucket) {
          if (!next.advance(now)) continue;
          const isNext = shortestFirst(next, heap.peek() ?? next) <= 0;
          heap.push(next);
          if (!isNext) continue;
        }
        left--;
        yield next instanceof Bucket ? next.take() : next.demand;
      }
      rest = heap.items.filter((some) => some instanceof Bucket || !isPassedOver(some.demand));
    }
  }
}

function shortestFirst(a: Place, b: Place): number {
  return a.ms - b.ms || a.turn - b.turn;
}
