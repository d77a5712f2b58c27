import { amountsWith } from "../../core/devices/amounts.ts";
import type { Booking, Owner, Placement } from "../../core/timeline/booking.ts";
import { makeOwner } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import type { Attempt } from "../group/phase.ts";
import type { Reservation, ReservationTerms } from "../reservations/reservation.ts";
import type { Uses } from "../state/state.ts";
import { bill } from "./bill.ts";

// The room that a running gang keeps for pods that it does not have, in case it loses one.

type Parts = Uses<"reservations" | "tenants" | "timeline">;

export function sparesOf({ reservations }: Uses<"reservations">, { id }: Group): Reservation | undefined {
  return reservations.of(id, "spare");
}

export function spareOwnerOf(attempt: Attempt): Owner {
  attempt.spareOwner ??= Object.assign(makeOwner({ ...attempt.owner, gang: attempt.owner }), {
    surplus: true,
  });
  return attempt.spareOwner;
}

/** Adds room that the planner has found to a gang's spares. */
export function addSpares(state: Parts, group: Group, attempt: Attempt, room: readonly Booking[]): void {
  const [first] = room;
  if (!first) return;
  const { id: groupId, namespace } = group;
  const { reservations, now } = state;
  const times = { startAt: now, expiresAt: Infinity, until: first.end, assumed: first.assumed };
  const terms = {
    id: `spare/${groupId}`,
    cause: "spare",
    namespace,
    groupId,
    hold: undefined,
    ...times,
  } as const;
  const spares = sparesOf(state, group) ?? reservations.open(terms, spareOwnerOf(attempt), [], now);
  setSpares(state, group, [...spares.bookings, ...room]);
}

/** The gang is charged for its spares up to each change. */
export function setSpares(
  state: Parts,
  group: Group,
  room: Placement,
  changes?: Partial<ReservationTerms>,
): void {
  const { reservations, now } = state;
  const spares = sparesOf(state, group);
  if (!spares) return;
  for (const { pod, node, devices } of spares.bookings)
    bill(state, group, {
      amounts: amountsWith(pod.role.requests, devices),
      node: node.name,
      from: spares.terms.startAt,
      to: now,
    });
  if (room.length > 0) reservations.amend(spares, { ...changes, startAt: now }, room);
  else reservations.drop(spares);
}

export function dropSpares(state: Parts, group: Group): void {
  setSpares(state, group, []);
}
