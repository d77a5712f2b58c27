import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { startOf } from "../core/base/calendar.ts";
import { allInUnits } from "../core/model/units.ts";
import type { TenantView } from "../engine/ports/view.ts";
import { Problem } from "../http/problem.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { time } from "../http/time.ts";
import { type Tenant, TenantList, TenantQuery } from "./accounting-schemas.ts";
import { toldOf } from "./hours.ts";
import { pastUseOf, type TenantUse, type Window } from "./past-use.ts";
import { durationOrNull, quantities, timeOrNull } from "./present.ts";
import { requireReady, type Sources } from "./sources.ts";

/** A sum over history reads every group in it, so only this many are made at once. */
const MOST_SUMS = 4;

const LIST = {
  operationId: "listTenants",
  summary: "Lists each tenant's use, share, limits and budget",
  description:
    "It needs `list` on `tenants`. With a `namespace`, it lists only the tenant that the namespace belongs to.",
  querystring: TenantQuery,
  response: { 200: TenantList, ...PROBLEMS },
};

export const tenantRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  const { queue, tenants, warnings, access } = sources;
  let sums = 0;
  const sumOver = async (window: Window): Promise<TenantUse[]> => {
    if (sums >= MOST_SUMS) throw new Problem(429, "Berth is adding up history for others; try again shortly");
    sums++;
    return pastUseOf(sources, window).finally(() => sums--);
  };

  app.get("/tenants", { schema: LIST }, async ({ headers, query }) => {
    const { namespace, period = "month", since, until } = query;
    await access.check(headers, { verb: "list", resource: "tenants", namespace });
    requireReady(queue);
    const now = Date.now();
    const past = since !== undefined || until !== undefined;
    const window = { since: past ? since : startOf(period, now), until: until ?? now };
    const all = past
      ? await sumOver(window)
      : tenants().map((tenant) => ({ tenant, hours: tenant.hours[period] }));
    return {
      tenants: (namespace ? ownerOf(namespace, all) : all).map(presentTenant),
      since: timeOrNull(window.since),
      until: time(window.until),
      // They name other tenants.
      warnings: namespace ? [] : [...warnings()],
    };
  });
};

/** A tenant that the namespace used to share with others is no longer its to see. */
function ownerOf(namespace: string, all: readonly TenantUse[]): TenantUse[] {
  const owner = all.find(
    ({ tenant: { listed, namespaces } }) =>
      namespaces.includes(namespace) && (listed || namespaces.length === 1),
  );
  return owner ? [owner] : [];
}

function presentTenant({ tenant, hours }: TenantUse): Tenant {
  return {
    name: tenant.name,
    parent: tenant.parent ?? null,
    namespaces: [...tenant.namespaces],
    listed: tenant.listed,
    weight: tenant.weight,
    guaranteed: quantities(tenant.guaranteed),
    limit: quantities(tenant.limit),
    inUse: quantities(tenant.inUse),
    hours: toldOf(hours, tenant.budget?.hours),
    budget: presentBudget(tenant),
    share: tenant.share,
    usage: tenant.usage,
    defaultTimeLimit: durationOrNull(tenant.defaultTimeLimitMs),
    longestTimeLimit: durationOrNull(tenant.longestTimeLimitMs),
    minRunTime: durationOrNull(tenant.minRunTimeMs),
  };
}

function presentBudget({ budget, left, hours }: TenantView): Tenant["budget"] {
  if (!budget || !left) return null;
  const used = Object.keys(budget.hours).map((name) => [name, hours[budget.per][name] ?? 0]);
  return {
    per: budget.per,
    hours: allInUnits(budget.hours),
    used: allInUnits(Object.fromEntries(used)),
    left: allInUnits(left.hours),
    renewsAt: time(left.renewsAt),
  };
}
