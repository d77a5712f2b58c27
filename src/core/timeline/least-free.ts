import type { Booking, Node } from "./booking.ts";
import { amountOf } from "./booking.ts";

/**
 * The least that a node has free at `from` or later, beside those of its bookings that count. A pod with no limit is
 * taken to stay: room that was given out on the guess that it ends could cost a reservation its start.
 */
export function leastFree(
  node: Node,
  resource: number,
  from: number,
  counts: (booking: Booking) => boolean,
): number {
  let booked = 0;
  const ending: Booking[] = [];
  const starting: Booking[] = [];
  for (const booking of node.byEnd) {
    const { kind, start, end } = booking;
    const stays = booking.unlimited && kind !== "reservation";
    const amount = stays || end > from ? amountOf(booking, resource) : 0;
    if (!amount || !counts(booking)) continue;
    if (kind === "reservation" && start > from) starting.push(booking);
    else booked += amount;
    if (!stays && node.reservations > 0) ending.push(booking);
  }
  // Use can only rise where a reservation begins.
  if (starting.length > 1) starting.sort((a, b) => a.start - b.start);
  let [peak, ended] = [booked, 0];
  for (const booking of starting) {
    for (; ended < ending.length && ending[ended]!.end <= booking.start; ended++)
      booked -= amountOf(ending[ended]!, resource);
    booked += amountOf(booking, resource);
    peak = Math.max(peak, booked);
  }
  return (node.capacity[resource] ?? 0) - peak;
}
