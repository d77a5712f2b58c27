import { compare, equal, includes, numberIn } from "./compare.ts";
import { spend } from "./cost.ts";
import {
  fail,
  int,
  isList,
  type Library,
  type List,
  Mapping,
  Optional,
  Ordered,
  shown,
  typeOf,
  Uint,
  type Value,
} from "./values.ts";

const ARITHMETIC: Readonly<Record<string, (a: bigint, b: bigint) => bigint>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => (b === 0n ? fail("division by zero") : a / b),
  "%": (a, b) => (b === 0n ? fail("modulus by zero") : a % b),
};

export const OPERATORS: Library = {
  ...Object.fromEntries(
    Object.entries(ARITHMETIC).flatMap(([sign, apply]) => [
      [`${sign}(int, int)`, (a: bigint, b: bigint) => int(apply(a, b))],
      [`${sign}(uint, uint)`, (a: Uint, b: Uint) => new Uint(apply(a.value, b.value))],
    ]),
  ),
  "+(double, double)": (a: number, b: number) => a + b,
  "-(double, double)": (a: number, b: number) => a - b,
  "*(double, double)": (a: number, b: number) => a * b,
  "/(double, double)": (a: number, b: number) => a / b,
  "+(string, string)": (a: string, b: string) => a + b,
  "+(list, list)": (a: List, b: List) => {
    spend(a.length + b.length);
    return a.concat(b);
  },
  "-(int)": (a: bigint) => int(-a),
  "-(double)": (a: number) => -a,
  "!(bool)": (a: boolean) => !a,
  // As in Kubernetes, `==` fails on a version and a string, though `!=` does not.
  "==(dyn, dyn)": (a: Value, b: Value) =>
    a instanceof Ordered && b !== null && a.type !== typeOf(b)
      ? fail(`cannot compare ${a.type} with ${typeOf(b)}`)
      : equal(a, b),
  "!=(dyn, dyn)": (a: Value, b: Value) => !equal(a, b),
  "<(dyn, dyn)": (a: Value, b: Value) => ordered(a, b) < 0,
  "<=(dyn, dyn)": (a: Value, b: Value) => ordered(a, b) <= 0,
  ">(dyn, dyn)": (a: Value, b: Value) => ordered(a, b) > 0,
  ">=(dyn, dyn)": (a: Value, b: Value) => ordered(a, b) >= 0,
  "in(dyn, list)": (item: Value, list: List) => includes(list, item),
  "in(dyn, map)": (key: Value, map: Mapping) => map.has(key),
};

function ordered(a: Value, b: Value): number {
  const sign = compare(a, b);
  return Number.isNaN(sign) ? fail("NaN values cannot be ordered") : sign;
}

/** `from[key]` and `from.key`. Whatever is selected from an optional is optional too. */
export function select(from: Value, key: Value): Value {
  if (from instanceof Optional) return selectIfAny(from, key);
  const found = find(from, key);
  if (found !== undefined) return found;
  return fail(`${isList(from) ? "index out of bounds" : "no such key"}: ${shown(key)}`);
}

/** `from[?key]` and `from.?key` */
export function selectIfAny(from: Value, key: Value): Optional {
  const holder = from instanceof Optional ? from.value : from;
  const holds = holder instanceof Mapping || (holder !== undefined && isList(holder));
  return new Optional(holds ? find(holder, key) : undefined);
}

function find(from: Value, key: Value): Value | undefined {
  if (from instanceof Mapping) return from.get(key);
  const index = Number(numberIn(key));
  if (isList(from) && Number.isInteger(index)) return from[index];
  return fail(`cannot select ${shown(key)} from ${typeOf(from)}`);
}
