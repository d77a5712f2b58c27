import { ensure } from "./collections.ts";

/** Work that yields wherever other work could run, so that it need not hold up the event loop. */
export type Steps<T = void> = Generator<void, T>;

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
