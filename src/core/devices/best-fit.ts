import { largest } from "../base/collections.ts";
import type { Candidate, Offer } from "./offer.ts";
import type { Usage } from "./usage.ts";

/** Each of these outweighs what comes after it, and last comes how well a device fits. */
const SLOW_COST = 1e9;
const LOSS_COST = 1e6;

/**
 * Among devices of equal loss, fills those that are partly taken first, so that others stay whole.
 * @param loss how many devices the usual work would lose with it
 */
export function costOfDevice({ device }: Candidate, { counters }: Offer, usage: Usage, loss = 0): number {
  const shared = largest(Object.entries(device.capacity), ([name, { value }]) =>
    device.shareable ? usage.shared(device, name) / (value || 1) : 0,
  );
  const drawn = largest(
    Object.keys(device.counters ?? {}),
    (name) => usage.drawn(device, name) / (counters?.[name] || 1),
  );
  return (device.slow ? SLOW_COST : 0) + LOSS_COST * loss - (shared ?? 0) - (drawn ?? 0);
}
