import type { V1MutatingWebhook, V1MutatingWebhookConfiguration } from "@kubernetes/client-node";
import type { KubeClient } from "../client/client.ts";
import type { Kinds } from "../kinds/table.ts";
import { COORDINATION, OBSERVE } from "../marks/coordination.ts";
import { GROUP_RESOURCES, REQUEST_PREFIXES } from "../marks/pool-marks.ts";
import { ADMIT_PATH, AUTOSTART_PATH } from "./review.ts";

const CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/** How the API server reaches the listener. */
export type Route =
  | { readonly url: string }
  | { readonly service: { readonly namespace: string; readonly name: string; readonly port: number } };

export interface Registration {
  readonly name: string;
  readonly route: Route;
  readonly schedulerNames: readonly string[];
  readonly failurePolicy: "Fail" | "Ignore";
  readonly kinds: Kinds;
  /** Those whose new workloads are to wait without pods. */
  readonly autostartNamespaces: readonly string[];
}

/** Without a final slash. */
export function urlOf(route: Route): string {
  if ("url" in route) return route.url;
  const { name, namespace, port } = route.service;
  return `https://${name}.${namespace}.svc:${port}`;
}

/** Makes the configuration or mends it. If it is right already, the API server writes nothing. */
export async function register(client: KubeClient, registration: Registration, ca: string): Promise<void> {
  const path = `${CONFIGURATIONS}/${registration.name}?fieldManager=berth&force=true`;
  await client.patch(path, configurationFor(registration, ca), "apply");
}

function configurationFor(
  { name, route, schedulerNames, failurePolicy, kinds, autostartNamespaces }: Registration,
  ca: string,
): V1MutatingWebhookConfiguration {
  const clientConfigFor = (path: string): V1MutatingWebhook["clientConfig"] => ({
    ...("url" in route ? { url: route.url + path } : { service: { ...route.service, path } }),
    caBundle: Buffer.from(ca).toString("base64"),
  });
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name },
    webhooks: [
      {
        name: "pods.berth.dev",
        clientConfig: clientConfigFor(ADMIT_PATH),
        rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
        // The API server judges these itself, so no other pod depends on Berth being up.
        matchConditions: [
          { name: "berth-schedules-it", expression: namesOneOf(schedulerNames) },
          { name: "uses-pools-or-coordination", expression: NEEDS_WEBHOOK },
        ],
        failurePolicy,
        // Credentials that a later webhook gives the application must reach the probe too.
        reinvocationPolicy: "IfNeeded",
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
        timeoutSeconds: 10,
      },
      ...(autostartNamespaces.length > 0
        ? [workloadWebhook(clientConfigFor(AUTOSTART_PATH), kinds, autostartNamespaces)]
        : []),
    ],
  };
}

function workloadWebhook(
  clientConfig: V1MutatingWebhook["clientConfig"],
  kinds: Kinds,
  namespaces: readonly string[],
): V1MutatingWebhook {
  return {
    name: "workloads.berth.dev",
    clientConfig,
    rules: kinds.all
      .filter(({ suspension }) => suspension)
      .map(({ apiVersion, plural }) => {
        const [group = "", version = ""] = apiVersion.split("/");
        return { apiGroups: [group], apiVersions: [version], operations: ["CREATE"], resources: [plural] };
      }),
    namespaceSelector: {
      matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values: [...namespaces] }],
    },
    // While Berth is down a workload is made as it was written, and waits with its pods.
    failurePolicy: "Ignore",
    // A later webhook may be the one that sets `schedulerName`.
    reinvocationPolicy: "IfNeeded",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    timeoutSeconds: 3,
  };
}

// CEL. An expression that fails to evaluate refuses the pod, so none reads a field without `has`.

function namesOneOf(schedulerNames: readonly string[]): string {
  return `has(object.spec.schedulerName) && object.spec.schedulerName in ${JSON.stringify(schedulerNames)}`;
}

function markedIn(map: string): string {
  const cases = [
    `${JSON.stringify(GROUP_RESOURCES)} in ${map}`,
    `${JSON.stringify(OBSERVE)}.exists(k, k in ${map})`,
    `${JSON.stringify(COORDINATION)}.exists(k, k in ${map} && ${map}[k] != "independent")`,
  ];
  return `(has(${map}) && (${cases.join(" || ")}))`;
}

/** An extended resource cannot be requested without a limit. */
function requestedIn(list: string): string {
  const ofPool = REQUEST_PREFIXES.map((prefix) => `r.startsWith("${prefix}")`).join(" || ");
  const asks = `has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(r, ${ofPool})`;
  return `(has(${list}) && ${list}.exists(c, ${asks}))`;
}

const NEEDS_WEBHOOK = [
  markedIn("object.metadata.annotations"),
  markedIn("object.metadata.labels"),
  requestedIn("object.spec.containers"),
  requestedIn("object.spec.initContainers"),
].join(" || ");
