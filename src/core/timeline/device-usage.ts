import { ensure } from "../base/collections.ts";
import { Usage } from "../devices/usage.ts";
import { sameAmounts } from "../model/amounts.ts";
import { type AllocatedDevice, type Inventory, NO_DEVICES } from "../model/devices.ts";
import type { Booking, Node } from "./booking.ts";

/** By a device's id. */
const positions = new WeakMap<Inventory, ReadonlyMap<string, number>>();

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

/** The same for two nodes of one make on which the same is in use. Nothing if that takes more to tell, such as times. */
export function usageKeyOf(
  { bookings, inventory = NO_DEVICES }: Node,
  meets: (booking: Booking) => boolean,
): string | undefined {
  for (const booking of bookings)
    if (booking.kind === "reservation" && booking.devices?.length && meets(booking)) return undefined;
  const taken: string[] = [];
  for (const { id, share, counters = {}, admin } of devicesOf(bookings, meets)) {
    const byId = ensure(positions, inventory, () => new Map(inventory.devices.map((it, i) => [it.id, i])));
    const position = byId.get(id) ?? -1;
    const offered = inventory.devices[position];
    if (!offered || !sameAmounts(counters, offered.counters ?? {})) return undefined;
    if (!admin) taken.push(`${position}${share ? JSON.stringify(share) : ""}`);
  }
  return taken.sort().join();
}

/**
 * The first of some devices on a node that the bookings leave too little of, at some time.
 * @param pooled those on any node with devices that nodes compete for
 */
export function firstTaken(
  pooled: Iterable<Booking>,
  { bookings, inventory }: Node,
  devices: readonly AllocatedDevice[],
  meets: (booking: Booking) => boolean,
): AllocatedDevice | undefined {
  const elsewhere = usageOf(devices.some(isPooled) ? pooled : [], meets, isPooled);
  return usageOf(bookings, meets, (device) => !isPooled(device), elsewhere).firstRefused(devices, inventory);
}

/** Whether the booking has the shared claim with that key. */
export function shares({ devices = [] }: Booking, key: string | undefined): boolean {
  return key !== undefined && devices.some(({ shared }) => shared === key);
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
