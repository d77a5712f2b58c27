import { ensure } from "../base/collections.ts";
import type { AllocatedDevice, Device, Inventory } from "../model/devices.ts";

/** How one device is allocated. */
interface Use {
  holders: number;
  /** How many of the holders have all of it. */
  whole: number;
  /** How many of them draw on its counters, which they do once between them. */
  drawing: number;
  /** By capacity. */
  shared: Map<string, number> | undefined;
}

const IDLE: Readonly<Use> = { holders: 0, whole: 0, drawing: 0, shared: undefined };

/** Which devices are allocated, and how much that takes of their capacities and counters. */
export class Usage {
  /** By a device's id. */
  readonly #uses = new Map<string, Use>();
  /** By counter. */
  readonly #drawn = new Map<string, number>();
  readonly #pooled: Usage;

  /** @param pooled where the devices that other nodes compete for are counted, if not here */
  constructor(pooled?: Usage) {
    this.#pooled = pooled ?? this;
  }

  add({ id, share, counters, pooled, admin }: AllocatedDevice, sign: 1 | -1 = 1): void {
    if (admin) return;
    const usage = pooled ? this.#pooled : this;
    const use = usage.#open(id);
    use.holders += sign;
    if (share) {
      use.shared ??= new Map();
      addAll(use.shared, share, sign);
    } else use.whole += sign;
    if (!counters) return;
    use.drawing += sign;
    if (use.drawing === (sign > 0 ? 1 : 0)) addAll(usage.#drawn, counters, sign);
  }

  /** Makes this the most that is in use at either of two times. */
  raiseTo(other: Usage): void {
    for (const id of other.#uses.keys()) this.#open(id);
    for (const [id, use] of this.#uses) {
      const { holders, whole, drawing, shared } = other.#uses.get(id) ?? IDLE;
      use.holders = Math.max(use.holders, holders);
      use.whole = Math.max(use.whole, whole);
      // A device's counters come free with a share of it only if they are drawn at both times.
      use.drawing = Math.min(use.drawing, drawing);
      if (shared) use.shared = raiseAll(use.shared ?? new Map(), shared);
    }
    raiseAll(this.#drawn, other.#drawn);
  }

  /** Whether the allocation could be added. A capacity or a counter that is not known sets no bound. */
  admits(wanted: AllocatedDevice, capacity: Device["capacity"], totals: Inventory["counters"]): boolean {
    const { share, counters, admin } = wanted;
    if (admin) return true;
    const { holders, whole, drawing, shared } = this.#useOf(wanted);
    if (holders !== 0 && (!share || whole > 0)) return false;
    if (counters && drawing === 0) {
      for (const name in counters)
        if (this.drawn(wanted, name) + (counters[name] ?? 0) > (totals?.[name] ?? Infinity)) return false;
    }
    if (holders === 0) return true;
    for (const name in share)
      if ((shared?.get(name) ?? 0) + (share[name] ?? 0) > (capacity[name]?.value ?? Infinity)) return false;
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
    const { share } = wanted;
    const idle = this.holders(wanted) === 0;
    if (!share) return Number(idle);
    let room = idle || this.#useOf(wanted).whole === 0 ? Infinity : 0;
    for (const name in share) {
      const left = (capacity[name]?.value ?? Infinity) - (idle ? 0 : this.shared(wanted, name));
      if (left < 0) return 0;
      if (share[name]) room = Math.min(room, Math.floor(left / share[name]));
    }
    return room;
  }

  holders(device: Located): number {
    return this.#useOf(device).holders;
  }

  /** How much of one of the device's capacities has been shared out. */
  shared(device: Located, capacity: string): number {
    return this.#useOf(device).shared?.get(capacity) ?? 0;
  }

  /** How much has been drawn of one of the device's counters. */
  drawn(device: Located, counter: string): number {
    return (device.pooled ? this.#pooled : this).#drawn.get(counter) ?? 0;
  }

  #useOf({ id, pooled }: Located): Readonly<Use> {
    return (pooled ? this.#pooled : this).#uses.get(id) ?? IDLE;
  }

  #open(id: string): Use {
    return ensure(this.#uses, id, () => ({ ...IDLE }));
  }
}

type Located = Pick<Device, "id" | "pooled">;

function addAll(sums: Map<string, number>, amounts: Readonly<Record<string, number>>, sign: 1 | -1): void {
  for (const name in amounts) sums.set(name, (sums.get(name) ?? 0) + sign * (amounts[name] ?? 0));
}

function raiseAll(sums: Map<string, number>, others: ReadonlyMap<string, number>): Map<string, number> {
  for (const [name, amount] of others) sums.set(name, Math.max(sums.get(name) ?? 0, amount));
  return sums;
}
