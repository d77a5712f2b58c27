// Where on a large cluster a preemptor looks first: around the owners that have the least to lose.

import { ensure, sum } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import { isPlentiful } from "../match/shortlist.ts";
import type { Node, Owner } from "../timeline/booking.ts";
import { nodesIn, slotsByDomain } from "../timeline/division.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { rankOf } from "./rights.ts";
import { stayingRoom } from "./trial.ts";

const FIRST_NODES = 16;
const FIRST_DOMAINS = 4;

/** Some nodes on which to look for victims. */
export interface Neighbourhood {
  readonly nodes: readonly Node[];
  /** Victims up to this rank are as low as any elsewhere that would do. */
  readonly rank: number;
}

/**
 * Ever more nodes to try.
 * @param room is free if every possible victim went
 * @param owners the lowest rank first
 */
export function neighbourhoodsOf(
  timeline: Timeline,
  demand: Demand,
  room: Room,
  owners: Iterable<Owner>,
): Iterable<Neighbourhood> {
  const { topology, pools = [] } = demand.spec;
  return topology.required && pools.length === 0
    ? byDomains(timeline, demand, room, owners, topology.required)
    : byNodes(timeline, demand, room, owners);
}

function* byNodes(
  { present }: Timeline,
  demand: Demand,
  room: Room,
  owners: Iterable<Owner>,
): Generator<Neighbourhood> {
  // A launcher that fits almost anywhere says nothing of where the victims are.
  const scarce = demand.roles.filter(({ role, pods }) => !isPlentiful(present.census(role), pods.length));
  const censuses = (scarce.length > 0 ? scarce : demand.roles).map(({ role }) => room.census(role));
  const among = new Set<Node>();
  let wanted = FIRST_NODES + 2 * demand.pods.length;
  let rank = -Infinity;
  for (const owner of owners) {
    rank = rankOf(demand, owner);
    for (const { node } of owner.bookings)
      if (censuses.some((census) => census.on(node) > 0)) among.add(node);
    if (among.size < wanted) continue;
    yield { nodes: [...among], rank };
    wanted = 4 * among.size;
  }
  yield { nodes: [...among], rank };
}

/** For a gang that needs one domain: those that could hold it once the nodes of the owners so far were cleared. */
function* byDomains(
  timeline: Timeline,
  demand: Demand,
  room: Room,
  owners: Iterable<Owner>,
  key: string,
): Generator<Neighbourhood> {
  const { graph } = timeline;
  const parts = demand.roles.map(({ role, pods }) => ({
    pods: pods.length,
    before: stayingRoom(timeline).census(role),
    after: room.census(role),
  }));
  /** By domain and role: the pods for which there is no room yet. */
  const lacking = new Map<string, number[]>();
  const cleared = new Set<Node>();
  const holdsWithout = (node: Node, value: string): boolean => {
    const lacks = ensure(lacking, value, () =>
      parts.map(({ pods, before }) => pods - sum(nodesIn(graph, key, [value]), (some) => before.on(some))),
    );
    for (const [i, { before, after }] of cleared.has(node) ? [] : parts.entries())
      lacks[i]! -= after.on(node) - before.on(node);
    cleared.add(node);
    return lacks.every((pods) => pods <= 0);
  };

  const untried = new Set(emptiestDomains(timeline, demand, key));
  let [wanted, rank] = [untried.size + FIRST_DOMAINS, Infinity];
  for (const owner of owners) {
    if (untried.size >= wanted || (untried.size > 0 && rankOf(demand, owner) > rank)) {
      yield { nodes: nodesIn(graph, key, untried), rank };
      wanted = Math.max(wanted, 4 * untried.size);
      untried.clear();
    }
    rank = rankOf(demand, owner);
    for (const { node } of owner.bookings) {
      const value = node.domain(key);
      if (value !== undefined && holdsWithout(node, value)) untried.add(value);
    }
  }
  if (rank < Infinity) yield { nodes: nodesIn(graph, key, untried), rank };
}

/** Where few must go, the loss can be the least though none of them is among the cheapest. */
function emptiestDomains(timeline: Timeline, { roles }: Demand, key: string): string[] {
  const parts = roles.map(({ role, pods }) => ({
    census: stayingRoom(timeline).census(role),
    pods: pods.length,
  }));
  return slotsByDomain(timeline.graph, key)
    .map(([value, slots]) => ({
      value,
      part: Math.min(...parts.map(({ census, pods }) => census.onSlots(slots) / pods)),
    }))
    .filter(({ part }) => part > 0)
    .sort((a, b) => b.part - a.part)
    .slice(0, FIRST_DOMAINS)
    .map(({ value }) => value);
}
