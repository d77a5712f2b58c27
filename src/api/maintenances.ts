import { randomBytes } from "node:crypto";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { OrderView } from "../engine/ports/steering.ts";
import { Problem } from "../http/problem.ts";
import { NoContent, PROBLEMS } from "../http/schemas.ts";
import { LAST_TIME, time } from "../http/time.ts";
import { formatSelector } from "../kube/objects/selector-text.ts";
import type { Sources } from "./sources.ts";
import { Maintenance, MaintenanceBody, MaintenanceList, MaintenancePath } from "./steering-schemas.ts";

const MOST_BODY_BYTES = 8192;

const CREATE = {
  operationId: "createMaintenance",
  summary: "Books all that some nodes have, for a time. It evicts nobody",
  description:
    "It needs `create` on `maintenances`. It gives 409 if no node matches, if the time is over, or if 100 are booked.",
  body: MaintenanceBody,
  response: { 201: Maintenance, ...PROBLEMS },
};

const LIST = {
  operationId: "listMaintenances",
  summary: "Lists the maintenances that are under way or to come",
  description: "It needs `list` on `maintenances`.",
  response: { 200: MaintenanceList, ...PROBLEMS },
};

const CANCEL = {
  operationId: "cancelMaintenance",
  summary: "Calls a maintenance off, or ends it early",
  description: "It needs `delete` on `maintenances`.",
  params: MaintenancePath,
  response: { 204: NoContent, ...PROBLEMS },
};

type MaintenanceOrder = OrderView & Required<Pick<OrderView, "window">>;

export const maintenanceRoutes: FastifyPluginAsyncZod<Sources> = async (app, { steering, access }) => {
  const booked = async () =>
    (await steering.orders()).flatMap(({ window, ...order }) => (window ? { ...order, window } : []));

  app.post("/maintenances", { schema: CREATE, bodyLimit: MOST_BODY_BYTES }, async (request, reply) => {
    const by = await access.check(request.headers, { verb: "create", resource: "maintenances" });
    const { nodes: selector, from = Date.now(), for: lastsMs } = request.body;
    const until = from + lastsMs;
    if (until > LAST_TIME) throw new Problem(400, "it must end before the year 10000");
    const id = `m-${randomBytes(4).toString("hex")}`;
    const window = { selector, from, until };
    const order = await steering.bookMaintenance(id, window, by);
    if (typeof order === "string") throw new Problem(409, order);
    request.log.info({ id, by }, "a maintenance is booked");
    return reply.code(201).send(presentMaintenance({ ...order, window }));
  });

  app.get("/maintenances", { schema: LIST }, async ({ headers }) => {
    await access.check(headers, { verb: "list", resource: "maintenances" });
    const soonestFirst = (await booked()).sort((a, b) => a.window.from - b.window.from);
    return { maintenances: soonestFirst.map(presentMaintenance) };
  });

  app.delete("/maintenances/:id", { schema: CANCEL }, async ({ headers, params: { id }, log }, reply) => {
    const by = await access.check(headers, { verb: "delete", resource: "maintenances", name: id });
    // A suspension is an order too, and lifting that takes another permission.
    const lifted = (await booked()).some((order) => order.id === id) && (await steering.lift(id, by));
    if (!lifted) throw new Problem(404, `there is no maintenance "${id}": it may be over, or cancelled`);
    log.info({ id, by }, "a maintenance is cancelled");
    return reply.code(204).send();
  });
};

function presentMaintenance({ id, by, at, window, nodes, podsInTheWay }: MaintenanceOrder): Maintenance {
  const { selector, from, until } = window;
  const times = { from: time(from), until: time(until) };
  return {
    id,
    nodes: formatSelector(selector),
    ...times,
    by,
    at: time(at),
    matchingNodes: nodes,
    podsInTheWay,
  };
}
