import type { Booking } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { GroupDemand } from "../group/group.ts";
import type { Uses } from "../state/state.ts";

/**
 * The order of the next pass. Released consumers go first if a reservation waits for their producer's room,
 * since the producer may be waiting for them.
 */
export function nextTurns({
  line,
  tenants,
  timeline,
  now,
}: Uses<"line" | "tenants" | "timeline">): Iterable<GroupDemand> {
  const turns = tenants.order(line.beginPass(), now);
  const awaited = [...line.released].filter(({ attempt }) =>
    [...(attempt?.owner.bookings ?? [])].some((some) => isAwaited(timeline, some)),
  );
  return awaited.length > 0
    ? ahead(new Set(awaited.flatMap(({ request }) => request.demands)), turns)
    : turns;
}

function isAwaited(timeline: Timeline, { node, needs, owner, end }: Booking): boolean {
  return [...node.bookings].some(
    (other) =>
      other.kind === "reservation" &&
      other.owner !== owner &&
      other.start >= end &&
      needs.some(({ resource, amount }) => timeline.free(node, resource, other.start, other.end) < amount),
  );
}

function* ahead<T>(first: ReadonlySet<T>, all: Iterable<T>): Generator<T> {
  yield* first;
  for (const item of all) if (!first.has(item)) yield item;
}
