import { matchesAll } from "../model/node-terms.ts";
import type { Pod, Role, Spread } from "../model/specs.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import type { Division } from "../timeline/division.ts";
import { divide } from "../timeline/division.ts";
import type { ResourceGraph } from "../timeline/graph.ts";
import { selects } from "../timeline/neighbours.ts";
import { toleratesNode } from "../timeline/node-filter.ts";
import {
  allowIf,
  type Cap,
  classAmong,
  DomainCount,
  type RoomOf,
  type RuleMaker,
  type Setting,
} from "./rule.ts";

/** Each pod already in a domain counts against it like a preference of middling weight. */
const SOFT_COST_PER_POD = 50;

/** The nodes whose pods a spread constraint counts. */
interface Coverage extends Division {
  readonly nodes: ReadonlySet<Node>;
}

export function coverageOf(constraint: Spread, role: Role, graph: ResourceGraph): Coverage {
  const { required, honourAffinity, honourTaints, topologyKey } = constraint;
  const keys = role.podRules!.spread.flatMap((other) =>
    other.required === required ? other.topologyKey : [],
  );
  const covers = (node: Node): boolean =>
    keys.every((key) => node.domain(key) !== undefined) &&
    (!honourAffinity || matchesAll(role.nodeRules.required, node.spec!)) &&
    (!honourTaints || toleratesNode(role.nodeRules, node.spec!));
  return graph.derived(
    `${topologyKey} ${keys} ${honourAffinity} ${honourTaints} ${role.nodeRulesKey}`,
    () => {
      const nodes = graph.nodes.filter(covers);
      return { ...divide(nodes, topologyKey), nodes: new Set(nodes) };
    },
  );
}

/** One role's topology spread constraint, with its count in every domain that it covers. */
class Skew {
  readonly #constraint: Spread;
  readonly #role: Role;
  readonly #graph: ResourceGraph;
  readonly #coverage: Coverage;
  readonly #count: DomainCount;

  constructor(constraint: Spread, role: Role, { view, timeline: { graph, neighbours } }: Setting) {
    this.#constraint = constraint;
    this.#role = role;
    this.#graph = graph;
    this.#coverage = coverageOf(constraint, role, graph);
    this.#count = new DomainCount(constraint.topologyKey, graph);
    for (const booking of neighbours.selected(constraint)) {
      if (!booking.leaving && view.finds(booking) && view.meets(booking)) this.count(booking, 1);
    }
  }

  classOf(node: Node): string {
    return this.#count.classOf(node);
  }

  get required(): boolean {
    return this.#constraint.required;
  }

  /** In Kubernetes an empty selector counts no pods, though it matches the one being placed. */
  counts(pod: Pod): boolean {
    return this.#constraint.selector.length > 0 && selects(this.#constraint, pod);
  }

  count({ pod, node }: Assignment, sign: 1 | -1): void {
    if (this.counts(pod) && this.#coverage.nodes.has(node)) this.#count.add(node, sign);
  }

  /** No domain can get further ahead than the skew allows of the one that has the least even when it is full. */
  cap(roomOf: RoomOf): Cap {
    const { maxSkew, minDomains, topologyKey } = this.#constraint;
    const { nodes, domains } = this.#coverage;
    const full = new DomainCount(topologyKey, this.#graph);
    for (const [domain, pods] of this.#count.counts) full.counts.set(domain, pods);
    for (const [node, room] of roomOf((pod) => this.counts(pod))) if (nodes.has(node)) full.add(node, room);
    const least = domains < minDomains ? 0 : full.least(domains);
    return {
      covers: (pod) => this.#binds(pod.role) && this.counts(pod),
      domain: (node) => (this.#coverage.nodes.has(node) ? node.domain(topologyKey) : undefined),
      most: (node) => Math.max(0, least + maxSkew - this.#count.near(node)),
    };
  }

  /** The roles of a gang often state the same constraints. */
  #binds(role: Role): boolean {
    const same = (other: Role): string => JSON.stringify([other.podRules?.spread, other.nodeRulesKey]);
    return role.key === this.#role.key || same(role) === same(this.#role);
  }

  judge(pod: Pod): (node: Node) => number {
    const { required, maxSkew, minDomains, topologyKey } = this.#constraint;
    const count = this.#count;
    const labelled = (node: Node): boolean => node.domain(topologyKey) !== undefined;
    if (!required) return (node) => SOFT_COST_PER_POD * (labelled(node) ? count.near(node) : count.total + 1);
    const { domains } = this.#coverage;
    const least = domains < minDomains ? 0 : count.least(domains);
    const most = least + maxSkew - Number(selects(this.#constraint, pod));
    return (node) => allowIf(labelled(node) && count.near(node) <= most);
  }
}

export const spread: RuleMaker = (setting) => {
  const byRole = new Map<string, Skew[]>();
  for (const { role } of setting.pods) {
    if (!role.podRules?.spread.length || byRole.has(role.key)) continue;
    byRole.set(
      role.key,
      role.podRules.spread.map((constraint) => new Skew(constraint, role, setting)),
    );
  }
  if (byRole.size === 0) return undefined;

  const all = [...byRole.values()].flat();
  return {
    name: "spread",
    classOf: (node) => classAmong(all, node),
    judge(pod) {
      const judges = byRole.get(pod.role.key)?.map((skew) => skew.judge(pod)) ?? [];
      return (node) => judges.reduce((cost, judge) => cost + judge(node), 0);
    },
    count(assignment, sign) {
      for (const skew of all) skew.count(assignment, sign);
    },
    outline(roomOf) {
      const required = all.filter((skew) => skew.required);
      return {
        trait: (pod) => required.map((skew) => skew.counts(pod)),
        ordered: required.length > 0,
        hope: (pod) => (node) =>
          (pod.role.podRules?.spread ?? []).every(
            ({ required, topologyKey }) => !required || node.domain(topologyKey) !== undefined,
          ),
        caps: required.map((skew) => skew.cap(roomOf)),
      };
    },
  };
};
