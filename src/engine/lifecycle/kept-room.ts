import { largest } from "../../core/base/collections.ts";
import { MINUTE } from "../../core/base/duration.ts";
import type { DemandSpec, Topology } from "../../core/match/demand.ts";
import { placeholderFor } from "../../core/model/specs.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import { isPlaced } from "../group/member.ts";
import type { Hold } from "../reservations/holds.ts";
import { isHold } from "../reservations/holds.ts";
import { firmOwner } from "../reservations/reservations.ts";
import type { Uses } from "../state/state.ts";

// The room that a group keeps for its own pods until they are made. Users see it as a hold.

type Parts = Uses<"reservations" | "tenants" | "settings">;

export function keptRoomIdOf({ id, facts }: Group): string {
  return `group-${id}-${facts.attempt}`;
}

export function keptRoomOf({ reservations }: Uses<"reservations">, { id }: Group): Hold | undefined {
  const reservation = reservations.of(id, "podSet");
  return isHold(reservation) ? reservation : undefined;
}

/** Room that is kept for known pods is not for optional ones. */
export function isFor({ terms }: Hold, { owner }: DemandSpec): boolean {
  return !(terms.hold.renews && owner.gang);
}

/** Adds to the group's kept room. It is the attempt's, and so is preempted with it, or else firm until that begins. */
export function keepForLaterPods(
  state: Parts,
  group: Group,
  bookings: readonly Booking[],
  topology: Topology = {},
): void {
  const { reservations, tenants, settings, now } = state;
  const { id: groupId, namespace, attempt, facts } = group;
  const room = bookings.map(({ pod, node, devices }) => ({
    pod: placeholderFor(pod),
    node,
    devices,
  }));
  const kept = keptRoomOf(state, group);
  if (kept && attempt && kept.owner !== attempt.owner) {
    const placement = [...kept.bookings, ...room];
    reservations.drop(kept);
    reservations.open(kept.terms, attempt.owner, placement, now);
    return;
  }
  const until = largest(bookings, ({ end }) => Math.max(end, now + MINUTE));
  if (until === undefined) return;
  if (kept) {
    for (const slot of room) kept.add(slot);
    reservations.save(kept);
    return;
  }
  const { timeLimitMs } = facts;
  // Placeholders for `minResources` are a guess, and have no template to be named after.
  const renews = bookings.some(({ pod }) => pod.name !== "");
  const terms = {
    id: keptRoomIdOf(group),
    cause: "podSet",
    namespace,
    groupId,
    startAt: now,
    expiresAt: Math.min(until, now + settings.holds.longestMs),
    until,
    assumed: timeLimitMs === undefined,
    hold: {
      shape: renews ? "later pods" : "minResources",
      topology,
      timeLimitMs,
      borrows: false,
      claimedPods: group.where(isPlaced).length,
      renews,
    },
  } as const;
  reservations.open(terms, attempt?.owner ?? firmOwner(tenants.of(namespace)), room, now);
}
