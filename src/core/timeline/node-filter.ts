import { grown } from "../base/change-log.ts";
import { matches } from "../model/labels.ts";
import { matchesAll, matchesTerm } from "../model/node-terms.ts";
import type { NodeRules, NodeSpec } from "../model/specs.ts";
import type { Taint } from "../model/taints.ts";
import { isTolerated } from "../model/taints.ts";
import type { ResourceGraph } from "./graph.ts";

/** What a node can be to a role, whatever runs on it. */
export const VERDICTS = [
  "gone",
  "outside",
  "excluded",
  "cordoned",
  "down",
  "taint",
  "selector",
  "feature",
  "driver",
  "volume",
  "open",
] as const;
type Verdict = (typeof VERDICTS)[number];
export const OPEN = VERDICTS.indexOf("open");

const CORDON: Taint = { key: "node.kubernetes.io/unschedulable", value: "", effect: "NoSchedule" };

/** The taints that Kubernetes puts on a node during an outage, each with the condition that it follows. */
export const OUTAGE_TAINTS: ReadonlyMap<string, string> = new Map([
  ["node.kubernetes.io/not-ready", "Ready"],
  ["node.kubernetes.io/unreachable", "Ready"],
  ["node.kubernetes.io/network-unavailable", "NetworkUnavailable"],
]);

/** Outweighs any one preference, whose weights go up to 100, as it does in kube-scheduler. */
const SOFT_TAINT_COST = 150;

/** Judges each node once for all roles with the same node rules, and again only when the node changes. */
export class NodeFilter {
  /** By slot: an index into `VERDICTS`. */
  verdicts = new Uint8Array();
  /** By slot: the verdict that a node would have, were it not expected to return. */
  lapses = new Uint8Array();
  /** By slot: how much the soft rules dislike the node. */
  costs = new Float64Array();
  #version = -1;
  readonly #graph: ResourceGraph;
  readonly #rules: NodeRules;

  constructor(graph: ResourceGraph, rules: NodeRules) {
    this.#graph = graph;
    this.#rules = rules;
  }

  refresh(): this {
    const { nodes, changes } = this.#graph;
    if (this.#version === changes.version) return this;
    this.verdicts = grown(this.verdicts, nodes.length);
    changes.replay(this.#version, nodes.length, (slot) => {
      const { spec } = nodes[slot]!;
      const verdict = VERDICTS.indexOf(this.#judge(spec));
      this.verdicts[slot] = spec?.returning ? VERDICTS.indexOf(this.#judge(recovered(spec))) : verdict;
      const lapse = verdict === this.verdicts[slot] ? 0 : verdict;
      if (lapse !== 0) this.lapses = grown(this.lapses, nodes.length);
      if (slot < this.lapses.length) this.lapses[slot] = lapse;
      const cost = spec && this.verdicts[slot] === OPEN ? softCost(this.#rules, spec) : 0;
      // Most roles have no soft rule, and then need no array.
      if (cost !== 0) this.costs = grown(this.costs, nodes.length);
      if (slot < this.costs.length) this.costs[slot] = cost;
    });
    this.#version = changes.version;
    return this;
  }

  #judge(node: NodeSpec | undefined): Verdict {
    if (!node || node.pool?.type !== this.#rules.pool) return "gone";
    if (node.excluded) return "excluded";
    // Whatever a pod tolerates, it would not start there, and its gang would be undone again and again.
    if (node.down) return "down";
    if (!node.pool && !matches(this.#graph.layout.scope, node.labels)) return "outside";
    if (node.pool && !matchesAll(this.#rules.required, node)) return "selector";
    if (node.cordoned && !isTolerated(CORDON, this.#rules.tolerations)) return "cordoned";
    if (!toleratesNode(this.#rules, node)) return "taint";
    if (!matchesAll(this.#rules.required, node)) return "selector";
    if (!hasAll(node.features, this.#rules.features)) return "feature";
    if (!hasAll(node.drivers, this.#rules.drivers)) return "driver";
    return matchesAll(this.#rules.reach, node) ? "open" : "volume";
  }
}

export function hasAll(present: readonly string[] = [], needed: readonly string[] = []): boolean {
  return needed.every((name) => present.includes(name));
}

function recovered(node: NodeSpec): NodeSpec {
  const taints = node.taints.filter(({ key }) => !OUTAGE_TAINTS.has(key));
  return { ...node, down: false, cordoned: node.cordoned && !node.pool, taints };
}

export function toleratesNode(rules: NodeRules, node: NodeSpec): boolean {
  return node.taints.every(
    (taint) => taint.effect === "PreferNoSchedule" || isTolerated(taint, rules.tolerations),
  );
}

function softCost(rules: NodeRules, node: NodeSpec): number {
  let cost = node.pool?.rank ?? 0;
  for (const taint of node.taints) {
    if (taint.effect === "PreferNoSchedule" && !isTolerated(taint, rules.tolerations))
      cost += SOFT_TAINT_COST;
  }
  for (const { term, weight } of rules.preferred ?? []) {
    if (matchesTerm(term, node)) cost -= weight;
  }
  return cost;
}
