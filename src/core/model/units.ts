import type { Amounts } from "./amounts.ts";
import { splitFlavor } from "./flavors.ts";

/** In cores, bytes or units. @param name may name a flavor */
export function inUnits(name: string, amount: number): number {
  return splitFlavor(name)[0] === "cpu" ? amount / 1000 : amount;
}

export function allInUnits(amounts: Amounts): Record<string, number> {
  return Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, inUnits(name, amount)]));
}
