import { Heap } from "../base/heap.ts";
import type { Demand } from "../match/demand.ts";
import type { StandingRefusal } from "./shortfalls.ts";

/** Where a demand stands among those that might backfill. */
export interface Place {
  /** How long it is expected to run. */
  readonly ms: number;
  /** Its place in line, which breaks ties. */
  readonly turn: number;
}

/** What a demand's place in a bucket rests on. */
export interface Ticket {
  /** It holds for the pass that is under way. */
  readonly valid: boolean;
  /** The demand has had a turn, so the next pass must look at it again. */
  spend(): void;
}

/** Demands that share a refusal. They stand where the shortest of them would, and one count can rule them all out. */
export class Bucket<D extends Demand> implements Place {
  ms = Infinity;
  turn = 0;
  readonly #refusal: StandingRefusal;
  // A pass reads these of all members, and would miss the cache for each if it had to ask the demands.
  readonly #demands: D[] = [];
  readonly #tickets: Ticket[] = [];
  readonly #turns: number[] = [];
  readonly #expectedMs: number[] = [];
  readonly #leastMs: number[] = [];
  /** No longer than the shortest stay of those that have a limit. */
  #briefestMs = Infinity;
  #anyUnlimited = false;
  /** How many there were when those whose tickets had lapsed were last dropped. */
  #prunedSize = 0;
  /** Those that had room when this pass first came to the bucket, and have yet to have a turn. */
  #hopeful: Heap<number> | undefined;

  constructor(refusal: StandingRefusal) {
    this.#refusal = refusal;
  }

  get size(): number {
    return this.#demands.length;
  }

  add(demand: D, turn: number, ticket: Ticket): void {
    this.#demands.push(demand);
    this.#tickets.push(ticket);
    this.#turns.push(turn);
    this.#expectedMs.push(demand.expectedMs);
    this.#leastMs.push(demand.leastMs ?? 0);
    this.#note(this.size - 1);
  }

  /** To be called once the pass has renewed all the tickets that it will. Until it has room, it may stand too far ahead. */
  beginTurns(prunes: boolean): void {
    if (prunes || this.#hopeful || this.size > 2 * this.#prunedSize) this.#prune();
    this.#hopeful = undefined;
  }

  /** Whether any that has yet to have a turn might have room. If so, the bucket moves to the place of the shortest. */
  advance(now: number): boolean {
    const hasRoom = (leastMs: number): boolean => !this.#refusal.holds(now, now + leastMs);
    const some =
      (this.#briefestMs < Infinity && hasRoom(this.#briefestMs)) || (this.#anyUnlimited && hasRoom(Infinity));
    if (!some) return false;
    if (!this.#hopeful) {
      this.#prune();
      const hopeful = [...this.#leastMs.keys()].filter((i) => hasRoom(this.#leastMs[i]!));
      this.#hopeful = new Heap((a, b) => this.#compare(a, b), hopeful);
    }
    let next = this.#hopeful.peek();
    for (; next !== undefined && !hasRoom(this.#leastMs[next]!); next = this.#hopeful.peek())
      this.#hopeful.pop();
    if (next !== undefined) this.#standAt(next);
    return next !== undefined;
  }

  /** The one to whose place the bucket has advanced. */
  take(): D {
    const next = this.#hopeful!.pop()!;
    this.#tickets[next]!.spend();
    return this.#demands[next]!;
  }

  #standAt(i: number): void {
    this.ms = this.#expectedMs[i]!;
    this.turn = this.#turns[i]!;
  }

  #compare(a: number, b: number): number {
    return this.#expectedMs[a]! - this.#expectedMs[b]! || this.#turns[a]! - this.#turns[b]!;
  }

  #note(i: number): void {
    const leastMs = this.#leastMs[i]!;
    if (leastMs === Infinity) this.#anyUnlimited = true;
    else if (leastMs < this.#briefestMs) this.#briefestMs = leastMs;
    if ((this.#expectedMs[i]! - this.ms || this.#turns[i]! - this.turn) < 0) this.#standAt(i);
  }

  #prune(): void {
    this.ms = this.#briefestMs = Infinity;
    this.#anyUnlimited = false;
    for (let i = 0; i < this.size; ) {
      if (this.#tickets[i]!.valid) this.#note(i++);
      else {
        dropAt(this.#demands, i);
        dropAt(this.#tickets, i);
        for (const numbers of [this.#turns, this.#expectedMs, this.#leastMs]) dropAt(numbers, i);
      }
    }
    this.#prunedSize = this.size;
  }
}

/** The last takes its place. */
function dropAt<T>(list: T[], i: number): void {
  const last = list.pop()!;
  if (i < list.length) list[i] = last;
}
