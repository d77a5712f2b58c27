import { formatDuration, HOUR, MINUTE, SECOND } from "../core/base/duration.ts";
import type { Group, Member } from "./group.ts";
import { dismiss, orphanWarning, requeue, withdraw } from "./life.ts";
import { backoff } from "./ports/clock.ts";
import type { Trouble } from "./ports/cluster.ts";
import type { Setback } from "./ports/view.ts";
import type { State } from "./state.ts";

// Whatever goes wrong between the decision and a healthy start ends here: the pods that it touched are
// placed elsewhere if that can be done, and otherwise the whole gang goes back to the queue.

/** An attempt is undone once it has needed this many repairs. */
const MOST_REPAIRS = 3;

/** Undoes the attempt, and keeps the group out of the line for a while. */
export function failStart(state: State, group: Group, setback: Setback, cause: string): void {
  for (const { pool } of group.leases) state.pools.outdate(pool);
  requeue(state, group, setback, cause);
  const failures = ++group.failedStarts;
  // One that keeps failing, as on spot capacity that is never there, must not evict others for each try.
  const meekMs = failures > 1 ? backoff(failures - 1, 10 * MINUTE, 8 * HOUR) : 0;
  group.setback = {
    cause,
    retryAt: state.now + backoff(failures, SECOND, MINUTE),
    meekUntil: state.now + meekMs,
  };
}

/** Gives up one member's placement, which is tried again after a while. */
export function refuse(state: State, member: Member, cause: string): void {
  member.refusal = { node: member.node!, cause };
  member.retryAt = state.now + backoff(++member.refusals, SECOND, MINUTE);
  withdraw(state, member);
}

/** Takes members off nodes that have failed them. One that is bound is evicted, for its owner to make again. */
export function relocate(
  state: State,
  group: Group,
  members: readonly Member[],
  setback: Setback,
  cause: string,
): void {
  for (const { node } of members) group.avoided.add(node!);
  const bound = members.filter(({ step }) => step === "bound");
  const staying = group.where(({ seated }) => seated).length - members.length;
  // A pod beyond the group's size can fail as often as it likes.
  const needed = staying + group.succeeded < (group.size ?? 0);
  if (needed && group.repair === undefined) group.repairs++;
  const beyondRepair = group.repairs > MOST_REPAIRS || bound.some(({ pod }) => !pod.marks!.controller);
  if ((staying === 0 && bound.length > 0) || (needed && beyondRepair)) {
    failStart(state, group, setback, cause);
    return;
  }
  if (group.repair === undefined)
    state.journal.note(group, state.now, "Repairing", cause + orphanWarning(bound));
  if (needed) group.repair = { setback, cause };
  dismiss(state, bound);
  for (const member of members) if (member.step !== "bound") withdraw(state, member);
}

/** For a member whose pod has told of trouble. */
export function hearTrouble(state: State, member: Member, { kind, cause }: Trouble): void {
  const { group, pod, node } = member;
  const told = `Pod ${pod.name} on ${node} ${cause}.`;
  if (kind === "bad-node" && !group.badNodes.includes(node!)) {
    group.badNodes = [...group.badNodes, node!];
    state.journal.saveGroup(group);
  }
  if (kind === "requeue") failStart(state, group, "PodFailed", told);
  else relocate(state, group, [member], "PodFailed", told);
}

/** Looks after members that are bound and have yet to start. */
export function watchStart(state: State, group: Group): void {
  const { allocations, agenda, settings, now } = state;
  const late: Member[] = [];
  let cause = "";
  let setback: Setback = "StartTimeout";
  for (const member of group.members.values()) {
    const { pod, seated, node } = member;
    if (!seated || pod.boundAt === undefined || pod.started) continue;
    const { spec } = allocations.get(pod.uid)!.booking.node;
    const due = pod.boundAt + settings.startTimeoutMs;
    if (spec && !spec.down && due > now) {
      agenda.addAt(group, due);
      continue;
    }
    late.push(member);
    if (!cause && (!spec || spec.down)) setback = "NodeLost";
    cause ||=
      spec && !spec.down
        ? `Pod ${pod.name} did not start on ${node} within ${formatDuration(settings.startTimeoutMs)}.`
        : `Node ${node} ${spec ? "stopped being ready" : "was lost"} before pod ${pod.name} started.`;
  }
  if (late.length > 0) relocate(state, group, late, setback, cause);
}
