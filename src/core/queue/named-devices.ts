import type { Demand } from "../match/demand.ts";
import type { Matcher } from "../match/matcher.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { Promised, Promises } from "./promises.ts";

interface Parts {
  readonly timeline: Timeline;
  readonly matcher: Matcher;
  readonly promises: Promises;
}

/**
 * Withdraws the reservations behind a demand if only their choice of devices keeps it from starting now.
 * They choose again in their turns. True if it has.
 */
export function freeNamedDevices(
  { timeline, matcher, promises }: Parts,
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
