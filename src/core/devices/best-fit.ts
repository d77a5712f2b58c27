import { largest } from "../base/collections.ts";
import type { Candidate, Offer } from "./offer.ts";
import type { Usage } from "./usage.ts";

/** Outweighs any difference in how well devices fit. */
const SLOW_COST = 10;

/** Fills the devices that are partly taken first, so that others stay whole. */
export function costOfDevice({ device }: Candidate, { counters }: Offer, usage: Usage): number {
  const shared = largest(Object.entries(device.capacity), ([name, { value }]) =>
    device.shareable ? usage.shared(device, name) / (value || 1) : 0,
  );
  const drawn = largest(
    Object.keys(device.counters ?? {}),
    (name) => usage.drawn(device, name) / (counters?.[name] || 1),
  );
  return (device.slow ? SLOW_COST : 0) - (shared ?? 0) - (drawn ?? 0);
}
