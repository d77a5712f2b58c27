import { sum } from "../base/collections.ts";
import { type Amounts, roundedPart } from "../model/amounts.ts";
import type { Capacity, Device } from "../model/devices.ts";

type Sized = Pick<Device, "driver" | "capacity">;

/** What a request would take of each of a device's capacities. Nothing if the device can never give that. */
export function shareOf({ driver, capacity }: Sized, wanted: Amounts = {}): Amounts | undefined {
  const asked = new Map(Object.entries(wanted).map(([name, amount]) => [shortName(name, driver), amount]));
  if (![...asked.keys()].every((name) => Object.hasOwn(capacity, name))) return undefined;
  const share: Record<string, number> = {};
  for (const [name, offered] of Object.entries(capacity)) {
    const amount = asked.get(name);
    const taken = amount === undefined ? (offered.default ?? offered.value) : roundedUp(amount, offered);
    if (taken > offered.value) return undefined;
    share[name] = taken;
  }
  return share;
}

/** How much of the device a share is, on average over its capacities. The parts of one device never add up to more than 1. */
export function partOf({ capacity }: Pick<Device, "capacity">, share: Amounts): number {
  const all = Object.entries(capacity);
  const total = sum(all, ([name, { value }]) => Math.min(1, (share[name] ?? 0) / (value || Infinity)));
  return roundedPart(total / (all.length || 1));
}

/** The name of a capacity, without the domain if that is the driver's own. */
export function shortName(name: string, driver: string): string {
  return name.startsWith(`${driver}/`) ? name.slice(driver.length + 1) : name;
}

/** Infinite if the policy allows nothing so large. */
function roundedUp(amount: number, { values, range }: Capacity): number {
  if (values?.length) return values.find((value) => value >= amount) ?? Infinity;
  if (!range) return amount;
  const { min, max = Infinity, step } = range;
  const above = Math.max(0, amount - min);
  const rounded = min + (step ? Math.ceil(above / step) * step : above);
  return rounded > max ? Infinity : rounded;
}
