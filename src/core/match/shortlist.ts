import { groupBy } from "../base/collections.ts";
import type { Role } from "../model/specs.ts";
import { podTermsOf } from "../rules/own-rules.ts";
import type { Node } from "../timeline/booking.ts";
import type { Census } from "../timeline/census.ts";
import { divisionBy, nodesIn, slotsByDomain } from "../timeline/division.ts";
import type { ResourceGraph } from "../timeline/graph.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { viewOf } from "../timeline/view.ts";
import type { Demand } from "./demand.ts";
import { Draft } from "./draft.ts";
import type { NodePolicy } from "./node-policy.ts";

/** With fewer nodes to choose from, looking at them all costs no more than keeping them in order. */
export const MANY_NODES = 256;

/** A gang's own rules, or its roles together, can rule out a domain that has room for each role. */
const TIGHTEST_DOMAINS = 4;

export function isPlentiful(census: Census, pods: number): boolean {
  return census.open > MANY_NODES + 4 * pods;
}

/**
 * The nodes that a greedy placement could choose for one of a demand's roles: the cheapest, as many as it has pods, and
 * those with a reservation, whose cost depends on the time. Nothing if its topology or rules could prefer others.
 * The caller must see to it that its rules concern no other pods.
 */
export function shortlistOf(
  timeline: Timeline,
  policy: NodePolicy,
  demand: Demand,
  role: number,
): Node[] | undefined {
  const { graph, present, reserved } = timeline;
  const { topology, avoid, beside = [], pools = [] } = demand.spec;
  if (topology.preferred || demand.slices.length > 0 || avoid || graph.hasFlavors || graph.hasParts)
    return undefined;
  if (topology.required)
    return beside.length + pools.length > 0
      ? undefined
      : inTightestDomains(timeline, demand, topology.required);
  const keys = new Set(podTermsOf(demand.roles).map(({ topologyKey }) => topologyKey));
  const [key, ...more] = [...keys].filter((some) => !divisionBy(graph, some).perNode);
  if (more.length > 0) return undefined;

  const census = present.census(demand.roles[role]!.role);
  const nodes = [...reserved].filter((node) => census.on(node) > 0);
  const { domains = 1, complete = true } = key ? divisionBy(graph, key) : {};
  const taken = new Map<string | undefined, number>();
  let short = domains + Number(!complete);
  for (const node of byCost(timeline, policy, census)) {
    const domain = key && node.domain(key);
    const count = (taken.get(domain) ?? 0) + 1;
    if (node.reservations > 0 || count > demand.pods.length) continue;
    nodes.push(node);
    taken.set(domain, count);
    if (count === demand.pods.length && --short === 0) break;
  }
  return nodes;
}

/** Of the nodes that have room, enough to stand for the rest to a gang whose rules are about those labels. */
export function someOfEachDomain(
  graph: ResourceGraph,
  census: Census,
  keys: readonly string[],
  pods: number,
): Node[] {
  const wide = [...new Set(keys)].filter((key) => !divisionBy(graph, key).perNode);
  if (wide.length === 0 || census.open <= MANY_NODES + pods) return census.nodes(MANY_NODES + pods);
  const domains = [...groupBy(census.nodes(), (node) => wide.map((key) => node.domain(key)).join()).values()];
  return domains.flatMap((nodes) => nodes.slice(0, MANY_NODES / domains.length + pods));
}

/** The domains of a label that have room for each of a demand's roles, with how many times over in all. */
export function domainsHolding(
  room: Room,
  { roles, spec }: Demand,
  key: string,
): { value: string; size: number }[] {
  let domains = slotsByDomain(room.graph, key).map(([value, slots]) => ({ value, slots, size: 0 }));
  for (const { role, pods } of roles.slice(spec.pools?.length)) {
    const census = room.census(role);
    domains = domains.filter((domain) => {
      const times = census.onSlots(domain.slots) / pods.length;
      domain.size += times;
      return times >= 1;
    });
  }
  return domains;
}

/** The nodes of the tightest few domains that have room for every role, and of any such that has a reservation. */
function inTightestDomains({ graph, present, reserved }: Timeline, demand: Demand, key: string): Node[] {
  const censuses = demand.roles.map(({ role }) => present.census(role));
  const isOpen = (node: Node): boolean => censuses.some((census) => census.on(node) > 0);
  const booked = new Set([...reserved].filter(isOpen).map((node) => node.domain(key)));
  let wanted = TIGHTEST_DOMAINS;
  const tightest = domainsHolding(present, demand, key)
    .sort((a, b) => a.size - b.size)
    .filter(({ value }) => booked.has(value) || wanted-- > 0);
  return nodesIn(
    graph,
    key,
    tightest.map(({ value }) => value),
  ).filter(isOpen);
}

/** The first many of the nodes that have room now, as the policy and the role's own preferences order them. */
export function cheapestNodes(timeline: Timeline, policy: NodePolicy, role: Role): Node[] {
  const nodes: Node[] = [];
  for (const node of byCost(timeline, policy, timeline.present.census(role)))
    if (nodes.push(node) === MANY_NODES) break;
  return nodes;
}

function byCost({ present }: Timeline, policy: NodePolicy, census: Census): Iterable<Node> {
  const draft = new Draft(viewOf(present), [], { policy, avoid: undefined });
  const part = { census, pods: [], nodes: [] };
  return census.ranking(policy, (node) => (census.on(node) > 0 ? draft.cost(part, node) : Infinity));
}
