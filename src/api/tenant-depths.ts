import type { Tenant } from "./accounting-schemas.ts";

/** By name, how many of each tenant's ancestors are in the list. The API lists each after its parent. */
export function depthsOf(tenants: readonly Pick<Tenant, "name" | "parent">[]): Map<string, number> {
  const depths = new Map<string, number>();
  for (const { name, parent } of tenants) depths.set(name, (depths.get(parent ?? "") ?? -1) + 1);
  return depths;
}
