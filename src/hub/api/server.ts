import type { Server } from "node:https";
import swagger from "@fastify/swagger";
import { type FastifyBaseLogger, type FastifyInstance, fastify } from "fastify";
import { type FastifyPluginAsyncZod, jsonSchemaTransform } from "fastify-type-provider-zod";
import { z } from "zod";
import { MINUTE } from "../../core/base/duration.ts";
import type { ApiCertificate } from "../../http/certificate.ts";
import { commonOptions, useCommonHandlers } from "../../http/conventions.ts";
import { dashboardRoutes } from "../../http/dashboard.ts";
import { FORWARDED, requireLeaderReady } from "../../http/forward.ts";
import { Problem } from "../../http/problem.ts";
import { admitCallers, type Identify } from "../../http/rate.ts";
import { atTheLeader } from "../../http/replicas.ts";
import { PROBLEMS } from "../../http/schemas.ts";
import { MANIFEST } from "../../runtime/package.ts";
import type { Replica } from "../../store/replica.ts";
import type { Hub } from "../hub.ts";
import { MOST } from "../limits.ts";
import { adminRoutes } from "./admin.ts";
import { Callers } from "./callers.ts";
import { clusterRoutes } from "./clusters.ts";
import { jobRoutes } from "./jobs.ts";
import { hubMetrics } from "./metrics.ts";
import type { ReadGang } from "./sources.ts";

const { version } = MANIFEST;
const UNREADY = "the hub is not ready: it is reading its database, or has no leader";

interface HubApiOptions {
  readonly hub: Hub;
  readonly adminSecret: string;
  readonly readGang: ReadGang;
  /** Without it, this process is the only one. */
  readonly replica?: Replica;
  readonly certificate?: ApiCertificate;
  readonly log: FastifyBaseLogger;
}

export function createHubApi({
  hub,
  adminSecret,
  readGang,
  replica,
  certificate,
  log,
}: HubApiOptions): FastifyInstance<Server> {
  const callers = new Callers(hub, adminSecret);
  const identify: Identify = (request) => callers.identify(request);
  const replicas = { term: () => hub.term, leader: () => replica?.leader, secure: certificate !== undefined };
  const toLeader = atTheLeader(replicas, identify, UNREADY);
  const app = fastify({
    ...commonOptions(log),
    https: certificate?.presented ?? null,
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
  app.register(openRoutes, { hub, replica, certificate });
  app.register(dashboardRoutes, { page: "hub.html" });
  app.register(
    async (v1) => {
      v1.addHook("onRequest", toLeader);
      await admitCallers(v1, MOST.requests, identify);
      for (const routes of [adminRoutes, clusterRoutes, jobRoutes])
        v1.register(routes, { hub, callers, readGang });
    },
    { prefix: "/v1" },
  );
  app.get("/openapi.json", { schema: { hide: true }, onRequest: [toLeader, identify] }, async () =>
    app.swagger(),
  );
  return app;
}

type Health = Pick<HubApiOptions, "hub" | "replica" | "certificate">;

const openRoutes: FastifyPluginAsyncZod<Health> = async (app, { hub, replica, certificate }) => {
  const open = {
    security: [],
    description: "It needs no token.",
    response: { 200: z.object({ status: z.literal("ok").describe("All is well.") }), ...PROBLEMS },
  };
  const ok = { status: "ok" } as const;
  const metrics = hubMetrics(hub, certificate);
  app.get("/healthz", { schema: { ...open, summary: "Says that the process is alive" } }, async () => ok);
  const summary = "Says that this replica can answer, itself or through the leader. Otherwise it gives 503";
  app.get("/readyz", { schema: { ...open, summary } }, async ({ headers }) => {
    const leader = headers[FORWARDED] ? undefined : replica?.leader;
    if (leader) await requireLeaderReady(leader);
    else if (!hub.ready) throw new Problem(503, UNREADY);
    return ok;
  });
  const scrape = async (): Promise<string> => {
    // A cycle brings the hub's time up to date, which tells who is quiet.
    if (hub.ready) await hub.call(() => {}).catch(() => {});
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
