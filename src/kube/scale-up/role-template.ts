import type {
  V1ContainerPort,
  V1LabelSelector,
  V1NodeSelector,
  V1NodeSelectorRequirement,
  V1NodeSelectorTerm,
  V1PodAffinityTerm,
  V1PodTemplateSpec,
  V1Toleration,
  V1TopologySpreadConstraint,
} from "@kubernetes/client-node";
import { type Amounts, formatAmount, isDevice, scaleAmounts, sumAmounts } from "../../core/model/amounts.ts";
import { IMPLIED_CLAIM } from "../../core/model/devices.ts";
import { MATCH_NOTHING, type Selector } from "../../core/model/labels.ts";
import type { NodeChoice, NodeTerm } from "../../core/model/node-terms.ts";
import type { Lock, Pod, PodTerm, Role, Spread } from "../../core/model/specs.ts";
import type { Toleration } from "../../core/model/taints.ts";
import type { Wire } from "../objects/wire.ts";
import type { TranslatedPod } from "../pods/pod.ts";

/** The template of a pod that does not exist yet, with all that its role requires of a node. */
export function templateOfPlaceholder({
  labels,
  role,
  statedClaims,
}: Pod & Pick<TranslatedPod, "statedClaims">): Wire<V1PodTemplateSpec> {
  const { tolerations, required = [], reach = [] } = role.nodeRules;
  const { attract = [], repel = [], spread = [], locks = [] } = role.podRules ?? {};
  const requests = Object.entries(requestsOfContainer(role))
    .filter(([name, amount]) => name !== "pods" && amount > 0)
    .map(([name, amount]) => [name, formatAmount(name, amount)] as const);
  // The API server demands a limit on whatever cannot be overcommitted.
  const limits = requests.filter(([name]) => isDevice(name) || name.startsWith("hugepages-"));
  const resources = { requests: Object.fromEntries(requests), limits: Object.fromEntries(limits) };
  const nodes = nodeSelector([...required, ...reach]);
  return {
    metadata: { labels },
    spec: {
      containers: [{ name: "main", image: "placeholder", resources, ports: locks.flatMap(hostPort) }],
      resourceClaims: statedClaims,
      tolerations: tolerations?.map(toleration),
      affinity: {
        nodeAffinity: nodes && { requiredDuringSchedulingIgnoredDuringExecution: nodes },
        podAffinity: podAffinity(attract),
        podAntiAffinity: podAffinity(repel.filter(({ weight }) => weight === "required")),
      },
      topologySpreadConstraints: spread.filter(({ required }) => required).map(spreadConstraint),
    },
  };
}

/** A role counts its claims' devices among its requests, and an autoscaler would add them again. */
function requestsOfContainer({ requests, claims = [] }: Role): Amounts {
  const implied = claims.find(({ name }) => name === IMPLIED_CLAIM)?.requests.flat() ?? [];
  return sumAmounts([
    requests,
    ...claims.map(({ least }) => scaleAmounts(least, -1)),
    ...implied.map(({ name, count }) => ({ [name]: Number(count) })),
  ]);
}

function toleration({ key, operator, value, effect }: Toleration): V1Toleration {
  return { key, operator: operator ?? (value === undefined ? "Exists" : "Equal"), value, effect };
}

/** A pod can state only one choice of terms, so several are multiplied out. */
function nodeSelector(choices: readonly NodeChoice[]): V1NodeSelector | undefined {
  if (choices.length === 0) return undefined;
  let ways: NodeTerm[][] = [[]];
  for (const choice of choices) {
    const possible = choice.filter(({ labels }) => labels !== MATCH_NOTHING);
    ways = ways.flatMap((way) => possible.map((term) => [...way, term]));
  }
  const terms = ways.map(
    (way): V1NodeSelectorTerm => ({
      matchExpressions: expressions(way.flatMap(({ labels }) => labels)),
      matchFields: expressions(way.flatMap(({ name = [] }) => name)),
    }),
  );
  // An empty term matches no node.
  return { nodeSelectorTerms: terms.length > 0 ? terms : [{}] };
}

function podAffinity(
  terms: readonly PodTerm[],
): { requiredDuringSchedulingIgnoredDuringExecution: V1PodAffinityTerm[] } | undefined {
  if (terms.length === 0) return undefined;
  return {
    requiredDuringSchedulingIgnoredDuringExecution: terms.map(({ namespaces, selector, topologyKey }) => ({
      ...(namespaces === "all" ? { namespaceSelector: {} } : { namespaces: [...namespaces] }),
      labelSelector: labelSelector(selector),
      topologyKey,
    })),
  };
}

function spreadConstraint(spread: Spread): V1TopologySpreadConstraint {
  const { topologyKey, selector, maxSkew, minDomains, honourAffinity, honourTaints } = spread;
  return {
    ...{ topologyKey, maxSkew, minDomains },
    labelSelector: labelSelector(selector),
    whenUnsatisfiable: "DoNotSchedule",
    nodeAffinityPolicy: honourAffinity ? "Honor" : "Ignore",
    nodeTaintsPolicy: honourTaints ? "Honor" : "Ignore",
  };
}

/** Other locks are on disks. */
function hostPort({ name, part: hostIP }: Lock): V1ContainerPort[] {
  const [, protocol, port] = /^(TCP|UDP|SCTP)\/(\d+)$/.exec(name) ?? [];
  return port ? [{ protocol, hostIP, hostPort: Number(port), containerPort: Number(port) }] : [];
}

/** A selector that is missing matches nothing. */
function labelSelector(selector: Selector): V1LabelSelector | undefined {
  const matchesNothing = selector.some((requirement) => MATCH_NOTHING.includes(requirement));
  return matchesNothing ? undefined : { matchExpressions: expressions(selector) };
}

function expressions(selector: Selector): V1NodeSelectorRequirement[] {
  return selector.map(({ key, operator, values }) => ({ key, operator, values: [...values] }));
}
