import { ensure, sum } from "../base/collections.ts";
import type { Effort } from "./backtrack.ts";
import { type Bin, dot, fullLoads, type Load, type Lot, plus, roomFor } from "./loads.ts";

/** The pods that are left, each with its lot's weight, cannot weigh more than the bins that are left can bear. */
export interface Bound {
  readonly weights: readonly number[];
  /** By bin: what that bin and all after it can bear. */
  readonly supply: Float64Array;
}

const ROUNDS = 300;

/** The bounds that need no search: on each dimension, and on each lot's room. */
export function plainBounds(lots: readonly Lot[], bins: readonly Bin[]): Bound[] {
  const bound = (weights: readonly number[], bears: (free: Bin, bin: number) => number): Bound =>
    boundOf(weights, bins.map(bears));
  const room = (lot: Lot, free: Bin, bin: number): number =>
    lot.bins.has(bin) ? roomFor(lot.size, free) : 0;
  const byDimension = (bins[0] ?? []).map((_, d) => {
    const size = (lot: Lot): number => lot.size[d] ?? 0;
    const usable = (free: Bin, bin: number): number =>
      sum(lots, (lot) => Math.min(lot.count, room(lot, free, bin)) * size(lot));
    return bound(lots.map(size), (free, bin) => Math.min(free[d] ?? 0, usable(free, bin)));
  });
  const counts = lots.map(({ count }) => count);
  const byLot = lots.map((lot) => {
    const weights = lots.map((other) => (other === lot ? 1 : displaced(lot, other)));
    const all = dot(weights, counts);
    return bound(weights, (free, bin) => Math.min(all, room(lot, free, bin)));
  });
  return [...byDimension, ...byLot];
}

/** How many pods of a lot are sure to lose their room to one pod of another. */
function displaced(lot: Lot, by: Lot): number {
  const confined = [...by.bins].every((bin) => lot.bins.has(bin));
  return confined ? Math.min(lot.count, roomFor(lot.size, by.size)) : 0;
}

/**
 * Close to the tightest bound that there is, which is the dual of the linear relaxation. Each round gives every bin
 * its heaviest load, and then makes heavier the lots that were left short. Nothing if the steps run out.
 */
export function tightBound(lots: readonly Lot[], bins: readonly Bin[], effort: Effort): Bound | undefined {
  const counts = lots.map(({ count }) => count);
  const sorts = new Map<string, { loads: Load[]; bins: number }>();
  const sortOf = bins.map((free, bin) => {
    const key = `${free} ${lots.map((lot) => lot.bins.has(bin))}`;
    const sort = ensure(sorts, key, () => ({
      loads: [...fullLoads(lots, counts, bin, free, effort)],
      bins: 0,
    }));
    sort.bins++;
    return sort;
  });
  if (effort.stepsLeft <= 0) return undefined;

  let weights = counts.map((count) => 1 / count);
  let best = { weights, slack: Infinity };
  for (let round = 1; round <= ROUNDS && best.slack > 0.999; round++) {
    let served = counts.map(() => 0);
    for (const sort of sorts.values()) served = plus(served, heaviest(sort.loads, weights), sort.bins);
    const slack = dot(served, weights) / dot(counts, weights);
    if (slack < best.slack) best = { weights, slack };
    const shortfalls = counts.map((count, i) => Math.max(-1, slack - (served[i] ?? 0) / count));
    weights = weights.map((weight, i) => weight * Math.exp((4 * (shortfalls[i] ?? 0)) / (round + 4)));
  }
  const bears = ({ loads }: { loads: Load[] }): number => dot(heaviest(loads, best.weights), best.weights);
  return boundOf(best.weights, sortOf.map(bears));
}

function heaviest(loads: readonly Load[], weights: readonly number[]): Load {
  let best: Load = [];
  let most = 0;
  for (const load of loads) {
    const weight = dot(load, weights);
    if (weight > most) [best, most] = [load, weight];
  }
  return best;
}

function boundOf(weights: readonly number[], borne: readonly number[]): Bound {
  const supply = Float64Array.from(borne);
  for (let bin = supply.length - 2; bin >= 0; bin--)
    supply[bin] = (supply[bin] ?? 0) + (supply[bin + 1] ?? 0);
  return { weights, supply };
}
