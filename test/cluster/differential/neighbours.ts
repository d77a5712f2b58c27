import type { V1LabelSelector, V1PodAffinityTerm, V1TopologySpreadConstraint } from "@kubernetes/client-node";
import { HOST, selectNodes, tolerateSome, ZONE } from "./nodes.ts";
import { NAMESPACES, type PodDraft, type Rule, type Rules, type World } from "./world.ts";

const APPS = ["web", "db"];
const TOPOLOGY_KEYS = [HOST, ZONE, "rack"];
/** Only terminating pods have this label. */
const LEAVING = { leaving: "true" };

type Side = "podAffinity" | "podAntiAffinity";
type Draw<T> = (world: World, pod: PodDraft) => Partial<T>;

function label({ metadata: { labels } }: PodDraft, world: World): void {
  labels.app = world.pick(APPS);
  if (world.chance(0.8)) labels.revision = world.pick(["1", "2"]);
}

function selector(world: World): V1LabelSelector | undefined {
  if (world.chance(0.1)) return world.pick([undefined, {}]);
  if (world.chance(0.6)) return { matchLabels: { app: world.pick(APPS) } };
  const operator = world.pick(["In", "NotIn", "Exists", "DoesNotExist"]);
  const values = operator.endsWith("In") ? world.some(APPS, 1, 2) : undefined;
  return { matchExpressions: [{ key: "app", operator, values }] };
}

function otherNamespaces(world: World): Partial<V1PodAffinityTerm> {
  return {
    namespaces: world.some(Object.keys(NAMESPACES), 0, 1),
    namespaceSelector: world.pick([
      undefined,
      {},
      ...["a", "b", "none"].map((team) => ({ matchLabels: { team } })),
    ]),
  };
}

function byRevision(world: World): Partial<V1PodAffinityTerm> {
  const labelSelector = { matchLabels: { app: world.pick(APPS) } };
  return { labelSelector, [world.pick(["matchLabelKeys", "mismatchLabelKeys"])]: ["revision"] };
}

function addTerm({ spec }: PodDraft, world: World, side: Side, fields: Partial<V1PodAffinityTerm>): void {
  const term = { labelSelector: selector(world), topologyKey: world.pick(TOPOLOGY_KEYS), ...fields };
  const terms = [...(spec.affinity?.[side]?.requiredDuringSchedulingIgnoredDuringExecution ?? []), term];
  spec.affinity = { ...spec.affinity, [side]: { requiredDuringSchedulingIgnoredDuringExecution: terms } };
}

export function addNeighbours(world: World): void {
  for (let i = 0; i < 48; i++) label(world.resident(), world);
  for (let i = 0; i < 12; i++) {
    const pod = world.resident({ terminating: true });
    label(pod, world);
    Object.assign(pod.metadata.labels, LEAVING);
  }
  // These keep away only pods that are labelled `noisy`, so they do not mask the other rules.
  for (let i = 0; i < 12; i++) {
    const pod = world.resident({ terminating: world.chance(0.2) });
    label(pod, world);
    addTerm(pod, world, "podAntiAffinity", {
      labelSelector: { matchExpressions: [{ key: "noisy", operator: "Exists" }] },
      matchLabelKeys: world.maybe(0.5, ["revision"]),
      ...(world.chance(0.5) && otherNamespaces(world)),
    });
  }
}

function term(side: Side, draw: Draw<V1PodAffinityTerm>, most = 1): Rule {
  return {
    refusal: side === "podAffinity" ? /match pod affinity rules/ : /match pod anti-affinity rules/,
    apply(pod, world) {
      label(pod, world);
      world.times(1, most, () => addTerm(pod, world, side, draw(world, pod)));
    },
  };
}

function spread(draw: Draw<V1TopologySpreadConstraint>): Rule {
  return {
    refusal: /topology spread constraints$/,
    apply(pod, world) {
      label(pod, world);
      pod.spec.topologySpreadConstraints = world.some(TOPOLOGY_KEYS, 1, 2).map((topologyKey) => ({
        topologyKey,
        maxSkew: world.pick([1, 1, 2]),
        whenUnsatisfiable: "DoNotSchedule",
        labelSelector: { matchLabels: { app: world.pick(APPS) } },
        ...draw(world, pod),
      }));
    },
  };
}

const policy = (world: World) => world.pick([undefined, "Honor", "Ignore"]);

export const NEIGHBOUR_RULES: Rules = {
  affinity: term("podAffinity", () => ({}), 2),
  "affinity, other namespaces": term("podAffinity", otherNamespaces, 2),
  "affinity, label keys": term("podAffinity", byRevision),
  "affinity, to itself": term("podAffinity", (world, { metadata }) => {
    // Either the first of its kind, or one more of a kind that runs.
    if (world.chance(0.6)) metadata.labels.app = metadata.name;
    return {
      labelSelector: { matchLabels: { app: metadata.labels.app! } },
      topologyKey: world.pick([ZONE, "rack"]),
    };
  }),
  "affinity, to terminating pods": term("podAffinity", () => ({ labelSelector: { matchLabels: LEAVING } })),
  "anti-affinity": term("podAntiAffinity", () => ({}), 2),
  "anti-affinity, other namespaces": term("podAntiAffinity", otherNamespaces),
  "anti-affinity, label keys": term("podAntiAffinity", byRevision),
  "anti-affinity, to terminating pods": term("podAntiAffinity", () => ({
    labelSelector: { matchLabels: LEAVING },
  })),
  "anti-affinity of running pods": {
    refusal: /existing pods anti-affinity rules/,
    apply(pod, world) {
      label(pod, world);
      pod.metadata.labels.noisy = "true";
    },
  },
  spread: spread((world) => ({
    labelSelector: selector(world),
    whenUnsatisfiable: world.pick(["DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"]),
  })),
  "spread, minDomains": spread((world) => ({ minDomains: world.int(2, 5), maxSkew: world.int(1, 4) })),
  "spread, matchLabelKeys": spread(() => ({ matchLabelKeys: ["revision"] })),
  "spread, node affinity policy": spread((world, pod) => {
    selectNodes(pod, world);
    return { nodeAffinityPolicy: policy(world) };
  }),
  "spread, node taints policy": spread((world, pod) => {
    tolerateSome(pod, world);
    return { nodeTaintsPolicy: policy(world) };
  }),
};
