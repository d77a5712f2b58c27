import { randomUUID } from "node:crypto";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { OrderView } from "../engine/ports/steering.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { time } from "../http/time.ts";
import type { Sources } from "./sources.ts";
import { QueueStatus } from "./steering-schemas.ts";

/** These routes take no body, but a client may send an empty object. */
const bodyLimit = 64;

const response = { 200: QueueStatus, ...PROBLEMS };
const GET = {
  operationId: "getQueue",
  summary: "Says whether the queue is suspended, and whether this Berth is a shadow",
  description: "It needs only a valid token.",
  response,
};
const SUSPEND = {
  operationId: "suspendQueue",
  summary: "Keeps every waiting group from starting",
  description: "It needs `suspend` on `queue`.",
  response,
};
const RESUME = {
  operationId: "resumeQueue",
  summary: "Lets waiting groups start again",
  description: "It needs `resume` on `queue`.",
  response,
};

export const steeringRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  const { steering, access, shadow } = sources;
  const suspension = async () => (await steering.orders()).find(({ window }) => !window);
  const status = (order: OrderView | undefined): QueueStatus => ({
    shadow,
    suspended: order ? { by: order.by, at: time(order.at) } : null,
  });

  app.get("/queue", { schema: GET }, async () => status(await suspension()));

  app.post("/queue/suspend", { schema: SUSPEND, bodyLimit }, async ({ headers, log }) => {
    const by = await access.check(headers, { verb: "suspend", resource: "queue" });
    const order = await steering.suspendQueue(randomUUID(), by);
    log.info({ by }, "the queue is suspended");
    return status(order);
  });

  app.post("/queue/resume", { schema: RESUME, bodyLimit }, async ({ headers, log }) => {
    const by = await access.check(headers, { verb: "resume", resource: "queue" });
    const order = await suspension();
    if (order && (await steering.lift(order.id, by))) log.info({ by }, "the queue is resumed");
    return status(undefined);
  });
};
