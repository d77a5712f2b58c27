import type { V1NodeSelectorRequirement, V1Toleration } from "@kubernetes/client-node";
import type { PodDraft, Rule, Rules, World } from "./world.ts";

export const HOST = "kubernetes.io/hostname";
export const ZONE = "topology.kubernetes.io/zone";
export const OLD_ZONE = "failure-domain.beta.kubernetes.io/zone";
export const REGION = "topology.kubernetes.io/region";
export const ZONES = ["a", "b", "c"];

const DRIVER_ZONES = [
  "topology.ebs.csi.aws.com/zone",
  "topology.gke.io/zone",
  "topology.cinder.csi.openstack.org/zone",
];
const LABELS = {
  [ZONE]: ZONES,
  rack: ["r1", "r2", "r3", "r4"],
  cores: ["4", "16", "064", "many"],
  disk: ["ssd", ""],
};
const TAINTS = {
  keys: ["gpu", "spot"],
  values: ["", "yes"],
  effects: ["NoSchedule", "NoExecute", "PreferNoSchedule"],
};
const NODES = 12;

export function addNodes(world: World): void {
  for (let i = 0; i < NODES; i++) {
    const name = world.name("node");
    const labels: Record<string, string> = { [HOST]: name };
    for (const [key, values] of Object.entries(LABELS))
      if (world.chance(0.8)) labels[key] = world.pick(values);
    for (const key of [OLD_ZONE, ...DRIVER_ZONES])
      if (labels[ZONE] && world.chance(0.6)) labels[key] = labels[ZONE];
    if (world.chance(0.5)) labels[REGION] = world.pick(["north", "south"]);
    const taints = world
      .some(TAINTS.keys, 0, 2)
      .map((key) => ({ key, value: world.pick(TAINTS.values), effect: world.pick(TAINTS.effects) }));
    const allocatable = {
      // One node is always full, and one always cordoned.
      pods: i === 0 ? "2" : "110",
      cpu: world.pick(["2", "3500m", "6"]),
      memory: world.pick(["6Gi", "8G", "12Gi"]),
      "ephemeral-storage": world.pick(["10Gi", "20G"]),
      "hugepages-2Mi": world.maybe(0.5, "8Mi"),
      "example.com/gpu": world.maybe(0.7, `${world.int(0, 4)}`),
    };
    const spec = { taints, unschedulable: i === 1 || world.chance(0.1) };
    world.add("/api/v1/nodes", {
      metadata: { name, labels },
      spec,
      status: { capacity: allocatable, allocatable },
    });
    world.nodes.push(name);
  }
  for (let i = 0; i < 2; i++) world.pod({ nodeName: world.nodes[0] });
}

const OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];

export function nodeRequirement(world: World, operator = world.pick(OPERATORS)): V1NodeSelectorRequirement {
  if (operator === "Gt" || operator === "Lt")
    return { key: "cores", operator, values: [world.pick(["4", "16", "64"])] };
  const [key, values] = world.pick(Object.entries(LABELS));
  return { key, operator, values: operator.endsWith("In") ? world.some(values, 1, 2) : undefined };
}

export function selectNodes(pod: PodDraft, world: World): void {
  const entries = world.some(Object.entries(LABELS), 1, world.pick([1, 1, 2]));
  pod.spec.nodeSelector = Object.fromEntries(entries.map(([key, values]) => [key, world.pick(values)]));
}

export function tolerateSome(pod: PodDraft, world: World): void {
  pod.spec.tolerations = world.times(0, 3, (): V1Toleration => {
    const effect = world.maybe(0.5, world.pick(TAINTS.effects));
    if (world.chance(0.5))
      return { operator: "Exists", key: world.maybe(0.8, world.pick(TAINTS.keys)), effect };
    return { key: world.pick(TAINTS.keys), value: world.pick(TAINTS.values), effect };
  });
}

const NOT_SELECTED = /Pod's node affinity\/selector|\[NodeAffinity\]/;

function affinity(terms: (world: World) => object[]): Rule {
  return {
    refusal: NOT_SELECTED,
    apply({ spec }, world) {
      const nodeAffinity = {
        requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms(world) },
      };
      spec.affinity = { ...spec.affinity, nodeAffinity };
    },
  };
}

export const NODE_RULES: Rules = {
  "node selector": { refusal: NOT_SELECTED, apply: selectNodes },
  ...Object.fromEntries(
    OPERATORS.map((operator) => [
      `node affinity, ${operator}`,
      affinity((world) => [{ matchExpressions: [nodeRequirement(world, operator)] }]),
    ]),
  ),
  "node affinity, several terms": affinity((world) =>
    world.times(1, 3, () => ({ matchExpressions: world.times(0, 3, () => nodeRequirement(world)) })),
  ),
  "node affinity, by name": affinity((world) =>
    world.times(1, 2, () => ({
      matchFields: [
        { key: "metadata.name", operator: world.pick(["In", "NotIn"]), values: [world.pick(world.nodes)] },
      ],
      matchExpressions: world.times(0, 1, () => nodeRequirement(world)),
    })),
  ),
  taints: { refusal: /untolerated taint/, apply: tolerateSome },
  cordons: {
    refusal: /were unschedulable/,
    apply({ spec }, world) {
      const keys = [...TAINTS.keys, ...world.times(0, 1, () => "node.kubernetes.io/unschedulable")];
      spec.tolerations = keys.map((key) => ({ key, operator: "Exists" }));
    },
  },
};
