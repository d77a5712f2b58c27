import type { AllocatedDevice, Device, Inventory } from "../model/devices.ts";

/** Which devices are allocated, and how much that takes of their capacities and counters. */
export class Usage {
  /** By a device's id, how many have it; and by the keys below, how much is taken. */
  readonly #tally = new Map<string, number>();
  readonly #pooled: Usage;

  /** @param pooled where the devices that other nodes compete for are counted, if not here */
  constructor(pooled?: Usage) {
    this.#pooled = pooled ?? this;
  }

  add({ id, share, counters, pooled, admin }: AllocatedDevice, sign: 1 | -1 = 1): void {
    if (admin) return;
    const usage = pooled ? this.#pooled : this;
    usage.#count(id, sign);
    if (!share) usage.#count(wholeKey(id), sign);
    for (const name in share) usage.#count(shareKey(id, name), sign * (share[name] ?? 0));
    // A device draws on its counters once, however many share it.
    if (!counters || usage.#count(drawingKey(id), sign) !== (sign > 0 ? 1 : 0)) return;
    for (const name in counters) usage.#count(counterKey(name), sign * (counters[name] ?? 0));
  }

  /** Makes this the most that is in use at either of two times. */
  raiseTo(other: Usage): void {
    for (const key of new Set([...this.#tally.keys(), ...other.#tally.keys()])) {
      // A device's counters come free with a share of it only if they are drawn at both times.
      const combine = key.startsWith(drawingKey("")) ? Math.min : Math.max;
      this.#tally.set(key, combine(this.#tally.get(key) ?? 0, other.#tally.get(key) ?? 0));
    }
  }

  /** Whether the allocation could be added. A capacity or a counter that is not known sets no bound. */
  admits(wanted: AllocatedDevice, capacity: Device["capacity"], totals: Inventory["counters"]): boolean {
    const { id, share, counters, admin } = wanted;
    if (admin) return true;
    for (const name in counters && this.#read(wanted, drawingKey(id)) === 0 ? counters : undefined)
      if (this.drawn(wanted, name) + (counters?.[name] ?? 0) > (totals?.[name] ?? Infinity)) return false;
    if (this.holders(wanted) === 0) return true;
    if (!share || this.#read(wanted, wholeKey(id)) > 0) return false;
    for (const name in share)
      if (this.shared(wanted, name) + (share[name] ?? 0) > (capacity[name]?.value ?? Infinity)) return false;
    return true;
  }

  /** The first of some devices that could not be added, beside those before it. */
  firstRefused(
    devices: readonly AllocatedDevice[],
    inventory: Inventory | undefined,
  ): AllocatedDevice | undefined {
    let added = 0;
    for (const device of devices) {
      const offered = device.share && inventory?.devices.find(({ id }) => id === device.id);
      if (!this.admits(device, offered?.capacity ?? {}, inventory?.counters)) break;
      this.add(device);
      added++;
    }
    for (const device of devices.slice(0, added)) this.add(device, -1);
    return devices[added];
  }

  /** How many times the allocation could be added, counters aside. */
  room(wanted: AllocatedDevice, capacity: Device["capacity"]): number {
    const { id, share } = wanted;
    const idle = this.holders(wanted) === 0;
    if (!share) return Number(idle);
    let room = idle || this.#read(wanted, wholeKey(id)) === 0 ? Infinity : 0;
    for (const name in share) {
      const left = (capacity[name]?.value ?? Infinity) - (idle ? 0 : this.shared(wanted, name));
      if (left < 0) return 0;
      if (share[name]) room = Math.min(room, Math.floor(left / share[name]));
    }
    return room;
  }

  holders(device: Located): number {
    return this.#read(device, device.id);
  }

  /** How much of one of the device's capacities has been shared out. */
  shared(device: Located, capacity: string): number {
    return this.#read(device, shareKey(device.id, capacity));
  }

  /** How much has been drawn of one of the device's counters. */
  drawn(device: Located, counter: string): number {
    return this.#read(device, counterKey(counter));
  }

  #read({ pooled }: Located, key: string): number {
    return (pooled ? this.#pooled : this).#tally.get(key) ?? 0;
  }

  #count(key: string, amount: number): number {
    const total = (this.#tally.get(key) ?? 0) + amount;
    this.#tally.set(key, total);
    return total;
  }
}

type Located = Pick<Device, "id" | "pooled">;

const wholeKey = (id: string): string => `whole ${id}`;
const drawingKey = (id: string): string => `drawing ${id}`;
const shareKey = (id: string, capacity: string): string => `share ${id} ${capacity}`;
const counterKey = (name: string): string => `counter ${name}`;
