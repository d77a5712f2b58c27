import { ensure } from "../../core/base/collections.ts";
import type { Catalog, Reader } from "../cache/catalog.ts";
import type { Watcher } from "../client/watch.ts";
import type { KubeSlice } from "./api.ts";
import { ClassSummaries } from "./class-summary.ts";
import { LOTS, type Lot, lotsOf } from "./inventory.ts";
import { DEVICE_POOLS, readPool } from "./pool.ts";
import { readSlice, type Slice } from "./slice.ts";

interface Item extends Reader {
  readonly id: string;
  /** By UID. */
  readonly slices: Map<string, Slice>;
  lots: readonly Lot[];
}

/** Gathers ResourceSlices into pools, and publishes what nodes, pods and claims read of each. */
export class SliceFeed implements Watcher<KubeSlice> {
  readonly #catalog: Catalog;
  readonly #summaries: ClassSummaries;
  readonly #pools = new Map<string, Item>();
  readonly #bySlice = new Map<string, Item>();

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
    this.#summaries = new ClassSummaries(catalog);
  }

  put(object: KubeSlice): void {
    const { uid } = object.metadata;
    const slice = readSlice(object);
    const pool: Item = ensure(this.#pools, slice.pool, () => ({
      id: slice.pool,
      slices: new Map(),
      lots: [],
      reread: () => this.#read(pool),
    }));
    this.remove(uid);
    pool.slices.set(uid, slice);
    this.#bySlice.set(uid, pool);
    this.#catalog.outdate(pool);
  }

  remove(uid: string): void {
    const pool = this.#bySlice.get(uid);
    this.#bySlice.delete(uid);
    if (pool?.slices.delete(uid)) this.#catalog.outdate(pool);
  }

  #read(item: Item): void {
    const catalog = this.#catalog;
    const { id, slices, lots: before } = item;
    const { value: pool } = catalog.read(item, (lookup) =>
      slices.size > 0 ? readPool(id, [...slices.values()], lookup) : undefined,
    );
    if (!pool) this.#pools.delete(id);
    item.lots = pool ? lotsOf(id, pool) : [];
    const kept = new Set(item.lots.map((lot) => lot.id));
    catalog.publish(DEVICE_POOLS, "", id, pool);
    for (const lot of before) if (!kept.has(lot.id)) catalog.publish(LOTS, "", lot.id, undefined);
    for (const lot of item.lots) catalog.publish(LOTS, "", lot.id, lot, lot.node);
    this.#summaries.replace(before, item.lots);
  }
}
