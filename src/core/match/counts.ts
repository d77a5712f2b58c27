import type { Role } from "../model/specs.ts";
import { isReached, ruleTalliesOf } from "../rules/tallies.ts";
import type { Tally } from "../slices/tallies.ts";
import type { Node } from "../timeline/booking.ts";
import type { Census } from "../timeline/census.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { deviceRoom, podsIn, type View } from "../timeline/view.ts";
import type { Demand } from "./demand.ts";
import type { Choice } from "./flavor-choice.ts";
import type { Misfit } from "./misfit.ts";
import { domainsHolding, isPlentiful, MANY_NODES } from "./shortlist.ts";

// What can be told by counting room, without placing any pod.

export function lacksRoom({ roles }: Demand, room: Room): boolean {
  return roles.some(({ role, pods }) => room.census(role).total < pods.length);
}

/** A census's total, less the pods that would be in the way of a reservation. */
export function unreservedRoom(timeline: Timeline, census: Census, view: View): number {
  const { reserved } = timeline;
  let total = census.total;
  for (const node of reserved.size > MANY_NODES ? census.nodes() : reserved)
    total -= census.on(node) - unreservedOn(timeline, node, census, view);
  return total;
}

function unreservedOn(timeline: Timeline, node: Node, census: Census, view: View): number {
  const count = census.on(node);
  if (node.reservations === 0 || count === 0) return count;
  return deviceRoom(census, timeline, view, node, podsIn(view, node, census.needs, count));
}

/** Why a demand cannot have what a room has free beside the reservations in a view, if counting is enough to tell. */
export function misfitByCounts(
  timeline: Timeline,
  demand: Demand,
  room: Room,
  view: View,
): Misfit | undefined {
  const firm = timeline.firm > 0;
  for (const { role, pods } of demand.roles) {
    if (unreservedRoom(timeline, room.census(role), view) < pods.length)
      return { kind: "reserved", pool: role.nodeRules.pool, firm, role, needed: pods.length };
  }
  return timeline.graph.nodes.length > MANY_NODES ? misfitByDomains(timeline, demand, room, view) : undefined;
}

/** A role has room enough, but in too few domains for its own rules, or in too many for the gang's topology. */
function misfitByDomains(timeline: Timeline, demand: Demand, room: Room, view: View): Misfit | undefined {
  const key = demand.slices.length === 0 ? demand.spec.topology.required : undefined;
  if (key && domainsHolding(room, demand, key).length === 0) return { kind: "topology", key };
  for (const { role, pods } of demand.roles) {
    const census = room.census(role);
    if (!(key || role.podRules) || role.nodeRules.pool || isPlentiful(census, pods.length)) continue;
    const nodes = census.nodes();
    const rules = ruleTalliesOf(role, pods, demand.pods, timeline);
    const whole = key && inOneDomain(role, key, pods.length);
    const unmet = rules.find((tally) => !isReached(tally, nodes, (node) => census.on(node)));
    if (unmet) return { kind: "rules", refusals: new Map([[unmet.rule, nodes.length]]) };
    const unreserved = (node: Node): number => unreservedOn(timeline, node, census, view);
    if (![...rules, whole || []].flat().every((tally) => isReached(tally, nodes, unreserved)))
      return { kind: "reserved", firm: timeline.firm > 0 };
  }
  return undefined;
}

/**
 * False if some role has too little room on its nodes, or has that in too few domains.
 * @param nodes by role
 */
export function mayHold(
  timeline: Timeline,
  demand: Demand,
  view: View,
  nodes: readonly (readonly Node[])[],
): boolean {
  return demand.roles.every(({ role, pods }, i) => {
    const needs = timeline.graph.needs(role);
    const roomOn = (node: Node): number => podsIn(view, node, needs, pods.length);
    let missing = pods.length;
    for (const node of nodes[i] ?? []) if (missing > 0) missing -= roomOn(node);
    const tallies = missing > 0 || pods.length === 1 ? [] : ruleTalliesOf(role, pods, demand.pods, timeline);
    return missing <= 0 && tallies.every((tally) => isReached(tally, nodes[i] ?? [], roomOn));
  });
}

function inOneDomain(role: Role, key: string, pods: number): Tally {
  return { roleKey: role.key, key, wanted: 1, worth: (_, room) => Number(room >= pods) };
}

/** The nodes of one choice of flavors have room for each of the demand's roles. */
export function hasRoomOn(choice: Choice, { roles }: Demand, room: Room): boolean {
  return roles.every(({ role, pods }) => {
    const census = room.census(role);
    let missing = pods.length;
    return room.graph.nodes.some((node) => {
      if (choice.accepts(role, node)) missing -= census.on(node);
      return missing <= 0;
    });
  });
}
