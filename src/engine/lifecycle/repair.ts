import type { Group } from "../group/group.ts";
import type { PlacedMember } from "../group/member.ts";
import { isBound, isPlaced } from "../group/member.ts";
import { isArray, isRolling, runsAsTasks } from "../group/workloads.ts";
import type { Trouble } from "../ports/cluster.ts";
import type { RequeueCause } from "../ports/records.ts";
import type { State } from "../state/state.ts";
import { returnToStandby } from "./consumers-start.ts";
import { stopMembers, withdraw } from "./placement.ts";
import { failStart, orphanWarning } from "./stop.ts";

// Whatever goes wrong between the decision and a healthy start ends here: the pods that it touched are
// placed elsewhere if that can be done, and otherwise the whole gang goes back to the queue.

/** An attempt is undone once it has needed more repairs than this. */
const MOST_REPAIRS = 3;

/** Takes members off nodes that have failed them. One that is bound is evicted, for its workload to make again. */
export function repair(
  state: State,
  group: Group,
  members: readonly PlacedMember[],
  cause: RequeueCause,
): void {
  const { attempt, facts } = group;
  if (!attempt) return;
  group.update({
    avoided: [...new Set([...facts.avoided, ...members.map(({ placement }) => placement.node)])],
  });
  const bound = members.filter(isBound);
  const staying = group.where(isPlaced).length - members.length;
  // A pod beyond the group's size, one task among many, or a pod of a rolling update can fail as often as it likes.
  const independent = runsAsTasks(group) || isRolling(group);
  const needed = !independent && staying + attempt.succeeded < (facts.size ?? 0);
  const underWay = attempt.repairs?.cause !== undefined;
  const count = (attempt.repairs?.count ?? 0) + (needed && !underWay ? 1 : 0);
  const beyondRepair = count > MOST_REPAIRS || bound.some(({ pod }) => !pod.marks.workload);
  if ((staying === 0 && bound.length > 0) || (needed && beyondRepair)) {
    if (!returnToStandby(state, group, cause)) failStart(state, group, cause);
    return;
  }
  if (!underWay) group.note(state.now, { event: "Repairing", message: cause.message + orphanWarning(bound) });
  if (needed) attempt.repairs = { count, cause };
  stopMembers(state, group, bound);
  for (const member of members) if (member.placement.step !== "bound") withdraw(state, group, member);
}

/** For a member whose pod has failed through no fault of the job's. */
export function handleTrouble(
  state: State,
  group: Group,
  member: PlacedMember,
  { kind, cause: what }: Trouble,
): void {
  const { node } = member.placement;
  const { badNodes } = group.facts;
  const cause = { reason: "PodFailed", message: `Pod ${member.pod.name} on ${node} ${what}.` } as const;
  if (kind === "bad-node" && !badNodes.includes(node)) group.update({ badNodes: [...badNodes, node] });
  if (kind === "requeue" && !isArray(group)) failStart(state, group, cause);
  else repair(state, group, [member], cause);
}
