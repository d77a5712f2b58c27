import type { V1Namespace, V1PodAffinityTerm, V1TopologySpreadConstraint } from "@kubernetes/client-node";
import { type Labels, labelOf, matches, type Selector } from "../../core/model/labels.ts";
import type { Lock, PodRules, PodTerm, Spread } from "../../core/model/specs.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import { labelSelector } from "../objects/selectors.ts";
import type { KubePod, Stored } from "../objects/wire.ts";

interface Namespace {
  readonly name: string;
  readonly uid: string;
  readonly labels: Labels;
  readonly terminating: boolean;
}

export const NAMESPACES: Source<Stored<V1Namespace>, Namespace> = {
  path: "/api/v1/namespaces",
  keep: ({ metadata: { name, uid, labels = {}, deletionTimestamp } }) => ({
    name,
    uid,
    labels,
    terminating: deletionTimestamp !== undefined,
  }),
};

/**
 * Nothing for a pod that has no such rules, which is how it comes to pay nothing for them.
 * @param disks locks on the disks that it mounts
 */
export function podRules(pod: KubePod, disks: readonly Lock[], lookup: Lookup): PodRules | undefined {
  const { podAffinity, podAntiAffinity } = pod.spec.affinity ?? {};
  const term = (stated: V1PodAffinityTerm): PodTerm => podTerm(stated, pod, lookup);
  const weighted = (affinity: typeof podAffinity, sign: 1 | -1): PodRules["repel"] =>
    (affinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ podAffinityTerm, weight }) => ({
      ...term(podAffinityTerm),
      weight: sign * weight,
    }));

  const rules: PodRules = {
    attract: (podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map(term),
    repel: [
      ...(podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((stated) => ({
        ...term(stated),
        weight: "required" as const,
      })),
      ...weighted(podAntiAffinity, 1),
      ...weighted(podAffinity, -1),
    ],
    spread: (pod.spec.topologySpreadConstraints ?? []).map((constraint) => spread(constraint, pod)),
    locks: [...hostPorts(pod), ...disks],
  };
  return Object.values(rules).some((list) => list.length > 0) ? rules : undefined;
}

/** The API server has already merged the term's `matchLabelKeys` into its selector. */
function podTerm(term: V1PodAffinityTerm, { metadata }: KubePod, lookup: Lookup): PodTerm {
  const { namespaces: named = [], namespaceSelector, topologyKey } = term;
  const rest = { selector: labelSelector(term.labelSelector), topologyKey };
  if (!namespaceSelector) return { namespaces: named.length > 0 ? named : [metadata.namespace], ...rest };
  const selector = labelSelector(namespaceSelector);
  if (selector.length === 0) return { namespaces: "all", ...rest };
  const selected = lookup.all(NAMESPACES).filter(({ labels }) => matches(selector, labels));
  return { namespaces: [...named, ...selected.map(({ name }) => name)], ...rest };
}

function spread(constraint: V1TopologySpreadConstraint, { metadata }: KubePod): Spread {
  const own: Selector = (constraint.matchLabelKeys ?? []).flatMap((key) => {
    const value = labelOf(metadata.labels ?? {}, key);
    return value === undefined ? [] : [{ key, operator: "In", values: [value] }];
  });
  return {
    namespaces: [metadata.namespace],
    selector: [...labelSelector(constraint.labelSelector), ...own],
    topologyKey: constraint.topologyKey,
    required: constraint.whenUnsatisfiable === "DoNotSchedule",
    maxSkew: constraint.maxSkew,
    minDomains: constraint.minDomains ?? 1,
    honourAffinity: constraint.nodeAffinityPolicy !== "Ignore",
    honourTaints: constraint.nodeTaintsPolicy === "Honor",
  };
}

function hostPorts({ spec }: KubePod): Lock[] {
  const sidecars = spec.initContainers?.filter(({ restartPolicy }) => restartPolicy === "Always") ?? [];
  return [...sidecars, ...spec.containers]
    .flatMap(({ ports = [] }) => ports)
    .filter(({ hostPort }) => hostPort)
    .map(({ protocol = "TCP", hostPort, hostIP }) => ({
      name: `${protocol}/${hostPort}`,
      part: hostIP === "0.0.0.0" ? undefined : hostIP,
    }));
}
