import { ensure } from "./collections.ts";

const MOST_KEPT = 10_000;

/** Gives one copy for all values with the same key, so that a long line does not hold thousands. It may forget any. */
export function interner<T>(keyOf: (value: T) => string): (value: T) => T {
  const kept = new Map<string, T>();
  return (value) => {
    if (kept.size >= MOST_KEPT) kept.clear();
    return ensure(kept, keyOf(value), () => value);
  };
}

export const interned = interner<string>((text) => text);
