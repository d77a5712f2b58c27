import { ensure } from "../base/collections.ts";
import type { Amounts } from "../model/amounts.ts";
import type { Inventory } from "../model/devices.ts";

/** Stands for all inventories that differ only in their devices' names and attributes. */
export interface Make {
  readonly signature: string;
  /** How many nodes have one of them. */
  nodes: number;
}

/** The makes that nodes have. A large cluster has few, so what holds for one node of a make is worked out once. */
export class Makes {
  readonly #bySignature = new Map<string, Make>();

  add(inventory: Inventory): Make {
    const signature = signatureOf(inventory);
    const make = ensure(this.#bySignature, signature, () => ({ signature, nodes: 0 }));
    make.nodes++;
    return make;
  }

  delete(make: Make): void {
    if (--make.nodes === 0) this.#bySignature.delete(make.signature);
  }
}

function signatureOf({ devices, counters = {}, ...rest }: Inventory): string {
  const indexes = new Map(Object.keys(counters).map((name, i) => [name, i]));
  const numbered = (draws: Amounts | undefined): unknown =>
    draws && Object.entries(draws).map(([name, amount]) => [indexes.get(name) ?? name, amount]);
  const traits = devices.map(({ id, attributes, reach, counters, ...own }) => [own, numbered(counters)]);
  return JSON.stringify([rest, Object.values(counters), traits]);
}
