import type { V1Container, V1PodTemplateSpec } from "@kubernetes/client-node";
import { poolTypeOf } from "../marks/pool-marks.ts";
import type { KubePod, Metadata, Wire } from "../objects/wire.ts";
import type { ScaleUpReport, ScaleUpState } from "./status.ts";

interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime: string;
}

export interface ProvisioningRequest {
  readonly metadata: Metadata & { namespace: string; creationTimestamp: string };
  readonly spec: { podSets: { podTemplateRef: { name: string }; count: number }[] };
  readonly status?: { conditions?: Condition[] };
}

/** After one of these the autoscaler does no more for a request. */
const FINAL = ["Failed", "CapacityRevoked", "BookingExpired"];

/** Earlier conditions stay on a request, so the first of these that it has decides. */
const MEANINGS: readonly (readonly [type: string, status: string, state: ScaleUpState])[] = [
  ["Failed", "True", "failed"],
  ["CapacityRevoked", "True", "failed"],
  ["BookingExpired", "True", "wanted"],
  ["Provisioned", "True", "in-progress"],
  ["Provisioned", "False", "refused"],
  ["Accepted", "True", "in-progress"],
];

export function reportOf({
  metadata,
  status,
}: ProvisioningRequest): ScaleUpReport & { readonly final: boolean } {
  const [state, condition] = meaningOf(status?.conditions ?? []);
  const at = Date.parse(condition?.lastTransitionTime ?? metadata.creationTimestamp);
  const { type = "", reason, message } = condition ?? {};
  const final = FINAL.includes(type);
  return { state, source: "provisioning-request", reason, message, since: at, updatedAt: at, final };
}

function meaningOf(conditions: readonly Condition[]): [ScaleUpState, Condition?] {
  for (const [type, status, state] of MEANINGS) {
    const condition = conditions.find((some) => some.type === type && some.status === status);
    // The autoscaler sees room that Berth has promised to others, and so adds nothing.
    if (condition) return [condition.reason === "CapacityIsFound" ? "wanted" : state, condition];
  }
  return ["wanted"];
}

/** Only what decides a pod's node. The rest can hold secrets, and a pool request would fit no node type. */
export function templateOf({ metadata, spec }: KubePod): Wire<V1PodTemplateSpec> {
  const { nodeSelector, affinity, tolerations, topologySpreadConstraints, hostNetwork, overhead } = spec;
  const { priorityClassName, runtimeClassName, resources, resourceClaims } = spec;
  return {
    metadata: { labels: metadata.labels },
    spec: {
      ...{ nodeSelector, affinity, tolerations, topologySpreadConstraints, hostNetwork, overhead },
      ...{ priorityClassName, runtimeClassName, resources, resourceClaims },
      containers: spec.containers.map(outline),
      initContainers: spec.initContainers?.map(outline),
      volumes: spec.volumes?.filter(({ persistentVolumeClaim }) => persistentVolumeClaim),
    },
  };
}

function outline({ name, image, ports, restartPolicy, resources }: Wire<V1Container>): Wire<V1Container> {
  const ofNode = (list: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(list).filter(([resource]) => !poolTypeOf(resource)));
  const [requests, limits] = [ofNode(resources?.requests), ofNode(resources?.limits)];
  return { name, image, ports, restartPolicy, resources: { requests, limits, claims: resources?.claims } };
}
