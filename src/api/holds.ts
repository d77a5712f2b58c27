import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { Denial, HoldView } from "../engine/ports/capacity.ts";
import { Problem } from "../http/problem.ts";
import { NoContent, PROBLEMS } from "../http/schemas.ts";
import { admitShape, namespaceFault } from "../kube/admission/admit.ts";
import { allows, type Permission } from "./access.ts";
import { HoldBody, HoldPath, MOST_BODY_BYTES, RenewalBody } from "./capacity-requests.ts";
import { Hold, HoldList, HoldRefusal } from "./capacity-schemas.ts";
import { presentFit, presentHold } from "./present-capacity.ts";
import { NamespaceQuery } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";

const CREATE = {
  operationId: "createHold",
  summary: "Holds room for the first of the shapes that fits now, or at `startAt`",
  description: "It needs `create` on `holds`.",
  body: HoldBody,
  response: {
    201: Hold,
    409: {
      description: "No shape fits, or the namespace holds as much as it may",
      content: { "application/problem+json": { schema: HoldRefusal } },
    },
    ...PROBLEMS,
  },
};

const LIST = {
  operationId: "listHolds",
  summary: "Lists the live holds",
  description: "It needs `list` on `holds`.",
  querystring: NamespaceQuery,
  response: { 200: HoldList, ...PROBLEMS },
};

const one = { params: HoldPath, response: { 200: Hold, ...PROBLEMS } };
const GET = {
  ...one,
  operationId: "getHold",
  summary: "Shows a live hold",
  description: "It needs `get` on `holds`. It gives 404 once the hold is released, used up or expired.",
};
const RENEW = {
  ...one,
  operationId: "renewHold",
  summary: "Puts off a hold's expiry. It never shortens a hold",
  description: "It needs `patch` on `holds`. It gives 409 if the hold cannot be kept for that long.",
  body: RenewalBody,
};

const RELEASE = {
  operationId: "releaseHold",
  summary: "Gives back what has not been claimed of a hold",
  description: "It needs `delete` on `holds`.",
  params: HoldPath,
  response: { 204: NoContent, ...PROBLEMS },
};

export const holdRoutes: FastifyPluginAsyncZod<Sources> = async (
  app,
  { queue, capacity, lookup, access, shadow },
) => {
  async function find(id: string, verb: Permission["verb"], headers: IncomingHttpHeaders): Promise<HoldView> {
    const hold = (await capacity.holds()).find((some) => some.id === id);
    if (!hold) throw missing(id);
    // The usual refusal would tell a stranger whose hold it is.
    if (await allows(access, headers, { verb, resource: "holds", namespace: hold.namespace, name: id }))
      return hold;
    throw new Problem(403, `you may not ${verb} holds.berth.dev in the namespace of hold "${id}"`);
  }

  app.post("/holds", { schema: CREATE, bodyLimit: MOST_BODY_BYTES }, async ({ headers, body }, reply) => {
    const { namespace, timeLimit: timeLimitMs, ttl: ttlMs, startAt } = body;
    await access.check(headers, { verb: "create", resource: "holds", namespace });
    if (shadow)
      throw new Problem(409, "this Berth is a shadow, and cannot keep room from the real scheduler");
    requireReady(queue);
    const fault = namespaceFault(namespace, lookup());
    if (fault) throw new Problem(404, fault);
    const shapes = body.shapes.map((shape) => admitShape(shape, namespace, lookup()));
    // With a letter that no number has, so that YAML never reads it as one.
    const id = `h-${randomBytes(8).toString("hex")}`;
    const hold = granted(await capacity.hold({ id, namespace, shapes, timeLimitMs, ttlMs, startAt }));
    return reply.code(201).header("location", `holds/${id}`).send(hold);
  });

  app.get("/holds", { schema: LIST }, async ({ headers, query: { namespace } }) => {
    await access.check(headers, { verb: "list", resource: "holds", namespace });
    const holds = (await capacity.holds()).filter((hold) => !namespace || hold.namespace === namespace);
    return { holds: holds.map(presentHold) };
  });

  app.get("/holds/:id", { schema: GET }, async ({ headers, params: { id } }) =>
    presentHold(await find(id, "get", headers)),
  );

  app.patch("/holds/:id", { schema: RENEW }, async ({ headers, params: { id }, body: { ttl } }) => {
    await find(id, "patch", headers);
    const renewed = await capacity.renew(id, ttl);
    if (!renewed) throw missing(id);
    return granted(renewed);
  });

  app.delete("/holds/:id", { schema: RELEASE }, async ({ headers, params: { id } }, reply) => {
    await find(id, "delete", headers);
    if (!(await capacity.release(id))) throw missing(id);
    return reply.code(204).send();
  });
};

function granted(answer: HoldView | Denial): Hold {
  if (!("denied" in answer)) return presentHold(answer);
  const { denied, message, term, shapes } = answer;
  const more = { faults: term && { [term]: message }, shapes: shapes?.map(presentFit) };
  throw new Problem(denied === "terms" ? 400 : 409, message, { more });
}

function missing(id: string): Problem {
  return new Problem(404, `there is no hold "${id}": it may have expired, or been released or used up`);
}
