import type { V1Affinity, V1ContainerPort, V1PodAffinityTerm, V1PodSpec } from "@kubernetes/client-node";
import { type Amounts, scaleAmounts, sumAmounts } from "../../core/model/amounts.ts";
import { type Labels, labelOf } from "../../core/model/labels.ts";
import type { Rank } from "../../core/model/ranks.ts";
import type { Shape } from "../../engine/ports/capacity.ts";
import type { Lookup } from "../cache/catalog.ts";
import { splitRequests } from "../marks/pool-marks.ts";
import type { KubePod } from "../objects/wire.ts";
import { translatePod } from "./pod.ts";
import { effectiveRequests } from "./requests.ts";
import { asPodAsks, type StatedClaim } from "./stated-claims.ts";

type Rules = "nodeSelector" | "tolerations" | "affinity" | "topologySpreadConstraints" | "restartPolicy";

export interface StatedContainer {
  readonly requests: Record<string, string>;
  /** Missing if they are not known. */
  readonly limits?: Record<string, string>;
  readonly kind?: "init" | "sidecar";
}

export interface StatedRole extends Pick<V1PodSpec, Rules | "priorityClassName" | "runtimeClassName"> {
  readonly count: number;
  readonly requests: Record<string, string>;
  /** How `requests` is made up, which matters only to a LimitRange. If missing, the pod is one container. */
  readonly containers?: readonly StatedContainer[];
  readonly labels?: Record<string, string>;
  readonly nodeFeatures?: readonly string[];
  readonly hostPorts?: Omit<V1ContainerPort, "containerPort">[];
  readonly volumeClaims?: string[];
  readonly resourceClaims?: readonly StatedClaim[];
  /** Widest first. */
  readonly slices?: readonly { readonly topology: string; readonly size: number }[];
  /** Roles that name the same one are numbered together, in their order. */
  readonly sequence?: string;
}

/** A job that does not exist yet, in Kubernetes' words. */
export interface StatedShape {
  readonly name: string;
  readonly roles: readonly StatedRole[];
  readonly requiredTopology?: string;
  readonly preferredTopology?: string;
  readonly groupResources?: Amounts;
  readonly require?: Labels;
}

/** Makes a pod of each role and reads it as any other, so that an answer about a shape holds for its job. */
export function translateShape(shape: StatedShape, namespace: string, cluster: Lookup): Shape {
  const roles = shape.roles.map(({ nodeFeatures, ...stated }, i) => {
    const { lookup, ...devices } = asPodAsks(stated, cluster);
    const pod = podOf({ ...stated, ...devices }, namespace);
    const units = splitRequests(effectiveRequests(pod)).ofPools;
    const { role: made, labels, volumes } = translatePod(pod, false, lookup);
    const { key, nodeRulesKey, ...spec } = made;
    const role = { ...spec, nodeRules: { ...spec.nodeRules, features: nodeFeatures } };
    // Nothing is to be made or bound for a job that does not exist.
    return {
      count: stated.count,
      role,
      rank: rankOf(stated, i),
      labels,
      units,
      volumes: volumes && { ...volumes, open: [] },
    };
  });
  const ofPods = roles.map(({ count, units }) => scaleAmounts(units, count));
  return {
    name: shape.name,
    roles,
    topology: { required: shape.requiredTopology, preferred: shape.preferredTopology },
    pools: sumAmounts([shape.groupResources ?? {}, ...ofPods]),
    require: shape.require ?? {},
  };
}

function rankOf({ slices = [], sequence }: StatedRole, position: number): Rank | undefined {
  if (slices.length === 0) return undefined;
  return {
    sequence: sequence ?? `role ${position}`,
    slices: slices.map(({ topology, size }) => ({ key: topology, size })),
  };
}

function podOf(role: StatedRole, namespace: string): KubePod {
  const {
    count,
    requests,
    containers,
    labels = {},
    hostPorts,
    volumeClaims,
    affinity,
    slices,
    sequence,
    ...rules
  } = role;
  const ports = hostPorts?.map((port) => ({ ...port, containerPort: port.hostPort! }));
  return {
    metadata: { uid: "", resourceVersion: "", name: "", namespace, labels },
    spec: {
      restartPolicy: "Never",
      ...rules,
      resourceClaims: rules.resourceClaims?.slice(),
      affinity: affinity && withLabelKeys(affinity, labels),
      containers: [{ name: "main", resources: { requests }, ports }],
      volumes: volumeClaims?.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
    },
  };
}

/** With each term's label keys merged into its selector, as the API server does for a real pod. */
export function withLabelKeys(stated: V1Affinity, labels: Labels): V1Affinity {
  const affinity = structuredClone(stated);
  const terms = [affinity.podAffinity, affinity.podAntiAffinity].flatMap((some): V1PodAffinityTerm[] => [
    ...(some?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
    ...(some?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map((it) => it.podAffinityTerm),
  ]);
  const own = (operator: string, keys: string[] = []) =>
    keys.flatMap((key) =>
      labelOf(labels, key) === undefined ? [] : { key, operator, values: [labels[key]!] },
    );
  for (const { labelSelector, matchLabelKeys, mismatchLabelKeys } of terms) {
    if (!labelSelector) continue;
    labelSelector.matchExpressions ??= [];
    labelSelector.matchExpressions.push(...own("In", matchLabelKeys), ...own("NotIn", mismatchLabelKeys));
  }
  return affinity;
}
