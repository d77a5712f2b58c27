import { groupBy } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { Candidate } from "../gates/gates.ts";
import { beingResumed } from "../gates/gates.ts";
import type { Group } from "../group/group.ts";
import { isBound, type Member } from "../group/member.ts";
import { waitOf } from "../group/request.ts";
import { setPart, workloadsWhere } from "../group/workloads.ts";
import type { EndCause, Workload } from "../ports/cluster.ts";
import type { Uses } from "../state/state.ts";

// A workload takes a pod that Berth removes for a failure, and tries again. So Berth acts on the workload where it
// can: it suspends one whose pods must all go, and ends one that must not run again.

/** How long a workload's controller is left to delete its pods, before Berth does. */
const DELEGATION_MS = 10 * SECOND;

type Parts = Uses<"groups" | "journal" | "agenda">;

/** For a group whose attempt has been undone. */
export function suspendWorkloads(state: Parts & Uses<"planner">, group: Group): void {
  const { groups, planner } = state;
  for (const [, { uid }] of workloadsWhere(group, ({ stranded }) => stranded)) {
    const workload = groups.workload(uid);
    if (workload && tell(group, "suspend", uid)) suspend(state, group, workload, membersOf(group, workload));
  }
  if (group.where(mustLeave).length === 0) return;
  const present = group.where(({ terminating }) => !terminating);
  for (const [uid, members] of groupBy(present, ({ pod }) => pod.marks.workload?.uid)) {
    const workload = groups.workload(uid);
    if (!workload || workload.outcome || !groups.hasAllOf(group, workload)) continue;
    // Pods under a disruption budget are left to eviction, which keeps to it.
    if (!members.some(mustLeave) || members.some(({ pod }) => planner.budgets.covers(pod))) continue;
    // A pod whose binding was refused must stay, to be tried before any other is bound again.
    if (members.some((member) => member.refusal && !isBound(member))) continue;
    suspend(state, group, workload, members);
  }
}

function suspend(
  { journal, agenda, now }: Parts,
  group: Group,
  workload: Workload,
  members: readonly Member[],
): void {
  for (const member of members) member.delegatedUntil = now + DELEGATION_MS;
  journal.effects.push({ type: "suspend", workload, groupId: group.id });
  // Its pods that wait will go too, and must ask for no room.
  agenda.add(group);
}

function mustLeave(member: Member): boolean {
  const { stopping, terminating, delegatedUntil, effect } = member;
  return stopping && !terminating && delegatedUntil === undefined && !effect && isBound(member);
}

/** For a workload that Berth's mark is to come off at once, since no group is waiting for its pods to go. */
export function resumeWorkload({ groups, journal }: Uses<"groups" | "journal">, workload: Workload): void {
  if (workload.resumable && !(workload.suspended && groups.isInGang(workload)))
    journal.effects.push({ type: "resume", workload });
}

/** Lifts the suspensions that have done their work. The new pods wait in the group's place in line. */
export function resumeEmptied({ groups, journal }: Uses<"groups" | "journal">, group: Group): void {
  for (const [, { uid }] of workloadsWhere(group, ({ suspended }) => suspended)) {
    const workload = groups.workload(uid);
    if (workload?.resumable && isEmptied(group, workload) && tell(group, "resume", uid))
      journal.effects.push({ type: "resume", workload });
  }
}

/** Were it resumed while it still has pods that must go, its controller might never see the suspension. */
function isEmptied(group: Group, workload: Workload): boolean {
  return membersOf(group, workload).every(
    ({ stopping, terminating, placement }) => !stopping || terminating || !placement,
  );
}

/**
 * Resumes the workloads that wait without pods, once their room is kept. An autoscaler adds nodes only for pods, so
 * one that needs more nodes is resumed without room. So is one that joins a gang which has started.
 */
export function resumeIfDue(
  state: Parts & Uses<"settings" | "reservations" | "orders">,
  candidate: Candidate,
): void {
  const { groups, settings, journal } = state;
  const { group } = candidate;
  const dormant = workloadsWhere(group, ({ autostart }) => autostart);
  if (dormant.length === 0) return;
  const needsNodes =
    settings.autoscaling && !settings.autoscaling.wholeGangs && waitOf(group.request)?.moreNodesHelp;
  const hasRoom = beingResumed(candidate, state) && !candidate.terms.fault;
  if (!hasRoom && !needsNodes && !group.attempt) return;
  for (const [, { uid }] of dormant) {
    const workload = groups.workload(uid);
    if (workload && isEmptied(group, workload) && tell(group, "resume", uid))
      journal.effects.push({ type: "autostart", workload, groupId: group.id });
  }
}

/** False if the workload has been told already. */
function tell({ request }: Group, what: "suspend" | "resume", uid: string): boolean {
  if (request.told?.get(uid) === what) return false;
  request.told = (request.told ?? new Map()).set(uid, what);
  return true;
}

/** Records that the group's workloads end with it. The time limit of a lone pod that is one task of many is its own. */
export function markEnding({ groups }: Uses<"groups">, group: Group, cause: EndCause): void {
  for (const [key, part] of Object.entries(group.facts.workloads)) {
    const workload = groups.workload(part.uid);
    if (!workload || (workload.outcome && !workload.leavesPods)) continue;
    const oneOfMany = cause.reason === "TimeLimit" && workload.podSets.some(({ waves }) => waves);
    if (group.lone ? !oneOfMany : part.owns || workload.groupPerReplica || cause.reason === "Cancelled")
      setPart(group, key, { ...part, ending: cause });
  }
}

/** For a group that Berth has ended. Its workloads go first, or they would make its pods again. */
export function endWorkloads({ groups, journal, agenda, now }: Parts, group: Group): void {
  const { phase } = group;
  if (phase.name !== "stopping" || phase.delegated) return;
  phase.delegated = true;
  for (const [key, { ending, ...part }] of Object.entries(group.facts.workloads)) {
    if (!ending || ending.toldAt !== undefined) continue;
    const workload = groups.workload(part.uid);
    if (workload) {
      for (const member of membersOf(group, workload)) member.delegatedUntil = now + DELEGATION_MS;
      journal.effects.push({ type: "end", workload, groupId: group.id, cause: ending });
    } else {
      setPart(group, key, part);
      agenda.add(group);
    }
  }
}

export function membersOf(group: Group, { uid }: Workload): Member[] {
  return group.where(({ pod }) => pod.marks.workload?.uid === uid);
}
