import { isReached, ruleTalliesOf } from "../rules/tallies.ts";
import type { Node } from "../timeline/booking.ts";
import type { Census } from "../timeline/census.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { deviceRoom, type View } from "../timeline/view.ts";
import type { Demand } from "./demand.ts";
import type { Choice } from "./flavor-choice.ts";
import type { Misfit } from "./misfit.ts";
import { MANY_NODES } from "./shortlist.ts";

// What can be told by counting room, without placing any pod.

/** A census's total, less the pods that would be in the way of a reservation. */
export function unreservedRoom(timeline: Timeline, census: Census, view: View): number {
  const { reserved } = timeline;
  let total = census.total;
  for (const node of reserved.size > MANY_NODES ? census.nodes() : reserved)
    total -= census.on(node) - unreservedOn(timeline, node, census, view);
  return total;
}

function unreservedOn(timeline: Timeline, node: Node, census: Census, view: View): number {
  let count = census.on(node);
  if (node.reservations === 0) return count;
  for (let i = 0; count > 0 && i < census.needs.length; i++) {
    const { resource, amount } = census.needs[i]!;
    count = Math.min(count, Math.floor(view.free(node, resource) / amount));
  }
  return Math.max(0, deviceRoom(census, timeline, view, node, count));
}

/**
 * On a large cluster, the refusal of a role that has room enough, but in too few domains for its own rules.
 * @param few by role: all of its nodes, or nothing if there are plenty
 */
export function misfitByTallies(
  timeline: Timeline,
  demand: Demand,
  view: View,
  few: readonly (readonly Node[] | undefined)[],
): Misfit | undefined {
  const { graph, present, firm } = timeline;
  for (const [i, { role, pods }] of graph.nodes.length > MANY_NODES ? demand.roles.entries() : []) {
    const nodes = role.podRules && few[i];
    if (!nodes) continue;
    const census = present.census(role);
    const tallies = ruleTalliesOf(role, pods, demand.pods, timeline);
    const unmet = tallies.find((tally) => !isReached(tally, nodes, (node) => census.on(node)));
    if (unmet) return { kind: "rules", refusals: new Map([[unmet.rule, nodes.length]]) };
    const roomOn = (node: Node): number => unreservedOn(timeline, node, census, view);
    if (!tallies.every((tally) => isReached(tally, nodes, roomOn)))
      return { kind: "reserved", firm: firm > 0 };
  }
  return undefined;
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
