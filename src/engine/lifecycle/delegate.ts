import { groupBy } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { WorkloadEffect } from "../effects/effect.ts";
import type { Group } from "../group/group.ts";
import { isBound, type Member } from "../group/member.ts";
import { setPart } from "../group/workloads.ts";
import type { EndCause, Workload } from "../ports/cluster.ts";
import type { Uses } from "../state/state.ts";

// A workload takes a pod that Berth removes for a failure, and tries again. So Berth acts on the workload where it
// can: it suspends one whose pods must all go, and ends one that must not run again.

/** How long a workload's controller is left to delete its pods, before Berth does. */
const DELEGATION_MS = 10 * SECOND;

type Parts = Uses<"groups" | "journal" | "agenda">;

/** For a group whose attempt has been undone. Pods under a disruption budget are left to eviction, which keeps to it. */
export function suspendWorkloads(state: Parts & Uses<"planner">, group: Group): void {
  const { groups, planner, journal, agenda, now } = state;
  if (group.where(mustLeave).length === 0) return;
  const present = group.where(({ terminating }) => !terminating);
  for (const [uid, members] of groupBy(present, ({ pod }) => pod.marks.workload?.uid)) {
    const workload = groups.workload(uid);
    if (!workload || workload.outcome || !groups.hasAllOf(group, workload)) continue;
    if (!members.some(mustLeave) || members.some(({ pod }) => planner.budgets.covers(pod))) continue;
    // A pod whose binding was refused must stay, to be tried before any other is bound again.
    if (members.some((member) => member.refusal && !isBound(member))) continue;
    for (const member of members) member.delegatedUntil = now + DELEGATION_MS;
    journal.effects.push({ type: "suspend", workload, groupId: group.id });
    // Its pods that wait will go too, and must ask for no room.
    agenda.add(group);
  }
}

function mustLeave(member: Member): boolean {
  const { stopping, terminating, delegatedUntil, effect } = member;
  return stopping && !terminating && delegatedUntil === undefined && !effect && isBound(member);
}

/** The workload makes new pods at once, and those wait in the group's place in line. */
export function resumeWorkload({ journal }: Uses<"journal">, workload: Workload): void {
  if (workload.resumable) journal.effects.push({ type: "resume", workload });
}

/** Records that the group's workloads end with it. A lone pod that is one task of many does not speak for the others. */
export function markEnding({ groups }: Uses<"groups">, group: Group, cause: EndCause): void {
  for (const [key, part] of Object.entries(group.facts.workloads)) {
    const workload = groups.workload(part.uid);
    if (!workload || workload.outcome) continue;
    if (group.lone ? !workload.podSets.some(({ waves }) => waves) : part.owns)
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

/** Unless the workload has been suspended, Berth goes on to remove its pods. */
export function applyWorkloadResult(
  { groups, agenda, now }: Parts,
  effect: WorkloadEffect,
  done: boolean,
): void {
  const group = effect.type === "resume" ? undefined : groups.of(effect);
  if (!group || (effect.type === "suspend" && done)) return;
  const { workload } = effect;
  const part = group.facts.workloads[workload.key];
  if (part && effect.type === "end") {
    const shown = part.outcome || part.suspended;
    setPart(group, workload.key, {
      ...part,
      ending: done && !shown ? { ...effect.cause, toldAt: now } : undefined,
    });
  }
  if (part?.ending && effect.type === "suspend") return;
  for (const member of membersOf(group, workload)) member.delegatedUntil &&= now;
  agenda.add(group);
}

function membersOf(group: Group, { uid }: Workload): Member[] {
  return group.where(({ pod }) => pod.marks.workload?.uid === uid);
}
