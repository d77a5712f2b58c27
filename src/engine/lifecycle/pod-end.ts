import type { Booking } from "../../core/timeline/booking.ts";
import { noteSuccess } from "../group/each-task.ts";
import { exitAfter } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import type { PlacedMember } from "../group/member.ts";
import { hasPlacement, isActive, isPlaced, type Member } from "../group/member.ts";
import { awaitsPods, placesOf, shortfallOf, vacatePlace } from "../group/places.ts";
import { isElastic } from "../group/workloads.ts";
import type { ClusterPod } from "../ports/cluster.ts";
import type { Outcome } from "../ports/records.ts";
import type { Hold } from "../reservations/holds.ts";
import type { State, Uses } from "../state/state.ts";
import { billMember } from "./device-hours.ts";
import { keepForLaterPods } from "./kept-room.ts";
import { presumeCheckpoint } from "./notice.ts";
import { keepRoom } from "./replacement.ts";
import { isOverdue } from "./time-limit.ts";

// A pod that ends or goes: what its group is charged and told, and who gets its room.

/**
 * The pod has really ended or gone, so its room is free, unless its gang keeps that for a replacement.
 * @param last how it ended, if that was seen
 */
export function endPod(state: State, uid: string, last: ClusterPod | undefined): void {
  const { groups, allocations, planner, blindSince, now } = state;
  const found = groups.find(uid);
  const booking = allocations.get(uid);
  planner.budgets.pending.delete(uid);
  groups.leaveBacklog(uid);
  if (found) {
    const { group, member } = found;
    const { pod, stopping } = member;
    const endedAt = Math.min(last?.endedAt ?? blindSince ?? now, now);
    const boundAt = last?.boundAt ?? pod.boundAt;
    const outcome = member.terminating ? "Deleted" : outcomeOfPod(last);
    if (outcome === "Succeeded" && last?.goneBy === undefined) clearOverrun(group, member, now);
    loseMember(state, group, member, outcome, endedAt);
    if (boundAt === undefined) state.resourceClaims.expectLateWrites(member, now);
    else {
      const use = { amounts: member.amounts, node: booking?.node.name, from: boundAt, to: endedAt };
      billMember(state, group, use, member.placement?.devices);
    }
    groups.detach(group, member);
    if (!last && blindSince !== undefined && boundAt !== undefined && !stopping)
      presumeCheckpoint(state, group);
    if (booking && hasPlacement(member) && !stopping) passRoomOn(state, group, member, booking, outcome);
  }
  allocations.release(uid);
  // A gang may be waiting for this pod to leave its spare.
  for (const { node, owner } of booking ? state.timeline.spares : []) {
    const lender = node === booking?.node ? groups.of(owner) : undefined;
    if (lender) state.agenda.add(lender);
  }
}

/** News of a task's success came so late that Berth had taken it to be past its limit. If no other was, none has been. */
function clearOverrun(group: Group, member: Member, now: number): void {
  const { overdueAt } = group.facts.lastExit ?? {};
  if (overdueAt === undefined || group.over || !isOverdue(member, overdueAt)) return;
  if (group.where((other) => other !== member && other.stopping && isOverdue(other, now)).length === 0)
    group.update({ lastExit: { at: now, outcome: "Succeeded" } });
}

/** A member's room goes back to the hold that an elastic group has shrunk within, or to its replacement, or to the next stage. */
function passRoomOn(state: State, group: Group, member: PlacedMember, room: Booking, outcome: Outcome): void {
  const hold = shrunkHoldOf(state, group);
  if (hold) state.holds.refill(hold, room);
  else if (member.optionalOwner || group.attempt?.noticeUntil !== undefined) return;
  else if (outcome !== "Succeeded") keepRoom(state, group, room, member.placement);
  else if (awaitsPods(group)) keepForLaterPods(state, group, [room]);
}

/** The hold that an elastic group has claimed, if the group lacks nothing and now has fewer pods than it has drawn. */
function shrunkHoldOf({ holds }: Uses<"holds">, group: Group): Hold | undefined {
  const { claimed } = group.facts;
  const hold = claimed && isElastic(group) ? holds.get(claimed.id) : undefined;
  if (!hold || group.where(hasPlacement).length >= hold.terms.hold.claimedPods) return undefined;
  return placesOf(group, group.where(isActive)).some(shortfallOf) ? undefined : hold;
}

function outcomeOfPod(pod: ClusterPod | undefined): Outcome {
  if (pod?.phase === "succeeded") return "Succeeded";
  return pod?.phase === "failed" && pod.goneBy === undefined ? "Failed" : "Deleted";
}

/** A pod that is deleted is lost when that begins, and only its time counts when it has gone. */
export function loseMember(
  { now }: Uses<never>,
  group: Group,
  member: Member,
  outcome: Outcome,
  at: number,
): void {
  const { attempt, facts } = group;
  if (attempt && outcome === "Succeeded" && isPlaced(member)) {
    attempt.succeeded++;
    vacatePlace(group, member.pod);
  }
  if (outcome === "Succeeded") noteSuccess(group, member.pod);
  const news = member.terminating ? (facts.lastExit?.outcome ?? outcome) : outcome;
  group.update({ lastExit: exitAfter(facts.lastExit, { at: Math.min(at, now), outcome: news }) });
}
