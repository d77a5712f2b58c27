import { ensure } from "../base/collections.ts";
import type { Node } from "../timeline/booking.ts";
import type { Draft, Part } from "./draft.ts";

/** The nodes that share one value of a label, and the room on them, both by part. */
export interface Domain {
  readonly value: string | undefined;
  readonly nodes: Node[][];
  readonly room: number[];
  /** The least of its nodes' ranks. */
  rank: number;
}

/** Counts at the nodes and sums by domain, tightest first. A node without the label is a domain by itself. */
export function domainsOf(draft: Draft, parts: readonly Part[], key: string): Domain[] {
  const domains = new Map<string | Node, Domain>();
  parts.forEach((part, i) => {
    for (const node of part.nodes) {
      const room = draft.room(part, node);
      if (room === 0) continue;
      const value = node.domain(key);
      const domain = ensure(domains, value ?? node, () => ({
        value,
        nodes: parts.map(() => []),
        room: parts.map(() => 0),
        rank: node.rank,
      }));
      domain.rank = Math.min(domain.rank, node.rank);
      domain.nodes[i]!.push(node);
      domain.room[i]! += room;
    }
  });
  const size = ({ room }: Domain): number =>
    room.reduce((sum, count, i) => sum + count / parts[i]!.pods.length, 0);
  return [...domains.values()].sort((a, b) => size(a) - size(b) || a.rank - b.rank);
}

/** The labelled domains with room for each of the gang's roles, tightest first. */
export function holders(draft: Draft, parts: readonly Part[], key: string): Domain[] {
  // The largest role comes first, has the fewest nodes to look at, and is the likeliest to fail.
  if (parts.length > 1 && holders(draft, parts.slice(0, 1), key).length === 0) return [];
  return domainsOf(draft, parts, key).filter(
    ({ value, room }) => value !== undefined && parts.every((part, i) => room[i]! >= part.pods.length),
  );
}

export function within(parts: readonly Part[], domains: readonly Domain[]): Part[] {
  return parts.map((part, i) => ({ ...part, nodes: domains.flatMap((domain) => domain.nodes[i]!) }));
}

/** Few domains with room for all: the one that takes the most, again and again, and last the tightest that will do. */
export function cover(parts: readonly Part[], tightestFirst: readonly Domain[]): Domain[] {
  const spare = new Set(tightestFirst);
  const chosen: Domain[] = [];
  let left = parts.map((part) => part.pods.length);
  while (left.some((count) => count > 0)) {
    let best: Domain | undefined;
    let most = 0;
    for (const domain of spare) {
      const takes = left.reduce((sum, count, i) => sum + Math.min(count, domain.room[i]!), 0);
      if (takes > most) [best, most] = [domain, takes];
    }
    if (!best) break;
    const { room } = best;
    left = left.map((count, i) => Math.max(0, count - room[i]!));
    spare.delete(best);
    chosen.push(best);
  }
  return chosen;
}
