import type { Demand } from "../match/demand.ts";
import type { Slot } from "../match/matcher.ts";
import { looksAtOthers } from "../match/rule-scope.ts";
import { overlaps } from "../model/span.ts";
import type { Parts } from "./parts.ts";
import type { Promised, Promises } from "./promises.ts";

// A demand's rivals are those behind it whose reservations are in its way. Each function says whether it has withdrawn any.

/** Those that could be in its way wherever their room is: by their pods, by their quota, or if it took a shorter limit. */
export function withdrawRemoteRivals(
  { timeline, promises }: Parts<"timeline" | "promises">,
  demand: Demand,
): boolean {
  const { owner, leastDurationMs } = demand.spec;
  const { account } = owner;
  if (looksAtOthers(timeline, demand) || leastDurationMs !== undefined) return promises.withdrawBehind();
  return (
    account !== undefined && promises.withdrawBehind(({ spec }) => account.competesWith(spec.owner.account))
  );
}

/** Those that have room on the slot's nodes while the demand would be there. */
export function withdrawRivalsOf(promises: Promises, demand: Demand, { at, placement }: Slot): boolean {
  const [nodes, until] = [new Set(placement.map(({ node }) => node)), demand.clearUntil(at)];
  return promises.withdrawBehind((_, { bookings }) =>
    bookings.some((booking) => nodes.has(booking.node) && overlaps(booking, at, until)),
  );
}

/** Those whose choice of devices is all that keeps it from starting now. They choose again in their turns. */
export function freeNamedDevices(
  { timeline, matcher, promises }: Parts<"timeline" | "matcher" | "promises">,
  demand: Demand,
  now: number,
): boolean {
  if (timeline.graph.classes.size === 0) return false;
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
