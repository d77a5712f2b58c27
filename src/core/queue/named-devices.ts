import type { Demand } from "../match/demand.ts";
import type { Parts } from "./parts.ts";
import type { Promised } from "./promises.ts";

/**
 * Withdraws the reservations behind a demand if only their choice of devices keeps it from starting now.
 * They choose again in their turns. True if it has.
 */
export function freeNamedDevices(
  { timeline, matcher, promises }: Parts<"timeline" | "matcher" | "promises">,
  demand: Demand,
  now: number,
): boolean {
  const namesDevices = ({ placement }: Promised): boolean => placement.some(({ devices }) => devices);
  const bookings = promises.behind.filter(namesDevices).flatMap((promised) => promised.bookings);
  if (bookings.length === 0) return false;
  const match = timeline.without(bookings, () => matcher.now(demand, now, demand.clearUntil(now)));
  if (match.kind !== "fit") return false;
  const started = match.placement.map((assignment) => demand.booking("allocation", assignment, now));
  return (
    timeline.with(started, () => bookings.every((booking) => timeline.canHonour(booking))) &&
    promises.withdrawBehind((_, promised) => namesDevices(promised))
  );
}
