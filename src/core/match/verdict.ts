import type { Wait } from "../model/reasons.ts";
import type { Role } from "../model/specs.ts";
import type { Booking, Owner } from "../timeline/booking.ts";

export interface Estimate {
  readonly at: number;
  /** Room is booked for it. Otherwise it is a forecast, which backfill and new arrivals can upset. */
  readonly reserved: boolean;
  /** It waits for a pod whose run time is assumed or predicted, not limited. */
  readonly assumed: boolean;
  /** Four in five true starts fall within this. It holds `at`, and is missing where nothing is guessed. */
  readonly range?: StartRange;
}

export interface StartRange {
  readonly earliest: number;
  readonly latest: number;
}

export type Verdict =
  /** The allocations are booked. */
  | { readonly type: "start"; readonly bookings: readonly Booking[] }
  /** Room is reserved. */
  | { readonly type: "reserve"; readonly wait: Wait; readonly estimate: Estimate }
  /** The victims' room is held for it. The victims must be marked as leaving before the pass goes on. */
  | {
      readonly type: "preempt";
      readonly wait: Wait;
      readonly estimate: Estimate;
      readonly victims: readonly Owner[];
    }
  | Refusal;

/** One of a demand's roles, which has too little room now. */
export interface Shortfall {
  readonly role: Role;
  readonly needed: number;
}

export interface Refusal {
  readonly type: "wait";
  readonly wait: Wait;
  /** No time could be found for it, so it uses no depth and blocks nobody. */
  readonly hopeless: boolean;
  /** Set if a count of one role's room was enough to tell, so that it owes nothing to pod rules. */
  readonly shortfall?: Shortfall;
  /** It stands for any demand of the shape that needs its room until then or longer. */
  readonly until: number;
}
