import { ensure, groupBy } from "../base/collections.ts";
import { type Amounts, scaleAmounts, sumAmounts } from "../model/amounts.ts";
import type { Inventory } from "../model/devices.ts";
import type { NodeSpec } from "../model/specs.ts";

// A device on the network is in the capacity of every node that reaches it, so a sum over nodes counts it many times.

/** The devices that some nodes all reach. */
export interface Attached {
  readonly amounts: Amounts;
  readonly nodes: readonly string[];
}

/** What a node's capacity counts, and other nodes' may count too. The key is the same on each of them. */
export function* pooledIn(inventory: Inventory | undefined): Generator<{ key: string; resource: string }> {
  for (const { id, classes, pooled, unusable } of inventory?.devices ?? []) {
    if (!pooled || unusable) continue;
    for (const resource of classes)
      if (!inventory?.plugged?.includes(resource)) yield { key: `${resource} ${id}`, resource };
  }
}

export function attachedTo(specs: readonly NodeSpec[]): Attached[] {
  const devices = new Map<string, { resource: string; nodes: string[] }>();
  for (const { name, inventory } of specs)
    for (const { key, resource } of pooledIn(inventory))
      ensure(devices, key, () => ({ resource, nodes: [] })).nodes.push(name);
  const common = [...devices.values()].filter(({ nodes }) => nodes.length > 1);
  return Array.from(groupBy(common, ({ nodes }) => nodes.join()).values(), (all) => ({
    amounts: sumAmounts(all.map(({ resource }) => ({ [resource]: 1 }))),
    nodes: all[0].nodes,
  }));
}

/** By how much the sum of these nodes' capacities is more than what they have between them. */
export function surplusOf(attached: readonly Attached[], nodes: Iterable<string>): Amounts {
  const summed = new Set(attached.length > 0 ? nodes : []);
  return sumAmounts(
    attached.map(({ amounts, nodes: reaching }) =>
      scaleAmounts(amounts, Math.max(0, reaching.filter((name) => summed.has(name)).length - 1)),
    ),
  );
}
