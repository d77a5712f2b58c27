import type { Demand } from "../match/demand.ts";
import type { Booking } from "../timeline/booking.ts";
import type { Parts } from "./parts.ts";
import type { Promised } from "./promises.ts";
import { SlotSearch } from "./slots.ts";

// Reservations that are far back in a long plan. They stay where they are, since each search can cross the whole plan.

/** Only so many reservations look for an earlier start in each pass. The rest are far back. */
export const MOST_COMPRESSED = 64;

/** Its room is still good, and its demand cannot start now. */
export function staysInPlace(
  { timeline, matcher }: Parts<"timeline" | "matcher">,
  demand: Demand,
  { at, bookings }: Promised,
  now: number,
): boolean {
  const isGood = (booking: Booking): boolean =>
    timeline.present.census(booking.pod.role).allows(booking.node) && timeline.canHonour(booking);
  if (!bookings.every(isGood)) return false;
  if (matcher.shortage(demand, timeline.present)) return true;
  const until = demand.leastUntil(now);
  // Its own reservation is no reason to wait.
  const own = at < until ? bookings : [];
  return timeline.without(own, () => matcher.now(demand, now, until)).kind !== "fit";
}

/** Gives back the withdrawn room that nobody has taken. Otherwise each that has lost its own would displace the next. */
export function restoreWithdrawn(parts: Parts<"timeline" | "matcher" | "promises">, now: number): void {
  parts.promises.restoreWithdrawn((demand, promised) => {
    const request = parts.matcher.quotas.placed(demand, promised.placement);
    if (demand.spec.owner.account?.excess(request, now, promised.at)) return undefined;
    return new SlotSearch(parts, demand, promised).standing(now);
  });
}
