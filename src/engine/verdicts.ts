import type { Verdict } from "../core/match/verdict.ts";
import { sumAmounts } from "../core/model/amounts.ts";
import { GRACE_MS, type Owner } from "../core/timeline/booking.ts";
import { setEstimate } from "./asking.ts";
import type { GroupDemand } from "./group.ts";
import { requeue, start } from "./life.ts";
import { review } from "./review.ts";
import type { State } from "./state.ts";

/** Acts on news from the planner about one demand. */
export function applyVerdict(state: State, demand: GroupDemand, verdict: Verdict): void {
  const { group } = demand;
  if (verdict.type === "start") {
    const first = !group.started || group.standingBy;
    start(state, demand, verdict.bookings);
    if (!first || group.where(({ waiting }) => waiting).length === 0) return;
    review(state, group);
    demand.followers = group.demands;
    return;
  }
  if (verdict.type === "preempt") for (const victim of verdict.victims) evict(state, victim, demand);
  if (demand !== group.demands[0]) return;
  state.journal.show(group);
  if (verdict.type !== "wait") setEstimate(state, group, verdict.estimate);
  else if (verdict.hopeless || group.estimate?.reserved) setEstimate(state, group, undefined);
}

function evict(state: State, victim: Owner, { group: preemptor, spec, entitled }: GroupDemand): void {
  const { allocations, planner, journal, now } = state;
  const [booking] = victim.bookings;
  const allocation = allocations.get(booking!.pod.uid)!;
  const { group } = allocation;
  if (group) {
    // Who preempted is told only within a namespace, as kube-scheduler does.
    const who =
      group.namespace === preemptor.namespace ? `group ${preemptor.name}` : "a group in another namespace";
    const otherwise =
      entitled && !victim.preemptible ? "is within its tenant's guarantee" : "had reserved the room";
    const why = spec.owner.priority > victim.priority ? `has priority ${spec.owner.priority}` : otherwise;
    const grown = group.where(({ seated }) => seated).length > (group.size ?? 0);
    if (grown) group.grewTo = sumAmounts(Array.from(victim.bookings, ({ pod }) => pod.role.requests));
    requeue(state, group, "Preempted", `Evicted for ${who}, which ${why}.`);
    // So that the next preemptor in this pass finds the budgets already charged.
    review(state, group);
    return;
  }
  allocations.markLeaving(allocation, now + GRACE_MS);
  planner.budgets.pending.set(booking!.pod.uid, booking!.pod);
  journal.act({ type: "evict", pod: booking!.pod });
}
