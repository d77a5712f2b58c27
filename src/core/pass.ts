import { compareStanding, GRACE_MS, type Placement } from "./booking.ts";
import type { Demand } from "./demand.ts";
import type { Match, Matcher, Slot } from "./match/matcher.ts";
import type { Outlook } from "./outlook.ts";
import type { Preemption } from "./preempt/preemption.ts";
import type { Eviction } from "./preempt/trial.ts";
import { estimateOf, type Promised, type Promises } from "./promises.ts";
import { MisfitWait, waitFor } from "./reasons.ts";
import type { Strategy } from "./strategy.ts";
import type { Timeline } from "./timeline.ts";
import type { Verdict } from "./verdict.ts";
import { viewLater } from "./view.ts";

export interface Workings {
  readonly timeline: Timeline;
  readonly strategy: Strategy;
  readonly matcher: Matcher;
  readonly promises: Promises;
  readonly outlook: Outlook;
  readonly preemption: Preemption;
}

const IN_LINE = waitFor(
  "InLine",
  "Waiting its turn: a group ahead is blocked, and this queue does not backfill.",
);
const PREEMPTING = waitFor("Preempting", "Room is set aside for it, and the pods that have it are leaving.");

/** One walk down the line. Each demand in turn starts, preempts, is promised a start, or waits. */
export class Pass {
  readonly #parts: Workings;
  readonly now: number;
  readonly #onRoomFreed: () => void;
  #blocked = false;
  #reservations = 0;

  constructor(parts: Workings, now: number, onRoomFreed: () => void) {
    this.#parts = parts;
    this.now = now;
    this.#onRoomFreed = onRoomFreed;
  }

  /** The next demand that is blocked gets a reservation. */
  get reserving(): boolean {
    return !this.#halted && this.#reservations < this.#parts.strategy.depth;
  }

  get #halted(): boolean {
    return this.#blocked && !this.#parts.strategy.backfills;
  }

  countReservation(): void {
    this.#blocked = true;
    this.#reservations++;
  }

  /** @param promised the reservation that the demand had until now */
  judge(demand: Demand, promised: Promised | undefined): Verdict {
    const { timeline, matcher, promises, outlook, preemption } = this.#parts;
    const match = this.#halted ? matcher.shortage(demand, timeline.present) : this.#matchNow(demand);
    if (match?.kind === "fit") return this.#start(demand, match.placement);
    const never = outlook.hopeless(demand);
    const wait = never ?? (match ? new MisfitWait(match, "present") : IN_LINE);
    const due = this.reserving && !never;
    const prospect = this.#halted ? undefined : preemption.prospect(demand, due);
    const until = demand.clearUntil(this.now);
    if (!due && !prospect) {
      const timeless = never !== undefined || match?.kind !== "reserved";
      return { type: "wait", wait, hopeless: never !== undefined, until: timeless ? -Infinity : until };
    }

    if (due && !this.#blocked) this.#lendBehind(demand);
    const kept = due && promised ? this.#keep(demand, promised) : undefined;
    // Promises to those behind stand only while they cost this demand nothing that it was promised.
    if ((prospect || !kept) && promises.withdrawBehind()) {
      this.#onRoomFreed();
      return this.judge(demand, promised);
    }

    const eviction = prospect && preemption.plan(demand, this.now, prospect);
    if (eviction) return this.#preempt(demand, eviction);
    const slot = due ? (kept ?? matcher.earliest(demand, this.now, Infinity)) : undefined;
    if (!slot) return { type: "wait", wait, hopeless: due || never !== undefined, until };
    const estimate = estimateOf(slot, true);
    promises.make("reservation", demand, slot);
    this.countReservation();
    return { type: "reserve", wait, estimate };
  }

  #matchNow(demand: Demand): Match {
    const { matcher } = this.#parts;
    const match = matcher.now(demand, this.now, demand.clearUntil(this.now));
    const borrows = match.kind === "reserved" && demand.spec.owner.preemptible && this.#blocked;
    return borrows ? matcher.now(demand, this.now, this.now) : match;
  }

  #start(demand: Demand, placement: Placement): Verdict {
    const { timeline } = this.#parts;
    const { owner } = demand.spec;
    const bookings = placement.map((assignment) =>
      timeline.book(demand.booking("allocation", assignment, this.now)),
    );
    if (owner.preemptible && this.#blocked) timeline.setBorrowing(owner, true);
    return { type: "start", bookings };
  }

  /** Preemptible owners behind the first blocked demand are on borrowed room; those ahead of it are not. */
  #lendBehind({ spec }: Demand): void {
    const { timeline } = this.#parts;
    for (const owner of timeline.preemptible)
      timeline.setBorrowing(owner, compareStanding(spec.owner, owner) < 0);
  }

  /** A slot no later than the promised one. The matcher may miss a hard packing that it found before. */
  #keep(demand: Demand, promised: Promised): Slot | undefined {
    const { timeline, matcher } = this.#parts;
    const { at, placement } = promised;
    if (at < this.now) return undefined;
    const slot = matcher.earliest(demand, this.now, at);
    if (slot) return slot;
    const stands =
      at > this.now && matcher.verify(demand, viewLater(timeline, at, demand.clearUntil(at)), placement);
    return stands ? promised : undefined;
  }

  #preempt(demand: Demand, { victims, placement }: Eviction): Verdict {
    const now = this.now;
    let at = victims.length > 0 ? now + GRACE_MS : now;
    for (const { node } of placement) {
      for (const { leaving, end } of node.bookings) if (leaving) at = Math.max(at, end);
    }
    this.#parts.promises.make("earmark", demand, { at: now, placement });
    if (victims.length > 0) this.#onRoomFreed();
    this.#blocked ||= !this.#parts.strategy.backfills;
    return { type: "preempt", wait: PREEMPTING, estimate: { at, reserved: true, assumed: false }, victims };
  }
}
