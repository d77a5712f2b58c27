import { MINUTE } from "../base/duration.ts";
import { Demand } from "../match/demand.ts";
import type { Slot } from "../match/matcher.ts";
import type { Quotas } from "../match/quotas.ts";
import type { Estimate } from "../match/verdict.ts";
import { type Booking, compareStanding, type Placement, type PlannedCause } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";

export interface Promised extends Slot {
  readonly cause: PlannedCause;
  readonly bookings: readonly Booking[];
  /** It was read from the store, and no pass has come to it yet. */
  readonly reinstated?: boolean;
  /** Set if quota is reserved for pods that have no room booked. */
  readonly releaseQuota?: () => void;
}

/** If its victims may take longer than this to leave, a preemptor's room is open to backfill meanwhile. */
export const LONGEST_HELD_MS = MINUTE;

/**
 * The room booked for waiting demands. It stays on the timeline from one plan to the next, so that a
 * group which moves forward does not push back one behind it.
 */
export class Promises {
  readonly #timeline: Timeline;
  readonly #quotas: Quotas;
  readonly #byDemand = new Map<Demand, Promised>();
  readonly #byBooking = new Map<Booking, Demand>();
  /** Demands with a reservation that this pass has not come to yet. */
  #behind = new Set<Demand>();
  /** What this pass has taken from those behind, who will try to have it back in their turn. */
  readonly #withdrawn = new Map<Demand, Promised>();
  /** Those of them that have not been tried for since. */
  #restorable: [Demand, Promised][] = [];

  /** Of the pass, or of the restart. */
  now = -Infinity;

  constructor(timeline: Timeline, quotas: Quotas) {
    this.#quotas = quotas;
    this.#timeline = timeline;
  }

  get all(): ReadonlyMap<Demand, Promised> {
    return this.#byDemand;
  }

  /** The reservations that this pass has not come to yet. */
  get behind(): Promised[] {
    return [...this.#behind].flatMap((demand) => this.#byDemand.get(demand) ?? []);
  }

  get anyBehind(): boolean {
    return this.#behind.size > 0;
  }

  /** It is a part of a reservation that this pass has not come to yet. */
  isBehind(booking: Booking): boolean {
    const demand = booking.kind === "reservation" ? this.#byBooking.get(booking) : undefined;
    return demand !== undefined && this.#behind.has(demand);
  }

  /** When the first reservation that is still to come begins. */
  nextAfter(now: number): number {
    let next = Infinity;
    for (const { at } of this.#byDemand.values()) if (at > now && at < next) next = at;
    return next;
  }

  beginPass(now: number): void {
    this.now = now;
    this.#behind = new Set();
    this.#withdrawn.clear();
    this.#restorable = [];
    for (const [demand, promised] of this.#byDemand) if (reservesRoom(promised)) this.#behind.add(demand);
  }

  /** The demand's promise, as the pass comes to it. */
  visit(demand: Demand): Promised | undefined {
    const promised = this.#byDemand.get(demand);
    if (promised) this.#behind.delete(demand);
    return promised;
  }

  /** The reservation that a demand had when this pass began, if one ahead of it has had that withdrawn. */
  withdrawn(demand: Demand): Promised | undefined {
    return this.#withdrawn.size > 0 ? this.#withdrawn.get(demand) : undefined;
  }

  make(
    cause: PlannedCause,
    demand: Demand,
    { at, placement, doubtful, clearFrom = at }: Slot,
    reinstated = false,
  ): void {
    const kind = cause === "preemption" && at <= this.now + LONGEST_HELD_MS ? "held" : "reservation";
    const bookings = placement.map((assignment) =>
      this.#timeline.book({
        ...demand.booking(kind, assignment, at, cause),
        // A preemptor's room is held from now on, and for as long as it will need once its victims have gone.
        start: kind === "held" ? this.now : clearFrom,
        guardedFrom: doubtful ? at : undefined,
      }),
    );
    for (const booking of bookings) this.#byBooking.set(booking, demand);
    const releaseQuota = this.#reserveQuota(cause, demand, at);
    this.#byDemand.set(demand, { cause, at, placement, doubtful, bookings, reinstated, releaseQuota });
  }

  /** A preemptor's later pods have no room booked, and its victims would come back for the quota that those need. */
  #reserveQuota(cause: PlannedCause, demand: Demand, at: number): Promised["releaseQuota"] {
    const { durationMs, laterPodSet } = demand.spec;
    if (cause === "quota") return this.#quotas.reserve(demand, this.now, at, at + durationMs);
    if (cause !== "preemption" || !laterPodSet) return undefined;
    return this.#quotas.reserve(new Demand(laterPodSet), this.now, this.now, at + durationMs);
  }

  withdraw(demand: Demand): void {
    const promised = this.#byDemand.get(demand);
    for (const booking of promised?.bookings ?? []) {
      this.#timeline.release(booking);
      this.#byBooking.delete(booking);
    }
    promised?.releaseQuota?.();
    this.#byDemand.delete(demand);
    this.#behind.delete(demand);
  }

  /** Hands a promise on to the demand that takes another's place. */
  transfer(from: Demand, to: Demand): void {
    const promised = this.#byDemand.get(from);
    if (!promised) return;
    this.#byDemand.set(to, promised);
    for (const booking of promised.bookings) this.#byBooking.set(booking, to);
    this.#byDemand.delete(from);
    this.#behind.delete(from);
  }

  withdrawAll(): void {
    for (const demand of this.#byDemand.keys()) this.withdraw(demand);
  }

  /** Withdraws the reservations of everybody further back in line, or of some of them. True if there were any. */
  withdrawBehind(picks: (demand: Demand, promised: Promised) => boolean = () => true): boolean {
    const { size } = this.#behind;
    for (const demand of this.#behind) {
      const promised = this.#byDemand.get(demand);
      if (!promised || !picks(demand, promised)) continue;
      this.#withdrawn.set(demand, promised);
      this.#restorable.push([demand, promised]);
      this.withdraw(demand);
    }
    return this.#behind.size < size;
  }

  /** Gives back, in the order of the line, the withdrawn reservations for which `slotOf` still finds their room. */
  restoreWithdrawn(slotOf: (demand: Demand, promised: Promised) => Slot | undefined): void {
    const inLine = this.#restorable.splice(0).sort(([a], [b]) => compareStanding(a.spec.owner, b.spec.owner));
    for (const [demand, promised] of inLine) {
      const awaitsTurn =
        demand.verdict?.type === "reserve" && !demand.forgotten && !this.#byDemand.has(demand);
      const slot = awaitsTurn && promised.cause === "line" && slotOf(demand, promised);
      if (!slot) continue;
      this.make("line", demand, slot);
      this.#behind.add(demand);
      this.#withdrawn.delete(demand);
    }
  }
}

/** It keeps room from a later time, and neither victims' room nor quota alone. */
export function reservesRoom({ cause }: Promised): boolean {
  return cause === "line" || cause === "standby";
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

export function isSameSlot(a: Slot, b: Slot | undefined): boolean {
  if (a === b) return true;
  if (a.at !== b?.at || a.doubtful !== b.doubtful || a.placement.length !== b.placement.length) return false;
  return a.placement.every(
    ({ node, pod }, i) => node === b.placement[i]?.node && pod.role.key === b.placement[i].pod.role.key,
  );
}
