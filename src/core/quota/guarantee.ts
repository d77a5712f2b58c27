import { groupBy, sum } from "../base/collections.ts";
import { type Amounts, isDevice } from "../model/amounts.ts";
import { splitFlavor } from "../model/flavors.ts";
import { addCharge, amountIn, type Charge, type Holder, type QuotaRequest } from "./charge.ts";

/** What counts against a guarantee, by the kind of pod that has it and then by resource. */
type Use = ReadonlyMap<string, Map<string, number>>;

/** The kind that every pod is of. A pod is also of the kind of each guaranteed device that it has. */
const ANY = "";

/**
 * What a tenant has, against what it is guaranteed. Work that needs a device is measured beside the other work
 * on that device alone, so that borrowed cores never cost a tenant its GPUs. Preemptible work does not count at all.
 */
export class Guarantee {
  readonly #amounts: readonly (readonly [string, number])[];
  readonly #devices: readonly string[];
  /** The devices that are guaranteed only on some flavors, each with its names on those. */
  readonly #confined: readonly (readonly [string, readonly string[]])[];
  readonly #taken: Use;
  readonly #staying: Use;

  constructor(guaranteed: Amounts) {
    this.#amounts = Object.entries(guaranteed);
    this.#devices = Object.keys(guaranteed).filter(isDevice);
    this.#confined = [...groupBy(this.#devices, (name) => splitFlavor(name)[0])].filter(
      ([device]) => !Object.hasOwn(guaranteed, device),
    );
    const empty = (): Use => new Map([ANY, ...this.#devices].map((kind) => [kind, new Map()]));
    this.#taken = empty();
    this.#staying = empty();
  }

  charge(charge: Charge, sign: 1 | -1): void {
    if (charge.kind === "reservation") return;
    this.#add(this.#taken, charge, sign);
    if (!charge.leaving) this.#add(this.#staying, charge, sign);
  }

  /**
   * The request is within the guarantee. A preemptible one never is, since it has agreed to give way.
   * @param gone owners that are to be evicted for it
   */
  entitles({ spec, amounts }: QuotaRequest, gone?: readonly Holder[]): boolean {
    const use = gone ? this.#without(gone) : this.#taken;
    return !spec.owner.preemptible && this.#covers((resource) => amounts[resource] ?? 0, use);
  }

  /** Those of the owners that could come back within the guarantee, once all of them had gone. */
  protectedAmong<H extends Holder>(owners: readonly H[]): H[] {
    const left = this.#without(owners);
    return owners.filter(({ preemptible, bookings }) => {
      const staying = [...bookings].filter(({ leaving }) => !leaving);
      const has = (resource: string): number =>
        staying.reduce((sum, some) => sum + amountIn(some, resource), 0);
      return !preemptible && this.#covers(has, left);
    });
  }

  /** Some of what is wanted is guaranteed, and beside what is used it is no more than that. */
  #covers(wanted: (resource: string) => number, use: Use): boolean {
    if (this.#confined.some(([device, names]) => wanted(device) > sum(names, wanted))) return false;
    const devices = this.#devices.filter((device) => wanted(device) > 0);
    let covered = false;
    for (const [resource, most] of this.#amounts) {
      const amount = wanted(resource);
      if (amount === 0) continue;
      covered = true;
      for (const kind of devices.length > 0 ? devices : [ANY])
        if ((use.get(kind)?.get(resource) ?? 0) + amount > most) return false;
    }
    return covered;
  }

  #without(gone: readonly Holder[]): Use {
    const left = new Map(Array.from(this.#staying, ([kind, sums]) => [kind, new Map(sums)]));
    for (const { bookings } of gone)
      for (const charge of bookings) if (!charge.leaving) this.#add(left, charge, -1);
    return left;
  }

  #add(use: Use, charge: Charge, sign: 1 | -1): void {
    if (charge.owner.preemptible) return;
    for (const [kind, sums] of use) {
      if (kind !== ANY && amountIn(charge, kind) === 0) continue;
      addCharge(sums, charge, sign);
    }
  }
}
