import { order } from "./compare.ts";
import { spend } from "./cost.ts";
import { fail, type Library, Ordered, shown } from "./values.ts";

const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const NANOS = 10n ** 9n;
const LARGEST_INT = 2n ** 63n - 1n;
/** Of digits, and of the exponent. Arithmetic on longer numbers would not take a fixed time. */
const LONGEST = 100;

export class Quantity extends Ordered {
  readonly type = "quantity";
  readonly nanos: bigint;
  /** Kubernetes goes by how the quantity is written, so that `1000m` and `1.5Gi` are not integers. */
  readonly isInteger: boolean;

  constructor(nanos: bigint, writtenWhole = nanos % NANOS === 0n) {
    super();
    this.nanos = nanos;
    this.isInteger = writtenWhole && BigInt.asIntN(64, nanos / NANOS) === nanos / NANOS;
  }

  compareTo(other: Quantity): number {
    return order(this.nanos, other.nanos);
  }
}

export const QUANTITIES: Library = {
  "quantity(string)": (text: string) => parse(text) ?? fail(`'${shown(text)}' is not a quantity`),
  "isQuantity(string)": (text: string) => parse(text) !== undefined,
  "sign(quantity)": sign,
  "quantity.sign()": sign,
  "quantity.isInteger()": ({ isInteger }: Quantity) => isInteger,
  "quantity.asInteger()": ({ isInteger, nanos }: Quantity) =>
    isInteger ? nanos / NANOS : fail("cannot convert the quantity to an integer"),
  "quantity.asApproximateFloat()": ({ nanos }: Quantity) => Number(`${nanos}e-9`),
  "quantity.add(quantity)": (a: Quantity, b: Quantity) => plus(a, b.nanos, b.isInteger),
  "quantity.sub(quantity)": (a: Quantity, b: Quantity) => plus(a, -b.nanos, b.isInteger),
  "quantity.add(int)": (a: Quantity, b: bigint) => plus(a, b * NANOS, true),
  "quantity.sub(int)": (a: Quantity, b: bigint) => plus(a, -b * NANOS, true),
};

function sign({ nanos }: Quantity): bigint {
  return BigInt(order(nanos, 0n));
}

function plus(a: Quantity, nanos: bigint, isInteger: boolean): Quantity {
  if (nanos === 0n) return a;
  return new Quantity(a.nanos + nanos, (a.isInteger || a.nanos === 0n) && isInteger);
}

function parse(text: string): Quantity | undefined {
  spend(10);
  const found = text === "" || text.length > LONGEST ? null : QUANTITY.exec(text);
  if (!found) return undefined;
  const [, minus, whole = "", fraction = "", binary, decimal, exponent = 0] = found;
  const power = (decimal ? 3 * ("num kMGTPE".indexOf(decimal) - 3) : Number(exponent)) - fraction.length;
  if (Math.abs(power) > LONGEST) return undefined;
  const bits = binary ? 10 * ("KMGTPE".indexOf(binary) + 1) : 0;
  const digits = (BigInt(whole + fraction) << BigInt(bits)) * NANOS;
  const scale = 10n ** BigInt(Math.abs(power));
  const exact = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  const nanos = binary && exact > LARGEST_INT * NANOS ? LARGEST_INT * NANOS : exact;
  // Kubernetes keeps a number that may not fit 64 bits as a decimal, which it never calls an integer.
  const length = String(BigInt(whole)).length + fraction.length;
  const isShort = length <= (binary ? 14 - (3 * bits) / 10 : 18);
  return new Quantity(minus === "-" ? -nanos : nanos, power >= 0 && isShort);
}
