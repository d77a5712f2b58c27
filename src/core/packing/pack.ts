import { backtrack, type Effort, type Finding } from "./backtrack.ts";
import { type Bound, plainBounds, tightBound } from "./bounds.ts";
import { type Bin, dot, fullLoads, type Load, type Lot, plus } from "./loads.ts";

export interface Packed {
  readonly finding: Finding;
  /** By bin, if a packing was found. The bins after the last stay empty. */
  readonly loads: readonly Load[];
}

/** A bin can have too many loads to list, so they are ranked this many at a time. */
const LOADS_AT_ONCE = 32;
/** How much more a bound that is nearly reached counts, in ranking loads, than one with room to spare. */
const URGENCY = 8;
/** Weights and a cluster's bytes do not add up exactly. */
const ROUNDING = 1e-9;

/** Bin packing by counts. Most questions are easy, so the costly bound is only worked out for one that is not. */
export function pack(lots: readonly Lot[], bins: readonly Bin[], effort: Effort): Packed {
  const bounds = plainBounds(lots, bins);
  const first = { stepsLeft: effort.stepsLeft / 3 };
  effort.stepsLeft -= first.stepsLeft;
  const packed = new Packing(lots, bins, bounds, first).search();
  effort.stepsLeft += first.stepsLeft;
  const tight = packed.finding === "undecided" && tightBound(lots, bins, effort);
  return tight ? new Packing(lots, bins, [tight, ...bounds], effort).search() : packed;
}

/** Fills one bin after another, and remembers which remainders the later bins could not take. */
class Packing {
  readonly #lots: readonly Lot[];
  readonly #bins: readonly Bin[];
  readonly #bounds: readonly Bound[];
  readonly #effort: Effort;
  readonly #loads: Load[] = [];
  #left: Load;
  readonly #commonest: number;
  /** By bin and what was left of the other lots: the fewest pods of the commonest lot that were too many. */
  readonly #tooMany = new Map<string, number>();

  constructor(lots: readonly Lot[], bins: readonly Bin[], bounds: readonly Bound[], effort: Effort) {
    this.#lots = lots;
    this.#bins = bins;
    this.#bounds = bounds;
    this.#effort = effort;
    this.#left = lots.map(({ count }) => count);
    this.#commonest = this.#left.indexOf(Math.max(...this.#left));
  }

  search(): Packed {
    const packed = (): boolean => this.#left.every((count) => count === 0);
    return { finding: backtrack((bin) => this.#fill(bin), packed, this.#effort), loads: this.#loads };
  }

  *#fill(bin: number): Generator<void> {
    const left = this.#left;
    const free = this.#bins[bin];
    this.#effort.stepsLeft -= left.length;
    const prices = this.#prices(bin);
    if (!free || !prices) return;
    const common = left[this.#commonest] ?? 0;
    const key = `${bin} ${left.with(this.#commonest, 0)}`;
    if (common >= (this.#tooMany.get(key) ?? Infinity)) return;

    const loads = fullLoads(this.#lots, left, bin, free, this.#effort);
    const nextFew = (): Load[] => take(loads, LOADS_AT_ONCE).sort((a, b) => dot(b, prices) - dot(a, prices));
    for (let few = nextFew(); few.length > 0; few = nextFew()) {
      for (const load of few) {
        this.#left = plus(left, load, -1);
        this.#loads.push(load);
        yield;
        this.#loads.pop();
      }
    }
    this.#tooMany.set(key, common);
  }

  /** What it is worth to be rid of one pod of each lot. Nothing if the bins from here on cannot take what is left. */
  #prices(bin: number): number[] | undefined {
    let prices = this.#left.map(() => 0);
    for (const { weights, supply } of this.#bounds) {
      const [wanted, offered] = [dot(this.#left, weights), supply[bin] ?? 0];
      if (wanted > offered * (1 + ROUNDING)) return undefined;
      if (wanted > 0) prices = plus(prices, weights, (wanted / offered) ** URGENCY / offered);
    }
    return prices;
  }
}

function take<T>(items: Iterator<T>, most: number): T[] {
  const taken: T[] = [];
  while (taken.length < most) {
    const next = items.next();
    if (next.done) break;
    taken.push(next.value);
  }
  return taken;
}
