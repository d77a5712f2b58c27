import { ensure } from "../../core/base/collections.ts";
import type { Demand } from "../../core/match/demand.ts";
import { formatAmount, isDevice, sumAmounts } from "../../core/model/amounts.ts";
import type { Node } from "../../core/timeline/booking.ts";
import { isFirmlyBooked, type Placement } from "../../core/timeline/booking.ts";
import { type View, viewNow } from "../../core/timeline/view.ts";
import type { Group } from "../group.ts";
import { review } from "../review.ts";
import type { State } from "../state.ts";
import { applyVerdict } from "../verdicts.ts";
import type { Hold } from "./hold.ts";

/** Starts the groups that claim a hold, ahead of the line. One whose claim fails stays in line, and says why. */
export function* honourClaims(state: State): Generator<void> {
  const { holds, agenda } = state;
  for (const id of [...holds.claimants.keys()]) {
    for (const group of [...holds.claimants.get(id)]) yield honour(state, group, id);
  }
  // A group that waits for its hold to start is not in line, and has to ask again.
  for (const id of holds.changed) for (const group of holds.claimants.get(id)) agenda.add(group);
  holds.changed.clear();
}

function honour(state: State, group: Group, id: string): void {
  const { holds, timeline, planner, journal, now } = state;
  if (holds.changed.has(id) && group.demands.length === 0) review(state, group);
  for (let next = 0; next < group.demands.length; ) {
    const { demands } = group;
    const demand = demands[next]!;
    const hold = holds.get(id);
    if (demand.spec.notBefore !== undefined) return;
    const found =
      hold?.terms.namespace === group.namespace
        ? claim(state, hold, demand)
        : `Hold ${id} does not exist in this namespace: it may have expired, or been released or used up.`;
    if (typeof found === "string") {
      const remark = group.ownHold === undefined ? found : undefined;
      if (remark && !group.remark)
        journal.note(group, now, "HoldNotClaimed", `${remark} It queues like any other.`);
      if (remark !== group.remark) journal.show(group);
      group.remark = remark;
      return;
    }
    if (!group.started) journal.note(group, now, "HoldClaimed", `Claimed hold ${id}.`);
    group.remark = undefined;
    // A group draws on its own hold wherever it starts.
    if (group.ownHold === undefined) {
      if (!demand.spec.owner.preemptible) group.shieldedUntil = hold!.terms.until;
      holds.draw(hold!, found, now);
    }
    planner.forget(demand);
    const bookings = found.map((assignment) => timeline.book(demand.booking("allocation", assignment, now)));
    applyVerdict(state, demand, { type: "start", bookings });
    next = group.demands === demands ? next + 1 : 0;
  }
}

/** A placement in the held room, with whatever is free beside it, or why there is none. */
function claim({ timeline, planner, now }: State, hold: Hold, demand: Demand): Placement | string {
  const { id, groupId, until, timeLimitMs, borrows } = hold.terms;
  const lack = groupId === undefined ? lackOf(hold, demand) : undefined;
  if (lack) return `Hold ${id} is too small: ${lack}.`;
  const over = timeline.without(hold.bookings, () =>
    demand.spec.owner.account?.excess(demand, now, now, now),
  );
  if (over) return `Hold ${id} does not cover all that the gang needs, and its tenant is at its limit.`;
  const end = demand.clearUntil(now);
  // Those who were promised the room after the hold count on its time limit.
  const overstays = end > until && (demand.spec.unlimited ? borrows : timeLimitMs !== undefined);
  const attempt = (view: View, nodes: readonly Node[]): Placement | undefined => {
    const open = demand.roles.map(({ role }) =>
      nodes.filter((node) => timeline.present.census(role).allows(node)),
    );
    const match = planner.matcher.attempt(demand, view, open);
    return match.kind === "fit" ? match.placement : undefined;
  };
  const free = viewNow(timeline, now, end);
  const own = [...new Set(hold.bookings.map(({ node }) => node))];
  const held = new Map<Node, number[]>();
  for (const { node, needs } of hold.bookings) {
    const amounts = ensure(held, node, () => []);
    for (const { resource, amount } of needs) amounts[resource] = (amounts[resource] ?? 0) + amount;
  }
  const named = new Set(
    hold.bookings.flatMap(({ needs }) =>
      needs.filter(({ name }) => name !== "pods").map(({ resource }) => resource),
    ),
  );
  const inside: View = {
    ...free,
    free(node, resource) {
      const real = timeline.present.free(node, resource);
      return named.has(resource) ? Math.min(real, held.get(node)?.[resource] ?? 0) : real;
    },
    meets: ({ kind }) => kind !== "reservation",
  };
  const placement = timeline.without(hold.bookings, () => {
    const within =
      overstays || own.some((node) => isFirmlyBooked(node, end)) ? undefined : attempt(inside, own);
    return within ?? attempt(free, own) ?? attempt(free, timeline.graph.nodes);
  });
  if (placement) return placement;
  if (hold.state === "displaced") return `Hold ${id} has lost its room, and waits for other room.`;
  return overstays
    ? `Hold ${id} is too short: its room is reserved from when it ends, and the gang is not sure to end by then.`
    : `The gang does not fit in the room of hold ${id}, pod by pod.`;
}

/** A hold that names only devices leaves the rest to what its nodes have free. */
function lackOf({ remaining, terms }: Hold, { roles }: Demand): string | undefined {
  // So does one whose cores have gone to a driver that it did not foresee.
  const lenient = terms.claimedPods > 0 && Object.keys(remaining).some(isDevice);
  const wanted = sumAmounts(roles.flatMap(({ pods }) => pods.map(({ role }) => role.requests)));
  for (const [name, amount] of Object.entries(wanted)) {
    const held = isDevice(name) ? (remaining[name] ?? 0) : lenient ? Infinity : (remaining[name] ?? Infinity);
    if (name !== "pods" && amount > held)
      return `the gang needs ${formatAmount(name, amount)} of ${name}, and it has ${formatAmount(name, held)}`;
  }
  return undefined;
}
