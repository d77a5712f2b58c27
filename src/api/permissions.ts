import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { PROBLEMS } from "../http/schemas.ts";
import { allows, isClusterWide } from "./access.ts";
import { ACTIONS, Permissions, PermissionsPath, PermissionsQuery } from "./permission-schemas.ts";
import type { Sources } from "./sources.ts";

const GET = {
  operationId: "getPermissions",
  summary: "Says which actions on a resource RBAC allows the caller",
  description: "It needs only a valid token. `{resource}` is `groups`, `holds`, `queue` or `maintenances`.",
  params: PermissionsPath,
  querystring: PermissionsQuery,
  response: { 200: Permissions, ...PROBLEMS },
};

export const permissionRoutes: FastifyPluginAsyncZod<Sources> = async (app, { access }) => {
  app.get("/permissions/:resource", { schema: GET }, async ({ headers, params: { resource }, query }) => {
    // A Role that names one of these resources gives no right to it.
    const namespace = isClusterWide(resource) ? undefined : query.namespace;
    const verbs = ACTIONS[resource];
    const allowed = await Promise.all(
      verbs.map((verb) => allows(access, headers, { verb, resource, namespace, name: query.name })),
    );
    return { verbs: verbs.filter((_, i) => allowed[i]) };
  });
};
