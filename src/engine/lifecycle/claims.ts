import type { Placement } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import { isActive } from "../group/member.ts";
import { placesOf } from "../group/places.ts";
import { isElastic } from "../group/workloads.ts";
import { placeInHold } from "../reservations/claim.ts";
import type { Hold } from "../reservations/holds.ts";
import type { State, Uses } from "../state/state.ts";
import { contain } from "./faults.ts";
import { isFor, keptRoomIdOf, keptRoomOf } from "./kept-room.ts";
import { failStart } from "./stop.ts";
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
  const demands = [...request.demands];
  for (const demand of demands) {
    if (demand.spec.notBefore !== undefined || demand.forgotten) return;
    const kept = keptRoomOf(state, group);
    const own = kept !== undefined && isFor(kept, demand.spec);
    const hold = own ? kept : holds.get(id);
    const ours = hold?.terms.namespace === group.namespace && (own || hold.terms.cause === "hold");
    const found = ours
      ? placeInHold(state, hold, demand)
      : `Hold ${id} does not exist in this namespace: it may have expired, or been released or used up.`;
    if (!hold || typeof found === "string") {
      // A gang does not wait for a spare, so it has nothing to be told.
      if (demand.spec.pods[0]?.spare) return;
      if (own && !group.attempt) giveUpRoom(state, group, kept);
      else if (!own && id !== keptRoomIdOf(group)) explain(group, `${found}`, now);
      return;
    }
    request.claimFault = undefined;
    // A group draws on its own room wherever it starts.
    if (!own) claim(state, group, hold, found);
    planner.forget(demand);
    const bookings = found.map((some) => timeline.book(demand.booking("allocation", some, now)));
    for (const follower of startAndAskAgain(state, demand, bookings)) demands.push(follower);
    const { attempt, facts } = group;
    if (attempt && facts.claimed && !demand.spec.owner.preemptible)
      attempt.shieldedUntil = facts.claimed.until;
  }
}

function claim({ holds, now }: Uses<"holds">, group: Group, hold: Hold, taken: Placement): void {
  if (!group.attempt) group.note(now, { event: "HoldClaimed", message: `Claimed hold ${hold.terms.id}.` });
  group.update({ claimed: hold.terms });
  holds.draw(hold, taken, isElastic(group));
}

/**
 * The pods have turned out not to fit the room that was kept for them. Those of a resumed workload simply wait for
 * other room. A group whose stages take turns would at once be given the same room again, so it backs off.
 */
function giveUpRoom(state: State, group: Group, kept: Hold): void {
  const message = "Its pods do not fit in the room that was kept for them.";
  if (placesOf(group, group.where(isActive)).some(({ early }) => early)) {
    failStart(state, group, { reason: "RoomUnfit", message });
    return;
  }
  state.reservations.drop(kept);
  state.agenda.add(group);
  group.note(state.now, { event: "RoomUnfit", message: `${message} It keeps its place in line.` });
}

function explain(group: Group, fault: string, now: number): void {
  const { request } = group;
  if (!request.claimFault)
    group.note(now, { event: "HoldNotClaimed", message: `${fault} It queues like any other.` });
  if (fault !== request.claimFault) group.show();
  request.claimFault = fault;
}
