import { groupBy } from "../../core/base/collections.ts";
import { formatDuration, MINUTE } from "../../core/base/duration.ts";
import { isSliced, rankIdOf, sliceIdOf } from "../../core/model/ranks.ts";
import type { Assignment, Booking } from "../../core/timeline/booking.ts";
import type { Candidate } from "../gates/gates.ts";
import { podGateOf } from "../gates/gates.ts";
import { EXPECTED_MS, expectsPodsUntil, forgiveLosses } from "../group/ending.ts";
import { type Group, GroupDemand } from "../group/group.ts";
import type { MemberPlacement } from "../group/member.ts";
import { isActive, isPlaced, isWaiting, type Member } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { missingOf } from "../group/pod-sets.ts";
import { waitOf } from "../group/request.ts";
import { predictedMsOf } from "../group/run-times.ts";
import { termsOf } from "../group/terms.ts";
import {
  countOf,
  isRolling,
  partOfMember,
  spentOf,
  suspendedWorkloadOf,
  workloadsWhere,
} from "../group/workloads.ts";
import { PoolNeeds } from "../pools/needs.ts";
import type { Workload } from "../ports/cluster.ts";
import type { RequeueCause, WorkloadRecord } from "../ports/records.ts";
import type { State, Uses } from "../state/state.ts";
import { returnToStandby } from "./consumers-start.ts";
import type { Roster } from "./demands.ts";
import { candidateOf, fitsIn, specMaker } from "./demands.ts";
import { contain } from "./faults.ts";
import { start } from "./start.ts";
import { failStart, requeue } from "./stop.ts";

// A gang that loses a member keeps that member's room, and waits a while for its workload to make another.

/** How long a lost member's room is kept, and the rest of its gang waits for a replacement. */
export const REPLACEMENT_MS = MINUTE;
/** A start is undone once one of its pods has been refused this often. */
const MOST_REFUSALS = 3;

export function beginWait(attempt: Attempt, lostAt: number): void {
  attempt.lostAt = lostAt;
  attempt.waitsUntil = lostAt + REPLACEMENT_MS;
}

/** Reserves the room of a member that has gone, for as long as the gang would have had it. */
export function keepRoom(
  { reservations, allocations, settings, now }: Uses<"reservations" | "allocations" | "settings">,
  group: Group,
  room: Assignment,
  { since, deadline }: Pick<MemberPlacement, "since" | "deadline">,
): void {
  const { attempt, id: groupId, namespace, facts } = group;
  if (!attempt || group.onStandby || (deadline ?? Infinity) <= now) return;
  beginWait(attempt, now);
  group.save();
  const { end, assumed } = allocations.plannedEnd(
    { pod: room.pod, start: since },
    { deadline, predictedMs: predictedMsOf(settings, facts) },
    now,
  );
  const kept = reservations.of(groupId, "replacement");
  const until =
    kept?.terms.until ??
    (assumed ? Math.min(deadline ?? Infinity, Math.max(end, now + 2 * REPLACEMENT_MS)) : end);
  const expiresAt = Math.min(now + REPLACEMENT_MS, until, deadline ?? Infinity);
  const terms = {
    id: `replacement/${groupId}`,
    cause: "replacement",
    namespace,
    groupId,
    hold: undefined,
  } as const;
  const reservation =
    kept ?? reservations.open({ ...terms, startAt: now, expiresAt, until, assumed }, attempt.owner, [], now);
  reservation.terms = { ...reservation.terms, expiresAt };
  reservation.add(room);
  reservations.save(reservation);
}

/** Starts replacements in the kept room. They need no turn in line, since the plan counts that room already. */
export function replaceLost(state: State, roster: Roster): void {
  const { group, terms, members } = roster;
  const { reservations, timeline, planner, now } = state;
  const kept = reservations.of(group.id, "replacement");
  if (!kept || state.restoring) return;
  const candidate = candidateOf({ ...roster, terms: { ...terms, topology: {} } });
  const specOf = specMaker(state, candidate);
  const ready = readyHeirsOf(state, candidate);
  // What the planner has kept for the replacements must not keep them out.
  const promised = group.request.demands.flatMap((demand) => planner.reserved.get(demand)?.bookings ?? []);
  const takes = (slot: Booking, member: Member | undefined): boolean => {
    const demand = member && new GroupDemand(group, specOf({ members: [member], need: "missing" }));
    if (!demand) return false;
    const assignment = timeline.without(promised, () => fitsIn(state, demand, slot));
    if (!assignment) return false;
    const room = timeline.book(demand.booking("allocation", assignment, now));
    start(state, demand, [room], "replacement");
    demand.spec.anchors?.add(assignment);
    return true;
  };

  const heirsOf = heirsAmong(ready, kept.bookings);
  const before = kept.size;
  // With no member left the attempt is over, and there is no gang to join.
  let missing = members.some(isPlaced) ? candidate.due.missing : 0;
  for (const slot of kept.bookings) {
    if (
      missing === 0 ||
      !heirsOf(slot)
        .find((alike) => takes(slot, alike.at(-1)))
        ?.pop()
    )
      continue;
    kept.remove(slot);
    missing--;
  }
  for (const spare of kept.bookings.slice(missing)) kept.remove(spare);
  if (kept.size === 0) reservations.drop(kept);
  else if (kept.size < before) reservations.save(kept);
}

