import { ensure, sum } from "../base/collections.ts";
import { Heap } from "../base/heap.ts";
import type { Demand } from "../match/demand.ts";
import { isStaying, type Owner } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { workOf } from "./orders.ts";
import { ownRankOf } from "./rights.ts";

interface Candidate {
  readonly owner: Owner;
  readonly rank: number;
  /** The work that it would lose, for each part of the room that the preemptor could use. */
  readonly price: number;
}

interface Order {
  readonly rest: Heap<Candidate>;
  /** Those that have been taken from it, and are not leaving. */
  readonly drawn: Set<Owner>;
}

/** The owners that could be evicted, the cheapest first. The preemptors of one pass share the work of sorting them. */
export class CheapestOwners {
  readonly #timeline: Timeline;
  /** By the part of the cluster that a preemptor wants. */
  readonly #orders = new Map<number, Order>();
  #now = -Infinity;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  *for({ roles }: Demand, now: number): Generator<Owner> {
    if (now !== this.#now) this.#orders.clear();
    this.#now = now;
    const share = sum(roles, ({ role, pods }) => this.#timeline.graph.share(role) * pods.length);
    // Preemptors of about one size can do with one order.
    const wanted = 2 ** Math.round(Math.log2(share));
    const { rest, drawn } = ensure(this.#orders, wanted, () => this.#order(wanted, now));
    for (const owner of drawn) {
      if (isStaying(owner)) yield owner;
      else drawn.delete(owner);
    }
    for (let next = rest.pop(); next; next = rest.pop())
      if (isStaying(next.owner) && drawn.add(next.owner)) yield next.owner;
  }

  #order(wanted: number, now: number): Order {
    const { graph, evictable } = this.#timeline;
    const candidates: Candidate[] = [];
    for (const priority of evictable.keys()) {
      for (const owner of evictable.get(priority)) {
        // Its first pod stands for the rest, which is close enough to know where to look.
        const [first] = owner.bookings;
        const share = first ? graph.share(first.pod.role) * owner.bookings.size : 0;
        if (first && share > 0)
          candidates.push({
            owner,
            rank: ownRankOf(owner),
            price: workOf(first, share, now) / Math.min(share, wanted),
          });
      }
    }
    const cheapest = (a: Candidate, b: Candidate): number =>
      a.rank - b.rank || a.price - b.price || b.owner.sequence - a.owner.sequence;
    return { rest: new Heap(cheapest, candidates), drawn: new Set() };
  }
}
