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

const DECIMAL_SUFFIXES = ["m", "", "k", "M", "G", "T", "P"];

/** Exactly, with whichever suffix is briefer: `16G` is also `15625000Ki`. */
export function quantityOf(amount: number): string {
  const exact = BigInt(amount);
  const power = DECIMAL_SUFFIXES.findLastIndex((_, i) => exact % 1000n ** BigInt(i) === 0n);
  const decimal = `${exact / 1000n ** BigInt(power)}${DECIMAL_SUFFIXES[power]}`;
  const binary = power > 0 ? formatAmount("memory", Number(exact / 1000n)) : decimal;
  return binary.length <= decimal.length ? binary : decimal;
}
