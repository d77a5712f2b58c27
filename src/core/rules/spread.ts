import { matchesAll } from "../model/node-terms.ts";
import type { Pod, Role, Spread } from "../model/specs.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import { selects } from "../timeline/neighbours.ts";
import { toleratesNode } from "../timeline/node-filter.ts";
import { allowIf, type Cap, DomainCount, type RoomOf, type RuleMaker, type Setting } from "./rule.ts";

/** Each pod already in a domain counts against it like a preference of middling weight. */
const SOFT_COST_PER_POD = 50;

/** One role's topology spread constraint, with its count in every domain that it covers. */
class Skew {
  readonly #constraint: Spread;
  readonly #role: Role;
  readonly #covered: ReadonlySet<Node>;
  readonly #count: DomainCount;

  constructor(constraint: Spread, role: Role, { view, timeline }: Setting) {
    const { required, honourAffinity, honourTaints, topologyKey } = constraint;
    const siblings = role.podRules!.spread.filter((other) => other.required === required);
    const covers = (node: Node): boolean =>
      siblings.every((other) => node.domain(other.topologyKey) !== undefined) &&
      (!honourAffinity || matchesAll(role.nodeRules.required, node.spec!)) &&
      (!honourTaints || toleratesNode(role.nodeRules, node.spec!));
    this.#constraint = constraint;
    this.#role = role;
    this.#covered = new Set(timeline.graph.nodes.filter(covers));
    this.#count = new DomainCount(topologyKey);
    for (const node of this.#covered) this.#count.add(node, 0);
    for (const booking of timeline.neighbours.selected(constraint)) {
      if (!booking.leaving && view.finds(booking) && view.meets(booking)) this.count(booking, 1);
    }
  }

  get required(): boolean {
    return this.#constraint.required;
  }

  /** In Kubernetes an empty selector counts no pods, though it matches the one being placed. */
  counts(pod: Pod): boolean {
    return this.#constraint.selector.length > 0 && selects(this.#constraint, pod);
  }

  count({ pod, node }: Assignment, sign: 1 | -1): void {
    if (this.counts(pod) && this.#covered.has(node)) this.#count.add(node, sign);
  }

  /** No domain can get further ahead than the skew allows of the one that has the least even when it is full. */
  cap(roomOf: RoomOf): Cap {
    const { maxSkew, minDomains, topologyKey } = this.#constraint;
    const room = roomOf((pod) => this.counts(pod));
    const full = new DomainCount(topologyKey);
    for (const node of this.#covered) full.add(node, room(node));
    let least = full.counts.size < minDomains ? 0 : Infinity;
    for (const node of this.#covered) least = Math.min(least, this.#count.near(node) + full.near(node));
    return {
      covers: (pod) => pod.role.key === this.#role.key && this.counts(pod),
      domain: (node) => (this.#covered.has(node) ? node.domain(topologyKey) : undefined),
      most: (node) => Math.max(0, least + maxSkew - this.#count.near(node)),
    };
  }

  judge(pod: Pod): (node: Node) => number {
    const { required, maxSkew, minDomains, topologyKey } = this.#constraint;
    const count = this.#count;
    const labelled = (node: Node): boolean => node.domain(topologyKey) !== undefined;
    if (!required) return (node) => SOFT_COST_PER_POD * (labelled(node) ? count.near(node) : count.total + 1);
    let least = count.counts.size < minDomains ? 0 : Infinity;
    for (const pods of count.counts.values()) least = Math.min(least, pods);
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
