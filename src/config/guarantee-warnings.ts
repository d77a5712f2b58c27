import { groupBy, sum } from "../core/base/collections.ts";
import { type Amounts, formatAmount, maxAmounts, sumAmounts } from "../core/model/amounts.ts";
import { splitFlavor } from "../core/model/flavors.ts";
import type { Tenant } from "./tenants.ts";

/**
 * Names the guarantees that cannot all be met at once, within a tenant's limit or within the cluster.
 * @param capacity by resource and by `RESOURCE@FLAVOR`. One that it lacks is not judged
 */
export function guaranteeWarnings(tenants: readonly Tenant[], capacity: Amounts): string[] {
  const children = groupBy(tenants, ({ parent }) => parent);
  const warnings: string[] = [];
  const compare = (promised: Amounts, bounds: Amounts, scope: string, bound: string): void => {
    for (const [name, amount] of Object.entries(promised)) {
      const most = bounds[name] ?? Infinity;
      if (amount <= most) continue;
      const [all, only] = [amount, most].map((some) => formatAmount(name, some));
      warnings.push(`the guarantees ${scope} add up to ${all} of ${name}, but ${bound} ${only}`);
    }
  };
  const promisedUnder = (parent: string | undefined): Amounts =>
    sumAmounts((children.get(parent) ?? []).map(promisedTo));
  const promisedTo = ({ name, guaranteed, limit }: Tenant): Amounts => {
    const promised = maxAmounts([withTotals(guaranteed), promisedUnder(name)]);
    compare(promised, limit, `within tenant ${name}`, "its limit is");
    return promised;
  };
  compare(promisedUnder(undefined), capacity, "of all tenants", "the cluster has");
  return warnings;
}

/** A resource that is guaranteed only by flavor comes to the sum of its flavors. */
function withTotals(guaranteed: Amounts): Amounts {
  const parts = groupBy(Object.entries(guaranteed), ([name]) => splitFlavor(name)[0]);
  const totals = Array.from(parts, ([resource, all]) => [resource, sum(all, ([, amount]) => amount)]);
  return { ...Object.fromEntries(totals), ...guaranteed };
}
