import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { SECOND } from "../core/duration.ts";
import type { Permission } from "./access.ts";
import { Broadcast } from "./broadcast.ts";
import { EventsQuery, PROBLEMS } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";

/** Well inside the idle limits of common proxies. */
export const KEEP_ALIVE_MS = 15 * SECOND;

const WATCH = {
  operationId: "watchGroups",
  summary: "Changes to groups, as they are committed",
  querystring: EventsQuery,
  response: {
    200: {
      description: "Server-sent events named `group`, each with a Group as its data",
      content: { "text/event-stream": { schema: z.string() } },
    },
    ...PROBLEMS,
  },
};

export const eventRoutes: FastifyPluginAsyncZod<Sources> = async (app, { queue, access }) => {
  const broadcast = new Broadcast(queue);
  app.addHook("preClose", async () => broadcast.close());

  app.get("/events", { schema: WATCH, exposeHeadRoute: false }, async ({ headers, query }, reply) => {
    const permission: Permission = { verb: "watch", resource: "groups", namespace: query.namespace };
    const admit = async () => {
      await access.check(headers, permission);
      requireReady(queue);
    };
    await admit();

    const response = reply.hijack().raw;
    // The caller may have left during the check, and then "close" has passed.
    if (response.destroyed) return;
    response.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-store",
      connection: "close",
      // Or nginx would hold events back.
      "x-accel-buffering": "no",
    });
    const reader = broadcast.add(response, query.namespace);
    reader.send(": open\n\n");

    const timer = setInterval(() => {
      reader.send(": keep-alive\n\n");
      admit().catch(() => reader.end());
    }, KEEP_ALIVE_MS);
    response.once("close", () => clearInterval(timer));
  });
};
