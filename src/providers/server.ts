import type { Server } from "node:https";
import { type FastifyBaseLogger, type FastifyInstance, fastify, LogController } from "fastify";
import { type FastifyPluginAsyncZod, validatorCompiler } from "fastify-type-provider-zod";
import { z } from "zod";
import type { KeyPair } from "../http/certificate.ts";
import { Problem, sendProblem } from "../http/problem.ts";
import type { Identify as Admit } from "../http/rate.ts";
import { WrongTokenLimit } from "../http/wrong-tokens.ts";
import type { Identify } from "./clients.ts";
import type { LeaseManager } from "./lease-manager.ts";
import { LeaseId, LeaseRequest, LONGEST_LEASE_ID } from "./protocol.ts";

const MOST_REQUEST_BYTES = 16 * 1024;

export function createServer(
  managers: ReadonlyMap<string, LeaseManager>,
  identify: Identify,
  log: FastifyBaseLogger,
  tls?: KeyPair,
): FastifyInstance<Server> {
  const app = fastify({
    https: tls ?? null,
    loggerInstance: log,
    logController: new LogController({ disableRequestLogging: true }),
    routerOptions: { maxParamLength: LONGEST_LEASE_ID },
    bodyLimit: MOST_REQUEST_BYTES,
    frameworkErrors: sendProblem,
    return503OnClosing: false,
    forceCloseConnections: true,
  });
  app.setValidatorCompiler(validatorCompiler);
  app.setErrorHandler(sendProblem);
  const wrongTokens = new WrongTokenLimit();
  const admit: Admit = (request) => wrongTokens.guard(request, () => identify(request.headers));
  app.setNotFoundHandler(async (request) => {
    await admit(request);
    const paths = Array.from(managers.keys(), (name) => `/${name}`).join(", ");
    // To a DELETE, 404 means "released", and a wrong URL would leak the lease.
    throw new Problem(
      request.method === "DELETE" ? 400 : 404,
      `there is no such route; the features are at ${paths}`,
    );
  });

  app.get("/healthz", async () => ({ status: "ok" }));
  for (const [name, manager] of managers) {
    app.register(featureRoutes, { manager, admit, prefix: `/${name}` });
    if (managers.size === 1) app.register(featureRoutes, { manager, admit });
  }
  return app;
}

const featureRoutes: FastifyPluginAsyncZod<{ manager: LeaseManager; admit: Admit }> = async (
  app,
  { manager, admit },
) => {
  // Strangers are turned away before anything is parsed.
  app.decorateRequest("client", "");
  app.addHook("onRequest", async (request) => request.setDecorator("client", await admit(request)));
  const params = z.object({ id: LeaseId });

  app.get("/availability", (request) => manager.availability(request.getDecorator("client")));

  app.get("/leases", async (request) => ({ leases: await manager.leases(request.getDecorator("client")) }));

  app.put("/leases/:id", { schema: { params, body: LeaseRequest } }, async (request) => {
    const owner = request.getDecorator<string>("client");
    return { attributes: await manager.lease({ ...request.body, id: request.params.id, owner }) };
  });

  app.delete("/leases/:id", { schema: { params } }, async (request, reply) => {
    await manager.release(request.params.id, request.getDecorator("client"));
    return reply.code(204).send();
  });
};
