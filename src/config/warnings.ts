import { groupBy } from "../core/base/collections.ts";
import { plural } from "../core/base/plural.ts";
import { attachedTo, surplusOf } from "../core/devices/attached.ts";
import { type Amounts, scaleAmounts, sumAmounts } from "../core/model/amounts.ts";
import { type Flavor, flavorOf, NO_FLAVOR, onFlavor, splitFlavor } from "../core/model/flavors.ts";
import { matches } from "../core/model/labels.ts";
import type { NodeSpec } from "../core/model/specs.ts";
import { resourceOf } from "../engine/pools/pool.ts";
import { isLoopback } from "../http/loopback.ts";
import type { Config } from "./config.ts";
import { flavorsFrom } from "./flavors.ts";
import { guaranteeWarnings } from "./guarantee-warnings.ts";
import { boundsIn } from "./limits.ts";

// What is probably a mistake. None is a cause to refuse the config, since nodes come and go.

/** @param nodes those that Berth may use */
export function sharingWarnings(config: Config, nodes: readonly NodeSpec[]): string[] {
  const flavors = flavorsFrom(config.flavors);
  const byFlavor = groupBy(nodes, ({ labels }) => flavorOf(flavors, labels));
  const empty = flavors.map(({ name }) => name).filter((name) => !byFlavor.has(name));
  const capacity = { ...totalOf(nodes), ...totalsByFlavor(byFlavor), ...unitsOfPools(config) };
  const idle = boundsIn(config).filter(
    ({ resource }) => !capacity[resource] && !empty.includes(splitFlavor(resource)[1] ?? NO_FLAVOR),
  );
  return [
    ...overlapsOf(flavors, nodes),
    ...empty.map((name) => `no node has the flavor ${name}`),
    ...idle.map(({ where, resource }) => `${where} names ${resource}, which no node or pool has`),
    ...guaranteeWarnings(config.tenants, capacity),
  ];
}

export function tokenWarnings({ pools, prologue }: Config): string[] {
  const endpoints = [
    ...pools.map(({ name, provider }) => ({ what: `the provider of pool ${name}`, ...provider })),
    { what: "the prologue", ...prologue },
  ];
  return endpoints
    .filter(({ url, tokenFile }) => url && tokenFile && isInTheClear(new URL(url)))
    .map(({ what }) => `the token for ${what} is sent in the clear; give it an https:// URL`);
}

function overlapsOf(flavors: readonly Flavor[], nodes: readonly NodeSpec[]): string[] {
  const overlaps = nodes.flatMap(({ name: node, labels }) => {
    const [first, ...others] = flavors.filter(({ selector }) => matches(selector, labels));
    return others.map(({ name }) => ({ node, winner: first?.name, loser: name }));
  });
  return Array.from(groupBy(overlaps, ({ winner, loser }) => `${winner} ${loser}`).values(), (all) => {
    const [{ node, winner, loser }] = all;
    const where = all.length > 1 ? `${node} and ${plural(all.length - 1, "other node")}` : node;
    return `the flavors ${winner} and ${loser} overlap on ${where}; ${winner} is listed first, and wins`;
  });
}

function totalOf(nodes: readonly NodeSpec[]): Amounts {
  const names = nodes.map(({ name }) => name);
  const copies = scaleAmounts(surplusOf(attachedTo(nodes), names), -1);
  const totals = sumAmounts([...nodes.map(({ capacity }) => capacity), copies]);
  return Object.fromEntries(Object.entries(totals).filter(([, total]) => total > 0));
}

function totalsByFlavor(byFlavor: ReadonlyMap<string, readonly NodeSpec[]>): Amounts {
  const totals = [...byFlavor].flatMap(([flavor, nodes]) =>
    Object.entries(totalOf(nodes)).map(([resource, total]) => [onFlavor(resource, flavor), total]),
  );
  return Object.fromEntries(totals);
}

/** Only a fixed pool's size is in the config. */
function unitsOfPools({ pools }: Config): Amounts {
  return sumAmounts(
    pools.map(({ type, capacity = Infinity, headroom }) => ({
      [resourceOf(type)]: Math.max(0, capacity - headroom),
    })),
  );
}

function isInTheClear({ protocol, hostname }: URL): boolean {
  return protocol === "http:" && !isLoopback(hostname);
}
