import { groupBy } from "../base/collections.ts";
import type { AllocatedDevice } from "../model/devices.ts";

/** Names each pool once, as in `gpu.nvidia.com/node-1: gpu-0, gpu-3 (25%)`. */
export function formatDevices(devices: readonly Pick<AllocatedDevice, "id" | "part">[]): string {
  const pools = groupBy(devices, ({ id }) => id.slice(0, id.lastIndexOf("/")));
  return Array.from(pools, ([pool, own]) => {
    const names = own.map(({ id, part }) => id.slice(pool.length + 1) + noteOn(part));
    return `${pool}: ${names.join(", ")}`;
  }).join("; ");
}

function noteOn(part: number): string {
  if (part === 1) return "";
  return part === 0 ? " (not counted)" : ` (${Number((100 * part).toPrecision(3))}%)`;
}
