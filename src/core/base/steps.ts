import { ensure } from "./collections.ts";

/** Work that yields wherever other work could run, so that it need not hold up the event loop. */
export type Steps<T = void> = Generator<void, T>;

const SORTED_AT_ONCE = 1024;

export function atOnce<T>(steps: Steps<T>): T {
  let step = steps.next();
  while (!step.done) step = steps.next();
  return step.value;
}

export function* groupInSteps<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Steps<Map<K, T[]>> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    ensure(groups, keyOf(item), () => []).push(item);
    yield;
  }
  return groups;
}

/** A sorted copy, in which equal items keep their order. */
export function* sortInSteps<T>(items: readonly T[], compare: (a: T, b: T) => number): Steps<T[]> {
  if (items.length <= SORTED_AT_ONCE) return items.toSorted(compare);
  const left = yield* sortInSteps(items.slice(0, items.length >> 1), compare);
  yield;
  const right = yield* sortInSteps(items.slice(left.length), compare);
  const merged: T[] = [];
  for (let l = 0, r = 0; merged.length < items.length; ) {
    const takesLeft = r === right.length || (l < left.length && compare(left[l]!, right[r]!) <= 0);
    if (merged.push(takesLeft ? left[l++]! : right[r++]!) % SORTED_AT_ONCE === 0) yield;
  }
  return merged;
}