/** The waiting pods that need nothing of the planner but room. Only it chooses volumes, and grants more of a pool. */
export function readyHeirsOf(
  { pools, leases, now }: Uses<"pools" | "leases">,
  { group, terms, due }: Candidate,
): Member[] {
  const isLicensed = (member: Member): boolean => {
    const more = terms.pools ? new PoolNeeds(pools, leases.of(group.id), group, terms).take([member]) : [];
    return Array.isArray(more) && more.length === 0;
  };
  return due.waiting.filter(
    (member) => !podGateOf(group, member, now) && !member.pod.volumes?.open.length && isLicensed(member),
  );
}

/**
 * Who may have each slot: the pod with the index that it had, or else any that has no slot of its own. Pods of one role
 * and one slice fit the same room, so they come in lists of which only the last is tried.
 */
function heirsAmong(ready: readonly Member[], slots: readonly Booking[]): (slot: Booking) => Member[][] {
  const kept = new Set(slots.map(({ pod }) => rankIdOf(pod)));
  const byIndex = groupBy(ready.toReversed(), ({ pod }) =>
    kept.has(rankIdOf(pod)) ? rankIdOf(pod) : undefined,
  );
  const kindOf = ({ pod }: Member): string =>
    isSliced(pod) ? `${sliceIdOf(pod.rank, pod.rank.slices.length - 1)} ${pod.role.key}` : pod.role.key;
  const heirs = new Map(Array.from(byIndex, ([id, some]) => [id, [...groupBy(some, kindOf).values()]]));
  return ({ pod }) => heirs.get(rankIdOf(pod)) ?? heirs.get(undefined) ?? [];
}

/** After a pass, which may have moved whatever kept a replacement out of its room. */
export function retryReplacements({
  reservations,
  groups,
  agenda,
}: Uses<"reservations" | "groups" | "agenda">): void {
  for (const { terms } of reservations.all()) {
    const group = terms.cause === "replacement" || terms.cause === "spare" ? groups.of(terms) : undefined;
    if (
      group?.attempt?.waitsUntil !== undefined ||
      (terms.cause === "replacement" && group?.request.demands.length)
    )
      agenda.add(group);
  }
}

/** Decides how much longer a started gang that lacks members may keep its room. */
export function awaitMissing(state: State, { group, members, due }: Candidate, attempt: Attempt): void {
  const { incomplete, agenda, now } = state;
  const empty = !members.some(isPlaced) && !attempt.repairs?.cause;
  incomplete.delete(group);

  const waitsUntil = due.missing > 0 ? (attempt.waitsUntil ?? now + REPLACEMENT_MS) : undefined;
  const lostAt = due.missing > 0 ? (attempt.lostAt ?? now) : undefined;
  if (waitsUntil !== attempt.waitsUntil || lostAt !== attempt.lostAt) group.save();
  attempt.waitsUntil = waitsUntil;
  attempt.lostAt = lostAt;
  if (waitsUntil !== undefined && waitsUntil > now) agenda.addAt(group, waitsUntil);
  const expired = waitsUntil !== undefined && waitsUntil <= now;

  const suspended = empty ? suspendedWorkloadOf(group) : undefined;
  if (suspended) requeue(state, group, { reason: "MemberLost", message: `${suspended} was suspended.` });
  else if (due.missing > 0) judgeShortfall(state, group, attempt, members, expired);
  else if (!empty) {
    if (attempt.repairs?.cause) group.save();
    attempt.repairs &&= { count: attempt.repairs.count };
    if (group.facts.lastExit?.outcome !== "TimeLimit") forgiveLosses(group);
  }
}

