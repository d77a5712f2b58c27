import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { Problem } from "../../http/problem.ts";
import { PROBLEMS } from "../../http/schemas.ts";
import { whyNone } from "../dispatch/decision.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import { cancel, type Submission, submit } from "../dispatch/life.ts";
import { askOf } from "../dispatch/live-job.ts";
import { MOST } from "../limits.ts";
import type { JobRecord, TokenRecord } from "../records.ts";
import { IdPath, JobBody, JobHeaders, JobsQuery } from "../requests.ts";
import { Decision, Job, JobDetail, JobList } from "../schemas.ts";
import { presentJob } from "./present.ts";
import { shareOf } from "./shares.ts";
import type { Sources } from "./sources.ts";
import { submissionOf } from "./submission.ts";

const SUBMIT = {
  operationId: "submitJob",
  summary: "Assigns a job to the best cluster, or lets it wait for one",
  description: "It needs a submit token or the admin's secret.",
  headers: JobHeaders,
  body: JobBody,
  response: { 201: Job, ...PROBLEMS },
};
const DRY_RUN = {
  operationId: "dryRun",
  summary: "Says where a job would go, and why. It changes nothing",
  description: "It needs a submit token or the admin's secret.",
  body: JobBody,
  response: { 200: Decision, ...PROBLEMS },
};
const LIST = {
  operationId: "listJobs",
  summary: "Lists a token's own jobs, or for the admin everyone's",
  description: "It needs a submit token or the admin's secret.",
  querystring: JobsQuery,
  response: { 200: JobList, ...PROBLEMS },
};
const GET = {
  operationId: "getJob",
  summary: "Shows a job, with its decisions",
  description:
    "It needs a submit token or the admin's secret. For a job that waits, the last decision is made now.",
  params: IdPath,
  response: { 200: JobDetail, ...PROBLEMS },
};
const CANCEL = {
  operationId: "cancelJob",
  summary: "Cancels a job at once or, if a cluster has accepted it, asks that cluster to",
  description: "It needs a submit token or the admin's secret.",
  params: IdPath,
  response: { 200: Job, ...PROBLEMS },
};

export const jobRoutes: FastifyPluginAsyncZod<Sources> = async (app, { hub, callers, readGang }) => {
  app.addHook("onRequest", callers.only("submitter"));
  const bodyLimit = MOST.submissionBytes;
  const share = shareOf(
    hub,
    ({ submitterDebts }) => submitterDebts,
    (request) => callers.submitter(request)?.name ?? null,
  );
  app.addHook("onRequest", share.beforeBody);
  /** Many can be let in before the first has been paid for, so each is checked again in its turn. */
  const inTurn = ({ submitterDebts, now }: Dispatcher, { submitter }: Submission): void =>
    submitterDebts.refuseIfOver(submitter, now);

  app.post("/jobs", { schema: SUBMIT, bodyLimit }, async (request, reply) => {
    const { body, headers } = request;
    share.afterBody(request);
    const submission = submissionOf(body, callers.submitter(request), readGang, headers["idempotency-key"]);
    const { key } = submission;
    const job = await hub.call(
      (dispatcher, earlier) => {
        inTurn(dispatcher, submission);
        return submit(dispatcher, submission, earlier);
      },
      key ? { key } : undefined,
    );
    return reply.code(201).send(presentJob(job));
  });

  app.post("/jobs/dry-run", { schema: DRY_RUN, bodyLimit }, async (request) => {
    share.afterBody(request);
    const job = submissionOf(request.body, callers.submitter(request), readGang);
    return hub.call((dispatcher) => {
      inTurn(dispatcher, job);
      return dispatcher.decide(askOf(job, job.terms, dispatcher.settings.selection));
    });
  });

  app.get("/jobs", { schema: LIST }, async (request) => {
    const filter = { ...request.query, submitter: callers.submitter(request)?.name };
    return { jobs: (await hub.read((store) => store.list(filter))).map(presentJob) };
  });

  app.get("/jobs/:id", { schema: GET }, async (request) => {
    const { id } = request.params;
    const token = callers.submitter(request);
    const [job, present] = await hub.call(
      (dispatcher, job) => [own(job, token), whyWaiting(dispatcher, id)] as const,
      { id },
    );
    const [contents, made] = await hub.read((store) =>
      Promise.all([store.contents([id]), store.decisions(id)]),
    );
    const { attributes = {}, selection } = contents.get(id)?.terms ?? {};
    return {
      ...presentJob(present ? { ...job, message: whyNone(present) } : job),
      attributes,
      selection: selection ? [...selection] : null,
      decisions: present ? [...made, present].slice(-MOST.decisionsPerJob) : made,
    };
  });

  app.delete("/jobs/:id", { schema: CANCEL }, async (request) => {
    const token = callers.submitter(request);
    return presentJob(
      await hub.call((dispatcher, job) => cancel(dispatcher, own(job, token)), request.params),
    );
  });
};

/** Another's job is as good as none. */
function own(job: JobRecord | undefined, token: TokenRecord | undefined): JobRecord {
  if (!job || (token && job.submitter !== token.name)) throw new Problem(404, "there is no such job");
  return job;
}

/** Tries that fail are not recorded, so the stored reasons may be old. */
function whyWaiting(dispatcher: Dispatcher, id: string): Decision | undefined {
  const job = dispatcher.jobs.get(id);
  if (
    job?.record.state !== "waiting" ||
    dispatcher.submitterDebts.isOver(job.record.submitter, dispatcher.now)
  )
    return undefined;
  const decision = dispatcher.decide(job.ask, job.backoffs);
  return decision.cluster === null ? decision : undefined;
}
