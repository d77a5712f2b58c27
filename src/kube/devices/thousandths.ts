import { type Amounts, formatAmount } from "../../core/model/amounts.ts";
import { parseMillis } from "../objects/quantity.ts";

// The core keeps capacities and counters in thousandths.

export function thousandths(quantity: string | number): number {
  return Number(parseMillis(`${quantity}`) ?? 0n);
}

/** In a fixed order, so that equal requests make equal roles. */
export function thousandthsOf(quantities: Readonly<Record<string, string>>): Amounts {
  const names = Object.keys(quantities).sort();
  return Object.fromEntries(names.map((name) => [name, thousandths(quantities[name] ?? 0)]));
}

export function quantityOf(amount: number): string {
  const exact = BigInt(amount);
  return exact % 1000n === 0n ? formatAmount("memory", Number(exact / 1000n)) : `${exact}m`;
}
