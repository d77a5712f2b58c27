import type { Verdict } from "../../core/match/verdict.ts";
import { isPlaceholder } from "../../core/model/specs.ts";
import type { Booking, Owner } from "../../core/timeline/booking.ts";
import type { Group, GroupDemand } from "../group/group.ts";
import { isWaiting } from "../group/member.ts";
import { setEstimate } from "../state/line.ts";
import type { State } from "../state/state.ts";
import { review } from "./review.ts";
import { start } from "./start.ts";
import { evict } from "./stop.ts";

/** Acts on news from the planner about one demand. */
export function applyVerdict(state: State, demand: GroupDemand, verdict: Verdict): void {
  const { group } = demand;
  const { request } = group;
  if (verdict.type === "start") {
    const next = startAndAskAgain(state, demand, verdict.bookings);
    // Pods for which room has just been kept start in that, and need no turn.
    if (group.attempt) demand.followers = next;
    return;
  }
  if (verdict.type === "preempt") for (const victim of verdict.victims) preempt(state, victim, demand);
  if (demand !== request.demands[0]) return;
  group.show();
  // How a group asks for pods that do not exist depends on whether they could fit.
  if (demand.spec.pods.some(isPlaceholder)) state.agenda.add(group);
  if (verdict.type === "reserve")
    setEstimate(group, state.startRanges.around(group, verdict.estimate, state.now));
  else if (verdict.type === "preempt") setEstimate(group, verdict.estimate);
  else if (verdict.hopeless || request.estimate?.reserved) setEstimate(group, undefined);
  state.dependants.noteGroup(group);
}

/**
 * A group's further pods ask for room only once its first have started, and an array's backlog once its members have.
 * Gives those demands, whose turn is next.
 */
export function startAndAskAgain(
  state: State,
  demand: GroupDemand,
  bookings: readonly Booking[],
): readonly GroupDemand[] {
  const { group } = demand;
  const first = !group.attempt || group.onStandby;
  start(state, demand, bookings);
  const hasMore = first
    ? group.where(isWaiting).length > 0
    : group.backlog?.size && demand === group.request.demands.at(-1);
  if (!hasMore) return [];
  review(state, group);
  return group.request.demands;
}

/** The victim is a gang, one of its optional pods or tasks, or another scheduler's pod. */
function preempt(state: State, victim: Owner, preemptor: GroupDemand): void {
  const { groups, allocations, planner, journal, now } = state;
  const group = groups.of(victim);
  const [booking] = victim.bookings;
  // An optional pod has gone already if its gang was a victim too.
  if (!booking || (victim.gang && booking.leaving)) return;
  const { pod } = booking;
  if (!group) {
    allocations.markLeaving(pod.uid, now);
    planner.budgets.pending.set(pod.uid, pod);
    journal.effects.push({ type: "evict", pod });
    return;
  }
  evict(state, group, victim, describePreemptor(preemptor, group, victim));
  // So that the next preemptor in this pass finds the budgets already charged.
  review(state, group);
}

/** Who preempted is told only within a namespace, as kube-scheduler does. */
function describePreemptor(
  { group, spec, entitled }: GroupDemand,
  { namespace }: Group,
  victim: Owner,
): string {
  const who = namespace === group.namespace ? `group ${group.name}` : "a group in another namespace";
  if (spec.owner.priority > victim.priority) return `${who}, which has priority ${spec.owner.priority}`;
  return `${who}, which ${entitled && !victim.preemptible ? "is within its tenant's guarantee" : "had reserved the room"}`;
}
