import { largest } from "../../core/base/collections.ts";
import { reservesRoom } from "../../core/queue/promises.ts";
import { sumCharges } from "../../core/quota/charge.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import { FIRM } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { Group } from "../group/group.ts";
import type { PlacedMember } from "../group/member.ts";
import { isPlaced } from "../group/member.ts";
import { serves } from "../pools/leases.ts";
import type { Reservation } from "../reservations/reservation.ts";
import type { Reservations } from "../reservations/reservations.ts";
import type { Uses } from "../state/state.ts";

// The room that an extension would keep for longer, and who else counts on that room.

/** The bookings that last for as long as the group's limit does, each with its end by that limit. */
export function roomOf(
  { allocations, leases, reservations }: Uses<"allocations" | "leases" | "reservations">,
  group: Group,
): Map<Booking, number> {
  const limited = group.where(isPlaced).filter(({ placement }) => placement.deadline !== undefined);
  const room = new Map<Booking, number>();
  const add = (booking: Booking | undefined, users: readonly PlacedMember[]): void => {
    const deadline = largest(users, ({ placement }) => placement.deadline);
    if (booking && deadline !== undefined) room.set(booking, deadline + (booking.pod.role.graceMs ?? 0));
  };
  for (const member of limited) add(allocations.get(member.pod.uid), [member]);
  for (const { terms } of leases.of(group.id))
    add(
      allocations.get(terms.id),
      limited.filter((member) => serves(terms, member)),
    );
  for (const kept of keptFor(reservations, group))
    for (const booking of kept.bookings) room.set(booking, booking.end);
  return room;
}

/** The promise that would be broken if the room were kept for that much longer, if one would. */
export function obstacleTo(
  { timeline, planner, now }: Uses<"timeline" | "planner">,
  room: ReadonlyMap<Booking, number>,
  ms: number,
): string | undefined {
  const bookings = [...room.keys()];
  const longer = Array.from(room, ([booking, end]) => ({ ...booking, end: end + ms }));
  const from = -(largest(room.values(), (end) => -end) ?? 0);
  const until = largest(longer, ({ end }) => end) ?? now;
  const nodes = new Set(bookings.map(({ node }) => node));
  const promised = [...planner.reserved].filter(
    ([, { at, placement }]) => at < until && placement.some(({ node }) => nodes.has(node)),
  );
  const movable = promised.filter(([, promise]) => reservesRoom(promise));
  // A preemptor cannot move, since its victims were evicted for that very room.
  const vacated = new Map(
    promised.flatMap(([, promise]) =>
      reservesRoom(promise) ? [] : promise.bookings.map((booking) => [booking, promise.at] as const),
    ),
  );
  const owner = bookings[0]?.owner;
  const borrows = owner && timeline.borrowers.has(owner);
  const amounts = sumCharges(bookings);
  const meets = (startOf: (other: Booking) => number | undefined): boolean =>
    timeline.without(
      movable.flatMap(([, promise]) => promise.bookings),
      () => longer.some((entry) => isInTheWay(timeline, entry, entry.end - ms, startOf)),
    );
  return timeline.without(bookings, () => {
    if (owner?.account?.excess({ spec: { owner, limitMs: 0 }, amounts, clearUntil: () => until }, now, from))
      return "Its tenant's quota is reserved from then on.";
    return timeline.with(longer, () => {
      if (meets(firmStartOf)) return "Its room is booked for a hold or a maintenance.";
      const demands = movable.map(([demand]) => demand);
      const delays = meets((other) => vacated.get(other)) || !(borrows || planner.canKeep(demands, now));
      return delays ? "Its room is reserved for a waiting group." : undefined;
    });
  });
}

function firmStartOf({ kind, owner, start }: Booking): number | undefined {
  return kind === "reservation" && owner.priority === FIRM ? start : undefined;
}

/**
 * Whether a booking that is on the timeline is, from that time on, in the way of another on its node.
 * @param startOf when the other needs its room, if it counts
 */
function isInTheWay(
  timeline: Timeline,
  { node, needs, devices = [], end }: Booking,
  from: number,
  startOf: (other: Booking) => number | undefined,
): boolean {
  const own = new Set(devices.flatMap((claim) => claim.devices.map(({ id }) => id)));
  return [...node.bookings].some((other) => {
    const since = Math.max(from, startOf(other) ?? Infinity);
    if (since >= Math.min(end, other.end)) return false;
    return (
      needs.some(({ resource }) => timeline.free(node, resource, since, end) < 0) ||
      other.devices?.some((claim) => claim.devices.some(({ id, share }) => !share && own.has(id)))
    );
  });
}

export function keptFor(reservations: Reservations, { id }: Group): Reservation[] {
  return (["replacement", "podSet", "spare"] as const).flatMap((cause) => reservations.of(id, cause) ?? []);
}
