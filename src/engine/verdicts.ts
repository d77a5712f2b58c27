import { GRACE_MS, type Owner } from "../core/booking.ts";
import type { Verdict } from "../core/pass.ts";
import { explain } from "./asking.ts";
import type { GroupDemand } from "./group.ts";
import { requeue, start } from "./life.ts";
import { review } from "./review.ts";
import type { State } from "./state.ts";

/** Acts on what the planner decided for one demand. */
export function applyVerdict(state: State, demand: GroupDemand, verdict: Verdict): void {
  const { group } = demand;
  if (verdict.type === "start") {
    const first = !group.started;
    start(state, group, verdict.bookings);
    // So that its further pods follow it in this same pass.
    if (first && group.members.size > verdict.bookings.length) review(state, group);
    return;
  }
  if (verdict.type === "preempt") for (const victim of verdict.victims) evict(state, victim, demand);
  // A group's first demand speaks for it.
  if (demand !== group.demands[0]) return;
  if (verdict.type !== "wait") explain(state, group, verdict.wait, verdict.estimate);
  else
    explain(
      state,
      group,
      verdict.wait,
      verdict.hopeless || group.estimate?.reserved ? undefined : group.estimate,
    );
}

function evict(state: State, victim: Owner, { group: preemptor, spec }: GroupDemand): void {
  const { allocations, planner, journal, now } = state;
  const [booking] = victim.bookings;
  const allocation = allocations.get(booking!.pod.uid)!;
  const { group } = allocation;
  if (group) {
    // Who preempted is told only within a namespace, as kube-scheduler does.
    const who =
      group.namespace === preemptor.namespace ? `group ${preemptor.name}` : "a group in another namespace";
    const why =
      spec.owner.priority > victim.priority ? `has priority ${spec.owner.priority}` : "had reserved the room";
    requeue(state, group, "Preempted", `Evicted for ${who}, which ${why}.`);
    // So that the next preemptor in this pass finds the budgets already charged.
    review(state, group);
    return;
  }
  allocations.markLeaving(allocation, now + GRACE_MS);
  planner.budgets.pending.set(booking!.pod.uid, booking!.pod);
  journal.act({ type: "evict", pod: booking!.pod });
}
