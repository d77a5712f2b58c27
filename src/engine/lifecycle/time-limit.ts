import { formatDuration } from "../../core/base/duration.ts";
import { exitAfter } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import { isActive, isPlaced, type Member } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { runsInWaves } from "../group/workloads.ts";
import type { State } from "../state/state.ts";
import { stopMembers } from "./placement.ts";
import { stopGroup, terminate } from "./stop.ts";

/**
 * Ends a gang whose time is up. Where pods have started at different times with the whole limit each,
 * one that overruns is deleted alone.
 */
export function enforceTimeLimits(state: State, group: Group, attempt: Attempt): void {
  const { agenda, now } = state;
  const { timeLimitMs, lastExit } = group.facts;
  if (timeLimitMs === undefined) return;
  for (const { placement } of group.where(isPlaced))
    if (placement.deadline !== undefined && placement.deadline > now) agenda.addAt(group, placement.deadline);
  const overdue = group.where((member) => isPlaced(member) && isOverdue(member, now));
  if (overdue.length === 0) return;
  const limit = `time limit of ${formatDuration(timeLimitMs)}`;
  const others = group.where(attempt.succeeded > 0 ? isActive : isPlaced).length - overdue.length;
  if (others === 0 && !runsInWaves(group)) {
    // In Kubernetes a pod's own deadline is for one try, and its Job says how many there are.
    const oneTry = overdue.every(({ pod }) => pod.ownLimit);
    (oneTry ? stopGroup : terminate)(state, group, "TimeLimit", `Passed its ${limit}.`);
    return;
  }
  const names = overdue.length === 1 ? `Pod ${overdue[0]?.pod.name} is` : `${overdue.length} pods are`;
  group.note(now, { event: "TimeLimit", message: `${names} past the ${limit}, and will be deleted.` });
  group.update({ lastExit: exitAfter(lastExit, { at: now, outcome: "TimeLimit" }) });
  stopMembers(state, group, overdue);
}

export function isOverdue({ placement }: Member, now: number): boolean {
  return placement?.deadline !== undefined && placement.deadline <= now;
}
