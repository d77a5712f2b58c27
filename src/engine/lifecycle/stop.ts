import { HOUR, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Owner } from "../../core/timeline/booking.ts";
import { EXPECTED_MS, outcomeOf } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import { hasPlacement, isActive, isBound, type Member } from "../group/member.ts";
import { isCancelled, lastAttemptOf } from "../group/phase.ts";
import { needsProducer, producerOf, updateStandby } from "../group/producer.ts";
import { lingeringVerdictOf } from "../group/verdict.ts";
import { cannotBeRevived, setPart, workloadsWhere } from "../group/workloads.ts";
import type { Lease } from "../pools/leases.ts";
import { resourceOf } from "../pools/pool.ts";
import { backoff } from "../ports/clock.ts";
import type { EndCause } from "../ports/cluster.ts";
import type { Outcome, RequeueCause } from "../ports/records.ts";
import type { State, Uses } from "../state/state.ts";
import { bill } from "./bill.ts";
import { listLeftTasks } from "./cancel-tasks.ts";
import { markEnding } from "./delegate.ts";
import { stopMembers } from "./placement.ts";
import { dropSpares } from "./spare-room.ts";

// The ways in which an attempt ends: it is requeued, Berth ends the group, or the group's work is over.

const CLOSING_WORDS: Record<Outcome, string> = {
  Succeeded: "It has succeeded.",
  Failed: "It has failed.",
  TimeLimit: "It was ended at its time limit.",
  NotReleased: "It was ended, since its consumers could not be released.",
  DependencyFailed: "It was ended, since what it waited for can no longer happen.",
  Cancelled: "It was cancelled.",
  Deleted: "It was deleted.",
  Abandoned: "Its pods were not made again.",
};

/** Undoes the attempt. The group keeps its place, though no room, while its workload makes new pods. */
export function requeue(state: State, group: Group, { reason, message }: RequeueCause): void {
  const { groups, now } = state;
  const { attempt, standby } = group.facts;
  const placed = group.where(({ placement, stopping }) => placement !== undefined && !stopping);
  if (lingeringVerdictOf(group) || (cannotBeRevived(group) && placed.some(isBound))) {
    if (reason === "Preempted") group.note(now, { event: reason, message, reason });
    terminate(state, group, "Interrupted", `${message} Its workload cannot run again.`);
    return;
  }
  for (const [key, part] of workloadsWhere(group, ({ revivedBy }) => revivedBy === "suspension"))
    setPart(group, key, { ...part, stranded: true });
  // Or a job could keep the front of the line for ever, one time limit after another.
  const yields = reason === "Checkpointed";
  const words = `${message} It ${yields ? "joins the end of the line" : "keeps its place in line"}.${orphanWarning(placed.filter(isActive))}`;
  // A producer that is made again may submit more, and the consumers must wait for that.
  const producer = producerOf(group);
  const resubmits = needsProducer(group) || (producer !== undefined && producer.pod.exited !== "succeeded");
  if (reason !== "Preempted" && !yields) returnHold(state, group, placed, state.leases.of(group.id));
  // The notice has turned out not to be the group's end, so it must not decide the outcome.
  if (group.attempt?.noticeUntil !== undefined) group.update({ lastExit: { at: now, outcome: "Deleted" } });
  stopMembers(state, group, placed);
  letGo(state, group);
  const lapse = resubmits && { release: undefined, lapsed: standby?.release };
  updateStandby(group, { since: now, session: undefined, strandedSince: undefined, ...lapse });
  group.progress = undefined;
  const limitChanges = group.facts.limitChanges && { extendedMs: group.facts.limitChanges.extendedMs };
  group.update({ attempt: attempt + 1, claimed: undefined, stages: undefined, limitChanges });
  if (yields) group.update({ sequence: groups.nextSequence() });
  state.agenda.add(group);
  const event = reason === "Preempted" ? reason : "Requeued";
  group.transition({ name: "provisional", waitsUntil: now + EXPECTED_MS }, now, {
    event,
    message: words,
    reason,
  });
  if (group.lone) groups.expectPods(group);
}

/** @param victim the group's attempt, one of its optional pods or tasks, or its spares */
export function evict(state: State, group: Group, victim: Owner, forWhom: string): void {
  const members = group.where((member) => member.optionalOwner === victim && isActive(member));
  if (victim === group.attempt?.spareOwner) {
    group.note(state.now, { event: "Shrunk", message: `Its spares were taken for ${forWhom}.` });
    dropSpares(state, group);
  } else if (!victim.gang || lingeringVerdictOf(group)) {
    requeue(state, group, { reason: "Preempted", message: `Evicted for ${forWhom}.` });
  } else if (members[0]) {
    group.note(state.now, {
      event: "Shrunk",
      message: `Its pod ${members[0].pod.name} was evicted for ${forWhom}.`,
    });
    stopMembers(state, group, members);
  }
}

/** Requeues a group whose start went wrong, and keeps it out of the line for a while. */
export function failStart(state: State, group: Group, cause: RequeueCause): void {
  const { leases, pools } = state;
  for (const { pool } of leases.of(group.id)) pools.outdate(pool);
  requeue(state, group, cause);
  backOff(state, group, cause);
}

