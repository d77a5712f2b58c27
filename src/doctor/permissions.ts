import { posix } from "node:path";
import { ADMISSION_SOURCES } from "../kube/admission/admit.ts";
import { CLAIM_OBJECTS, SLICE_OBJECTS } from "../kube/devices/api.ts";
import { DEVICE_CLASSES } from "../kube/devices/classes.ts";
import { CLAIM_TEMPLATES } from "../kube/devices/pod-devices.ts";
import { TAINT_RULES } from "../kube/devices/taint-rules.ts";
import { Kinds, type KnownKind } from "../kube/kinds/table.ts";
import { POD_GROUP_SOURCES, VOLCANO } from "../kube/marks/pod-groups.ts";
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
  /** Set if Berth can work without it: what is lost then, provided that the cluster serves this collection. */
  readonly dispensable?: { readonly path: string; readonly loss: string };
}

const FOLLOW = ["list", "watch"];

export function needsOf({ workloadKinds, webhook, provisioningRequests }: Setup): Need[] {
  const needs: Need[] = [];
  /** Resources are written as kubectl takes them: `jobs.batch`. */
  function need(
    purpose: string,
    verbs: string[],
    resources: string[],
    terms?: Pick<Need, "namespace" | "name" | "dispensable">,
  ) {
    for (const written of new Set(resources)) {
      const [resource = "", ...group] = written.split(".");
      for (const verb of verbs) needs.push({ verb, group: group.join("."), resource, ...terms, purpose });
    }
  }

  need("see the cluster", FOLLOW, ["pods", "nodes", "namespaces"]);
  need("keep to disruption budgets", FOLLOW, ["poddisruptionbudgets.policy"]);
  need("hear from autoscalers", FOLLOW, ["events"]);
  for (const kind of new Kinds(workloadKinds).all) {
    const { path, name, essential } = kind;
    const losing = (loss: string) => (essential ? undefined : { dispensable: { path, loss } });
    const unread = losing(`the pods of each ${name} go by their own marks`);
    need("read workloads", ["get", ...FOLLOW], [resourceOf(kind)], unread);
    for (const [resource, [verb, participle]] of patchesOf(kind))
      need(`${verb} workloads`, ["patch"], [resource], losing(`no ${name} can be ${participle}`));
    need("cancel workloads", ["delete"], [resourceOf(kind)], {
      dispensable: { path, loss: `no ${name} can be cancelled` },
    });
  }
  for (const { path, dispensable } of POD_GROUP_SOURCES) {
    const loss = "the sizes that they state are not seen";
    need(
      "learn a gang's size",
      FOLLOW,
      [resourceOf({ path })],
      dispensable ? { dispensable: { path, loss } } : {},
    );
  }
  need("tell operators to make their pods", ["patch"], [resourceOf(VOLCANO)], {
    dispensable: { path: VOLCANO.path, loss: "an operator that waits for their status makes no pods" },
  });
  need("place pods by their volumes", FOLLOW, VOLUME_SOURCES.map(resourceOf));
  need("know what admission adds to a pod", FOLLOW, ADMISSION_SOURCES.map(resourceOf));
  need("bind volumes", ["get", "patch"], ["persistentvolumes", "persistentvolumeclaims"]);
  const forClaims = { dispensable: { path: CLAIM_OBJECTS.path, loss: "no pod can have devices by a claim" } };
  const claims = resourceOf(CLAIM_OBJECTS);
  const stock = [SLICE_OBJECTS, DEVICE_CLASSES, CLAIM_OBJECTS, CLAIM_TEMPLATES];
  need("see devices", FOLLOW, stock.map(resourceOf), forClaims);
  for (const { path } of TAINT_RULES)
    need("see devices", FOLLOW, [resourceOf({ path })], {
      dispensable: { path, loss: "their taints are not seen" },
    });
  need("allocate devices", ["get", "create", "patch", "delete"], [claims], forClaims);
  need("allocate devices", ["patch"], [claims.replace(".", "/status.")], forClaims);
  need("allocate devices", ["update", "patch"], [claims.replace(".", "/binding.")], {
    dispensable: {
      path: CLAIM_OBJECTS.path,
      loss: "from Kubernetes 1.36 on, no pod can have devices by a claim",
    },
  });
  need("allocate devices", ["get"], ["pods"], {
    dispensable: {
      path: CLAIM_OBJECTS.path,
      loss: "no pod can have an extended resource from a DeviceClass",
    },
  });
  need("start pods", ["create"], ["pods/binding"]);
  need("say why pods wait", ["patch"], ["pods/status"]);
  need("say why pods wait", ["create"], ["events"]);
  need("preempt pods", ["create"], ["pods/eviction"]);
  need("undo a failed start", ["delete"], ["pods"]);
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
  // RBAC does not tell the versions of a resource apart.
  const keyOf = ({ verb, group, resource, dispensable }: Need): string =>
    `${verb} ${resource}.${group} ${dispensable?.path}`;
  return [...new Map(needs.map((some) => [keyOf(some), some])).values()];
}

/** What Berth patches to suspend or end a kind, and which of the two each patch does. */
function patchesOf(kind: KnownKind): Map<string, readonly [verb: string, participle: string]> {
  const { suspension, end, endedBy } = kind;
  const whole = resourceOf(kind);
  const patches = new Map<string, readonly [string, string]>();
  if (end) patches.set(endedBy ? whole.replace(".", `/${endedBy}.`) : whole, ["end", "ended"]);
  if (suspension)
    patches.set(whole, endedBy ? ["suspend", "suspended"] : ["suspend and end", "suspended or ended"]);
  return patches;
}

/** `/apis/batch/v1/jobs` is `jobs.batch`. */
function resourceOf({ path }: { readonly path: string }): string {
  const [, root, group] = path.split("/");
  const resource = posix.basename(path);
  return root === "api" ? resource : `${resource}.${group}`;
}
