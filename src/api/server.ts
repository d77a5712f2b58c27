import { createRequire } from "node:module";
import swagger from "@fastify/swagger";
import { type FastifyBaseLogger, type FastifyInstance, fastify } from "fastify";
import { type FastifyPluginAsyncZod, jsonSchemaTransform } from "fastify-type-provider-zod";
import { z } from "zod";
import { commonOptions, useCommonHandlers } from "./conventions.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { eventRoutes } from "./events.ts";
import { groupRoutes } from "./groups.ts";
import { poolRoutes } from "./pools.ts";
import { Problem } from "./problem.ts";
import { LONGEST_NAME, PROBLEMS } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

interface ApiOptions extends Sources {
  /** False while a configured webhook is not set up. */
  readonly admitting?: () => boolean;
  readonly log: FastifyBaseLogger;
}

export function createApi({ log, ...sources }: ApiOptions): FastifyInstance {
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
  app.register(healthRoutes, sources);
  app.register(dashboardRoutes);
  app.register(v1, { ...sources, prefix: "/v1" });
  app.get("/openapi.json", { schema: { hide: true } }, async ({ headers }) => {
    await sources.access.check(headers);
    return app.swagger();
  });
  return app;
}

const healthRoutes: FastifyPluginAsyncZod<Omit<ApiOptions, "log">> = async (app, { queue, admitting }) => {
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

const v1: FastifyPluginAsyncZod<Sources> = async (app, { queue, archive, access }) => {
  // Strangers are turned away before anything is parsed. Each route then asks for its own permission.
  app.addHook("onRequest", async ({ headers }) => {
    requireReady(queue);
    await access.check(headers);
  });
  app.register(groupRoutes, { queue, archive, access });
  app.register(eventRoutes, { queue, archive, access });
  app.register(poolRoutes, { queue, archive, access });
};
