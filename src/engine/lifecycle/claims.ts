import type { Group } from "../group/group.ts";
import { placeInHold } from "../reservations/claim.ts";
import type { State } from "../state/state.ts";
import { contain } from "./faults.ts";
import { laterPodsHoldId } from "./later-pods.ts";
import { startAndAskAgain } from "./verdicts.ts";

/** Starts the groups that claim a hold, ahead of the line. One whose claim fails stays in line, and says why. */
export function* honourClaims(state: State): Generator<void> {
  const { line, holds, agenda } = state;
  for (const [group, id] of [...line.claims]) {
    const named = holds.get(id);
    const hold = named?.terms.namespace === group.namespace ? named : undefined;
    const early = hold?.begun === false;
    // The hold may have been made or released since the group last looked.
    if (early !== (group.request.gate?.reason === "WaitingForHold")) agenda.add(group);
    if (!early) yield contain(state, group, () => honour(state, group, id));
  }
}

function honour(state: State, group: Group, id: string): void {
  const { holds, timeline, planner, now } = state;
  const { request } = group;
  const own = id === laterPodsHoldId(group);
  const demands = [...request.demands];
  for (const demand of demands) {
    if (demand.spec.notBefore !== undefined || demand.forgotten) return;
    const hold = holds.get(id);
    const found =
      hold?.terms.namespace === group.namespace
        ? placeInHold(state, hold, demand)
        : `Hold ${id} does not exist in this namespace: it may have expired, or been released or used up.`;
    if (!hold || typeof found === "string") {
      if (!own) explain(group, `${found}`, now);
      return;
    }
    if (!group.attempt) group.note(now, { event: "HoldClaimed", message: `Claimed hold ${id}.` });
    request.claimFault = undefined;
    // A group draws on its own reservation wherever it starts.
    if (!own) group.update({ claimed: hold.terms });
    if (!own) holds.draw(hold, found);
    planner.forget(demand);
    const bookings = found.map((some) => timeline.book(demand.booking("allocation", some, now)));
    for (const follower of startAndAskAgain(state, demand, bookings)) demands.push(follower);
    if (group.attempt && !own && !demand.spec.owner.preemptible)
      group.attempt.shieldedUntil = hold.terms.until;
  }
}

function explain(group: Group, fault: string, now: number): void {
  const { request } = group;
  if (!request.claimFault)
    group.note(now, { event: "HoldNotClaimed", message: `${fault} It queues like any other.` });
  if (fault !== request.claimFault) group.show();
  request.claimFault = fault;
}
