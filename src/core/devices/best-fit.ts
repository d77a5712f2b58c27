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
  let [shared, drawn] = [0, 0];
  if (device.shareable && usage.holders(device) > 0) {
    for (const [name, { value }] of Object.entries(device.capacity))
      shared = Math.max(shared, usage.shared(device, name) / (value || 1));
  }
  for (const name in device.counters)
    drawn = Math.max(drawn, usage.drawn(device, name) / (counters?.[name] || 1));
  return (device.slow ? SLOW_COST : 0) + LOSS_COST * loss - shared - drawn;
}
