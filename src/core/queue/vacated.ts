import type { Demand } from "../match/demand.ts";
import type { Slot } from "../match/matcher.ts";
import type { Eviction } from "../preempt/trial.ts";
import { graceOf } from "../preempt/trial.ts";
import { type Booking, isVacating, type Placement } from "../timeline/booking.ts";
import { viewLater } from "../timeline/view.ts";
import type { Parts } from "./parts.ts";
import { LONGEST_HELD_MS } from "./promises.ts";

// When a preemptor gets its room, which may be long after its victims were chosen.

/** When the last of the pods that are leaving those nodes should have gone. */
export function vacatedAt(placement: Placement): number {
  let at = -Infinity;
  for (const { node } of placement)
    for (const booking of node.bookings) if (isVacating(booking)) at = Math.max(at, booking.end);
  return at;
}

/** The start that an eviction would give, if its victims cannot be evicted yet. */
export function slotAfter({ notBefore, victims, placement }: Eviction): Slot | undefined {
  return notBefore === undefined
    ? undefined
    : { at: notBefore + graceOf(victims), placement, clearFrom: notBefore };
}

/** A preemptor whose victims have long to leave keeps its reservation, beside whatever has backfilled it. */
export function awaitedSlot(
  { timeline, matcher }: Parts<"timeline" | "matcher">,
  demand: Demand,
  promised: Slot,
  now: number,
): Slot | undefined {
  const slotAt = (at: number): Slot | undefined => {
    const view = viewLater(timeline, at, demand.clearUntil(at));
    const placement = timeline.unlent(() => matcher.placer.verify(demand, view, promised.placement));
    const over =
      placement && demand.spec.owner.account?.excess(matcher.quotas.placed(demand, placement), now, at);
    return placement && !over ? { at, placement } : undefined;
  };
  const vacated = vacatedAt(promised.placement);
  const at = Math.max(promised.at, vacated);
  const isBackfill = ({ kind, leaving, assumed, end }: Booking): boolean =>
    kind === "allocation" && !leaving && !assumed && end <= at;
  const backfilled = promised.placement.some(({ node }) => [...node.bookings].some(isBackfill));
  if (at <= now || (at <= now + LONGEST_HELD_MS && !backfilled)) return undefined;
  // A victim's time can be cut short, as when its own deletion came before its notice.
  return (now < vacated && vacated < at ? slotAt(vacated) : undefined) ?? slotAt(at);
}
