import { ensure } from "../../core/base/collections.ts";
import type { Demand } from "../../core/match/demand.ts";
import { formatAmount, isDevice, sameAmounts, sumAmounts } from "../../core/model/amounts.ts";
import { matches, selectorFor } from "../../core/model/labels.ts";
import { rankIdOf } from "../../core/model/ranks.ts";
import { overlaps } from "../../core/model/span.ts";
import { sparesOn } from "../../core/queue/lending.ts";
import type { Planner } from "../../core/queue/planner.ts";
import type { Excess, QuotaRequest } from "../../core/quota/charge.ts";
import type { Assignment, Booking, Placement } from "../../core/timeline/booking.ts";
import { FIRM, isFirmlyBooked, type Node } from "../../core/timeline/booking.ts";
import { leastFree } from "../../core/timeline/least-free.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { View } from "../../core/timeline/view.ts";
import { viewNow } from "../../core/timeline/view.ts";
import type { Hold } from "./holds.ts";

interface Plan {
  readonly timeline: Timeline;
  readonly planner: Planner;
  readonly now: number;
}

/** A placement in the held room, with whatever is free beside it, or why there is none. */
export function placeInHold(
  { timeline, planner, now }: Plan,
  hold: Hold,
  demand: Demand,
): Placement | string {
  const { bookings } = hold;
  const { id, cause, until } = hold.terms;
  const { timeLimitMs, borrows, renews } = hold.terms.hold;
  const lack = cause === "hold" ? lackOf(hold, demand) : undefined;
  if (lack) return `Hold ${id} is too small: ${lack}.`;
  const { quotas } = planner.matcher;
  const { account, bookings: running } = demand.spec.owner;
  // The later pods of a gang that runs were paid for as it started.
  const excessOf = (request: QuotaRequest): Excess | undefined =>
    account?.excess(request, now, now, now) ??
    (cause === "podSet" && running.size > 0 ? undefined : account?.overspend(request));
  const over = timeline.without(bookings, () => quotas.requests(demand).every(excessOf));
  if (over)
    return `Hold ${id} does not cover all that the gang needs, and its tenant is at its limit or its budget.`;
  const end = demand.clearUntil(now);
  // Those who were promised the room after the hold count on its time limit. A group's own pods are only moments late.
  const overstays = end > until && !renews && (demand.spec.unlimited ? borrows : timeLimitMs !== undefined);
  const attempt = (view: View, nodes: readonly Node[]): Placement | undefined => {
    const open = demand.roles.map(({ role }) =>
      nodes.filter((node) => timeline.present.census(role).allows(node)),
    );
    const match = planner.matcher.attempt(demand, view, open, (choice) => !excessOf(choice));
    return match.kind === "fit" ? match.placement : undefined;
  };
  const free = viewNow(timeline, now, end);
  const own = [...new Set(bookings.map(({ node }) => node))];
  // What the planner has kept for the same pods must not keep them out.
  const promised = planner.reserved.get(demand)?.bookings ?? [];
  const placement = timeline.without([...bookings, ...promised], () => {
    const inside = viewInside(bookings, viewBesideFirm(timeline, now, end));
    const twins = overstays || !renews ? undefined : inTwinSlots(timeline, bookings, demand);
    const within = timeline.without(
      sparesOn(timeline, own),
      () =>
        (twins && planner.matcher.placer.verify(demand, inside, twins)) ||
        (overstays ? undefined : attempt(inside, own)),
    );
    return within ?? attempt(free, own) ?? attempt(free, timeline.graph.nodes);
  });
  if (placement) return placement;
  if (hold.displaced) return `Hold ${id} has lost its room, and waits for other room.`;
  return overstays
    ? `Hold ${id} is too short: its room is reserved from when it ends, and the gang is not sure to end by then.`
    : `The gang does not fit in the room of hold ${id}, pod by pod.`;
}

/** Each pod in a slot that was made for one like it. Anywhere else in the hold, it could leave another no room. */
function inTwinSlots(
  { present }: Timeline,
  slots: readonly Booking[],
  { roles }: Demand,
): Placement | undefined {
  const taken = new Set<Booking>();
  const placement: Assignment[] = [];
  for (const { role, pods } of roles) {
    // An open claim needs a volume chosen for it, which only the matcher does.
    if (pods.some(({ volumes }) => volumes?.open.length)) return undefined;
    const isOwn = ({ pod }: Booking): boolean => matches(selectorFor(pod.labels), pods[0].labels);
    const twins = slots
      .filter(
        (slot) =>
          !taken.has(slot) &&
          sameAmounts(role.requests, slot.pod.role.requests) &&
          present.census(role).allows(slot.node),
      )
      .sort((a, b) => Number(isOwn(b)) - Number(isOwn(a)));
    const byRank = new Map(pods[0].rank ? twins.map((slot) => [rankIdOf(slot.pod), slot]) : []);
    byRank.delete(undefined);
    const own = new Set(pods.flatMap((pod) => byRank.get(rankIdOf(pod)) ?? []));
    const chosen = own.size === pods.length ? [...own] : twins;
    for (const [i, pod] of pods.entries()) {
      const slot = chosen[i];
      if (!slot) return undefined;
      taken.add(slot);
      placement.push({ pod, node: slot.node });
    }
  }
  return placement;
}

/** Only what is held, of the resources that the hold names. */
function viewInside(bookings: readonly Booking[], around: View): View {
  const held = new Map<Node, number[]>();
  const named = new Set<number>();
  for (const { node, needs } of bookings) {
    const amounts = ensure(held, node, () => []);
    for (const { name, resource, amount } of needs) {
      amounts[resource] = (amounts[resource] ?? 0) + amount;
      if (name !== "pods") named.add(resource);
    }
  }
  return {
    ...around,
    free(node, resource) {
      const real = around.free(node, resource);
      return named.has(resource) ? Math.min(real, held.get(node)?.[resource] ?? 0) : real;
    },
  };
}

/** Of the reservations that follow a hold, only a maintenance or another hold counts against its claimant. */
function viewBesideFirm(timeline: Timeline, now: number, until: number): View {
  const present = viewNow(timeline, now, now);
  const meets = (booking: Booking): boolean =>
    booking.kind !== "reservation" || (booking.owner.priority === FIRM && overlaps(booking, now, until));
  return {
    ...present,
    meets,
    free(node, resource) {
      const free = present.free(node, resource);
      return isFirmlyBooked(node, now, until) ? Math.min(free, leastFree(node, resource, now, meets)) : free;
    },
  };
}

/** A hold that names only devices leaves the rest to what its nodes have free. */
export function lackOf({ amounts, terms }: Hold, { roles }: Demand): string | undefined {
  // So does one whose cores have gone to a driver that it did not foresee.
  const lenient = terms.hold.claimedPods > 0 && Object.keys(amounts).some(isDevice);
  const wanted = sumAmounts(roles.flatMap(({ pods }) => pods.map(({ role }) => role.requests)));
  for (const [name, amount] of Object.entries(wanted)) {
    const held = isDevice(name) ? (amounts[name] ?? 0) : lenient ? Infinity : (amounts[name] ?? Infinity);
    if (name !== "pods" && amount > held)
      return `the gang needs ${formatAmount(name, amount)} of ${name}, and it has ${formatAmount(name, held)}`;
  }
  return undefined;
}
