import { randomUUID } from "node:crypto";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { GroupAction, OrderView } from "../engine/ports/steering.ts";
import { Problem } from "../http/problem.ts";
import { NoContent, PROBLEMS } from "../http/schemas.ts";
import { time } from "../http/time.ts";
import { findGroup } from "./group-lookup.ts";
import { GroupPath } from "./schemas.ts";
import type { Sources } from "./sources.ts";
import { QueueStatus } from "./steering-schemas.ts";

/** These routes take no body, but a client may send an empty object. */
const bodyLimit = 64;

const GROUP_ACTIONS: Record<GroupAction, string> = {
  cancel: "Cancel a group, and delete its workloads",
  suspend: "Keeps a waiting group from starting. It keeps its place in line",
  resume: "Lets a suspended group start again",
  top: "Puts a waiting group first among those of its priority",
};

const response = { 200: QueueStatus, ...PROBLEMS };
const GET = { operationId: "getQueue", summary: "Whether the queue is suspended, or a shadow's", response };
const SUSPEND = { operationId: "suspendQueue", summary: "Keeps every waiting group from starting", response };
const RESUME = { operationId: "resumeQueue", summary: "Lets waiting groups start again", response };

export const steeringRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  const { steering, access, shadow } = sources;
  const suspension = async () => (await steering.orders()).find(({ window }) => !window);
  const status = (order: OrderView | undefined): QueueStatus => ({
    shadow,
    suspended: order ? { by: order.by, at: time(order.at) } : null,
  });

  for (const [verb, summary] of Object.entries(GROUP_ACTIONS) as [GroupAction, string][]) {
    const schema = {
      operationId: `${verb}Group`,
      summary,
      params: GroupPath,
      response: { 204: NoContent, ...PROBLEMS },
    };
    app.post(
      `/groups/:namespace/:name/${verb}`,
      { schema, bodyLimit },
      async ({ headers, params }, reply) => {
        const { namespace, name } = params;
        const { group, by } = await findGroup(sources, headers, verb, params);
        if (!group) throw new Problem(404, `there is no live group "${name}" in namespace "${namespace}"`);
        const objection = await steering.steer(group.id, verb, by);
        if (objection) throw new Problem(409, objection);
        return reply.code(204).send();
      },
    );
  }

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
