import type { ClaimAllocation } from "../model/devices.ts";
import { overlaps } from "../model/span.ts";
import type { Booking, Entry } from "./booking.ts";
import { isPooled, usageOf } from "./device-usage.ts";
import type { ResourceGraph } from "./graph.ts";
import type { Neighbours } from "./neighbours.ts";
import { NodeStock } from "./node-stock.ts";

/**
 * Devices for a booking that comes with none: a pod that was placed by count and starts now, or a reservation that
 * names none where a count is not enough. The room is known to be there, so this only says which devices make it up.
 */
export function pickDevices(
  { graph, neighbours }: { readonly graph: ResourceGraph; readonly neighbours: Neighbours },
  { kind, pod, node, start, end }: Entry,
): readonly ClaimAllocation[] | undefined {
  const needs = graph.deviceNeeds(pod.role);
  if (!needs || (kind !== "allocation" && needs.isCounted(node))) return undefined;
  const offer = needs.offer(node);
  const pickBeside = (meets: (booking: Booking) => boolean): readonly ClaimAllocation[] | undefined => {
    const pooled = graph.spansNodes(needs) ? usageOf(neighbours.pooled, meets, isPooled) : undefined;
    const found = new NodeStock(node, { meets, free: () => Infinity }, pooled).pick(offer);
    return typeof found === "string" ? undefined : found.allocations;
  };
  if (kind !== "allocation")
    return pickBeside((other) => !other.leaving && overlaps(other, start, end)) ?? [];
  return (
    pickBeside((other) => other.kind !== "reservation" || overlaps(other, start, end)) ??
    pickBeside((other) => other.kind === "allocation") ??
    []
  );
}
