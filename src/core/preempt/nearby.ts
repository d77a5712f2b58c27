import { groupBy, sum } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import { isPlentiful } from "../match/shortlist.ts";
import type { Node, Owner } from "../timeline/booking.ts";
import type { Census } from "../timeline/census.ts";
import { nodesIn } from "../timeline/division.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";

const FIRST_NODES = 16;

/** A gang's own rules, or a reservation, can rule out a domain that has victims enough. */
const MOST_DOMAINS = 4;

/** Some nodes on which to look for victims. */
export interface Neighbourhood {
  readonly nodes: readonly Node[];
  /** The dearest of the owners around which they lie. */
  readonly last: Owner;
}

/**
 * The nodes around the first few of some owners, and then around more and more of them.
 * @param room is free if every possible victim went
 */
export function* neighbourhoodsOf(
  timeline: Timeline,
  demand: Demand,
  room: Room,
  cheapestFirst: Iterable<Owner>,
): Generator<Neighbourhood> {
  // A launcher that fits almost anywhere says nothing of where the victims are.
  const scarce = demand.roles.filter(
    ({ role, pods }) => !isPlentiful(timeline.present.census(role), pods.length),
  );
  const censuses = (scarce.length > 0 ? scarce : demand.roles).map(({ role }) => room.census(role));
  const among = new Set<Node>();
  const key = demand.spec.pools?.length ? undefined : demand.spec.topology.required;
  const nodes = (): Node[] => (key ? inRoomiestDomains(timeline, among, key, censuses) : [...among]);
  let wanted = FIRST_NODES + 2 * demand.pods.length;
  let last: Owner | undefined;
  for (last of cheapestFirst) {
    for (const { node } of last.bookings) if (censuses.some((census) => census.on(node) > 0)) among.add(node);
    if (among.size < wanted) continue;
    yield { nodes: nodes(), last };
    wanted = 4 * among.size;
  }
  if (last) yield { nodes: nodes(), last };
}

/** All nodes of the few domains in which those nodes have the most room. */
function inRoomiestDomains(
  { graph }: Timeline,
  among: Iterable<Node>,
  key: string,
  censuses: readonly Census[],
): Node[] {
  const rooms = [...groupBy(among, (node) => node.domain(key))].flatMap(([value, nodes]) =>
    value === undefined
      ? []
      : { value, room: sum(censuses, (census) => sum(nodes, (node) => census.on(node))) },
  );
  const roomiest = rooms.sort((a, b) => b.room - a.room).slice(0, MOST_DOMAINS);
  return nodesIn(
    graph,
    key,
    roomiest.map(({ value }) => value),
  );
}
