import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { NoContent, PROBLEMS } from "../../http/schemas.ts";
import { time } from "../../http/time.ts";
import { addToken, register, removeToken, setSecret, unregister } from "../dispatch/registry.ts";
import { ClusterBody, NamePath, TokenBody } from "../requests.ts";
import { ClusterDetail, ClusterList, Credential, TokenList } from "../schemas.ts";
import { hashOf, newSecret } from "../secrets.ts";
import { presentCluster } from "./present.ts";
import type { Sources } from "./sources.ts";

const DONE = { params: NamePath, response: { 204: NoContent, ...PROBLEMS } };

const REGISTER = {
  operationId: "registerCluster",
  summary: "Adds a cluster, and shows its secret",
  description: "It needs the admin's secret.",
  body: ClusterBody,
  response: { 201: Credential, ...PROBLEMS },
};
const LIST = {
  operationId: "listClusters",
  summary: "Lists every cluster",
  description: "It needs the admin's secret.",
  response: { 200: ClusterList, ...PROBLEMS },
};
const GET = {
  operationId: "getCluster",
  summary: "Shows a cluster, with its whole state",
  description: "It needs the admin's secret.",
  params: NamePath,
  response: { 200: ClusterDetail, ...PROBLEMS },
};
const REMOVE = {
  operationId: "removeCluster",
  summary: "Removes a cluster. The jobs that it has accepted fail",
  description: "It needs the admin's secret.",
  ...DONE,
};
const ROTATE = {
  operationId: "rotateSecret",
  summary: "Gives a cluster a new secret. The old one stops working at once",
  description: "It needs the admin's secret.",
  params: NamePath,
  response: { 200: Credential, ...PROBLEMS },
};
const REVOKE = {
  operationId: "revokeSecret",
  summary: "Shuts a cluster out until it has a new secret",
  description: "It needs the admin's secret.",
  ...DONE,
};

const ADD_TOKEN = {
  operationId: "addToken",
  summary: "Makes a submit token for some namespaces",
  description: "It needs the admin's secret.",
  body: TokenBody,
  response: { 201: Credential, ...PROBLEMS },
};
const LIST_TOKENS = {
  operationId: "listTokens",
  summary: "Lists every submit token",
  description: "It needs the admin's secret.",
  response: { 200: TokenList, ...PROBLEMS },
};
const REMOVE_TOKEN = {
  operationId: "removeToken",
  summary: "Revokes a submit token. Its jobs go on",
  description: "It needs the admin's secret.",
  ...DONE,
};

const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);

export const adminRoutes: FastifyPluginAsyncZod<Sources> = async (app, { hub, callers }) => {
  app.addHook("onRequest", callers.only("admin"));

  app.post("/clusters", { schema: REGISTER }, async ({ body: { name } }, reply) => {
    const secret = newSecret({ role: "cluster", name });
    await hub.call((dispatcher) => register(dispatcher, name, hashOf(secret)));
    return reply.code(201).send({ name, secret });
  });

  app.get("/clusters", { schema: LIST }, () =>
    hub.call((dispatcher) => ({
      clusters: Array.from(dispatcher.clusters.values(), (it) => presentCluster(dispatcher, it)).sort(byName),
    })),
  );

  app.get("/clusters/:name", { schema: GET }, ({ params: { name } }) =>
    hub.call((dispatcher) => {
      const cluster = dispatcher.cluster(name);
      return { ...presentCluster(dispatcher, cluster), state: cluster.state?.document ?? null };
    }),
  );

  app.delete("/clusters/:name", { schema: REMOVE }, async ({ params: { name } }, reply) => {
    await hub.call((dispatcher) => unregister(dispatcher, name));
    return reply.code(204).send();
  });

  app.post("/clusters/:name/secret", { schema: ROTATE }, async ({ params: { name } }) => {
    const secret = newSecret({ role: "cluster", name });
    await hub.call((dispatcher) => setSecret(dispatcher, name, hashOf(secret)));
    return { name, secret };
  });

  app.delete("/clusters/:name/secret", { schema: REVOKE }, async ({ params: { name } }, reply) => {
    await hub.call((dispatcher) => setSecret(dispatcher, name, null));
    return reply.code(204).send();
  });

  app.post("/tokens", { schema: ADD_TOKEN }, async ({ body: { name, namespaces } }, reply) => {
    const secret = newSecret({ role: "submitter", name });
    await hub.call((dispatcher) => addToken(dispatcher, name, namespaces, hashOf(secret)));
    return reply.code(201).send({ name, secret });
  });

  app.get("/tokens", { schema: LIST_TOKENS }, async () => {
    const tokens = await hub.call((dispatcher) => [...dispatcher.tokens.values()].sort(byName));
    return {
      tokens: tokens.map((it) => ({
        name: it.name,
        namespaces: [...it.namespaces],
        createdAt: time(it.createdAt),
      })),
    };
  });

  app.delete("/tokens/:name", { schema: REMOVE_TOKEN }, async ({ params: { name } }, reply) => {
    await hub.call((dispatcher) => removeToken(dispatcher, name));
    return reply.code(204).send();
  });
};
