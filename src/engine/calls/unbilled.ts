import { groupBy } from "../../core/base/collections.ts";
import { addCharge } from "../../core/quota/charge.ts";
import type { LiveUse } from "../ports/capacity.ts";
import type { Uses } from "../state/state.ts";

/** A group is billed for a pod, a spare or a lease only as it gives that up. */
export function liveUseOf({ timeline, groups, now }: Uses<"timeline" | "groups">): LiveUse[] {
  const running = timeline.graph.nodes.flatMap(({ bookings }) =>
    [...bookings].filter(({ kind, cause }) => kind === "allocation" || cause === "spare"),
  );
  const byGroup = groupBy(running, ({ owner }) => owner.groupId);
  return [...groups.byId.values()].flatMap((group) => {
    const own = byGroup.get(group.id) ?? [];
    if (own.length + Object.keys(group.facts.consumed).length === 0) return [];
    const unbilled = Array.from(
      groupBy(own, ({ start }) => start),
      ([from, bookings]) => {
        const amounts = new Map<string, number>();
        for (const booking of bookings) addCharge(amounts, booking, 1);
        return { amounts: Object.fromEntries(amounts), from, to: now };
      },
    );
    return { group: group.record(), unbilled };
  });
}
