import { groupBy } from "../../core/base/collections.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { Device } from "../../core/model/devices.ts";
import { matchesAll, type NodeChoice } from "../../core/model/node-terms.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import { derived, type Lookup } from "../cache/catalog.ts";
import { nodeChoice } from "../objects/selectors.ts";
import { type DevicePool, keyOfPlace } from "./pool.ts";

/** Those of a pool's devices that are for the same nodes. */
export interface Lot {
  readonly id: string;
  /** Set if that is one node, which is named. */
  readonly node: string | undefined;
  readonly choices: readonly NodeChoice[];
  readonly devices: readonly Device[];
  /** Those that its devices draw on. */
  readonly counters: Amounts;
}

/** Each is on the shelf of its `node`, so that a change to it concerns no other. */
export const LOTS = derived<Lot>("device lots");

/** A device that no class wants cannot be asked for, and is left out. */
export function lotsOf(id: string, { devices, counters }: DevicePool): Lot[] {
  const wanted = [...devices.values()].filter(
    ({ place, device }) => place && (device.classes.length > 0 || device.errors),
  );
  return Array.from(
    groupBy(wanted, ({ place }) => keyOfPlace(place)),
    ([key, all]) => {
      const { node, selector } = all[0].place ?? {};
      const drawn = all.flatMap(({ device }) => Object.keys(device.counters ?? {}));
      return {
        id: `${id} ${key}`,
        node,
        choices: selector ? [nodeChoice(selector)] : [],
        devices: all.map(({ device }) => device),
        counters: Object.fromEntries(drawn.map((name) => [name, counters[name] ?? 0])),
      };
    },
  );
}

/** A node with the devices that it can reach. Where a device plugin offers a class's resource, its count stands. */
export function withDevices(node: NodeSpec, lookup: Lookup): NodeSpec {
  const byId = (a: Lot, b: Lot): number => (a.id < b.id ? -1 : 1);
  const attached = lookup.all(LOTS).filter(({ choices }) => matchesAll(choices, node));
  const lots = [...lookup.all(LOTS, node.name).sort(byId), ...attached.sort(byId)];
  if (lots.length === 0) return node;
  const devices = lots.flatMap((lot) => lot.devices);
  const counts = new Map<string, number>();
  for (const { classes, unusable } of devices)
    for (const name of classes) counts.set(name, (counts.get(name) ?? 0) + (unusable ? 0 : 1));
  const plugged = [...counts.keys()].filter((name) => node.capacity[name]);
  for (const name of plugged) counts.delete(name);
  const counters = Object.fromEntries(lots.flatMap((lot) => Object.entries(lot.counters)));
  return {
    ...node,
    capacity: { ...node.capacity, ...Object.fromEntries(counts) },
    inventory: { devices, counters, plugged },
  };
}
