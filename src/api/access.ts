import type { IncomingHttpHeaders } from "node:http";
import type {
  V1ResourceAttributes,
  V1SubjectAccessReview,
  V1TokenReview,
  V1UserInfo,
} from "@kubernetes/client-node";
import type { GroupAction } from "../engine/ports/steering.ts";
import { bearerIn } from "../http/bearer.ts";
import { isLoopback } from "../http/loopback.ts";
import { Problem } from "../http/problem.ts";
import type { KubeClient } from "../kube/client/client.ts";
import { AnswerCache } from "./answer-cache.ts";

const API_GROUP = "berth.dev";
export const TOKEN_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews";
const ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
const KUBERNETES_GROUPS: Readonly<Record<string, string>> = { pods: "", resourceclaims: "resource.k8s.io" };
const NAMELESS = "anonymous";
/** These belong to no namespace. */
const CLUSTER_WIDE: readonly Permission["resource"][] = ["pools", "queue", "maintenances"];

/** In RBAC's terms. Without a namespace it is for the whole cluster. */
export interface Permission {
  readonly verb: "list" | "get" | "watch" | "create" | "update" | "patch" | "delete" | GroupAction | "extend";
  /** `pods` and `resourceclaims` are Kubernetes' own. */
  readonly resource:
    | "groups"
    | "pools"
    | "capacity"
    | "holds"
    | "tenants"
    | "queue"
    | "maintenances"
    | "pods"
    | "resourceclaims";
  readonly namespace?: string;
  readonly name?: string;
}

export function isClusterWide(resource: Permission["resource"]): boolean {
  return CLUSTER_WIDE.includes(resource);
}

export interface Access {
  /** Gives the caller's name. Rejects with a `Problem` unless they are known and have the permission, if any. */
  check(headers: IncomingHttpHeaders, permission?: Permission): Promise<string>;
}

/** Like `check`, for where a refusal is an answer. */
export async function allows(
  access: Access,
  headers: IncomingHttpHeaders,
  permission: Permission,
): Promise<boolean> {
  try {
    await access.check(headers, permission);
    return true;
  } catch (error) {
    if (error instanceof Problem && error.status === 403) return false;
    throw error;
  }
}

/** A way to ask the API server who a bearer token belongs to, and what they may do. */
interface Reviewer {
  identify(token: string): Promise<V1UserInfo | undefined>;
  authorize(caller: { token: string; user: V1UserInfo }, wanted: V1ResourceAttributes): Promise<boolean>;
}

export function accessThrough({ identify, authorize }: Reviewer): Access {
  const users = new AnswerCache<V1UserInfo | undefined>();
  const verdicts = new AnswerCache<boolean>();
  return {
    async check(headers, permission) {
      const token = bearerToken(headers);
      const user = await users.get(token, () => identify(token));
      if (!user) throw new Problem(401, "the Kubernetes API server does not accept this token");
      const wanted = { group: KUBERNETES_GROUPS[permission?.resource ?? ""] ?? API_GROUP, ...permission };
      if (permission && !(await verdicts.get([user, wanted], () => authorize({ token, user }, wanted))))
        throw new Problem(403, `${user.username} may not ${inWords(permission)}`);
      return user.username ?? NAMELESS;
    },
  };
}

/** Asks as Berth, whose account must be allowed to create both kinds of review. */
export function kubernetesAccess(client: Pick<KubeClient, "post">): Access {
  return accessThrough({
    async identify(token) {
      const { status } = await review<V1TokenReview>(client, TOKEN_REVIEWS, { token });
      return status?.authenticated ? status.user : undefined;
    },
    async authorize({ user: { username, uid, groups, extra } }, resourceAttributes) {
      const spec = { user: username, uid, groups, extra, resourceAttributes };
      const { status } = await review<V1SubjectAccessReview>(client, ACCESS_REVIEWS, spec);
      return status?.allowed === true;
    },
  });
}

export function bearerToken(headers: IncomingHttpHeaders): string {
  const token = bearerIn(headers);
  if (!token) throw new Problem(401, "a Kubernetes bearer token is needed");
  return token;
}

export function review<T>(client: Pick<KubeClient, "post">, path: string, spec: object): Promise<T> {
  return client.post<T>(path, { spec }).catch(cannotAsk);
}

export function cannotAsk(cause: unknown): never {
  throw new Problem(503, "Berth cannot ask the Kubernetes API server about your access", { cause });
}

function inWords({ verb, resource, namespace, name }: Permission): string {
  const action = `${verb} ${resource}.${API_GROUP}`;
  if (isClusterWide(resource)) return name ? `${action} "${name}"` : action;
  return namespace ? `${action} in namespace "${namespace}"` : `${action} across all namespaces`;
}

/**
 * Trusts whoever can reach a loopback address, except a web page: one that has pointed its own name at
 * that address sends a foreign `Host`, and any other a foreign `Origin`.
 */
export function openAccess(listenHost: string): Access {
  if (!isLoopback(listenHost)) {
    throw new Error(
      `--auth none needs a loopback address, such as 127.0.0.1, and "${listenHost}" is not one`,
    );
  }
  return {
    async check({ host = "", origin }) {
      if (!isLoopback(host.replace(/:\d+$/, ""))) {
        throw new Problem(403, "with --auth none, the Host header must name a loopback address");
      }
      if (origin !== undefined && origin.replace(/^https?:/, "") !== `//${host}`) {
        throw new Problem(403, "with --auth none, requests from another Origin are refused");
      }
      return NAMELESS;
    },
  };
}
