import type { IncomingHttpHeaders } from "node:http";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { PoolView, QueueView } from "../engine/ports/view.ts";
import { Problem } from "../http/problem.ts";
import { queueOf } from "../http/queue-figures.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { type Access, allows } from "./access.ts";
import { presentPool } from "./present.ts";
import { PoolList, PoolPath, PoolReport, ReportReceipt } from "./schemas.ts";
import { requireReady, type Sources } from "./sources.ts";

const MOST_REPORT_BYTES = 4096;

const LIST = {
  operationId: "listPools",
  summary: "Lists every pool with its figures, in the order of the config",
  description: "It needs `list` on `pools`.",
  response: { 200: PoolList, ...PROBLEMS },
};

const REPORT = {
  operationId: "reportAvailability",
  summary: "Tells Berth how much of a pushed pool is in use",
  description: "It needs `update` on `pools`. It gives 409 if the pool is not pushed.",
  params: PoolPath,
  body: PoolReport,
  response: { 200: ReportReceipt, ...PROBLEMS },
};

export const poolRoutes: FastifyPluginAsyncZod<Sources> = async (app, { queue, access }) => {
  app.get("/pools", { schema: LIST }, async ({ headers }) => {
    await access.check(headers, { verb: "list", resource: "pools" });
    requireReady(queue);
    const pools = queue.pools().map(async (pool) => presentPool(pool, await queueFor(access, headers, pool)));
    return { pools: await Promise.all(pools) };
  });

  app.put(
    "/pools/:name/availability",
    { schema: REPORT, bodyLimit: MOST_REPORT_BYTES },
    async ({ headers, params: { name }, body }) => {
      await access.check(headers, { verb: "update", resource: "pools", name });
      requireReady(queue);
      const pool = queue.pools().find((pool) => pool.name === name);
      if (!pool) throw new Problem(404, `there is no pool "${name}"`);
      if (pool.kind !== "pushed")
        throw new Problem(409, `pool "${name}" takes no reports: its config has no push`);
      const { sequence, total, inUse } = body;
      return { accepted: queue.push(name, { sequence, total, inUse, ...queueOf(body) }) };
    },
  );
};

/** A probe's word is its tenant's own: it shows what that tenant runs, and it may be false. */
async function queueFor(
  access: Access,
  headers: IncomingHttpHeaders,
  { queues = [] }: PoolView,
): Promise<QueueView | undefined> {
  for (const seen of queues) {
    const { namespace } = seen;
    if (namespace === undefined) return seen;
    if (await allows(access, headers, { verb: "list", resource: "groups", namespace })) return seen;
  }
  return undefined;
}
