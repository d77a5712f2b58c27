import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { Problem } from "../../http/problem.ts";
import { PROBLEMS } from "../../http/schemas.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import { applyUpdate, type Work, workFor } from "../dispatch/life.ts";
import { report } from "../dispatch/registry.ts";
import type { Hub } from "../hub.ts";
import { MOST } from "../limits.ts";
import {
  ClusterJobPath,
  ClusterJobsQuery,
  NamePath,
  StateBody,
  StatusUpdateBody,
  TakeBody,
} from "../requests.ts";
import { Cluster, Job, JobList, Taken } from "../schemas.ts";
import { presentCluster, presentDelivery, presentJob } from "./present.ts";
import { shareOf } from "./shares.ts";
import type { Sources } from "./sources.ts";

// What a cluster does for itself.

const REPORT = {
  operationId: "reportState",
  summary: "Replaces the cluster's state",
  description: "It needs that cluster's secret.",
  params: NamePath,
  body: StateBody,
  response: { 200: Cluster, ...PROBLEMS },
};
const TAKE = {
  operationId: "takeJobs",
  summary: "Gives the jobs that the cluster has yet to start, stop or give up",
  description: "It needs that cluster's secret. Each job comes again until the cluster has reported on it.",
  params: NamePath,
  body: TakeBody,
  response: { 200: Taken, ...PROBLEMS },
};
const LIST = {
  operationId: "listClusterJobs",
  summary: "Lists the cluster's jobs, as the hub has them",
  description: "It needs that cluster's secret.",
  params: NamePath,
  querystring: ClusterJobsQuery,
  response: { 200: JobList, ...PROBLEMS },
};
const REPORT_JOB = {
  operationId: "reportJob",
  summary: "Accepts or declines a job, or says how it is doing",
  description:
    "It needs that cluster's secret. Start a job only after a 200 to `accepted`. A refusal is a 409.",
  params: ClusterJobPath,
  body: StatusUpdateBody,
  response: { 200: Job, ...PROBLEMS },
};

export const clusterRoutes: FastifyPluginAsyncZod<Sources> = async (app, { hub, callers }) => {
  // Each checks again when its turn comes: a body can be slow and a poll long, and the secret revoked meanwhile.
  app.addHook("onRequest", callers.only("cluster"));

  const share = shareOf(
    hub,
    ({ clusterDebts }) => clusterDebts,
    ({ params }) => (params as { name: string }).name,
  );
  app.addHook("onRequest", share.beforeBody);

  app.put("/clusters/:name/state", { schema: REPORT, bodyLimit: MOST.stateBytes }, (request) => {
    const { name } = request.params;
    share.afterBody(request);
    return hub.call((dispatcher) => {
      callers.cluster(request);
      report(dispatcher, name, request.body);
      return presentCluster(dispatcher, dispatcher.cluster(name));
    });
  });

  const bodyLimit = MOST.stateBytes + MOST.bodyBytes;
  app.post("/clusters/:name/take", { schema: TAKE, bodyLimit }, async (request, reply) => {
    const { name } = request.params;
    const { state, wait = 0, limit } = request.body;
    if (state && Buffer.byteLength(JSON.stringify(state)) > MOST.stateBytes)
      throw new Problem(413, `a state may take ${MOST.stateBytes} bytes`);
    if (state) share.afterBody(request);
    let unsaid = state;
    const look = (dispatcher: Dispatcher): Work => {
      callers.cluster(request);
      if (unsaid) report(dispatcher, name, unsaid);
      unsaid = undefined;
      dispatcher.line.advance();
      return workFor(dispatcher, name, limit);
    };
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), wait);
    reply.raw.once("close", () => over.abort());
    const { jobs, cancel, withdraw } = await poll(hub, name, look, over.signal).finally(() =>
      clearTimeout(timer),
    );
    const contents = await hub.read((store) => store.contents(jobs.map(({ id }) => id)));
    return {
      jobs: jobs.map((job) => presentDelivery(job, contents.get(job.id)!)),
      cancel: cancel.map(presentJob),
      withdraw: withdraw.map(presentJob),
    };
  });

  app.get("/clusters/:name/jobs", { schema: LIST }, async ({ params, query }) => ({
    jobs: (await hub.read((store) => store.list({ ...query, cluster: params.name }))).map(presentJob),
  }));

  app.put("/clusters/:name/jobs/:id", { schema: REPORT_JOB }, (request) => {
    const { name, id } = request.params;
    return hub.call(
      (dispatcher, job) => {
        callers.cluster(request);
        if (!job) throw new Problem(404, "there is no such job");
        return presentJob(applyUpdate(dispatcher, name, job, request.body));
      },
      { id },
    );
  });
};

/** Looks until there is work, or it is over. It listens before each look, so that no news falls between two. */
async function poll(
  hub: Hub,
  cluster: string,
  look: (dispatcher: Dispatcher) => Work,
  over: AbortSignal,
): Promise<Work> {
  let wake = (): void => {};
  const stop = hub.listen(cluster, () => wake());
  over.addEventListener("abort", () => wake());
  try {
    for (;;) {
      const news = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const work = await hub.call(look);
      if (Object.values(work).some((jobs) => jobs.length > 0) || over.aborted) return work;
      await news;
    }
  } finally {
    stop();
  }
}
