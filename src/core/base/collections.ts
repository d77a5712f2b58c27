/** The value under `key`, made first if there is none. */
export function ensure<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

export type NonEmpty<T> = [T, ...T[]];

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, NonEmpty<T>> {
  const groups = new Map<K, NonEmpty<T>>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The largest of the items' values, if any has one. */
export function largest<T>(items: Iterable<T>, read: (item: T) => number | undefined): number | undefined {
  let most: number | undefined;
  for (const item of items) {
    const value = read(item);
    if (value !== undefined && (most === undefined || value > most)) most = value;
  }
  return most;
}

export function sum<T>(items: Iterable<T>, read: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += read(item);
  return total;
}

/** The first index whose item is not `before` the sought one, in a sorted list. */
export function bisect<T>(sorted: readonly T[], before: (item: T) => boolean): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (before(sorted[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}

const NONE: ReadonlySet<never> = new Set();

/** Sets by key. A key goes with its last value, so nothing piles up. */
export class SetMap<K, V> {
  readonly #sets = new Map<K, Set<V>>();

  get size(): number {
    return this.#sets.size;
  }

  get(key: K): ReadonlySet<V> {
    return this.#sets.get(key) ?? NONE;
  }

  keys(): Iterable<K> {
    return this.#sets.keys();
  }

  add(key: K, value: V): void {
    ensure(this.#sets, key, () => new Set()).add(value);
  }

  delete(key: K, value: V): void {
    const set = this.#sets.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }
}

/** Keeps what is in use: an entry goes once two sweeps have passed with nobody asking for it. */
export class Cache<V> {
  #recent = new Map<string, V>();
  #older = new Map<string, V>();

  get(key: string, make: () => V): V {
    return this.#recent.get(key) ?? ensure(this.#recent, key, () => this.#older.get(key) ?? make());
  }

  sweep(): void {
    this.#older = this.#recent;
    this.#recent = new Map();
  }
}

export function mapValues<K extends string, V, W>(
  record: Readonly<Record<K, V>>,
  change: (value: V, key: K) => W,
): Record<K, W> {
  const entries = Object.entries<V>(record).map(([key, value]) => [key, change(value, key as K)]);
  return Object.fromEntries(entries);
}
