import type { Amounts } from "./amounts.ts";
import type { Labels, Selector } from "./labels.ts";
import { matches } from "./labels.ts";

/** A kind of node, such as those with one model of GPU. */
export interface Flavor {
  readonly name: string;
  readonly selector: Selector;
}

/** Of the nodes that match no flavor, and of pools. */
export const NO_FLAVOR = "";

/** Where flavors overlap, the first listed wins. */
export function flavorOf(flavors: readonly Flavor[], labels: Labels): string {
  return flavors.find(({ selector }) => matches(selector, labels))?.name ?? NO_FLAVOR;
}

export function onFlavor(resource: string, flavor: string): string {
  return `${resource}@${flavor}`;
}

/** Takes `RESOURCE@FLAVOR` apart. */
export function splitFlavor(name: string): [resource: string, flavor?: string] {
  const at = name.indexOf("@");
  return at < 0 ? [name] : [name.slice(0, at), name.slice(at + 1)];
}

export function namesFlavor(name: string): boolean {
  return name.includes("@");
}

/** The amounts, and each once more as `RESOURCE@FLAVOR`. */
export function withFlavor(amounts: Amounts, flavor: string): Amounts {
  if (flavor === NO_FLAVOR) return amounts;
  const both: Record<string, number> = { ...amounts };
  for (const [name, amount] of Object.entries(amounts)) both[onFlavor(name, flavor)] = amount;
  return both;
}
