import type { Demand } from "../match/demand.ts";
import type { Slot } from "../match/matcher.ts";
import type { Estimate } from "../match/verdict.ts";
import type { PlannerParts } from "./parts.ts";
import { estimateOf, Promises } from "./promises.ts";

/** Where the demands behind the reservations would start, if each were given one in its turn. */
export class Forecasts {
  /** Those of the last round. */
  readonly slots = new Map<Demand, Slot>();
  /** One of those demands has left the line since, which calls for no pass. */
  outdated = false;
  readonly #parts: PlannerParts;

  constructor(parts: PlannerParts) {
    this.#parts = parts;
  }

  forget(demand: Demand): void {
    if (this.slots.delete(demand)) this.outdated = true;
  }

  /** Leaves the timeline as it was, once it is done or is left. */
  *round<D extends Demand>(demands: Iterable<D>, now: number): Generator<readonly [D, Estimate | undefined]> {
    const { timeline, matcher, strategy, promises } = this.#parts;
    const supposed = new Promises(timeline, matcher.quotas);
    const head = promises.nextAfter(now);
    let from = strategy.backfills || head === Infinity ? now : head;
    this.slots.clear();
    this.outdated = false;
    try {
      for (const demand of demands) {
        const slot = matcher.earliestAllowed(demand, now, from);
        const estimate = slot && estimateOf(slot, false);
        if (slot) {
          supposed.make("line", demand, slot);
          this.slots.set(demand, slot);
          if (!strategy.backfills) from = slot.at;
        }
        yield [demand, estimate];
      }
    } finally {
      supposed.withdrawAll();
    }
  }
}
