import { groupBy } from "../base/collections.ts";
import type { Pod } from "../model/specs.ts";
import type { Slice } from "../slices/slices.ts";
import type { Node, Placement } from "../timeline/booking.ts";

type Compare = (a: Node, b: Node) => number;

/**
 * Has alike pods trade places, so that their indexes run through one domain after another, and through its nodes in
 * order of name. Collectives run in rank order, and then cross between domains as seldom as they can.
 * @param slices those that the placement keeps together. They still are afterwards
 * @param keys the node labels that say what is near
 */
export function inRankOrder(
  placement: Placement,
  slices: readonly Slice[],
  keys: readonly string[],
): Placement {
  const seats = placement.flatMap(({ pod, node }, at) =>
    pod.rank?.index === undefined ? [] : { pod, node, at },
  );
  if (seats.length < 2) return placement;
  const seatOf = new Map(seats.map((seat) => [seat.pod, seat]));
  const pods = [...seatOf.keys()].sort((a, b) => (a.rank?.index ?? 0) - (b.rank?.index ?? 0));
  // A leader that is like no other pod cannot move, so the order begins where it is.
  const [first, ...rest] = pods;
  const fixed = first && !rest.some(({ role }) => role.key === first.role.key);
  const compare = nearness(
    [...new Set(seats.map(({ node }) => node))],
    keys,
    fixed ? seatOf.get(first)?.node : undefined,
  );

  /** Each of some runs of pods, which are in order of index, takes the seats of one of them. */
  const trade = (runs: readonly (readonly Pod[])[]): void => {
    const rows = runs.map((run) => run.flatMap((pod) => seatOf.get(pod) ?? []));
    rows.sort(([a], [b]) => (a && b ? compare(a.node, b.node) : 0));
    for (const [i, row] of rows.entries()) {
      for (const [j, seat] of row.entries()) {
        seat.pod = runs[i]?.[j] ?? seat.pod;
        seatOf.set(seat.pod, seat);
      }
    }
  };
  const confines = new Map<Pod, string>();
  const tradeSlices = (some: readonly Slice[]): void => {
    for (const lot of groupBy(some, ({ shape, pods }) => `${pods[0].rank?.sequence} ${shape}`).values())
      trade(lot.map(({ pods }) => pods));
    for (const { key, pods, inner } of some) {
      const domain = `${key}=${seatOf.get(pods[0])?.node.domain(key)}`;
      for (const pod of pods) confines.set(pod, `${confines.get(pod) ?? ""} ${domain}`);
      tradeSlices(inner);
    }
  };
  tradeSlices(slices);
  for (const alike of groupBy(pods, ({ role }) => role.key).values()) {
    for (const free of groupBy(alike, (pod) => `${pod.rank?.sequence} ${confines.get(pod)}`).values())
      trade(free.map((pod) => [pod]));
  }

  const ordered = [...placement];
  for (const { pod, at } of seats) {
    const assignment = placement[at];
    if (assignment && assignment.pod !== pod) ordered[at] = { ...assignment, pod };
  }
  return ordered.every((assignment, at) => assignment === placement[at]) ? placement : ordered;
}

/** An order of nodes in which those of one domain stand together. A label with fewer values is the wider. */
function nearness(nodes: readonly Node[], keys: readonly string[], start: Node | undefined): Compare {
  const rankOf = (node: Node): number => (node === start ? -Number.MAX_VALUE : node.rank);
  const paths = new Map(nodes.map((node): [Node, number[]] => [node, []]));
  const levels = [...new Set(keys)].map((key) => groupBy(nodes, (node) => node.domain(key) ?? node));
  for (const domains of levels.sort((a, b) => a.size - b.size)) {
    for (const domain of domains.values()) {
      const least = domain.reduce((rank, node) => Math.min(rank, rankOf(node)), Infinity);
      for (const node of domain) paths.get(node)?.push(least);
    }
  }
  return (a, b) => {
    const [ofA = [], ofB = []] = [paths.get(a), paths.get(b)];
    const level = ofA.findIndex((least, i) => least !== ofB[i]);
    return level < 0 ? rankOf(a) - rankOf(b) : (ofA[level] ?? 0) - (ofB[level] ?? 0);
  };
}
