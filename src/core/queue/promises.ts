import type { Demand } from "../match/demand.ts";
import type { Slot } from "../match/matcher.ts";
import type { Estimate } from "../match/verdict.ts";
import type { Account } from "../quota/account.ts";
import type { Booking, Placement, PlannedCause } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";

export interface Promised extends Slot {
  readonly cause: PlannedCause;
  readonly bookings: readonly Booking[];
}

/**
 * The room booked for waiting demands. It stays on the timeline from one plan to the next, so that a
 * group which moves forward does not push back one behind it.
 */
export class Promises {
  readonly #timeline: Timeline;
  readonly #byDemand = new Map<Demand, Promised>();
  /** Demands with a reservation that this pass has not come to yet. */
  #behind = new Set<Demand>();

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  get all(): ReadonlyMap<Demand, Promised> {
    return this.#byDemand;
  }

  /** When the first reservation that is still to come begins. */
  nextAfter(now: number): number {
    let next = Infinity;
    for (const { at } of this.#byDemand.values()) if (at > now && at < next) next = at;
    return next;
  }

  beginPass(): void {
    this.#behind = new Set();
    for (const [demand, { cause }] of this.#byDemand) if (cause !== "preemption") this.#behind.add(demand);
  }

  /** The demand's promise, as the pass comes to it. */
  visit(demand: Demand): Promised | undefined {
    const promised = this.#byDemand.get(demand);
    if (promised) this.#behind.delete(demand);
    return promised;
  }

  make(cause: PlannedCause, demand: Demand, { at, placement }: Slot): void {
    const kind = cause === "preemption" ? "held" : "reservation";
    const bookings = placement.map((assignment) =>
      this.#timeline.book(demand.booking(kind, assignment, at, cause)),
    );
    this.#byDemand.set(demand, { cause, at, placement, bookings });
  }

  withdraw(demand: Demand): void {
    for (const booking of this.#byDemand.get(demand)?.bookings ?? []) this.#timeline.release(booking);
    this.#byDemand.delete(demand);
    this.#behind.delete(demand);
  }

  /** Hands a promise on to the demand that takes another's place. */
  transfer(from: Demand, to: Demand): void {
    const promised = this.#byDemand.get(from);
    if (!promised) return;
    this.#byDemand.set(to, promised);
    this.#byDemand.delete(from);
    this.#behind.delete(from);
  }

  withdrawAll(): void {
    for (const demand of this.#byDemand.keys()) this.withdraw(demand);
  }

  /** Withdraws the reservations of everybody further back in line, or of one tenant. True if there were any. */
  withdrawBehind(account?: Account): boolean {
    const { size } = this.#behind;
    for (const demand of this.#behind)
      if (!account || demand.spec.owner.account === account) this.withdraw(demand);
    return this.#behind.size < size;
  }
}

export function estimateOf({ at, placement }: Slot, reserved: boolean): Estimate {
  return { at, reserved, assumed: waitsForAssumed(placement, at) };
}

function waitsForAssumed(placement: Placement, at: number): boolean {
  for (const { node } of placement) {
    for (const { assumed, end } of node.bookings) if (assumed && end <= at) return true;
  }
  return false;
}
