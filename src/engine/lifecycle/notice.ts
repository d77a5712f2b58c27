import { largest } from "../../core/base/collections.ts";
import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { Group } from "../group/group.ts";
import type { Groups } from "../group/groups.ts";
import type { PlacedMember } from "../group/member.ts";
import { hasPlacement, isBound, isPlaced, isWaiting, type Member } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { hasTasks } from "../group/workloads.ts";
import type { Workload } from "../ports/cluster.ts";
import { noticeOf } from "../ports/cluster.ts";
import type { State, Uses } from "../state/state.ts";
import { requeue, terminate } from "./stop.ts";

// A pod that asks for notice gets SIGTERM that long before its time limit, so that it can save its work.

/** When the member is to get SIGTERM, if it has a limit and asks for notice. */
export function noticeAt({ pod, placement }: Member): number {
  const noticeMs = noticeOf(pod);
  return noticeMs > 0 && placement?.deadline !== undefined ? placement.deadline - noticeMs : Infinity;
}

/**
 * From a gang's notice until its limit, no lost pod is replaced: the gang is requeued if a pod asks for that, and
 * otherwise ends. True for as long as that lasts. A task's notice is its own affair, and its workload's.
 */
export function awaitCheckpoint(state: State, group: Group, attempt: Attempt): boolean {
  const { line, agenda, now } = state;
  if (attempt.noticeUntil === undefined && !group.request.limitEdited) beginNotice(state, group, attempt);
  const { noticeUntil } = attempt;
  if (noticeUntil === undefined) return false;
  if (followVerdict(state, group, attempt)) return true;
  // If its workload has made no other pods, its verdict may be on its way.
  const spent = group.where(hasPlacement).length === 0 && group.where(isWaiting).length > 0;
  if (noticeUntil <= now || spent) {
    terminate(
      state,
      group,
      "TimeLimit",
      `Had notice of its time limit of ${formatDuration(group.facts.timeLimitMs ?? 0)}, and did not ask to go on.`,
    );
    return true;
  }
  line.ask(group, [], waitFor("WaitingForPods", "It has had notice of its time limit."));
  state.incomplete.delete(group);
  agenda.addAt(group, noticeUntil);
  return true;
}

/** A lone pod's workload does not answer for its group, but is the only one to know whether the pod finished its work. */
function followVerdict(
  { groups, agenda, now }: Uses<"groups" | "agenda">,
  group: Group,
  attempt: Attempt,
): boolean {
  const outcome = group.members.size === 0 ? loneWorkloadOf(groups, group)?.outcome : undefined;
  if (!outcome) return false;
  attempt.noticeUntil = undefined;
  if (outcome === "Succeeded") group.update({ lastExit: { at: now, outcome } });
  agenda.add(group);
  return true;
}

function loneWorkloadOf(groups: Groups, { lone, facts }: Group): Workload | undefined {
  return lone ? groups.workload(Object.values(facts.workloads)[0]?.uid) : undefined;
}

function beginNotice(
  { groups, agenda, now }: Uses<"groups" | "agenda">,
  group: Group,
  attempt: Attempt,
): void {
  const told = group.where((member) => isPlaced(member) && isBound(member) && noticeAt(member) < Infinity);
  for (const member of told) if (noticeAt(member) > now) agenda.addAt(group, noticeAt(member));
  const due = hasTasks(group) ? [] : told.filter((member) => noticeAt(member) <= now);
  const together = due.filter(({ pod }) => !pod.ownLimit);
  const isTask = loneWorkloadOf(groups, group)?.podSets.some(({ waves }) => waves);
  if ((group.lone ? due : together).length > 0) group.update({ lastExit: { at: now, outcome: "TimeLimit" } });
  if (together.length === 0 || isTask) return;
  attempt.noticeUntil = largest(together, ({ placement }) => placement?.deadline);
  // The pod that is made in its place must wait in this group, or it would start a new run with a new limit.
  if (group.lone) groups.expectPods(group);
  const message = `Its pods get SIGTERM, and have ${formatDuration((attempt.noticeUntil ?? now) - now)} left.`;
  group.note(now, { event: "Notice", message });
}

/** For a member that has exited with a code that asks for a requeue. False unless its gang has had notice. */
export function takeCheckpoint(state: State, group: Group, member: Member): boolean {
  if (group.attempt?.noticeUntil === undefined || member.stopping) return false;
  const message = `Pod ${member.pod.name} has asked at its notice to go on in a new attempt.`;
  requeue(state, group, { reason: "Checkpointed", message });
  return true;
}

/**
 * For a member that has gone while Berth could not see. If it may have saved its work and asked to go on, it is taken
 * to have, since one attempt too many costs less than a job that is lost.
 */
export function presumeCheckpoint(state: State, group: Group): void {
  if (group.attempt?.noticeUntil === undefined) return;
  const sets = group.parts.flatMap(({ uid }) => state.groups.workload(uid)?.podSets ?? []);
  const message = "Its pods ended at their notice while Berth was away, and may have asked to go on.";
  if (sets.some(({ marks }) => marks?.requeues)) requeue(state, group, { reason: "Checkpointed", message });
}

/** Keeps a bound member told of its end, and gives it its notice when that is due. */
export function tellOfEnd({ journal, now }: Uses<"journal">, group: Group, member: PlacedMember): void {
  const { pod, placement } = member;
  const { deadline } = placement;
  if (deadline === undefined || pod.node === undefined || group.request.limitEdited) return;
  const endsAt = Math.floor(deadline / SECOND) * SECOND;
  const news = pod.endsAt === endsAt ? undefined : `${endsAt} ${pod.endsAt}`;
  if (news && news !== member.announcing) journal.effects.push({ type: "announce", pod, endsAt });
  member.announcing = news;
  if (noticeAt(member) > now || member.effect?.type === "notify") return;
  member.effect = { type: "notify", pod, killAt: deadline, spared: group.attempt?.noticeUntil !== undefined };
  journal.effects.push(member.effect);
}
