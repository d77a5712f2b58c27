import { amountOf, type Node } from "./booking.ts";
import type { Census } from "./census.ts";
import type { Ranking } from "./ranking.ts";
import type { Room } from "./room.ts";

/** The nodes by the first time at which each could take one pod of a census's role, reservations aside. */
export function outlookOf(census: Census, present: Room, among?: ReadonlySet<Node>): Ranking {
  return census.ranking(among ?? present, (node) => {
    if (!census.allows(node) || among?.has(node) === false) return Infinity;
    let at = -Infinity;
    for (const { resource, amount } of census.needs)
      at = Math.max(at, freedAt(node, resource, amount - present.free(node, resource)));
    return at;
  });
}

function freedAt({ byEnd }: Node, resource: number, lacking: number): number {
  if (lacking <= 0) return -Infinity;
  for (const booking of byEnd) {
    if (booking.kind !== "reservation") lacking -= amountOf(booking, resource);
    if (lacking <= 0) return booking.end;
  }
  return Infinity;
}
