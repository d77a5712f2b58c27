import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { TenantView } from "../engine/ports/view.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { type Tenant, TenantList } from "./accounting-schemas.ts";
import { durationOrNull, quantities } from "./present.ts";
import { NamespaceQuery } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";

const LIST = {
  operationId: "listTenants",
  summary: "Each tenant's use against its share; with a namespace, only the tenant that it belongs to",
  querystring: NamespaceQuery,
  response: { 200: TenantList, ...PROBLEMS },
};

export const tenantRoutes: FastifyPluginAsyncZod<Sources> = async (app, { queue, tenants, access }) => {
  app.get("/tenants", { schema: LIST }, async ({ headers, query: { namespace } }) => {
    await access.check(headers, { verb: "list", resource: "tenants", namespace });
    requireReady(queue);
    const visible = tenants().filter(({ namespaces }) => !namespace || namespaces.includes(namespace));
    return { tenants: visible.map(presentTenant) };
  });
};

function presentTenant(tenant: TenantView): Tenant {
  return {
    name: tenant.name,
    namespaces: [...tenant.namespaces],
    listed: tenant.listed,
    weight: tenant.weight,
    guaranteed: quantities(tenant.guaranteed),
    limit: quantities(tenant.limit),
    inUse: quantities(tenant.inUse),
    share: tenant.share,
    usage: tenant.usage,
    defaultTimeLimit: durationOrNull(tenant.defaultTimeLimitMs),
    longestTimeLimit: durationOrNull(tenant.longestTimeLimitMs),
  };
}
