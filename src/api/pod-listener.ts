import type { Server } from "node:https";
import { type FastifyBaseLogger, type FastifyInstance, fastify } from "fastify";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { MINUTE } from "../core/base/duration.ts";
import { commonOptions, useCommonHandlers } from "../http/conventions.ts";
import { Problem } from "../http/problem.ts";
import type { AutostartTerms } from "../kube/webhook/autostart.ts";
import type { Injection } from "../kube/webhook/mutate.ts";
import {
  ADMIT_PATH,
  AdmissionReview,
  AUTOSTART_PATH,
  answer,
  answerForWorkload,
  WorkloadReview,
} from "../kube/webhook/review.ts";
import { type ReportSources, reportRoutes } from "./reports.ts";

/** The API server takes objects of up to 3 MiB. */
const MOST_REVIEW_BYTES = 4 * 1024 * 1024;

interface Sources extends ReportSources {
  injection(): Injection;
  readonly autostart: AutostartTerms;
}

/** The webhook and the probes' reports, over TLS. Handshakes fail until its server is given a certificate. */
export function createPodListener({
  log,
  ...sources
}: Sources & { log: FastifyBaseLogger }): FastifyInstance<Server> {
  const app = fastify({ ...commonOptions(log), https: {}, requestTimeout: MINUTE });
  useCommonHandlers(app);
  app.register(admissionRoutes, sources);
  app.register(reportRoutes, sources);
  return app;
}

/** It is open to all, since it changes nothing and tells only what any pod's spec shows. */
const admissionRoutes: FastifyPluginAsyncZod<Sources> = async (app, { injection, autostart }) => {
  app.post(
    ADMIT_PATH,
    { schema: { body: AdmissionReview }, bodyLimit: MOST_REVIEW_BYTES },
    async ({ body }) => {
      const offered = injection();
      try {
        return answer(body, offered);
      } catch (error) {
        // The pod is taken on trust as one that the API server has decoded, but anyone can send one.
        throw new Problem(400, `Berth cannot read this pod: ${(error as Error).message}`);
      }
    },
  );
  app.post(
    AUTOSTART_PATH,
    { schema: { body: WorkloadReview }, bodyLimit: MOST_REVIEW_BYTES },
    async ({ body }) => {
      try {
        return answerForWorkload(body, autostart);
      } catch (error) {
        throw new Problem(400, `Berth cannot read this workload: ${(error as Error).message}`);
      }
    },
  );
};
