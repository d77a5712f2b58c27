import type { Booking, Node } from "./booking.ts";

// What a node has free beside some of its bookings. The tracks answer faster, but only for all of them.

type Counts = (booking: Booking) => boolean;

/** The least that is free at `from` or later, if all goes as planned. */
export function leastFree(node: Node, resource: number, from: number, counts: Counts): number {
  return least(node, resource, from, counts, false);
}

/** The same, if the pods with no limit do not end. */
export function leastSpare(node: Node, resource: number, from: number, counts: Counts): number {
  return least(node, resource, from, counts, true);
}

function least(node: Node, resource: number, from: number, counts: Counts, atWorst: boolean): number {
  const bookedAt = (time: number): number => {
    let sum = 0;
    for (const booking of node.bookings) {
      const { kind, start, end, unlimited, needs } = booking;
      const there =
        kind === "reservation" ? start <= time && time < end : time < end || (atWorst && unlimited);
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