function judgeShortfall(
  state: State,
  group: Group,
  attempt: Attempt,
  members: readonly Member[],
  expired: boolean,
): void {
  const { incomplete, now } = state;
  if (isRolling(group) && members.some(isPlaced)) return;
  const repairing = attempt.repairs?.cause;
  if (repairing) {
    if (group.request.demands.length > 0 || expired) incomplete.set(group, repairing);
    return;
  }
  const placed = members.filter(isPlaced);
  const waiting = members.filter((member) => isWaiting(member) && !partOfMember(group, member)?.outcome);
  // The workload's verdict may be on its way, and then there is nothing to go back to the queue for.
  if (placed.length === 0 && waiting.length === 0 && !(expired && expectsPodsUntil(group))) return;
  const refused = waiting.find(({ refusal }) => refusal);
  const { count = 0, retryAt = now } = refused?.refusal ?? {};
  const cause = causeOfShortfall(group, placed.length, refused);
  if (group.phase.name === "running") {
    if (placed.length === 0) requeue(state, group, cause);
    else if (waiting.length === 0 && !lacksVitalPod(group, members))
      awaitController(state, group, attempt, members);
    else if (expired) incomplete.set(group, cause);
    return;
  }
  const noneSent = attempt.succeeded === 0 && placed.every(({ placement }) => placement.step === "committed");
  if (noneSent || placed.length === 0 || count >= MOST_REFUSALS) {
    if (!returnToStandby(state, group, cause)) requeue(state, group, cause);
  } else if (waiting.length > 0 && retryAt <= now) incomplete.set(group, cause);
}

/** A controller that backs off is waited for. One that has stalled must not keep the rest of the gang's room idle. */
function awaitController(state: State, group: Group, attempt: Attempt, members: readonly Member[]): void {
  const owesPod = (part: WorkloadRecord): boolean =>
    members.filter(({ pod }) => pod.marks.workload?.uid === part.uid).length < countOf(part) - spentOf(part);
  const owing = workloadsWhere(group, owesPod);
  const [key] = owing[0] ?? [];
  // A service goes on serving, and nothing would make a bare pod again.
  if (!key || members.some(({ pod }) => pod.role.perpetual || !pod.marks.workload)) return;
  const patienceMs = Math.max(...owing.map(([, { uid }]) => patienceWith(state.groups.workload(uid))));
  const dueAt = (attempt.lostAt ?? state.now) + patienceMs;
  const message = `${key} has not replaced a lost pod within ${formatDuration(patienceMs)}.`;
  if (dueAt > state.now) state.agenda.addAt(group, dueAt);
  else requeue(state, group, { reason: "MemberLost", message });
}

/** A Job stalls for five minutes if it loses a pod that its controller has yet to see, as it can after an outage. */
function patienceWith(workload: Workload | undefined): number {
  return workload?.backoffMs === undefined ? EXPECTED_MS : workload.backoffMs + REPLACEMENT_MS;
}

/** The group has lost a pod that its workload will not make again, however long that is waited for. */
function lacksVitalPod(group: Group, members: readonly Member[]): boolean {
  const hasPod = (uid: string, podSet: string): boolean =>
    members.some(({ pod: { marks } }) => marks.workload?.uid === uid && marks.workload.podSet === podSet);
  return (
    workloadsWhere(group, ({ uid, podSets }) =>
      podSets?.some(({ name, vital }) => vital && !hasPod(uid, name)),
    ).length > 0
  );
}

function causeOfShortfall({ phase }: Group, placed: number, refused: Member | undefined): RequeueCause {
  const lost = (message: string): RequeueCause => ({ reason: "MemberLost", message });
  if (phase.name === "running" && placed === 0)
    return lost("None of its pods is running, and it has work left.");
  if (phase.name === "running")
    return lost(`It has lacked a member for ${formatDuration(REPLACEMENT_MS)}, and no place was found.`);
  if (!refused?.refusal) return lost("One of its pods lost its place before all were bound.");
  const { node, message } = refused.refusal;
  return {
    reason: "BindingRefused",
    message: `The start of ${refused.pod.name} on ${node} was refused (${message}).`,
  };
}

/** After a pass: undoes the gangs that it did not make whole, so that two broken gangs cannot deadlock. */
export function requeueIncomplete(state: State): void {
  for (const [group, cause] of state.incomplete) {
    const members = group.where(isActive);
    if (missingOf(group, termsOf(members), members) === 0 || waitOf(group.request)?.reason === "Preempting")
      continue;
    const undo = group.attempt?.repairs?.cause ? failStart : requeue;
    contain(state, group, () => returnToStandby(state, group, cause) || undo(state, group, cause));
  }
}
