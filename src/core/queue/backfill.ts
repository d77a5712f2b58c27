import { Heap } from "../base/heap.ts";
import type { Demand } from "../match/demand.ts";
import type { StandingRefusal } from "./shortfalls.ts";

const FIRST_BATCH = 16;

interface Place {
  /** How long it is expected to run. */
  readonly ms: number;
  /** Its place in line, which breaks ties. */
  readonly turn: number;
}

interface Deferred<D> extends Place {
  readonly demand: D;
}

/** The demands of one priority that might backfill, to be tried the shortest first. */
export class Backfill<D extends Demand> {
  readonly priority: number;
  readonly #now: number;
  readonly #waiting: (Deferred<D> | Cohort<D>)[] = [];
  readonly #cohorts = new Map<StandingRefusal, Cohort<D>>();

  constructor(priority: number, now: number) {
    this.priority = priority;
    this.#now = now;
  }

  add(demand: D, turn: number): void {
    this.#waiting.push({ demand, ms: demand.expectedMs, turn });
  }

  /** For one that needs no turn for as long as its refusal holds. */
  addRefused(demand: D, turn: number, refusal: StandingRefusal): void {
    let cohort = this.#cohorts.get(refusal);
    if (!cohort) {
      cohort = new Cohort(refusal, this.#now);
      this.#cohorts.set(refusal, cohort);
      this.#waiting.push(cohort);
    }
    cohort.add(demand, turn);
  }

  /** A few starts use up the room, and then most of the rest need not be sorted. */
  *turns(isPassedOver: (demand: D) => boolean): Generator<D> {
    for (let rest = this.#waiting, batch = FIRST_BATCH; rest.length > 0; batch *= 2) {
      const heap = new Heap((a, b) => a.ms - b.ms || a.turn - b.turn, rest);
      for (let left = batch; left > 0 && heap.peek(); ) {
        const next = heap.pop()!;
        if (next instanceof Cohort) {
          for (const member of next.withRoom()) heap.push(member);
          continue;
        }
        left--;
        yield next.demand;
      }
      rest = heap.items.filter((some) => some instanceof Cohort || !isPassedOver(some.demand));
    }
  }
}

/** Demands that share a refusal. They stand where the shortest of them would, and one count can rule them all out. */
class Cohort<D extends Demand> implements Place {
  ms = Infinity;
  turn = 0;
  readonly #refusal: StandingRefusal;
  readonly #now: number;
  readonly #demands: D[] = [];
  readonly #turns: number[] = [];
  /** The first time by which one of them would have left, of those that have a limit. */
  #until = Infinity;
  #anyUnlimited = false;

  constructor(refusal: StandingRefusal, now: number) {
    this.#refusal = refusal;
    this.#now = now;
  }

  add(demand: D, turn: number): void {
    this.#demands.push(demand);
    this.#turns.push(turn);
    if (demand.expectedMs < this.ms) [this.ms, this.turn] = [demand.expectedMs, turn];
    const until = demand.leastUntil(this.#now);
    if (until === Infinity) this.#anyUnlimited = true;
    else if (until < this.#until) this.#until = until;
  }

  withRoom(): Deferred<D>[] {
    const hasRoom = (until: number): boolean => !this.#refusal.holds(this.#now, until);
    const some =
      (this.#until < Infinity && hasRoom(this.#until)) || (this.#anyUnlimited && hasRoom(Infinity));
    const found: Deferred<D>[] = [];
    for (const [i, demand] of some ? this.#demands.entries() : [])
      if (hasRoom(demand.leastUntil(this.#now)))
        found.push({ demand, ms: demand.expectedMs, turn: this.#turns[i]! });
    return found;
  }
}
