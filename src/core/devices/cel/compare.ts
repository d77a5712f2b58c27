import { spend, spendOnText } from "./cost.ts";
import {
  fail,
  isList,
  type List,
  Mapping,
  Optional,
  Ordered,
  Type,
  typeOf,
  Uint,
  type Value,
} from "./values.ts";

export function numberIn(value: Value): bigint | number | undefined {
  if (typeof value === "bigint" || typeof value === "number") return value;
  return value instanceof Uint ? value.value : undefined;
}

export function equal(a: Value, b: Value): boolean {
  spend(1);
  if (typeof a === "string") {
    // Telling whether two strings are the same is ten times as quick as other work on them.
    spendOnText(a.length / 10);
    return a === b;
  }
  if (numberIn(a) !== undefined) return numberIn(b) !== undefined && compare(a, b) === 0;
  if (isList(a)) return isList(b) && a.length === b.length && a.every((it, i) => equal(it, b[i] ?? null));
  if (a instanceof Ordered) return b instanceof Ordered && a.type === b.type && a.compareTo(b) === 0;
  if (a instanceof Optional) return b instanceof Optional && equalIfAny(a.value, b.value);
  if (a instanceof Type) return b instanceof Type && a.name === b.name;
  if (!(a instanceof Mapping && b instanceof Mapping)) return a === b;
  const keys = a.keys();
  return keys.length === b.keys().length && keys.every((key) => equalIfAny(a.get(key), b.get(key)));
}

function equalIfAny(a: Value | undefined, b: Value | undefined): boolean {
  return a === undefined || b === undefined ? a === b : equal(a, b);
}

export function includes(list: List, sought: Value): boolean {
  return list.some((item) => equal(sought, item));
}

/** Negative if `a` comes first. Numbers of any types compare with each other. */
export function compare(a: Value, b: Value): number {
  spend(1);
  if (typeof a === "string" && typeof b === "string") return compareText(a, b);
  if (typeof a === "boolean" && typeof b === "boolean") return Number(a) - Number(b);
  const [x, y] = [numberIn(a), numberIn(b)];
  if (x === undefined || y === undefined) return fail(`cannot compare ${typeOf(a)} with ${typeOf(b)}`);
  return typeof x === typeof y ? order(x, y) : order(Number(x), Number(y));
}

/** -1, 0 or 1, or NaN if either is. */
export function order<T extends bigint | number | string>(a: T, b: T): number {
  if (a === b) return 0;
  if (a < b) return -1;
  return a > b ? 1 : Number.NaN;
}

/** By code point, where JavaScript's `<` goes by UTF-16 unit. */
function compareText(a: string, b: string): number {
  const shorter = Math.min(a.length, b.length);
  spendOnText(shorter);
  let i = 0;
  while (i < shorter && a.charCodeAt(i) === b.charCodeAt(i)) i++;
  return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1);
}
