import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { SetMap } from "../core/base/collections.ts";
import { SECOND } from "../core/base/duration.ts";
import { Problem } from "../http/problem.ts";
import { callerOf } from "../http/rate.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { allows } from "./access.ts";
import { Broadcast } from "./broadcast.ts";
import { NamespaceQuery } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";

/** A reader can then tell within seconds that the scheduler has stopped answering. */
export const KEEP_ALIVE_MS = 2 * SECOND;

/** How often a reader's permissions are checked again. */
export const REVIEW_MS = 15 * SECOND;

/** For one caller. Each open dashboard takes one, and a team may share an account. */
export const MOST_STREAMS = 256;

const WATCH = {
  description: "It needs `watch` on `groups`. Only a caller who may also `watch` `holds` is sent those.",
  operationId: "watchGroups",
  summary: "Streams the changes to groups, holds and the queue, as they are committed",
  querystring: NamespaceQuery,
  response: {
    200: {
      description:
        "A stream of server-sent events: `group` with a Group as its data, `hold` with {id, namespace, hold}, and " +
        "`orders` with {} when the queue is suspended or resumed, or a maintenance is booked or ends",
      content: { "text/event-stream": { schema: z.string() } },
    },
    ...PROBLEMS,
  },
};

export const eventRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  const { queue, access } = sources;
  const broadcast = new Broadcast(sources);
  const streams = new SetMap<string, object>();
  app.addHook("preClose", async () => broadcast.close());

  app.get("/events", { schema: WATCH, exposeHeadRoute: false }, async (request, reply) => {
    const { headers } = request;
    const { namespace } = request.query;
    const interest = { namespace, holds: false };
    const admit = async () => {
      await access.check(headers, { verb: "watch", resource: "groups", namespace });
      interest.holds = await allows(access, headers, { verb: "watch", resource: "holds", namespace });
      requireReady(queue);
    };
    await admit();
    const caller = callerOf(request);
    if (streams.get(caller).size >= MOST_STREAMS)
      throw new Problem(429, `a caller may have ${MOST_STREAMS} streams open at once`);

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
    const reader = broadcast.add(response, interest);
    reader.send(": open\n\n");

    const timers = [
      setInterval(() => reader.send(": keep-alive\n\n"), KEEP_ALIVE_MS),
      setInterval(() => admit().catch(() => reader.end()), REVIEW_MS),
    ];
    streams.add(caller, reader);
    response.once("close", () => {
      for (const timer of timers) clearInterval(timer);
      streams.delete(caller, reader);
    });
  });
};
