import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { exitAfter, expectsPodsUntil } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import { isActive, isPlaced, type Member } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { deadlineBetweenStages, placesOf } from "../group/places.ts";
import { termsOf } from "../group/terms.ts";
import { unmadeOf } from "../group/unmade.ts";
import { hasTasks } from "../group/workloads.ts";
import { serves } from "../pools/leases.ts";
import type { State, Uses } from "../state/state.ts";
import { stopMembers } from "./placement.ts";
import { stopGroup, terminate } from "./stop.ts";

/** A gang that is bound within this time of its placement keeps its planned end, so that the plan stands. */
const PROMPT_MS = 5 * SECOND;

/**
 * Ends a gang whose time is up. A task of a sweep, or a pod that has a limit of its own, is deleted alone.
 */
export function enforceTimeLimits(state: State, group: Group, attempt: Attempt): void {
  const { agenda, now } = state;
  const { timeLimitMs, lastExit } = group.facts;
  if (timeLimitMs === undefined) return;
  for (const { placement } of group.where(isPlaced))
    if (placement.deadline !== undefined && placement.deadline > now) agenda.addAt(group, placement.deadline);
  const limit = `time limit of ${formatDuration(timeLimitMs)}`;
  const idleUntil = deadlineBetweenStages(group);
  // A workload that has ended makes no more pods, and its verdict stands.
  const isIdle = (): boolean => group.where(isPlaced).length === 0 && expectsPodsUntil(group) !== undefined;
  if (idleUntil !== undefined && isIdle() && !awaitsOwnLimits(state, group)) {
    if (idleUntil <= now) terminate(state, group, "TimeLimit", `Passed its ${limit}.`);
    else agenda.addAt(group, idleUntil);
  }
  const overdue = group.where((member) => isPlaced(member) && isOverdue(member, now));
  if (overdue.length === 0) return;
  const others = group.where(attempt.succeeded > 0 ? isActive : isPlaced).length - overdue.length;
  // In Kubernetes a pod's own deadline is for one try, and its Job says how many there are.
  const oneTry = overdue.every(({ pod }) => pod.ownLimit);
  if ((others === 0 || !oneTry) && !hasTasks(group)) {
    (oneTry ? stopGroup : terminate)(state, group, "TimeLimit", `Passed its ${limit}.`);
    return;
  }
  const names = overdue.length === 1 ? `Pod ${overdue[0]?.pod.name} is` : `${overdue.length} pods are`;
  group.note(now, { event: "TimeLimit", message: `${names} past the ${limit}, and will be deleted.` });
  group.update({ lastExit: exitAfter(lastExit, { at: now, outcome: "TimeLimit" }) });
  stopMembers(state, group, overdue);
}

/** The pods that are to come each have the limit to themselves, so it has yet to begin. */
function awaitsOwnLimits({ groups }: Uses<"groups">, group: Group): boolean {
  return hasTasks(group) || termsOf(unmadeOf(groups, placesOf(group, group.where(isActive)))).ownLimits;
}

/**
 * To be called as a member is first seen bound. The time that its volumes, its leases or the API server took is not
 * the job's, so a limit runs from the pod's own binding, or from the first of those that were placed with it.
 */
export function countLimitFrom(
  { allocations, leases, journal }: Uses<"allocations" | "leases" | "journal">,
  group: Group,
  member: Member,
  boundAt: number,
): void {
  const { timeLimitMs } = group.facts;
  if (timeLimitMs === undefined || !isPlaced(member)) return;
  const { since, deadline } = member.placement;
  const alone = member.pod.ownLimit || hasTasks(group);
  if (deadline !== since + timeLimitMs || boundAt <= since + (member.pod.ownLimit ? 0 : PROMPT_MS)) return;
  const alike = alone
    ? [member]
    : group.where(isPlaced).filter(({ placement }) => placement.deadline === deadline);
  if (alike.some(({ pod, placement }) => pod.boundAt !== undefined && placement.since >= since)) return;

  const later = boundAt + timeLimitMs;
  const last = group.where(isPlaced).every(({ placement }) => (placement.deadline ?? Infinity) < later);
  for (const each of alike) {
    each.placement.deadline = later;
    allocations.setDeadline(each.pod.uid, later);
    journal.members.save(each.pod.uid, each);
  }
  for (const { terms } of leases.of(group.id))
    if (terms.users ? serves(terms, member) : last) allocations.setDeadline(terms.id, later);
}

export function isOverdue({ placement }: Member, now: number): boolean {
  return placement?.deadline !== undefined && placement.deadline <= now;
}
