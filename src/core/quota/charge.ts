import type { Amounts } from "../model/amounts.ts";
import type { Span } from "../model/span.ts";

// A booking's owner names its account, so an account states what it reads of them and imports none of them.

/** What an account reads of a booking. */
export interface Charge extends Span {
  readonly kind: string;
  readonly owner: Holder;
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
  readonly spec: { readonly owner: Holder; readonly standby?: boolean };
  readonly amounts: Amounts;
  readonly verdict?: { readonly type: string };
  clearUntil(start: number): number;
}

export function amountIn({ needs }: Charge, resource: string): number {
  return needs.find(({ name }) => name === resource)?.amount ?? 0;
}

/** Adds to a sum, and leaves out one that comes to nothing. */
export function addTo(sums: Map<string, number>, name: string, amount: number): void {
  const sum = (sums.get(name) ?? 0) + amount;
  if (sum === 0) sums.delete(name);
  else sums.set(name, sum);
}