export function backOff({ now }: Uses<never>, group: Group, cause: RequeueCause): void {
  const failures = (group.facts.backoff?.failures ?? 0) + 1;
  // One that keeps failing, as on spot capacity that is never there, must not evict others for each try.
  const noPreemptionUntil = now + (failures > 1 ? backoff(failures - 1, 10 * MINUTE, 8 * HOUR) : 0);
  const retryAt = now + backoff(failures, SECOND, MINUTE);
  const timeouts = (group.facts.backoff?.timeouts ?? 0) + (cause.reason === "StartTimeout" ? 1 : 0);
  group.update({ backoff: { failures, message: cause.message, retryAt, noPreemptionUntil, timeouts } });
}

/** Ends the group, and its workloads with it, for a cause of Berth's own. */
export function terminate(state: State, group: Group, reason: EndCause["reason"], message: string): void {
  markEnding(state, group, { reason, message });
  stopGroup(state, group, reason, message);
}

/** Ends the group alone. Pods that its workloads make again are a new run. */
export function stopGroup(state: State, group: Group, reason: EndCause["reason"], cause: string): void {
  // What becomes of the pods that a finished workload has left does not change its verdict.
  const outcome = lingeringVerdictOf(group) ?? (reason === "Interrupted" ? "Failed" : reason);
  const stopping = { name: "stopping", outcome, last: lastAttemptOf(group.phase) } as const;
  if (group.facts.standby) leaveStandby(state, group);
  group.transition(stopping, state.now, { event: reason, message: `${cause} Its pods are deleted.` });
  stopMembers(state, group, [...group.members.values()]);
  letGo(state, group);
}

/** For a group that has no pods, and expects none. */
export function close(state: State, group: Group): void {
  const { groups, runTimes, now } = state;
  const outcome = outcomeOf(group);
  const last = lastAttemptOf(group.phase);
  const at = last.startedAt === undefined ? now : Math.max(last.startedAt, group.facts.lastExit?.at ?? now);
  letGo(state, group);
  listLeftTasks(group, outcome, now);
  const line = { event: isCancelled(outcome) ? "Cancelled" : "Finished", message: CLOSING_WORDS[outcome] };
  group.transition({ name: "ended", outcome, last, at }, now, line);
  groups.remove(group);
  state.dependants.noteGroup(group);
  runTimes.learn(group.record());
}

export function orphanWarning(members: readonly Member[]): string {
  const orphans = members.filter((member) => isBound(member) && !member.pod.marks.workload).length;
  return orphans > 0 ? ` Nothing will make ${orphans} of its pods again: they have no owner.` : "";
}

/** An attempt that fails has not spent the hold that it claimed. */
export function returnHold(
  {
    holds,
    reservations,
    allocations,
    tenants,
    now,
  }: Uses<"holds" | "reservations" | "allocations" | "tenants">,
  { id, namespace, facts: { claimed } }: Group,
  placed: readonly Member[],
  leases: readonly Lease[],
): void {
  if (!claimed) return;
  const uids = [
    ...placed.flatMap(({ pod, optionalOwner }) => (optionalOwner ? [] : pod.uid)),
    ...leases.map(({ terms }) => terms.id),
  ];
  const kept = (["replacement", "podSet"] as const).flatMap(
    (cause) => reservations.of(id, cause)?.bookings ?? [],
  );
  const room = [...uids.flatMap((uid) => allocations.get(uid) ?? []), ...kept];
  holds.giveBack(claimed, room, tenants.of(namespace), now);
}

/** @param own those of the group's leases that are to end, if not all */
export function endLeases(
  state: Uses<"leases" | "tenants" | "timeline">,
  group: Group,
  own = state.leases.of(group.id),
): void {
  const { leases, now } = state;
  if (own.length === 0) return;
  const placed = group.where(hasPlacement).map(({ pod }) => pod.uid);
  // The last pod may have ended while Berth was away.
  const until = group.members.size > 0 ? now : (group.facts.lastExit?.at ?? now);
  for (const lease of own) {
    const { count, since, users = placed } = lease.terms;
    if (lease.terms.state === "held")
      bill(state, group, { amounts: { [resourceOf(lease.pool.spec.type)]: count }, from: since, to: until });
    leases.end(lease, users, now);
  }
}

export function leaveStandby({ allowance, planner, now }: Uses<"allowance" | "planner">, group: Group): void {
  allowance.settle(group, now);
  if (group.attempt) {
    planner.laterPodSets.set(group.attempt.owner, undefined);
    group.attempt.owner.whole = undefined;
  }
  planner.unsettle();
  group.request.gate = undefined;
}

/** Lets go of all that an attempt has or asks for, but for the room of pods that are still stopping. */
function letGo(state: State, group: Group): void {
  const { line, reservations, incomplete } = state;
  if (group.facts.standby) leaveStandby(state, group);
  endLeases(state, group);
  line.ask(group, []);
  line.claim(group, undefined);
  state.dependants.await(group, []);
  dropSpares(state, group);
  reservations.dropAllOf(group.id);
  incomplete.delete(group);
}
