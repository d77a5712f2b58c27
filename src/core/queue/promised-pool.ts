import type { Demand } from "../match/demand.ts";
import type { Booking } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** The type of a pool whose units the demand's gang could not keep for long enough, since they are reserved. */
export function promisedPool(timeline: Timeline, demand: Demand, now: number): string | undefined {
  const { owner } = demand.spec;
  const until = demand.clearUntil(now);
  for (const node of timeline.reserved) {
    const leases = node.spec?.pool
      ? [...node.bookings].filter((some) => some.owner === (owner.gang ?? owner))
      : [];
    const lasts = ({ kind, needs, end }: Booking): boolean =>
      kind !== "allocation" ||
      end >= until ||
      needs.every(({ resource, amount }) => timeline.free(node, resource, end, until) >= amount);
    if (!leases.every(lasts)) return node.spec?.pool?.type;
  }
  return undefined;
}
