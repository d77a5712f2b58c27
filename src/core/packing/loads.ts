import type { Effort } from "./backtrack.ts";

/** Pods that are alike. They are never told apart, so their number costs little. */
export interface Lot {
  readonly count: number;
  /** What one pod takes, in each dimension of the bins. */
  readonly size: readonly number[];
  /** The indexes of the bins that may take its pods. */
  readonly bins: ReadonlySet<number>;
}

/** What a node has free, in each dimension. */
export type Bin = readonly number[];

/** A number of pods for each lot. */
export type Load = readonly number[];

/**
 * The loads of one bin to which no further pod could be added. Any packing can be made into one of such loads.
 * It ends early if the steps run out.
 */
export function* fullLoads(
  lots: readonly Lot[],
  left: Load,
  bin: number,
  empty: Bin,
  effort: Effort,
): Generator<Load> {
  const piles = lots.map(({ size, bins }, i) => ({
    size,
    most: bins.has(bin) ? (left[i] ?? 0) : 0,
    count: 0,
  }));
  const open = piles.filter(({ most }) => most > 0);
  let free = empty;
  const add = (pile: (typeof piles)[number], count: number): void => {
    pile.count += count;
    if (count !== 0) free = plus(free, pile.size, -count);
  };
  // An odometer that counts down: one pod fewer of some lot, and then as many as fit of each lot after it.
  for (let from = 0; effort.stepsLeft > 0; ) {
    effort.stepsLeft -= open.length;
    for (const pile of open.slice(from)) add(pile, Math.min(pile.most, roomFor(pile.size, free)));
    if (open.every(({ size, most, count }) => count === most || roomFor(size, free) === 0))
      yield piles.map(({ count }) => count);
    const last = open.at(-1);
    if (last) add(last, -last.count);
    from = open.findLastIndex(({ count }) => count > 0) + 1;
    const lowered = open[from - 1];
    if (!lowered) return;
    add(lowered, -1);
  }
}

export function roomFor(size: readonly number[], free: Bin): number {
  let count = Infinity;
  for (let d = 0; d < size.length; d++) {
    const amount = size[d] ?? 0;
    if (amount > 0) count = Math.min(count, Math.floor((free[d] ?? 0) / amount));
  }
  return Math.max(0, count);
}

export function dot(a: readonly number[], b: readonly number[]): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += (a[i] ?? 0) * (b[i] ?? 0);
  return total;
}

export function plus(a: readonly number[], b: readonly number[], times: number): number[] {
  return a.map((value, i) => value + times * (b[i] ?? 0));
}
