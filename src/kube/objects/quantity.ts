import { type Amounts, isDevice, roundedPart } from "../../core/model/amounts.ts";

const QUANTITY = /^\+?(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const DECIMAL_POWERS: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};

/**
 * Amounts stop at 1 Pi, so that sums of them stay exact in a double. A node that offers more is taken
 * to have this much, and a pod that asks for more fits nowhere.
 */
const MOST = 2n ** 50n;

/** What a pod can request. */
export const RESOURCE_NAME =
  /^(cpu|memory|ephemeral-storage|hugepages-\w{1,16}|[a-z0-9.-]{1,253}\/[A-Za-z0-9][\w.-]{0,62})$/;
export const RESOURCE_RULE = "a resource such as cpu, memory or nvidia.com/gpu";
export const QUANTITY_RULE = "a quantity such as 2, 500m or 16Gi";
const LONGEST_QUANTITY = 64;

/** Thousandths of a unit, by resource. Kubernetes adds these up, and rounds only the total. */
export type Millis = Map<string, bigint>;

/** Reads a Kubernetes quantity as thousandths, rounded up. */
export function parseMillis(text: string): bigint | undefined {
  const [, whole = "", fraction = "", binary, decimal, exponent] = QUANTITY.exec(text) ?? [];
  if (whole + fraction === "") return undefined;
  const stated = decimal ? (DECIMAL_POWERS[decimal] ?? 0) : Number(exponent ?? 0);
  // Beyond this the value is clamped or rounds to one thousandth anyway, and 10^power would take long.
  const power = Math.max(-100, Math.min(100, stated)) + 3 - fraction.length;
  const digits = BigInt(whole + fraction) << BigInt(binary ? 10 * ("KMGTPE".indexOf(binary) + 1) : 0);
  return power >= 0 ? digits * 10n ** BigInt(power) : divideUp(digits, 10n ** BigInt(-power));
}

export function isQuantity(text: string): boolean {
  return text.length <= LONGEST_QUANTITY && parseMillis(text) !== undefined;
}

/** For lists that the API server has already checked. */
export function readMillis(list: Readonly<Record<string, string>> = {}): Millis {
  return new Map(Object.entries(list).map(([resource, text]) => [resource, parseMillis(text) ?? 0n]));
}

/** In a fixed order, so that equal requests make equal roles. */
export function toAmounts(millis: Millis, side: "capacity" | "request"): Amounts {
  const most = side === "request" ? MOST + 1n : MOST;
  const amounts = [...millis].map(([resource, value]) => {
    const amount = resource === "cpu" ? value : divideUp(value, 1000n);
    return [resource, Number(amount < most ? amount : most)] as const;
  });
  return Object.fromEntries(amounts.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** For a sum or a bound. Unlike what a container asks for, that can be part of a device. */
export function readTotals(list: Readonly<Record<string, string>>): Amounts {
  const millis = readMillis(list);
  const amounts = Object.entries(toAmounts(millis, "capacity")).map(([resource, amount]) => {
    const exact = Number(millis.get(resource)) / 1000;
    return [resource, isDevice(resource) ? Math.min(amount, roundedPart(exact)) : amount];
  });
  return Object.fromEntries(amounts);
}

function divideUp(dividend: bigint, divisor: bigint): bigint {
  return (dividend + divisor - 1n) / divisor;
}
