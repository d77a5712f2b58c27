import { bisect } from "../base/collections.ts";
import { SECOND } from "../base/duration.ts";
import { Demand } from "../match/demand.ts";
import type { Matcher } from "../match/matcher.ts";
import type { Placement } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** The longest time limit, within those that a demand would take, with which it can start now in front of the reservations. */
export function shortened(
  timeline: Timeline,
  matcher: Matcher,
  demand: Demand,
  now: number,
): { demand: Demand; placement: Placement } | undefined {
  const [least, most] = [demand.leastUntil(now), demand.clearUntil(now)];
  if (least >= most) return undefined;
  const starts = [...timeline.reserved].flatMap(({ bookings }) =>
    [...bookings].flatMap(({ kind, start }) =>
      kind === "reservation" && least <= start && start < most ? start : [],
    ),
  );
  const tried = (until: number): ReturnType<typeof shortened> => {
    const wholeMs = Math.floor((until - now - demand.graceMs) / SECOND) * SECOND;
    const durationMs = Math.max(wholeMs, least - now - demand.graceMs);
    const shorter = new Demand({ ...demand.spec, durationMs, assumed: false });
    const match = matcher.now(shorter, now, shorter.clearUntil(now));
    return match.kind === "fit" ? { demand: shorter, placement: match.placement } : undefined;
  };
  const ends = [...new Set(starts)].sort((a, b) => a - b);
  const longest = ends[bisect(ends, (until) => tried(until) !== undefined) - 1];
  return longest === undefined ? undefined : tried(longest);
}
