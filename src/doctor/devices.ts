import { groupBy } from "../core/base/collections.ts";
import { plural } from "../core/base/plural.ts";
import type { Device } from "../core/model/devices.ts";
import type { AnySource, Lookup } from "../kube/cache/catalog.ts";
import { ApiError, type KubeClient } from "../kube/client/client.ts";
import { type KubeDeviceClass, type KubeSlice, SLICE_OBJECTS } from "../kube/devices/api.ts";
import { DEVICE_CLASSES, type DeviceClass, lookupOfClasses } from "../kube/devices/classes.ts";
import { LOTS, type Lot, lotsOf } from "../kube/devices/inventory.ts";
import { readPool } from "../kube/devices/pool.ts";
import { readSlice } from "../kube/devices/slice.ts";
import { type Finding, ok, skipped, warning } from "./finding.ts";
import type { Target } from "./target.ts";

/** What drivers have published, as Berth reads it. */
interface Stock {
  readonly classes: readonly DeviceClass[];
  readonly pools: ReadonlyMap<string, readonly Device[]>;
  /** Has the classes, and what each node can reach of the devices. */
  readonly lookup: Lookup;
}

export async function checkDevices({ client }: Target): Promise<Finding | Finding[]> {
  const stock = await readStock(client);
  if (!stock) return skipped("the cluster does not serve resource.k8s.io/v1");
  const { classes, pools } = stock;
  const devices = [...pools.values()].flat();
  if (classes.length + devices.length === 0) return skipped("there is no DeviceClass and no ResourceSlice");
  const usable = devices.filter((device) => !device.unusable && device.classes.length > 0);
  const unknown = classes.flatMap(({ name, unknown }) =>
    unknown ? `DeviceClass ${name} has no devices, as Berth does not know its field ${unknown}` : [],
  );
  const faults = [...pools].flatMap(([pool, own]) =>
    [...new Set(own.flatMap(faultsOf))].map((text) => ({ pool, text })),
  );
  const alike = Array.from(
    groupBy(faults, ({ text }) => text),
    ([text, [{ pool }, ...more]]) =>
      `in ${pool}${more.length > 0 ? ` and ${plural(more.length, "other pool")}` : ""}, ${text}`,
  );
  const summary = `${usable.length} of ${plural(devices.length, "device")} are in a DeviceClass and can be allocated`;
  return [ok(summary), ...[...unknown, ...alike].map(warning)];
}

/** Nothing if the cluster has no dynamic resource allocation. */
export async function readStock(client: KubeClient): Promise<Stock | undefined> {
  const list = async <T>({ path }: { path: string }): Promise<T[]> =>
    (await client.get<{ items: T[] }>(`${path}?resourceVersion=0`)).items;
  const lists = await Promise.all([
    list<KubeDeviceClass>(DEVICE_CLASSES),
    list<KubeSlice>(SLICE_OBJECTS),
  ]).catch((error) => {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
  });
  if (!lists) return undefined;
  const classes = lists[0].map(DEVICE_CLASSES.keep);
  const ofClasses = lookupOfClasses(classes);
  const pools = new Map<string, Device[]>();
  const lots: Lot[] = [];
  for (const [id, slices] of groupBy(lists[1].map(readSlice), ({ pool }) => pool)) {
    const pool = readPool(id, slices, ofClasses);
    pools.set(
      id,
      Array.from(pool.devices.values(), ({ device }) => device),
    );
    lots.push(...lotsOf(id, pool));
  }
  const shelves = groupBy(lots, ({ node }) => node);
  const all = (source: AnySource, shelf?: string): unknown[] =>
    source === LOTS ? (shelves.get(shelf) ?? []) : ofClasses.all(source);
  return { classes, pools, lookup: { ...ofClasses, all } as Lookup };
}

function faultsOf({ unusable, errors = {} }: Device): string[] {
  return [
    ...(unusable ? [`devices cannot be allocated, as ${unusable}`] : []),
    ...Object.entries(errors).map(
      ([resource, error]) => `the selector of the class for ${resource} fails with "${error}"`,
    ),
  ];
}
