import { createRequire } from "node:module";
import swagger from "@fastify/swagger";
import { type FastifyBaseLogger, type FastifyInstance, fastify } from "fastify";
import { type FastifyPluginAsyncZod, jsonSchemaTransform } from "fastify-type-provider-zod";
import { z } from "zod";
import { NOTHING_KNOWN } from "../kube/catalog.ts";
import { NO_AUTOSCALER } from "../kube/scale-up/status.ts";
import type { Metrics } from "../metrics/metrics.ts";
import { capacityRoutes } from "./capacity.ts";
import { commonOptions, useCommonHandlers } from "./conventions.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { eventRoutes } from "./events.ts";
import { groupRoutes } from "./groups.ts";
import { holdRoutes } from "./holds.ts";
import { planRoutes } from "./plan.ts";
import { poolRoutes } from "./pools.ts";
import { Problem } from "./problem.ts";
import { LONGEST_NAME, PROBLEMS } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

/** What only a Kubernetes cluster can supply. */
type FromKubernetes = "lookup" | "scaleUps";

interface ApiOptions extends Omit<Sources, FromKubernetes>, Partial<Pick<Sources, FromKubernetes>> {
  /** False while a configured webhook is not set up. */
  readonly admitting?: () => boolean;
  readonly metrics?: Metrics;
  readonly log: FastifyBaseLogger;
}

export function createApi({ log, admitting, metrics, ...given }: ApiOptions): FastifyInstance {
  const sources: Sources = { lookup: () => NOTHING_KNOWN, scaleUps: NO_AUTOSCALER, ...given };
  const app = fastify({ ...commonOptions(log), routerOptions: { maxParamLength: LONGEST_NAME } });
  useCommonHandlers(app);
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
  app.register(healthRoutes, { queue: sources.queue, admitting });
  if (metrics) {
    app.get("/metrics", { schema: { hide: true } }, async (_, reply) =>
      reply.type(metrics.registry.contentType).send(await metrics.scrape()),
    );
  }
  app.register(dashboardRoutes);
  app.register(v1, { sources, prefix: "/v1" });
  app.get("/openapi.json", { schema: { hide: true } }, async ({ headers }) => {
    await sources.access.check(headers);
    return app.swagger();
  });
  return app;
}

type Health = Pick<ApiOptions, "queue" | "admitting">;

const healthRoutes: FastifyPluginAsyncZod<Health> = async (app, { queue, admitting }) => {
  const open = { security: [], response: { 200: z.object({ status: z.literal("ok") }), ...PROBLEMS } };
  const ok = { status: "ok" } as const;
  app.get("/healthz", { schema: { ...open, summary: "Whether the process is alive" } }, async () => ok);
  app.get(
    "/readyz",
    { schema: { ...open, summary: "Whether it has read the cluster and the store" } },
    async () => {
      requireReady(queue);
      if (admitting?.() === false)
        throw new Problem(503, "Berth is not ready: it is still setting up its webhook");
      return ok;
    },
  );
};

const v1: FastifyPluginAsyncZod<{ sources: Sources }> = async (app, { sources }) => {
  const { queue, access } = sources;
  // Strangers are turned away before anything is parsed. Each route then asks for its own permission.
  app.addHook("onRequest", async ({ headers }) => {
    requireReady(queue);
    await access.check(headers);
  });
  for (const routes of [groupRoutes, eventRoutes, poolRoutes, capacityRoutes, planRoutes, holdRoutes])
    app.register(routes, sources);
};
