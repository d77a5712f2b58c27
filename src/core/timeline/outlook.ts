import { amountOf, type Node } from "./booking.ts";
import type { Census } from "./census.ts";
import type { Ranking } from "./ranking.ts";
import type { Room } from "./room.ts";

/** The nodes by the first time at which each could take one pod of a census's role, reservations and preemptible work aside. */
export function outlookOf(census: Census, present: Room, among?: ReadonlySet<Node>): Ranking {
  return census.ranking(among ?? present, (node) => {
    if (!census.allows(node) || among?.has(node) === false) return Infinity;
    let at = -Infinity;
    for (const { resource, amount } of census.needs)
      at = Math.max(at, freedAt(node, resource, amount - present.free(node, resource)));
    return at;
  });
}

function freedAt({ byEnd, preemptible }: Node, resource: number, lacking: number): number {
  for (const booking of preemptible > 0 ? byEnd : [])
    if (booking.kind !== "reservation" && booking.owner.preemptible) lacking -= amountOf(booking, resource);
  if (lacking <= 0) return -Infinity;
  for (const booking of byEnd) {
    if (booking.kind !== "reservation" && !(preemptible > 0 && booking.owner.preemptible))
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
