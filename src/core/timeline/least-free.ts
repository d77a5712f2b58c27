import type { Booking, Node } from "./booking.ts";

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
  const bookedAt = (time: number): number => {
    let sum = 0;
    for (const booking of node.bookings) {
      const { kind, start, end, unlimited, needs } = booking;
      const there = kind === "reservation" ? start <= time && time < end : unlimited || time < end;
      if (there && counts(booking))
        for (const need of needs) if (need.resource === resource) sum += need.amount;
    }
    return sum;
  };
  // Use can only rise where a reservation begins.
  let [time, peak] = [from, bookedAt(from)];
  for (const booking of node.reservations > 0 ? node.bookings : []) {
    if (booking.start <= from || booking.start === time || !counts(booking)) continue;
    time = booking.start;
    peak = Math.max(peak, bookedAt(time));
  }
  return (node.capacity[resource] ?? 0) - peak;
}
