import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { PROBLEMS } from "../http/schemas.ts";
import { admitShape } from "../kube/admission/admit.ts";
import { InquiryBody, MOST_BODY_BYTES } from "./capacity-requests.ts";
import { CapacityReport, FitList } from "./capacity-schemas.ts";
import { presentFit, presentUsage } from "./present-capacity.ts";
import { NamespaceQuery } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";

const GET = {
  operationId: "getCapacity",
  summary: "Says how much of each resource is used, held, reserved and free",
  description:
    "It needs `get` on `capacity`. The figures cover the whole cluster, and `namespace` says only where the permission is looked for.",
  querystring: NamespaceQuery,
  response: { 200: CapacityReport, ...PROBLEMS },
};

const QUERY = {
  operationId: "queryCapacity",
  summary: "Says whether and when each shape would start, if it joined the line now",
  description: "It needs `get` on `capacity`, and changes nothing.",
  body: InquiryBody,
  response: { 200: FitList, ...PROBLEMS },
};

export const capacityRoutes: FastifyPluginAsyncZod<Sources> = async (
  app,
  { queue, capacity, lookup, access },
) => {
  app.get("/capacity", { schema: GET }, async ({ headers, query: { namespace } }) => {
    await access.check(headers, { verb: "get", resource: "capacity", namespace });
    return presentUsage(await capacity.usage());
  });

  app.post("/capacity/query", { schema: QUERY, bodyLimit: MOST_BODY_BYTES }, async ({ headers, body }) => {
    const { namespace, timeLimit: timeLimitMs, priority, most } = body;
    await access.check(headers, { verb: "get", resource: "capacity", namespace });
    requireReady(queue);
    const shapes = body.shapes.map((shape) => admitShape(shape, namespace, lookup()));
    const fits = await capacity.query({ namespace, shapes, timeLimitMs, priority, most });
    return { shapes: fits.map(presentFit) };
  });
};
