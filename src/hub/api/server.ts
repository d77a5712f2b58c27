import type { Server } from "node:https";
import swagger from "@fastify/swagger";
import { type FastifyBaseLogger, type FastifyInstance, fastify } from "fastify";
import { type FastifyPluginAsyncZod, jsonSchemaTransform } from "fastify-type-provider-zod";
import { z } from "zod";
import { MINUTE } from "../../core/base/duration.ts";
import type { KeyPair } from "../../http/certificate.ts";
import { commonOptions, useCommonHandlers } from "../../http/conventions.ts";
import { dashboardRoutes } from "../../http/dashboard.ts";
import { Problem } from "../../http/problem.ts";
import { admitCallers } from "../../http/rate.ts";
import { PROBLEMS } from "../../http/schemas.ts";
import { MANIFEST } from "../../runtime/package.ts";
import type { Hub } from "../hub.ts";
import { MOST } from "../limits.ts";
import { adminRoutes } from "./admin.ts";
import { Callers } from "./callers.ts";
import { clusterRoutes } from "./clusters.ts";
import { jobRoutes } from "./jobs.ts";
import { hubMetrics } from "./metrics.ts";
import type { ReadGang, Sources } from "./sources.ts";

const { version } = MANIFEST;

interface HubApiOptions {
  readonly hub: Hub;
  readonly adminSecret: string;
  readonly readGang: ReadGang;
  readonly tls?: KeyPair;
  readonly log: FastifyBaseLogger;
}

export function createHubApi({
  hub,
  adminSecret,
  readGang,
  tls,
  log,
}: HubApiOptions): FastifyInstance<Server> {
  const callers = new Callers(hub, adminSecret);
  const app = fastify({
    ...commonOptions(log),
    https: tls ?? null,
    bodyLimit: MOST.bodyBytes,
    requestTimeout: MINUTE,
  });
  useCommonHandlers(app);
  app.setNotFoundHandler(({ method, url }) => {
    throw new Problem(404, `there is no route ${method} ${url.split("?")[0]}; see /openapi.json`);
  });

  app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Berth hub", version },
      components: { securitySchemes: { hub: { type: "http", scheme: "bearer" } } },
      security: [{ hub: [] }],
    },
    transform: jsonSchemaTransform,
  });
  app.register(openRoutes, { hub });
  app.register(dashboardRoutes, { page: "hub.html" });
  app.register(v1, { sources: { hub, callers, readGang }, prefix: "/v1" });
  app.get(
    "/openapi.json",
    { schema: { hide: true }, onRequest: (request) => callers.identify(request) },
    async () => app.swagger(),
  );
  return app;
}

const v1: FastifyPluginAsyncZod<{ sources: Sources }> = async (app, { sources }) => {
  await admitCallers(app, MOST.requests, (request) => sources.callers.identify(request));
  for (const routes of [adminRoutes, clusterRoutes, jobRoutes]) app.register(routes, sources);
};

const openRoutes: FastifyPluginAsyncZod<Pick<Sources, "hub">> = async (app, { hub }) => {
  const open = { security: [], response: { 200: z.object({ status: z.literal("ok") }), ...PROBLEMS } };
  const ok = { status: "ok" } as const;
  const metrics = hubMetrics(hub);
  app.get("/healthz", { schema: { ...open, summary: "Whether the process is alive" } }, async () => ok);
  app.get("/readyz", { schema: { ...open, summary: "Whether it has read its database" } }, async () => {
    if (!hub.ready) throw new Problem(503, "the hub is not ready: it is reading its database");
    return ok;
  });
  const scrape = async (): Promise<string> => {
    // A cycle brings the hub's time up to date, which tells who is quiet.
    if (hub.ready) await hub.call(() => {});
    return metrics.metrics();
  };
  // Anyone may scrape, so those who come together share one, and cannot fill the backlog.
  let scraping: Promise<string> | undefined;
  app.get("/metrics", { schema: { hide: true } }, async (_, reply) => {
    scraping ??= scrape().finally(() => {
      scraping = undefined;
    });
    return reply.type(metrics.contentType).send(await scraping);
  });
};
