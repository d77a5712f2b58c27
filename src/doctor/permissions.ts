import { posix } from "node:path";
import { ADMISSION_SOURCES } from "../kube/admission/admit.ts";
import type { KnownKind } from "../kube/kinds/table.ts";
import { BUILT_IN_KINDS } from "../kube/kinds/table.ts";
import { POD_GROUP_SOURCES } from "../kube/marks/pod-groups.ts";
import { VOLUME_SOURCES } from "../kube/volumes/sources.ts";
import type { Setup } from "./target.ts";

/** One thing that Berth must be allowed. With no namespace or name, for any. */
export interface Need {
  readonly verb: string;
  readonly group: string;
  /** Such as `pods` or `pods/binding`. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name?: string;
  /** Completes "Berth needs it to". */
  readonly purpose: string;
}

const FOLLOW = ["list", "watch"];

export function needsOf({ webhook, provisioningRequests }: Setup): Need[] {
  const needs: Need[] = [];
  /** Resources are written as kubectl takes them: `jobs.batch`. */
  function need(
    purpose: string,
    verbs: string[],
    resources: string[],
    only?: Pick<Need, "namespace" | "name">,
  ) {
    for (const written of new Set(resources)) {
      const [resource = "", ...group] = written.split(".");
      for (const verb of verbs) needs.push({ verb, group: group.join("."), resource, ...only, purpose });
    }
  }

  need("see the cluster", FOLLOW, ["pods", "nodes", "namespaces"]);
  need("keep to disruption budgets", FOLLOW, ["poddisruptionbudgets.policy"]);
  need("hear from autoscalers", FOLLOW, ["events"]);
  need("learn a gang's size", ["get", ...FOLLOW], BUILT_IN_KINDS.all.map(resourceOf));
  need("learn a gang's size", FOLLOW, POD_GROUP_SOURCES.map(resourceOf));
  need("place pods by their volumes", FOLLOW, VOLUME_SOURCES.map(resourceOf));
  need("know what admission adds to a pod", FOLLOW, ADMISSION_SOURCES.map(resourceOf));
  need("bind volumes", ["get", "patch"], ["persistentvolumes", "persistentvolumeclaims"]);
  need("start pods", ["create"], ["pods/binding"]);
  need("say why pods wait", ["patch"], ["pods/status"]);
  need("say why pods wait", ["create"], ["events"]);
  need("preempt pods", ["create"], ["pods/eviction"]);
  need("undo a failed start", ["delete"], ["pods"]);
  need("suspend a Job, and keep its retries", ["patch"], ["jobs.batch"]);
  need("end a workload at its time limit", ["patch"], BUILT_IN_KINDS.all.map(endedThrough));
  need("know its callers", ["create"], ["tokenreviews.authentication.k8s.io"]);
  need("know its callers", ["create"], ["subjectaccessreviews.authorization.k8s.io"]);
  if (webhook) {
    const configurations = "mutatingwebhookconfigurations.admissionregistration.k8s.io";
    need("register its webhook", ["patch"], [configurations], { name: webhook.name });
    need("open pods' gates", ["patch"], ["pods"]);
    if (webhook.secret) need("keep its certificate", ["get", "update"], ["secrets"], webhook.secret);
  }
  if (provisioningRequests) {
    need("ask for nodes", [...FOLLOW, "create", "delete"], ["provisioningrequests.autoscaling.x-k8s.io"]);
    need("ask for nodes", ["create", "delete"], ["podtemplates"]);
    need("ask for nodes", ["get"], ["pods"]);
  }
  return needs;
}

function endedThrough({ path, endedBy }: KnownKind): string {
  return resourceOf({ path }).replace(/^[^.]+/, (resource) =>
    endedBy ? `${resource}/${endedBy}` : resource,
  );
}

/** `/apis/batch/v1/jobs` is `jobs.batch`. */
function resourceOf({ path }: { readonly path: string }): string {
  const [, root, group] = path.split("/");
  const resource = posix.basename(path);
  return root === "api" ? resource : `${resource}.${group}`;
}
