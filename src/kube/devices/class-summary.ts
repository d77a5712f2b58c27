import { ensure, groupBy, largest } from "../../core/base/collections.ts";
import type { Device } from "../../core/model/devices.ts";
import { type Catalog, derived } from "../cache/catalog.ts";
import type { Lot } from "./inventory.ts";

/** What decides how much of a device a request takes. All devices that cannot be shared are of one model. */
export type Model = Pick<Device, "driver" | "capacity"> | "whole";

/** Both are by the class's resource. Pods read these, and so hear of few changes to slices. */
export const CLASS_MODELS = derived<readonly Model[]>("device models");
export const MOST_ON_A_NODE = derived<number>("most devices on a node");

/** Keeps those two up to date, at a cost that does not grow with the cluster. */
export class ClassSummaries {
  readonly #catalog: Pick<Catalog, "publish">;
  readonly #byClass = new Map<string, Summary>();

  constructor(catalog: Pick<Catalog, "publish">) {
    this.#catalog = catalog;
  }

  replace(before: readonly Lot[], after: readonly Lot[]): void {
    const touched = [
      ...after.flatMap((lot) => this.#count(lot, 1)),
      ...before.flatMap((lot) => this.#count(lot, -1)),
    ];
    for (const [name, { models, most }] of new Map(touched)) {
      if (most === 0) this.#byClass.delete(name);
      this.#catalog.publish(CLASS_MODELS, "", name, most > 0 ? models : undefined);
      this.#catalog.publish(MOST_ON_A_NODE, "", name, most || undefined);
    }
  }

  #count({ node, devices }: Lot, sign: 1 | -1): [string, Summary][] {
    const members = devices.flatMap((device) => device.classes.map((name) => ({ name, device })));
    return Array.from(
      groupBy(members, ({ name }) => name),
      ([name, all]) => {
        const summary = ensure(this.#byClass, name, () => new Summary());
        summary.count(
          node,
          all.map(({ device }) => device),
          sign,
        );
        return [name, summary];
      },
    );
  }
}

class Summary {
  /** How many devices there are of each model, which is in JSON, and on each node. */
  readonly #models = new Map<string, number>();
  readonly #onNode = new Map<string, number>();
  /** How many nodes there are with each number of devices. */
  readonly #nodes = new Map<number, number>();
  #attached = 0;

  get models(): Model[] {
    return [...this.#models.keys()].sort().map((model) => JSON.parse(model));
  }

  /** Any node is taken to reach all devices that are on the network. */
  get most(): number {
    return this.#attached + (largest(this.#nodes.keys(), (count) => count) ?? 0);
  }

  count(node: string | undefined, devices: readonly Device[], sign: 1 | -1): void {
    for (const { shareable, driver, capacity } of devices)
      tally(this.#models, JSON.stringify(shareable ? { driver, capacity } : "whole"), sign);
    const change = sign * devices.length;
    if (node === undefined) {
      this.#attached += change;
      return;
    }
    const now = tally(this.#onNode, node, change);
    if (now > 0) tally(this.#nodes, now, 1);
    if (now > change) tally(this.#nodes, now - change, -1);
  }
}

function tally<K>(counts: Map<K, number>, key: K, change: number): number {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
  return count;
}
