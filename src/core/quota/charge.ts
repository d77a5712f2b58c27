import type { Amounts } from "../model/amounts.ts";
import { NO_FLAVOR, onFlavor } from "../model/flavors.ts";
import type { Wait } from "../model/reasons.ts";
import type { Span } from "../model/span.ts";

// A booking's owner names its account, so an account states what it reads of them and imports none of them.

/** What an account reads of a booking. */
export interface Charge extends Span {
  readonly kind: string;
  readonly owner: Holder;
  /** Missing where its needs name their flavors themselves. */
  readonly node?: { readonly flavor: string };
  readonly needs: readonly { readonly name: string; readonly amount: number }[];
  readonly leaving: boolean;
  readonly unlimited?: boolean;
  readonly stuck?: string;
}

/** What an account reads of a booking's owner. */
export interface Holder {
  readonly priority: number;
  readonly sequence: number;
  readonly preemptible: boolean;
  readonly bookings: ReadonlySet<Charge>;
}

/** What an account reads of a demand. */
export interface QuotaRequest {
  readonly spec: {
    readonly owner: Holder;
    readonly standby?: boolean;
    readonly limitMs?: number;
    readonly endsAt?: number;
    readonly waits?: { readonly ms: number; readonly amounts: Amounts };
  };
  /** The longest that its pods may take to stop. */
  readonly graceMs?: number;
  /** With those on each flavor, where that is known. */
  readonly amounts: Amounts;
  /** Set if it asks for nothing on any other. */
  readonly flavor?: string;
  readonly verdict?: { readonly type: string };
  /** A guarantee covers it, so it goes first in each pass. */
  readonly entitled?: boolean;
  clearUntil(start: number): number;
}

/** Why a tenant may not have what it asks for. */
export interface Excess extends Wait {
  readonly resource: string;
  /** Waiting cannot help. */
  readonly final: boolean;
}

/** @param resource may name a flavor */
export function amountIn({ needs, node }: Charge, resource: string): number {
  const flavor = node?.flavor ?? NO_FLAVOR;
  for (const { name, amount } of needs)
    if (name === resource || isOnFlavor(resource, name, flavor)) return amount;
  return 0;
}

/** Whether `whole` is `RESOURCE@FLAVOR`. This is asked too often to put that name together each time. */
function isOnFlavor(whole: string, resource: string, flavor: string): boolean {
  return (
    whole.length === resource.length + 1 + flavor.length &&
    whole[resource.length] === "@" &&
    whole.endsWith(flavor) &&
    whole.startsWith(resource)
  );
}

/** Adds what a charge has to some sums, by resource and by `RESOURCE@FLAVOR`. */
export function addCharge(sums: Map<string, number>, { needs, node }: Charge, sign: 1 | -1): void {
  for (const { name, amount } of needs) {
    addTo(sums, name, sign * amount);
    if (node?.flavor) addTo(sums, onFlavor(name, node.flavor), sign * amount);
  }
}

/** What some charges have between them, by resource and by `RESOURCE@FLAVOR`. */
export function sumCharges(charges: Iterable<Charge>): Amounts {
  const sums = new Map<string, number>();
  for (const charge of charges) addCharge(sums, charge, 1);
  return Object.fromEntries(sums);
}

/** Adds to a sum, and leaves out one that comes to nothing. */
export function addTo(sums: Map<string, number>, name: string, amount: number): void {
  const sum = (sums.get(name) ?? 0) + amount;
  if (sum === 0) sums.delete(name);
  else sums.set(name, sum);
}
