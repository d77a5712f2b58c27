import { groupBy, sum } from "../base/collections.ts";
import { type Amounts, isDevice } from "../model/amounts.ts";
import { splitFlavor } from "../model/flavors.ts";
import { amountIn, type Charge, type Holder, type QuotaRequest } from "./charge.ts";

/** What counts against a guarantee: a row for each kind of pod, with a column for each guaranteed resource. */
type Use = number[];

interface Term {
  readonly resource: string;
  readonly most: number;
  readonly column: number;
  /** Where the row of the pods that have this device begins. It is `ANY` for a resource that is no device. */
  readonly row: number;
}

/** The row of the kind that every pod is of. A pod is also of the kind of each guaranteed device that it has. */
const ANY = 0;

/**
 * What a tenant has, against what it is guaranteed. Work that needs a device is measured beside the other work
 * on that device alone, so that borrowed cores never cost a tenant its GPUs. Preemptible work does not count at all.
 */
export class Guarantee {
  readonly #terms: readonly Term[];
  /** The devices that are guaranteed only on some flavors, each with its names on those. */
  readonly #confined: readonly (readonly [string, readonly string[]])[];
  readonly #taken: Use;
  readonly #staying: Use;
  #usedUp = false;
  #version = 0;

  constructor(guaranteed: Amounts) {
    const entries = Object.entries(guaranteed);
    const devices = Object.keys(guaranteed).filter(isDevice);
    this.#terms = entries.map(([resource, most], column) => {
      return { resource, most, column, row: (devices.indexOf(resource) + 1) * entries.length };
    });
    this.#confined = [...groupBy(devices, (name) => splitFlavor(name)[0])].filter(
      ([device]) => !Object.hasOwn(guaranteed, device),
    );
    this.#taken = new Array((devices.length + 1) * entries.length).fill(0);
    this.#staying = this.#taken.slice();
  }

  /** Rises whenever it may entitle other requests than before. Once it is used up, further use changes nothing. */
  get version(): number {
    return this.#version;
  }

  /** It covers nothing more, for now. */
  get usedUp(): boolean {
    return this.#usedUp;
  }

  charge(charge: Charge, sign: 1 | -1): void {
    if (charge.kind === "reservation") return;
    if (!charge.leaving) this.#add(this.#staying, charge, sign);
    if (!this.#add(this.#taken, charge, sign)) return;
    const usedUp = this.#isUsedUp(this.#taken);
    if (!(usedUp && this.#usedUp)) this.#version++;
    this.#usedUp = usedUp;
  }

  /**
   * The request is within the guarantee. A preemptible one never is, since it has agreed to give way.
   * @param gone owners that are to be evicted for it
   */
  entitles({ spec, amounts }: QuotaRequest, gone?: readonly Holder[]): boolean {
    if (spec.owner.preemptible || (!gone && this.#usedUp)) return false;
    return this.#covers((resource) => amounts[resource] ?? 0, gone ? this.#without(gone) : this.#taken);
  }

  /** Those of the owners that could come back within the guarantee, once all of them had gone. */
  protectedAmong<H extends Holder>(owners: readonly H[]): H[] {
    const left = this.#without(owners);
    if (this.#isUsedUp(left)) return [];
    return owners.filter(({ preemptible, bookings }) => {
      const has = (resource: string): number =>
        sum(bookings, (some) => (some.leaving ? 0 : amountIn(some, resource)));
      return !preemptible && this.#covers(has, left);
    });
  }

  #isUsedUp(use: Use): boolean {
    return this.#terms.every(({ most, row, column }) => (use[row + column] ?? 0) >= most);
  }

  /** Whether an owner that had gone could ask for that within the guarantee, on one flavor or another. */
  wouldEntitle(owner: Holder, amounts: Amounts): boolean {
    const left = this.#without([owner]);
    const flavors = new Set([undefined, ...this.#terms.map(({ resource }) => splitFlavor(resource)[1])]);
    const on =
      (chosen: string | undefined) =>
      (resource: string): number => {
        const [plain, flavor] = splitFlavor(resource);
        return !flavor || flavor === chosen ? (amounts[plain] ?? 0) : 0;
      };
    return !owner.preemptible && [...flavors].some((flavor) => this.#covers(on(flavor), left));
  }

  /** Some of what is wanted is guaranteed, and beside what is used it is no more than that. */
  #covers(wanted: (resource: string) => number, use: Use): boolean {
    let covered = false;
    for (const { resource, most, column } of this.#terms) {
      const amount = wanted(resource);
      if (amount === 0) continue;
      covered = true;
      const devices = this.#terms.filter(({ resource, row }) => row !== ANY && wanted(resource) > 0);
      const exceeds = (row: number): boolean => (use[row + column] ?? 0) + amount > most;
      if (devices.length > 0 ? devices.some(({ row }) => exceeds(row)) : exceeds(ANY)) return false;
    }
    return covered && this.#confined.every(([device, names]) => wanted(device) <= sum(names, wanted));
  }

  #without(gone: readonly Holder[]): Use {
    const left = this.#staying.slice();
    for (const { bookings } of gone)
      for (const charge of bookings) if (!charge.leaving) this.#add(left, charge, -1);
    return left;
  }

  /** False if the charge does not count. */
  #add(use: Use, charge: Charge, sign: 1 | -1): boolean {
    if (charge.owner.preemptible) return false;
    let counts = false;
    for (const { resource, column } of this.#terms) {
      const amount = sign * amountIn(charge, resource);
      if (amount === 0) continue;
      counts = true;
      use[ANY + column] = (use[ANY + column] ?? 0) + amount;
      for (const { resource: device, row } of this.#terms)
        if (row !== ANY && amountIn(charge, device) > 0)
          use[row + column] = (use[row + column] ?? 0) + amount;
    }
    return counts;
  }
}
