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
  let booked = 0;
  const steps: [time: number, amount: number][] = [];
  for (const booking of node.bookings) {
    const { kind, start, unlimited, needs } = booking;
    const end = unlimited && kind !== "reservation" ? Infinity : booking.end;
    const amount = end > from && needs.find((need) => need.resource === resource)?.amount;
    if (!amount || !counts(booking)) continue;
    if (kind === "reservation" && start > from) steps.push([start, amount]);
    else booked += amount;
    // Use can only rise where a reservation begins.
    if (node.reservations > 0 && end < Infinity) steps.push([end, -amount]);
  }
  let peak = booked;
  for (const [, amount] of steps.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    booked += amount;
    peak = Math.max(peak, booked);
  }
  return (node.capacity[resource] ?? 0) - peak;
}
