import type { V1SelfSubjectAccessReview, V1SelfSubjectReview, V1UserInfo } from "@kubernetes/client-node";
import { Problem } from "../http/problem.ts";
import { ApiError, type KubeClient } from "../kube/client/client.ts";
import type { Connection } from "../kube/client/connection.ts";
import { type Access, accessThrough, cannotAsk } from "./access.ts";
import { AnswerCache } from "./answer-cache.ts";

const WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
const CAN_I = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

/** The same server, with nothing that would say who we are. A client certificate would outrank any token. */
export function withoutIdentity(connection: Connection): Connection {
  return {
    ...connection,
    async credentials(signal) {
      const { ca, refreshAt } = (await connection.credentials?.(signal)) ?? {};
      return { ca, refreshAt };
    },
  };
}

/**
 * Asks with the caller's own token, as `kubectl auth can-i` does, so Berth's account needs no right to create reviews.
 * @param client must be made `withoutIdentity`
 */
export function selfReviewedAccess(client: Pick<KubeClient, "postAs">): Access {
  const impostors = new AnswerCache<V1UserInfo | undefined>();
  const whoIs = (token: string): Promise<V1UserInfo | undefined> =>
    client.postAs<V1SelfSubjectReview>(token, WHO_AM_I, {}).then(
      ({ status }) => status?.userInfo,
      (error) => (error instanceof ApiError && error.status === 401 ? undefined : cannotAsk(error)),
    );

  return accessThrough({
    async identify(token) {
      // A proxy that adds credentials of its own would lend them to every caller.
      if (await impostors.get("", () => whoIs("not-a-token")))
        throw new Problem(
          503,
          "Berth cannot check tokens: its kubeconfig's server accepts any, as a proxy may",
        );
      return whoIs(token);
    },
    async authorize({ token }, resourceAttributes) {
      const { status } = await client
        .postAs<V1SelfSubjectAccessReview>(token, CAN_I, { spec: { resourceAttributes } })
        .catch(cannotAsk);
      return status?.allowed === true;
    },
  });
}
