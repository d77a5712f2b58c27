import { SECOND } from "../../core/base/duration.ts";
import { isFirmlyBooked } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import type { Member } from "../group/member.ts";
import { needsProducer, updateStandby } from "../group/producer.ts";
import type { Uses } from "../state/state.ts";

// Time for which Berth was blind counts against nobody, so each of its waits is made that much longer.
// Time limits are not, since the pods have really run.

/** A gap between two leaders that is longer than this may hide an outage of the API server. */
const TAKE_OVER_MS = 30 * SECOND;

/** To be called before the news of that time is taken in, since the waits which that begins run from now. */
export function discountBlindness(
  state: Uses<"blindSince" | "restoring" | "groups" | "reservations" | "agenda" | "journal">,
): void {
  const { groups, now, blindSince = now } = state;
  if (blindSince >= now) return;
  for (const group of groups.byId.values()) {
    extendWaits(state, group, now - blindSince);
    for (const member of group.members.values()) discountStartup(state, member);
  }
  extendHolds(state, blindSince);
}

/** A hold that ran out meanwhile gets back the time that it had left, unless another hold or a maintenance follows it. */
function extendHolds({ reservations, now }: Uses<"reservations">, blindSince: number): void {
  for (const reservation of reservations.all()) {
    const { cause, startAt, expiresAt, until } = reservation.terms;
    if (cause !== "hold" || expiresAt <= blindSince || expiresAt > now) continue;
    const ms = now - Math.max(blindSince, startAt);
    if (!reservation.bookings.some(({ node }) => isFirmlyBooked(node, until, until + ms)))
      reservations.amend(reservation, { expiresAt: expiresAt + ms, until: until + ms });
  }
}

/** Also for a member that has turned out to be bound during that time. */
export function discountStartup(
  { journal, now, blindSince = now }: Uses<"blindSince" | "journal">,
  member: Member,
): void {
  const { pod, placement } = member;
  if (!placement || pod.boundAt === undefined || blindSince >= now) return;
  if (placement.downSince !== undefined) placement.downSince += now - blindSince;
  if (pod.started) return;
  if (placement.startup) placement.startup.since += now - blindSince;
  placement.blindMs = (placement.blindMs ?? 0) + Math.max(0, now - Math.max(blindSince, pod.boundAt));
  journal.members.save(pod.uid, member);
}

function extendWaits(
  { reservations, agenda, restoring }: Uses<"reservations" | "agenda" | "restoring">,
  group: Group,
  ms: number,
): void {
  const { phase, facts, attempt } = group;
  if (facts.standby && (needsProducer(group) || group.onStandby)) {
    const { since, strandedSince } = facts.standby;
    const stranded = strandedSince !== undefined && { strandedSince: strandedSince + ms };
    updateStandby(group, { since: since + ms, ...stranded });
  }
  const { stages } = facts;
  if (stages?.dueSince !== undefined) group.update({ stages: { ...stages, dueSince: stages.dueSince + ms } });
  const wait = phase.name === "provisional" ? phase : attempt;
  if (wait?.waitsUntil === undefined) return;
  wait.waitsUntil += ms;
  // A controller works on through a take-over, so only an outage excuses it.
  if (attempt?.lostAt !== undefined && !(restoring && ms <= TAKE_OVER_MS)) attempt.lostAt += ms;
  group.save();
  agenda.add(group);
  const kept = reservations.of(group.id, "replacement");
  if (kept) reservations.amend(kept, { expiresAt: Math.min(kept.terms.expiresAt + ms, kept.terms.until) });
}
