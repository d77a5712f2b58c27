import { sum } from "../base/collections.ts";
import { amountOf, type Node } from "./booking.ts";
import type { Census } from "./census.ts";
import type { Ranking } from "./ranking.ts";
import type { Timeline } from "./timeline.ts";

/** The nodes by the first time at which each could take one pod of a census's role, reservations and borrowers aside. */
export function outlookOf(timeline: Timeline, census: Census, among?: ReadonlySet<Node>): Ranking {
  const scoreOf = (node: Node): number => {
    if (!census.allows(node) || among?.has(node) === false) return Infinity;
    let at = -Infinity;
    if (census.on(node) > 0) return at;
    for (const { resource, amount } of census.needs)
      at = Math.max(at, freedAt(timeline, node, resource, amount));
    return at;
  };
  return census.ranking(among ?? timeline, scoreOf, timeline.outlookChanges);
}

function freedAt(timeline: Timeline, node: Node, resource: number, amount: number): number {
  let lacking = amount - timeline.present.free(node, resource);
  const lends = timeline.borrowers.size > 0;
  if (lends) lacking -= sum(node.byEnd, (some) => (timeline.isBorrowed(some) ? amountOf(some, resource) : 0));
  if (lacking <= 0) return -Infinity;
  for (const booking of node.byEnd) {
    if (booking.kind !== "reservation" && !(lends && timeline.isBorrowed(booking)))
      lacking -= amountOf(booking, resource);
    if (lacking <= 0) return booking.end;
  }
  return Infinity;
}

/** No later than the first time, from `from` on, at which the node could take one pod for `ms` beside its reservations. */
export function firstGapOn(node: Node, { needs }: Census, from: number, ms: number): number {
  // The tracks do not know that a pod with no limit may use the room of a reservation that is far off.
  const stayMs = ms === Infinity && node.guarded > 0 ? 0 : ms;
  for (const { resource, amount } of needs) {
    const at = node.tracks[resource]?.firstGap(from, stayMs, (node.capacity[resource] ?? 0) - amount) ?? from;
    // The scarcest comes first, and most searches end before they would have to ask about the rest.
    if (at > from) return at;
  }
  return from;
}
