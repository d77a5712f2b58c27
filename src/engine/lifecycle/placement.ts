import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Group } from "../group/group.ts";
import type { Member, MemberPlacement, PlacedMember } from "../group/member.ts";
import { predictedMsOf } from "../group/run-times.ts";
import { hasTasks } from "../group/workloads.ts";
import { backoff } from "../ports/clock.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { Uses } from "../state/state.ts";
import { newOwner } from "./demands.ts";
import { keepForLaterPods, keptRoomOf } from "./kept-room.ts";
import { evictionNoticeOf } from "./shield.ts";

// A member's placement, from when it is made until it is given up.

type Parts = Uses<"allocations" | "journal" | "agenda" | "reservations" | "tenants" | "settings">;

export function place({ journal }: Uses<"journal">, member: Member, placement: MemberPlacement): void {
  member.placement = placement;
  journal.members.save(member.pod.uid, member);
}

/** Books a member where the store or the cluster says that it is, without asking the planner. */
export function occupy(
  state: Uses<"allocations" | "tenants" | "settings" | "planner">,
  group: Group,
  member: Member,
  placement: MemberPlacement,
): void {
  const { allocations, now } = state;
  const { attempt, facts } = group;
  const { pod, stopping } = member;
  // The room of an attempt that was undone must not count as the next one's.
  const leftover = { id: group.id, namespace: group.namespace, priority: facts.priority, sequence: 0 };
  const owner =
    attempt && !stopping ? (member.optionalOwner ?? attempt.owner) : newOwner(state, leftover, [pod]);
  const runTime = { deadline: placement.deadline, predictedMs: predictedMsOf(state.settings, facts) };
  allocations.charge(pod, placement.node, owner, placement.since, runTime, now, placement.devices);
  if (stopping) allocations.markLeaving(pod.uid, now);
  member.placement = placement;
}

/** The deadline of a pod that Berth did not see start. */
export function deadlineOfFound(group: Group, { boundAt, ownLimit }: OwnPod): number | undefined {
  const { attempt, facts } = group;
  if (!attempt || facts.timeLimitMs === undefined || group.onStandby) return undefined;
  const ownStart = ownLimit || hasTasks(group) ? boundAt : undefined;
  return Math.max(ownStart ?? attempt.startedAt, attempt.startedAt) + facts.timeLimitMs;
}

/** Frees the room of a member that is not bound, and for which no binding can land. */
export function unplace(state: Parts, group: Group, member: Member): void {
  const { allocations, journal, agenda } = state;
  const room = group.attempt && !member.stopping && !member.optionalOwner && allocations.get(member.pod.uid);
  // Its next placement is drawn from the room that is kept for the later pods, which would then lack some.
  if (room && keptRoomOf(state, group)?.terms.hold.renews)
    keepForLaterPods(state, group, [{ ...room, devices: undefined }]);
  allocations.release(member.pod.uid);
  member.placement = undefined;
  member.optionalOwner = undefined;
  member.effect = undefined;
  member.stopping = group.over;
  journal.members.save(member.pod.uid, member);
  agenda.add(group);
}

/** A placement that was being withdrawn stands after all, if its binding has landed. */
export function confirmBinding({ journal }: Uses<"journal">, member: PlacedMember): void {
  if (member.placement.step === "withdrawing") journal.members.save(member.pod.uid, member);
  member.placement.step = "bound";
}

/** Gives up a placement that is not bound yet. */
export function withdraw(state: Parts, group: Group, member: PlacedMember): void {
  if (member.placement.step === "committed") unplace(state, group, member);
  else member.placement.step = "withdrawing";
  state.journal.members.save(member.pod.uid, member);
  state.agenda.add(group);
}

/** Gives up a placement that the cluster has refused. The pod is tried again after a while. */
export function refuse(state: Parts, group: Group, member: PlacedMember, message: string): void {
  const count = (member.refusal?.count ?? 0) + 1;
  member.refusal = {
    count,
    node: member.placement.node,
    message,
    retryAt: state.now + backoff(count, SECOND, MINUTE),
  };
  state.journal.members.save(member.pod.uid, member);
  withdraw(state, group, member);
}

/** Has members leave their nodes. One that was never bound simply waits again, unless its group is over. */
export function stopMembers(state: Parts, group: Group, members: readonly Member[]): void {
  const { allocations, journal, agenda, now } = state;
  for (const member of members) {
    if (!member.stopping) member.delegatedUntil = undefined;
    member.stopping = true;
    journal.members.save(member.pod.uid, member);
    if (member.placement?.step === "committed") unplace(state, group, member);
    else if (!member.terminating)
      allocations.markLeaving(
        member.pod.uid,
        now,
        group.over ? undefined : evictionNoticeOf(member.pod, state.settings),
      );
  }
  agenda.add(group);
}
