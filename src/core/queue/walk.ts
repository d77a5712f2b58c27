import type { Demand } from "../match/demand.ts";
import type { Quotas } from "../match/quotas.ts";
import { Backfill } from "./backfill.ts";
import type { Pass } from "./pass.ts";
import { type Shortfalls, StandingRefusal } from "./shortfalls.ts";
import type { Unrest } from "./unrest.ts";

/** So many at the front of the line are judged in every pass, so that each change of their reasons is news. */
const ALWAYS_JUDGED = 32;

/** Which demands of the line need a turn in one pass. Those far back that lack room as they did before need none. */
export class Walk {
  readonly #pass: Pass;
  readonly #shortfalls: Shortfalls;
  readonly #quotas: Quotas;
  readonly #unrest: Unrest;
  #seen = 0;

  constructor(pass: Pass, shortfalls: Shortfalls, quotas: Quotas, unrest: Unrest) {
    this.#pass = pass;
    this.#shortfalls = shortfalls;
    this.#quotas = quotas;
    this.#unrest = unrest;
  }

  *inOrder<D extends Demand>(line: Iterable<D>): Generator<D> {
    for (const demand of line) if (++this.#seen <= ALWAYS_JUDGED || !this.#isPassedOver(demand)) yield demand;
  }

  /**
   * Those that might backfill go last in their priority, and the shortest of them first. Those that are due a
   * reservation keep their turns, and so do those that lack room and might preempt.
   */
  *shortestFirst<D extends Demand>(line: Iterable<D>): Generator<D> {
    const pass = this.#pass;
    const isPassedOver = (demand: D): boolean => this.#seen > ALWAYS_JUDGED && this.#isPassedOver(demand);
    let backfill: Backfill<D> | undefined;
    for (const demand of line) {
      if (backfill?.priority !== demand.priority) {
        if (backfill) yield* backfill.turns(isPassedOver);
        backfill = new Backfill(demand.priority, pass.now);
      }
      const { verdict, limited } = demand;
      const turn = ++this.#seen;
      const ignored = pass.ignores(demand);
      if (ignored && turn > ALWAYS_JUDGED && !limited && verdict instanceof StandingRefusal) {
        this.#unrest.noteKeptOut();
        backfill.addRefused(demand, turn, verdict);
      } else if (!ignored && (pass.isDue(demand) || pass.lacksRoom(demand))) yield demand;
      else if (!isPassedOver(demand)) {
        if (!ignored && !demand.spec.elastic) pass.defer(demand);
        backfill.add(demand, turn);
      }
    }
    if (backfill) yield* backfill.turns(isPassedOver);
  }

  #isPassedOver(demand: Demand): boolean {
    const pass = this.#pass;
    const { verdict } = demand;
    if (verdict?.type !== "wait" || !verdict.shortfall || !pass.ignores(demand)) return false;
    // Past its tenant's limit, it may be due reserved quota, and more nodes would not help it.
    if (demand.limited && this.#quotas.excess(demand, pass.now)) return false;
    const out = this.#shortfalls.keepsOut(demand, verdict, pass.now);
    if (out) this.#unrest.noteKeptOut();
    return out;
  }
}
