import type { Job } from "../../job-spec.ts";

/** By resource. A pool's units go by `berth.dev/<type>`, as in a tenant's limit. */
export type Amounts = Readonly<Record<string, number>>;
export type Sums = Record<string, number>;

export const POOL_PREFIX = "berth.dev/";

/** The label whose value is a node's flavor, if it has one. */
export const FLAVOR = "example.com/flavor";

/** The amounts, and each once more as `RESOURCE@FLAVOR`. */
export function onFlavors(amounts: Amounts, ...flavors: (string | undefined)[]): Sums {
  const sums = { ...amounts };
  for (const flavor of flavors)
    for (const resource in flavor ? amounts : {}) sums[`${resource}@${flavor}`] = amounts[resource] ?? 0;
  return sums;
}

/** The name of a resource, without a flavor. */
export function plainOf(resource: string): string {
  return resource.split("@")[0] ?? resource;
}

export function add(sums: Sums, amounts: Amounts, times = 1): Sums {
  for (const resource in amounts) sums[resource] = (sums[resource] ?? 0) + (amounts[resource] ?? 0) * times;
  return sums;
}

/** The first resource of which `used` has more than `most`. One that `most` leaves out has no cap. */
export function excess(used: Amounts, most: Amounts): string | undefined {
  return Object.keys(most).find((resource) => (used[resource] ?? 0) > (most[resource] ?? 0));
}

/** The units that this many of a job's pods need between them. */
export function unitsFor({ pools, array }: Job, pods: number): Sums {
  if (!pools || pods === 0) return {};
  const units = Object.entries(add(add({}, pools.once, array ? pods : 1), pools.each, pods));
  return Object.fromEntries(units.map(([type, count]) => [POOL_PREFIX + type, count]));
}
