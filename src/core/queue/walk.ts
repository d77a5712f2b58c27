import { Heap } from "../base/heap.ts";
import type { Demand } from "../match/demand.ts";
import type { Quotas } from "../match/quotas.ts";
import type { Pass } from "./pass.ts";
import { type Shortfalls, StandingRefusal } from "./shortfalls.ts";
import type { Unrest } from "./unrest.ts";

/** So many at the front of the line are judged in every pass, so that each change of their reasons is news. */
const ALWAYS_JUDGED = 32;
const FIRST_BATCH = 16;

/** A demand that might backfill, with all that it takes to sort it or to pass it over. */
interface Deferred<D> {
  readonly demand: D;
  readonly ms: number;
  /** Its place in line, which breaks ties. */
  readonly turn: number;
  readonly until: number;
  /** Set if a count of room is all that decides whether it needs a turn. */
  readonly refusal: StandingRefusal | undefined;
}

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
    let deferred: Deferred<D>[] = [];
    for (const demand of line) {
      if (deferred[0] && deferred[0].demand.priority !== demand.priority) {
        yield* this.#backfill(deferred);
        deferred = [];
      }
      if (++this.#seen > ALWAYS_JUDGED && this.#isPassedOver(demand)) continue;
      const ignored = pass.ignores(demand);
      if (!ignored && (pass.isDue(demand) || pass.lacksRoom(demand))) {
        yield demand;
        continue;
      }
      if (!ignored && !demand.spec.elastic) pass.defer(demand);
      const { expectedMs: ms, verdict, limited } = demand;
      const refusal = ignored && !limited && verdict instanceof StandingRefusal ? verdict : undefined;
      deferred.push({ demand, ms, turn: this.#seen, until: demand.leastUntil(pass.now), refusal });
    }
    yield* this.#backfill(deferred);
  }

  /** A few starts use up the room, and then most of the rest need not be sorted. */
  *#backfill<D extends Demand>(deferred: Deferred<D>[]): Generator<D> {
    const needsTurn = ({ demand, refusal, until }: Deferred<D>): boolean =>
      !(refusal ? this.#noted(refusal.holds(this.#pass.now, until)) : this.#isPassedOver(demand));
    for (let batch = FIRST_BATCH; deferred.length > 0; batch *= 2) {
      const heap = new Heap<Deferred<D>>((a, b) => a.ms - b.ms || a.turn - b.turn, deferred);
      for (let left = batch; left > 0 && heap.peek(); left--) yield heap.pop()!.demand;
      deferred = heap.items.filter((some) => this.#seen <= ALWAYS_JUDGED || needsTurn(some));
    }
  }

  #isPassedOver(demand: Demand): boolean {
    const pass = this.#pass;
    const { verdict } = demand;
    if (verdict?.type !== "wait" || !verdict.shortfall || !pass.ignores(demand)) return false;
    // Past its tenant's limit, it may be due reserved quota, and more nodes would not help it.
    if (demand.limited && this.#quotas.excess(demand, pass.now)) return false;
    return this.#noted(this.#shortfalls.keepsOut(demand, verdict, pass.now));
  }

  #noted(keptOut: boolean): boolean {
    if (keptOut) this.#unrest.noteKeptOut();
    return keptOut;
  }
}
