import { Usage } from "../devices/usage.ts";
import type { AllocatedDevice } from "../model/devices.ts";
import type { Booking } from "./booking.ts";

/**
 * The most that is in use of some devices at any one time. As with amounts, a pod with no limit is taken to stay.
 * @param pooled passed on to the result
 */
export function usageOf(
  bookings: Iterable<Booking>,
  meets: (booking: Booking) => boolean,
  counts: (device: AllocatedDevice) => boolean,
  pooled?: Usage,
): Usage {
  const met = [...bookings].filter((booking) => booking.devices && meets(booking));
  const usageAt = (time: number): Usage => {
    const isThere = ({ kind, start, end, unlimited }: Booking): boolean =>
      kind === "reservation" ? start <= time && time < end : unlimited || time < end;
    const usage = new Usage(pooled);
    for (const device of devicesOf(met, isThere)) if (counts(device)) usage.add(device);
    return usage;
  };
  // Use can only rise where a reservation begins.
  const peak = usageAt(-Infinity);
  for (const time of new Set(met.flatMap(({ kind, start }) => (kind === "reservation" ? start : []))))
    peak.raiseTo(usageAt(time));
  return peak;
}

export function isPooled({ pooled }: AllocatedDevice): boolean {
  return pooled === true;
}

/** The devices of some bookings. Those of a claim that several share come once. */
export function* devicesOf(
  bookings: Iterable<Booking>,
  counts: (booking: Booking) => boolean,
): Generator<AllocatedDevice> {
  const seen = new Set<string>();
  for (const booking of bookings) {
    for (const { shared, devices } of booking.devices && counts(booking) ? booking.devices : []) {
      const key = shared && `${shared} ${devices.map(({ id }) => id)}`;
      if (key && seen.has(key)) continue;
      if (key) seen.add(key);
      yield* devices;
    }
  }
}
