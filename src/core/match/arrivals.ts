import { ensure } from "../base/collections.ts";
import type { Node } from "../timeline/booking.ts";
import type { Census } from "../timeline/census.ts";
import type { Ranking } from "../timeline/ranking.ts";

// The order in which a search for a later start comes to the nodes.

/** The search has no use for the node before that time. */
export interface Arrival {
  readonly node: Node;
  readonly at: number;
}

/** Each node when it could first take one of the pods, up to `latest`. */
export function* arrivalsBy(outlook: Ranking, latest: number): Generator<Arrival, undefined> {
  for (const node of outlook) {
    const at = outlook.scoreOf(node);
    if (at > latest) return;
    yield { node, at };
  }
}

/**
 * For pods that must share a domain. Its nodes are held back until so many have come that, were they empty, they
 * would hold all the pods. Most domains never get that far.
 */
export function* onceDomainMayHold(
  arrivals: Iterable<Arrival>,
  key: string,
  empty: Census,
  pods: number,
): Generator<Arrival, undefined> {
  const domains = new Map<string | undefined, { missing: number; held: Node[] }>();
  for (const { node, at } of arrivals) {
    const domain = ensure(domains, node.domain(key), () => ({ missing: pods, held: [] }));
    domain.missing -= empty.on(node);
    domain.held.push(node);
    if (domain.missing <= 0) for (const held of domain.held.splice(0)) yield { node: held, at };
  }
}
