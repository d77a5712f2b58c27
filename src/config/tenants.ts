import { z } from "zod";
import { formatAmount } from "../core/model/amounts.ts";
import type { Sharing } from "../engine/ports/settings.ts";
import { Namespace } from "../http/schemas.ts";
import { Amounts } from "./capacity.ts";
import { Word } from "./outside.ts";
import { Duration } from "./values.ts";

export const Tenant = z.strictObject({
  name: Word,
  namespaces: z.array(Namespace).min(1, "must list a namespace"),
  weight: z.number().positive("must be above 0").default(1),
  guaranteed: Amounts.default({}),
  limit: Amounts.default({}),
  defaultTimeLimit: Duration.optional(),
  longestTimeLimit: Duration.optional(),
});
type Tenant = z.infer<typeof Tenant>;

interface SharingConfig {
  readonly tenants: readonly Tenant[];
  readonly order: "arrival" | "fairshare";
  readonly usageHalfLife: number;
}

/** The rules that span keys, or tenants. */
export function checkTenants({ tenants }: SharingConfig, context: z.RefinementCtx): void {
  const names = new Set<string>();
  const owners = new Map<string, Tenant>();
  for (const [i, tenant] of tenants.entries()) {
    const { name, namespaces, guaranteed, limit, defaultTimeLimit = 0, longestTimeLimit = Infinity } = tenant;
    const refuse = (message: string, ...path: string[]): void =>
      context.addIssue({ code: "custom", message, path: ["tenants", i, ...path] });

    if (names.has(name)) refuse(`another tenant is called ${name}`, "name");
    names.add(name);
    for (const namespace of namespaces) {
      const owner = owners.get(namespace) ?? tenant;
      if (owner !== tenant) refuse(`${namespace} belongs to tenant ${owner.name} already`, "namespaces");
      owners.set(namespace, owner);
    }
    for (const [resource, most] of Object.entries(limit)) {
      if ((guaranteed[resource] ?? 0) > most)
        refuse(`is above its limit of ${formatAmount(resource, most)}`, "guaranteed", resource);
    }
    if (defaultTimeLimit > longestTimeLimit) refuse("is above longestTimeLimit", "defaultTimeLimit");
  }
}

export function sharingFrom({ tenants, order, usageHalfLife }: SharingConfig): Sharing | undefined {
  const fair = order === "fairshare";
  if (tenants.length === 0 && !fair) return undefined;
  const specs = tenants.map(({ defaultTimeLimit, longestTimeLimit, ...rest }) => ({
    ...rest,
    defaultTimeLimitMs: defaultTimeLimit,
    longestTimeLimitMs: longestTimeLimit,
  }));
  return { tenants: specs, fair, halfLifeMs: usageHalfLife };
}
