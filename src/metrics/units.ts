import { splitFlavor } from "../core/model/flavors.ts";

/** In cores, bytes or units. @param name may name a flavor */
export function inUnits(name: string, amount: number): number {
  return splitFlavor(name)[0] === "cpu" ? amount / 1000 : amount;
}
