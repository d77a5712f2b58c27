import { largest } from "../../core/base/collections.ts";
import { formatDuration, LONGEST_DURATION_MS, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { overlaps } from "../../core/model/span.ts";
import { reservesRoom } from "../../core/queue/promises.ts";
import { addCharge } from "../../core/quota/charge.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import { FIRM } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { Group } from "../group/group.ts";
import type { PlacedMember } from "../group/member.ts";
import { isActive, isPlaced, type Member } from "../group/member.ts";
import { termsOf } from "../group/terms.ts";
import { hasTasks } from "../group/workloads.ts";
import { serves } from "../pools/leases.ts";
import { noticeOf } from "../ports/cluster.ts";
import type { Extension, NoExtension } from "../ports/steering.ts";
import type { Reservation } from "../reservations/reservation.ts";
import type { Reservations } from "../reservations/reservations.ts";
import type { Uses } from "../state/state.ts";
import { noticeAt } from "./notice.ts";

// A change to a group's time limit, which a client asks for or an edit of its mark does.

type Parts = Uses<
  "timeline" | "planner" | "tenants" | "allocations" | "leases" | "reservations" | "journal" | "agenda"
>;

/** One thing that bounds an extension. */
interface Bound {
  readonly mostMs: number;
  readonly cause: string;
}

export function extend(
  state: Parts,
  group: Group | undefined,
  ms: number,
  by: string,
): Extension | NoExtension {
  if (!group || group.over) return { refusal: "It is over.", possibleMs: 0 };
  const { timeLimitMs: beforeMs, limitChanges } = group.facts;
  if (beforeMs === undefined) return { refusal: "It has no time limit.", possibleMs: 0 };
  const refused = objectionTo(state, group, beforeMs, ms);
  if (refused) return refused;
  const timeLimitMs = beforeMs + ms;
  group.update({ limitChanges: { ...limitChanges, extendedMs: (limitChanges?.extendedMs ?? 0) + ms } });
  setLimit(state, group, timeLimitMs);
  group.note(state.now, {
    event: "Extended",
    message: `${by} extended its time limit to ${formatDuration(timeLimitMs)}.`,
  });
  return { timeLimitMs, endsAt: group.view().endsAt };
}

/** The limit that the pods now state takes the place of any extension. If it is refused, it holds from the next attempt. */
export function followLimitEdit(state: Parts, group: Group): void {
  const { tenants, now } = state;
  const members = group.where(isActive);
  group.request.limitEdited = false;
  group.update({ limitChanges: undefined });
  const { timeLimitMs } = termsOf(members, tenants.of(group.namespace));
  const { timeLimitMs: beforeMs } = group.facts;
  if (!group.attempt || members.length === 0 || timeLimitMs === beforeMs) return;
  const moreMs = (timeLimitMs ?? 0) - (beforeMs ?? Infinity);
  const refusal = moreMs > 0 ? objectionTo(state, group, beforeMs ?? 0, moreMs)?.refusal : undefined;
  if (refusal || timeLimitMs === undefined) {
    const why = refusal ?? "A running group cannot give up its limit.";
    group.note(now, {
      event: "NotExtended",
      message: `Its time limit stays at ${formatDuration(beforeMs ?? 0)}. ${why}`,
    });
    return;
  }
  if (group.attempt.noticeUntil !== undefined) return;
  setLimit(state, group, timeLimitMs);
  const event = moreMs > 0 ? "Extended" : "Shortened";
  group.note(now, {
    event,
    message: `Its time limit is now ${formatDuration(timeLimitMs)}, as its mark says.`,
  });
}

function objectionTo(state: Parts, group: Group, limitMs: number, ms: number): NoExtension | undefined {
  const placed = group.where(isPlaced);
  if (
    group.attempt?.noticeUntil !== undefined ||
    (!hasTasks(group) && placed.some((member) => noticeAt(member) <= state.now))
  )
    return { refusal: "Its pods have had their notice, and are stopping.", possibleMs: 0 };
  const { name, longestTimeLimitMs = LONGEST_DURATION_MS } = state.tenants.of(group.namespace)?.spec ?? {};
  // A pod that was bound later than its gang has a later deadline of Kubernetes' too.
  const slackOf = ({ pod: { activeDeadlineMs = Infinity, boundAt }, placement }: Member): number =>
    boundAt !== undefined && placement?.deadline !== undefined
      ? boundAt + activeDeadlineMs - placement.deadline
      : activeDeadlineMs - limitMs;
  const slackMs = Math.min(
    ...new Set(group.where(isActive).map((member) => Math.round(slackOf(member) / SECOND) * SECOND)),
  );
  const fixed: Bound[] = [
    {
      mostMs: slackMs,
      cause: "Kubernetes itself ends its pods at their activeDeadlineSeconds.",
    },
    {
      mostMs: longestTimeLimitMs - limitMs,
      cause: `The longest limit that ${name ? `tenant ${name}` : "a group"} may have is ${formatDuration(longestTimeLimitMs)}.`,
    },
    ...boundsByBudgets(state, group),
  ];
  const allowedMs = Math.max(0, Math.min(ms, ...fixed.map(({ mostMs }) => mostMs)));
  const bound =
    boundByPromises(state, group, allowedMs) ??
    fixed.find(({ mostMs }) => mostMs < ms && mostMs <= allowedMs);
  if (!bound) return undefined;
  const possibleMs = Math.max(0, bound.mostMs);
  const offer =
    possibleMs > 0
      ? `It can be extended by ${formatDuration(possibleMs)} at most.`
      : "It cannot be extended at all.";
  return { refusal: `${bound.cause} ${offer}`, possibleMs };
}

function boundsByBudgets(state: Parts, group: Group): Bound[] {
  const amounts = amountsOf([...roomOf(state, group).keys()]);
  return (state.tenants.of(group.namespace)?.lineage ?? []).flatMap(({ spec, budget }) =>
    (budget?.resources ?? []).flatMap((resource) => {
      const amount = amounts[resource];
      if (!budget || !amount) return [];
      return {
        mostMs: Math.floor(budget.left(resource) / amount) * SECOND,
        cause: `Tenant ${spec.name} has too little left of its budget for ${resource}.`,
      };
    }),
  );
}

function amountsOf(bookings: readonly Booking[]): Amounts {
  const sums = new Map<string, number>();
  for (const booking of bookings) addCharge(sums, booking, 1);
  return Object.fromEntries(sums);
}

/** Nothing if the group can have all of that time. */
function boundByPromises(state: Parts, group: Group, ms: number): Bound | undefined {
  const room = roomOf(state, group);
  let cause = ms > 0 && room.size > 0 ? obstacleTo(state, room, ms) : undefined;
  if (!cause) return undefined;
  let [fit, misfit] = [0, Math.ceil(ms / SECOND)];
  while (fit + 1 < misfit) {
    const seconds = Math.floor((fit + misfit) / 2);
    const obstacle = obstacleTo(state, room, seconds * SECOND);
    if (obstacle) [misfit, cause] = [seconds, obstacle];
    else fit = seconds;
  }
  return { mostMs: fit * SECOND, cause };
}

/** The bookings that last for as long as the group's limit does, each with its end by that limit. */
function roomOf({ allocations, leases, reservations }: Parts, group: Group): Map<Booking, number> {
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
function obstacleTo(
  { timeline, planner, now }: Parts,
  room: ReadonlyMap<Booking, number>,
  ms: number,
): string | undefined {
  const bookings = [...room.keys()];
  const longer = Array.from(room, ([booking, end]) => ({ ...booking, end: end + ms }));
  const [from, until] = [
    -(largest(room.values(), (end) => -end) ?? 0),
    largest(longer, ({ end }) => end) ?? now,
  ];
  const nodes = new Set(bookings.map(({ node }) => node));
  const promised = [...planner.reserved].filter(
    ([, promise]) =>
      reservesRoom(promise) && promise.at < until && promise.placement.some(({ node }) => nodes.has(node)),
  );
  const owner = bookings[0]?.owner;
  const borrows = owner && timeline.borrowers.has(owner);
  const amounts = amountsOf(bookings);
  return timeline.without(bookings, () => {
    if (owner?.account?.excess({ spec: { owner, limitMs: 0 }, amounts, clearUntil: () => until }, now, from))
      return "Its tenant's quota is reserved from then on.";
    return timeline.with(longer, () => {
      const planned = promised.flatMap(([, promise]) => promise.bookings);
      if (timeline.without(planned, () => longer.some((entry) => meetsFirm(timeline, entry, entry.end - ms))))
        return "Its room is booked for a hold or a maintenance.";
      return borrows ||
        planner.canKeep(
          promised.map(([demand]) => demand),
          now,
        )
        ? undefined
        : "Its room is reserved for a waiting group.";
    });
  });
}

/** Whether a booking that is on the timeline is, from that time on, in the way of a hold or a maintenance. */
function meetsFirm(timeline: Timeline, { node, needs, devices = [], end }: Booking, from: number): boolean {
  const own = new Set(devices.flatMap((claim) => claim.devices.map(({ id }) => id)));
  return [...node.bookings].some(
    (other) =>
      other.owner.priority === FIRM &&
      other.kind === "reservation" &&
      overlaps(other, from, end) &&
      (needs.some(({ resource }) => timeline.free(node, resource, Math.max(from, other.start), end) < 0) ||
        other.devices?.some((claim) => claim.devices.some(({ id, share }) => !share && own.has(id)))),
  );
}

function setLimit(
  { allocations, leases, reservations, journal, agenda, now }: Parts,
  group: Group,
  timeLimitMs: number,
): void {
  const { attempt, facts } = group;
  const moreMs = timeLimitMs - (facts.timeLimitMs ?? 0);
  const placed = group.onStandby ? [] : group.where(isPlaced).filter((member) => noticeAt(member) > now);
  for (const member of placed) {
    const { deadline, since } = member.placement;
    const from = deadline ?? (hasTasks(group) ? since : (attempt?.startedAt ?? since));
    // A pod whose new limit has passed already still gets its notice.
    member.placement.deadline = Math.max(from + moreMs, now + noticeOf(member.pod));
    allocations.setDeadline(member.pod.uid, member.placement.deadline);
    journal.members.save(member.pod.uid, member);
  }
  for (const { terms } of leases.of(group.id)) {
    const deadline = largest(placed, (member) =>
      serves(terms, member) ? member.placement.deadline : undefined,
    );
    if (deadline !== undefined) allocations.setDeadline(terms.id, deadline);
  }
  for (const kept of moreMs > 0 && facts.timeLimitMs !== undefined ? keptFor(reservations, group) : [])
    reservations.amend(kept, { until: kept.terms.until + moreMs });
  group.update({ timeLimitMs });
  agenda.add(group);
}

function keptFor(reservations: Reservations, { id }: Group): Reservation[] {
  return (["replacement", "podSet", "spare"] as const).flatMap((cause) => reservations.of(id, cause) ?? []);
}
