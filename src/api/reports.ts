import type { V1TokenReview } from "@kubernetes/client-node";
import type { FastifyRequest } from "fastify";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { Queue } from "../engine/ports/view.ts";
import { Problem } from "../http/problem.ts";
import { admitCallers, callerOf } from "../http/rate.ts";
import { atTheLeader, type Replicas } from "../http/replicas.ts";
import type { WrongTokenLimit } from "../http/wrong-tokens.ts";
import type { KubeClient } from "../kube/client/client.ts";
import { AUDIENCE } from "../kube/marks/coordination.ts";
import { MOST_REPORT_BYTES, REPORT_PATH, Report } from "../probe/report.ts";
import { bearerToken, review, TOKEN_REVIEWS } from "./access.ts";
import { AnswerCache } from "./answer-cache.ts";

/** For each pod, since any report may cost a commit. */
const MOST_REPORTS = 50;

const POD_UID = "authentication.kubernetes.io/pod-uid";

export interface ReportSources {
  readonly queue: Pick<Queue, "report">;
  readonly reviewer: Pick<KubeClient, "post">;
  readonly replicas: Replicas;
  readonly wrongTokens: WrongTokenLimit;
}

/** A report is about the pod that its token is bound to. Nothing that it says can name another. */
export const reportRoutes: FastifyPluginAsyncZod<ReportSources> = async (
  app,
  { queue, reviewer, replicas, wrongTokens },
) => {
  const pods = new AnswerCache<string | undefined>();

  async function podBoundTo(token: string): Promise<string | undefined> {
    const { status } = await review<V1TokenReview>(reviewer, TOKEN_REVIEWS, { token, audiences: [AUDIENCE] });
    // An authenticator that knows nothing of audiences would answer without one.
    const valid = status?.authenticated && status.audiences?.includes(AUDIENCE);
    return valid ? status.user?.extra?.[POD_UID]?.[0] : undefined;
  }

  async function podOf({ headers }: FastifyRequest): Promise<string> {
    const token = bearerToken(headers);
    const uid = await pods.get(token, () => podBoundTo(token));
    if (!uid) throw new Problem(401, `the token must be bound to a pod, and for the audience ${AUDIENCE}`);
    return uid;
  }

  const identify = (request: FastifyRequest) => wrongTokens.guard(request, () => podOf(request));
  app.addHook("onRequest", atTheLeader(replicas, identify));
  await admitCallers(app, MOST_REPORTS, identify);

  const schema = { body: Report, hide: true };
  app.post(REPORT_PATH, { schema, bodyLimit: MOST_REPORT_BYTES }, async (request) => {
    const reply = await queue.report(callerOf(request), request.body);
    if (!reply) throw new Problem(404, "Berth expects no reports from this pod");
    return reply;
  });
};
