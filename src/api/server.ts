import type { Server } from "node:https";
import swagger from "@fastify/swagger";
import { type FastifyBaseLogger, type FastifyInstance, fastify } from "fastify";
import { type FastifyPluginAsyncZod, jsonSchemaTransform } from "fastify-type-provider-zod";
import { z } from "zod";
import { MINUTE } from "../core/base/duration.ts";
import type { KeyPair } from "../http/certificate.ts";
import { commonOptions, useCommonHandlers } from "../http/conventions.ts";
import { dashboardRoutes } from "../http/dashboard.ts";
import { FORWARDED, requireLeaderReady } from "../http/forward.ts";
import { Problem } from "../http/problem.ts";
import { admitCallers, type Identify } from "../http/rate.ts";
import { atTheLeader, type Replicas } from "../http/replicas.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { WrongTokenLimit } from "../http/wrong-tokens.ts";
import { NOTHING_KNOWN } from "../kube/cache/catalog.ts";
import { DEFAULT_TERMS } from "../kube/manifests/terms.ts";
import { NO_AUTOSCALER } from "../kube/scale-up/status.ts";
import type { Metrics } from "../metrics/metrics.ts";
import { MANIFEST } from "../runtime/package.ts";
import { capacityRoutes } from "./capacity.ts";
import { eventRoutes } from "./events.ts";
import { groupSteeringRoutes } from "./group-steering.ts";
import { groupRoutes } from "./groups.ts";
import { historyRoutes } from "./history.ts";
import { holdRoutes } from "./holds.ts";
import { maintenanceRoutes } from "./maintenances.ts";
import { permissionRoutes } from "./permissions.ts";
import { planRoutes } from "./plan.ts";
import { poolRoutes } from "./pools.ts";
import { LONGEST_NAME, SHADOW_HEADER } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";
import { steeringRoutes } from "./steering.ts";
import { tenantRoutes } from "./tenants.ts";
import { workloadKindRoutes } from "./workload-kinds.ts";

const { version } = MANIFEST;

/** For a route that states no limit of its own. */
const MOST_OTHER_BYTES = 4096;
const MOST_REQUESTS = 5000;

const ROUTES = [
  groupRoutes,
  eventRoutes,
  poolRoutes,
  capacityRoutes,
  planRoutes,
  holdRoutes,
  tenantRoutes,
  groupSteeringRoutes,
  steeringRoutes,
  maintenanceRoutes,
  historyRoutes,
  workloadKindRoutes,
  permissionRoutes,
];

/** What only a Kubernetes cluster can supply. */
type FromKubernetes = "lookup" | "workloads" | "scaleUps" | "shadow" | "warnings";

interface ApiOptions extends Omit<Sources, FromKubernetes>, Partial<Pick<Sources, FromKubernetes>> {
  /** False while a configured webhook is not set up. */
  readonly admitting?: () => boolean;
  readonly metrics?: Metrics;
  /** Without it, nothing is forwarded or waited for. */
  readonly replicas?: Replicas;
  readonly tls?: KeyPair;
  readonly wrongTokens?: WrongTokenLimit;
  readonly log: FastifyBaseLogger;
}

export function createApi({
  log,
  admitting,
  metrics,
  replicas,
  tls,
  wrongTokens = new WrongTokenLimit(),
  ...given
}: ApiOptions): FastifyInstance<Server> {
  const sources: Sources = {
    lookup: () => NOTHING_KNOWN,
    workloads: DEFAULT_TERMS,
    scaleUps: NO_AUTOSCALER,
    shadow: false,
    warnings: () => [],
    ...given,
  };
  const routerOptions = { maxParamLength: LONGEST_NAME };
  const app = fastify({
    ...commonOptions(log),
    routerOptions,
    https: tls ?? null,
    bodyLimit: MOST_OTHER_BYTES,
    requestTimeout: MINUTE,
  });
  useCommonHandlers(app);
  if (sources.shadow) app.addHook("onRequest", async (_, reply) => void reply.header(SHADOW_HEADER, "true"));
  app.setNotFoundHandler(({ method, url }) => {
    throw new Problem(404, `there is no route ${method} ${url.split("?")[0]}; see /openapi.json`);
  });

  app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Berth", version },
      components: { securitySchemes: { kubernetes: { type: "http", scheme: "bearer" } } },
      security: [{ kubernetes: [] }],
    },
    transform: jsonSchemaTransform,
  });
  app.register(healthRoutes, { queue: sources.queue, admitting, replicas });
  if (metrics) {
    app.get("/metrics", { schema: { hide: true } }, async (_, reply) =>
      reply.type(metrics.registry.contentType).send(await metrics.scrape()),
    );
  }
  app.register(dashboardRoutes);
  const identify: Identify = (request) =>
    wrongTokens.guard(request, () => sources.access.check(request.headers));
  app.register(v1, { sources, replicas, identify, prefix: "/v1" });
  app.get("/openapi.json", { schema: { hide: true } }, async (request) => {
    await identify(request);
    return app.swagger();
  });
  return app;
}

type Health = Pick<ApiOptions, "queue" | "admitting" | "replicas">;

const healthRoutes: FastifyPluginAsyncZod<Health> = async (app, { queue, admitting, replicas }) => {
  const open = {
    security: [],
    description: "It needs no token.",
    response: { 200: z.object({ status: z.literal("ok").describe("All is well.") }), ...PROBLEMS },
  };
  const ok = { status: "ok" } as const;
  app.get("/healthz", { schema: { ...open, summary: "Says that the process is alive" } }, async () => ok);
  app.get(
    "/readyz",
    {
      schema: {
        ...open,
        summary: "Says that this replica can answer, itself or through the leader. Otherwise it gives 503",
      },
    },
    async ({ headers }) => {
      const leader = headers[FORWARDED] ? undefined : replicas?.leader();
      if (leader) await requireLeaderReady(leader);
      else requireReady(queue);
      if (admitting?.() === false)
        throw new Problem(503, "Berth is not ready: it is still setting up its webhook");
      return ok;
    },
  );
};

const v1: FastifyPluginAsyncZod<{ sources: Sources; replicas?: Replicas; identify: Identify }> = async (
  app,
  { sources, replicas, identify },
) => {
  if (replicas) app.addHook("onRequest", atTheLeader(replicas, identify));
  // Strangers are turned away before anything is parsed. Each route then asks for its own permission.
  await admitCallers(app, MOST_REQUESTS, (request) => {
    requireReady(sources.queue);
    return identify(request);
  });
  for (const routes of ROUTES) app.register(routes, sources);
};
