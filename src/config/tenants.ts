import { z } from "zod";
import { PERIODS } from "../core/base/calendar.ts";
import { formatAmount } from "../core/model/amounts.ts";
import { splitFlavor } from "../core/model/flavors.ts";
import type { Sharing } from "../engine/ports/settings.ts";
import { Namespace } from "../http/schemas.ts";
import { Amounts, Hours } from "./amounts.ts";
import { Word } from "./outside.ts";
import { Duration, DurationOrZero } from "./values.ts";

const MOST_LEVELS = 16;

const Budget = z.strictObject({
  per: z
    .enum(PERIODS, "must be day, week, month or quarter")
    .describe("The budget renews at the start of each such period, in UTC."),
  hours: Hours.refine((hours) => Object.keys(hours).length > 0, "must name a resource").describe(
    "The hours of each resource, such as `{nvidia.com/gpu: 5000}`.",
  ),
});

export const Tenant = z.strictObject({
  name: Word.describe("The tenant's name, which no other tenant may have."),
  parent: Word.optional().describe("The tenant above it in the tree, which may have 16 levels."),
  namespaces: z
    .array(Namespace)
    .default([])
    .describe("The tenant's namespaces, which no other tenant may list. Only a parent may have none."),
  weight: z
    .number()
    .positive("must be above 0")
    .default(1)
    .describe("The tenant's fair share, against the weights of its siblings."),
  guaranteed: Amounts.default({}).describe(
    "The tenant can take this much back from tenants that have borrowed it.",
  ),
  limit: Amounts.default({}).describe("The tenant may have at most this much at once."),
  budget: Budget.optional().describe("The tenant may use at most these hours in each period."),
  defaultTimeLimit: Duration.optional().describe(
    "The time limit of a group that states none. The default is the parent's, or else `longestTimeLimit`.",
  ),
  longestTimeLimit: Duration.optional().describe(
    "A group that states a longer time limit waits as `InvalidGroup`.",
  ),
  minRunTime: DurationOrZero.optional().describe(
    "The tenant's groups run for this long before they can be preempted.",
  ),
});
export type Tenant = z.infer<typeof Tenant>;

interface SharingConfig {
  readonly tenants: readonly Tenant[];
  readonly order: "arrival" | "fairshare";
  readonly usageHalfLife: number;
}

type Refuse = (message: string, ...path: string[]) => void;

/** The rules that span keys, or tenants. */
export function checkTenants({ tenants }: SharingConfig, context: z.RefinementCtx): void {
  const byName = new Map(tenants.toReversed().map((tenant) => [tenant.name, tenant]));
  const parents = new Set(tenants.map(({ parent }) => parent));
  const owners = new Map<string, Tenant>();
  for (const [i, tenant] of tenants.entries()) {
    const { name, namespaces, defaultTimeLimit = 0, longestTimeLimit = Infinity } = tenant;
    const refuse: Refuse = (message, ...path) =>
      context.addIssue({ code: "custom", message, path: ["tenants", i, ...path] });

    if (byName.get(name) !== tenant) refuse(`another tenant is called ${name}`, "name");
    if (namespaces.length === 0 && !parents.has(name))
      refuse("must list a namespace, unless it is another tenant's parent", "namespaces");
    for (const namespace of namespaces) {
      const owner = owners.get(namespace) ?? tenant;
      if (owner !== tenant) refuse(`${namespace} belongs to tenant ${owner.name} already`, "namespaces");
      owners.set(namespace, owner);
    }
    checkGuarantee(tenant, lineageOf(tenant, byName, refuse), refuse);
    if (defaultTimeLimit > longestTimeLimit) refuse("is above longestTimeLimit", "defaultTimeLimit");
  }
}

/** The tenant and its ancestors, as far as they are sound. A fault further up is told of the tenant that has it. */
function lineageOf(tenant: Tenant, byName: ReadonlyMap<string, Tenant>, refuse: Refuse): Tenant[] {
  const lineage = [tenant];
  for (let name = tenant.parent; name !== undefined; name = lineage.at(-1)?.parent) {
    const parent = byName.get(name);
    if (!parent && lineage.length === 1) refuse(`no tenant is called ${name}`, "parent");
    if (parent === tenant)
      refuse(`makes a loop: ${[...lineage, parent].map((some) => some.name).join(" under ")}`, "parent");
    if (!parent || lineage.includes(parent)) break;
    if (lineage.push(parent) <= MOST_LEVELS) continue;
    refuse(`the tree may have at most ${MOST_LEVELS} levels`, "parent");
    break;
  }
  return lineage;
}

/** A figure for a resource binds each flavor of it too. */
function checkGuarantee(tenant: Tenant, lineage: readonly Tenant[], refuse: Refuse): void {
  for (const [name, amount] of Object.entries(tenant.guaranteed)) {
    const [resource] = splitFlavor(name);
    const total = tenant.guaranteed[resource] ?? amount;
    if (amount > total)
      refuse(
        `is above its guarantee of ${formatAmount(name, total)} on all flavors together`,
        "guaranteed",
        name,
      );
    const limitOf = ({ limit }: Tenant): number =>
      Math.min(limit[name] ?? Infinity, limit[resource] ?? Infinity);
    const bounding = lineage.find((some) => amount > limitOf(some));
    if (!bounding) continue;
    const whose = bounding === tenant ? "its" : `tenant ${bounding.name}'s`;
    refuse(`is above ${whose} limit of ${formatAmount(name, limitOf(bounding))}`, "guaranteed", name);
  }
}

export function sharingFrom({ tenants, order, usageHalfLife }: SharingConfig): Sharing | undefined {
  const fair = order === "fairshare";
  if (tenants.length === 0 && !fair) return undefined;
  const specs = tenants.map(({ defaultTimeLimit, longestTimeLimit, minRunTime, ...rest }) => ({
    ...rest,
    defaultTimeLimitMs: defaultTimeLimit,
    longestTimeLimitMs: longestTimeLimit,
    minRunTimeMs: minRunTime,
  }));
  return { tenants: specs, fair, halfLifeMs: usageHalfLife };
}
