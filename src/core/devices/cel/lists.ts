import { compare, equal, includes } from "./compare.ts";
import { spend } from "./cost.ts";
import {
  fail,
  int,
  isList,
  type Library,
  type List,
  type Mapping,
  typeOf,
  Uint,
  type Value,
} from "./values.ts";

const listSize = (list: List): bigint => BigInt(list.length);
const mapSize = (map: Mapping): bigint => listSize(map.keys());
const containsAll = (list: List, items: List): boolean => items.every((item) => includes(list, item));

export const LISTS: Library = {
  "size(list)": listSize,
  "list.size()": listSize,
  "size(map)": mapSize,
  "map.size()": mapSize,
  "list.indexOf(dyn)": (list: List, item: Value) => BigInt(list.findIndex((it) => equal(it, item))),
  "list.lastIndexOf(dyn)": (list: List, item: Value) => BigInt(list.findLastIndex((it) => equal(it, item))),
  "dyn.includes(dyn)": (value: Value, item: Value) => includes(isList(value) ? value : [value], item),
  "list.isSorted()": (list: List) => list.every((it, i) => compare(list[i - 1] ?? it, it) <= 0),
  "list.min()": (list: List) => filled(list).reduce((a, b) => (compare(a, b) > 0 ? b : a)),
  "list.max()": (list: List) => filled(list).reduce((a, b) => (compare(a, b) < 0 ? b : a)),
  "list.sum()": (list: List) => (list.length > 0 ? walked(list).reduce(add) : 0n),
  "list.sort()": (list: List) => list.toSorted(compare),
  "list.reverse()": (list: List) => walked(list).toReversed(),
  "list.distinct()": (list: List) =>
    list.filter((it, i) => !list.some((other, j) => equal(it, other) && j < i)),
  "list.flatten()": flatten,
  "list.flatten(int)": flatten,
  "list.slice(int, int)": (list: List, start: bigint, end: bigint) => {
    if (start < 0n || start > end || end > list.length) fail(`index out of range: ${start} to ${end}`);
    return walked(list.slice(Number(start), Number(end)));
  },
  "lists.range(int)": (count: bigint) => {
    const length = Math.max(0, Number(count));
    spend(length);
    return Array.from({ length }, (_, i) => BigInt(i));
  },
  "sets.contains(list, list)": containsAll,
  "sets.equivalent(list, list)": (a: List, b: List) => containsAll(a, b) && containsAll(b, a),
  "sets.intersects(list, list)": (a: List, b: List) => walked(a).some((item) => includes(b, item)),
};

/** Pays for a visit to each item. */
export function walked(list: List): List {
  spend(list.length);
  return list;
}

function filled(list: List): List {
  return list.length > 0 ? list : fail("an empty list has no min or max");
}

function add(a: Value, b: Value): Value {
  if (typeof a === "bigint" && typeof b === "bigint") return int(a + b);
  if (typeof a === "number" && typeof b === "number") return a + b;
  if (a instanceof Uint && b instanceof Uint) return new Uint(a.value + b.value);
  return fail(`cannot sum ${typeOf(a)} and ${typeOf(b)}`);
}

function flatten(list: List, depth = 1n): List {
  if (depth < 0n) fail("cannot flatten to a negative depth");
  return walked(
    walked(list).flatMap((item) => (isList(item) && depth > 0n ? flatten(item, depth - 1n) : [item])),
  );
}
