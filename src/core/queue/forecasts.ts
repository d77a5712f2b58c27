import type { Demand } from "../match/demand.ts";
import type { Slot } from "../match/matcher.ts";
import type { Estimate } from "../match/verdict.ts";
import { viewLater } from "../timeline/view.ts";
import { MOST_COMPRESSED } from "./far-back.ts";
import type { PlannerParts } from "./parts.ts";
import { estimateOf, Promises } from "./promises.ts";

/** Behind a long plan, a forecast that is still good is searched for again only once in so many rounds. */
const ROUNDS_PER_SEARCH = 8;

/** Where the demands behind the reservations would start, if each were given one in its turn. */
export class Forecasts {
  readonly #parts: PlannerParts;
  #slots = new Map<Demand, Slot>();
  #rounds = 0;

  constructor(parts: PlannerParts) {
    this.#parts = parts;
  }

  /** Those of the last round. */
  get slots(): ReadonlyMap<Demand, Slot> {
    return this.#slots;
  }

  /** Leaves the timeline as it was, once it is done or is left. */
  *round<D extends Demand>(demands: Iterable<D>, now: number): Generator<readonly [D, Estimate | undefined]> {
    const { timeline, matcher, strategy, promises } = this.#parts;
    const supposed = new Promises(timeline, matcher.quotas);
    const last = promises.all.size > MOST_COMPRESSED ? this.#slots : undefined;
    const head = promises.nextAfter(now);
    let from = strategy.backfills || head === Infinity ? now : head;
    let turn = this.#rounds++;
    this.#slots = new Map();
    try {
      for (const demand of demands) {
        const before = ++turn % ROUNDS_PER_SEARCH === 0 ? undefined : last?.get(demand);
        const slot =
          (before && before.at > from && this.#standing(demand, before, now)) ||
          matcher.earliestAllowed(demand, now, from);
        const estimate = slot && estimateOf(slot, false);
        if (slot) {
          supposed.make("line", demand, slot);
          this.#slots.set(demand, slot);
          if (!strategy.backfills) from = slot.at;
        }
        yield [demand, estimate];
      }
    } finally {
      supposed.withdrawAll();
    }
  }

  #standing(demand: Demand, { at, placement }: Slot, now: number): Slot | undefined {
    const { timeline, matcher } = this.#parts;
    if (demand.spec.owner.account?.excess(matcher.quotas.placed(demand, placement), now, at))
      return undefined;
    const again = matcher.placer.verify(demand, viewLater(timeline, at, demand.clearUntil(at)), placement);
    return again && { at, placement: again };
  }
}
