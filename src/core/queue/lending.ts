import type { Demand } from "../match/demand.ts";
import type { Match } from "../match/placer.ts";
import type { Preemption } from "../preempt/preemption.ts";
import type { Assignment, Booking } from "../timeline/booking.ts";
import { compareStanding, isFirmlyBooked, type Node } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { Parts } from "./parts.ts";

// Preemptible work may have room that is kept for others, since it can be made to give that back.

/**
 * A placement from now on. The spares of running gangs are taken only if nothing else will do.
 * @param mayBorrow it may have room that is reserved for the line
 */
export function matchNow(
  parts: Parts<"timeline" | "matcher">,
  demand: Demand,
  now: number,
  mayBorrow: boolean,
): Match {
  const { timeline } = parts;
  const { owner, pods } = demand.spec;
  const match = matchBorrowing(parts, demand, now, mayBorrow);
  if (match.kind === "fit" || !owner.preemptible || timeline.spares.size === 0) return match;
  if (pods.some(({ spare }) => spare)) return match;
  // A preemptor would find its room overbooked, and evict the borrower, again and again.
  const isTaken = ({ bookings }: Node): boolean => [...bookings].some(({ cause }) => cause === "preemption");
  const others = [...timeline.spares].filter(
    (spare) => spare.owner.groupId !== owner.groupId && !spare.owner.shielded && !isTaken(spare.node),
  );
  const lent = timeline.without(others, () => matchBorrowing(parts, demand, now, mayBorrow));
  return lent.kind === "fit" ? lent : match;
}

function matchBorrowing(
  { matcher }: Parts<"timeline" | "matcher">,
  demand: Demand,
  now: number,
  mayBorrow: boolean,
): Match {
  const until = demand.clearUntil(now);
  const match = matcher.now(demand, now, until);
  if (match.kind !== "reserved" || !mayBorrow) return match;
  const lent = matcher.now(demand, now, now);
  // A gang on standby further back in line could not take its room back.
  const isUnlendable = ({ kind, cause, owner }: Booking): boolean =>
    kind === "reservation" &&
    (cause === "preemption" || (cause === "standby" && compareStanding(demand.spec.owner, owner) < 0));
  const isBarred = ({ node }: Assignment): boolean =>
    isFirmlyBooked(node, now, until) || [...node.bookings].some(isUnlendable);
  return lent.kind === "fit" && lent.placement.some(isBarred) ? match : lent;
}

/** Preemptible owners behind the first blocked demand are on borrowed room; those ahead of it are not. */
export function lendBehind(timeline: Timeline, preemption: Preemption, { spec }: Demand): void {
  for (const owner of timeline.preemptible)
    timeline.setBorrowing(owner, compareStanding(spec.owner, owner) < 0 && preemption.affords(owner));
}

/** A spare that is lent is booked twice, so it must be left out to see whether other kept room on its node is still there. */
export function sparesOn({ spares }: Timeline, nodes: readonly Node[]): Booking[] {
  return [...spares].filter(({ node }) => nodes.includes(node));
}
