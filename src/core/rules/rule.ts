import type { Pod } from "../model/specs.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import { divisionBy } from "../timeline/division.ts";
import type { ResourceGraph } from "../timeline/graph.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { View } from "../timeline/view.ts";

/** A rule about other pods, set up for one gang in one view. It treats the gang's own pods like any other. */
export interface Rule {
  /** The cause that a refusal is counted under. */
  readonly name: string;
  /** Says in words why it has just refused a node, where its name says too little. */
  cause?(pod: Pod, node: Node): string;
  /**
   * A pod that is placed changes its judgement of that pod's node alone, pods of one role are alike to it, and none
   * of its costs is negative.
   */
  readonly local?: boolean;
  /** It takes long to ask and none of its costs is negative, so it is asked only about a node that would be the best. */
  readonly dear?: boolean;
  /** Nodes of one class cost any pod the same, and a node changes its class only when a pod is placed on it. */
  readonly classOf?: (node: Node) => string;
  /**
   * The cost of each node for the next pod, in the weights of Kubernetes' preferences. Infinite to refuse.
   * @param trusting the pod may count on members that have yet to be placed
   */
  judge(pod: Pod, trusting: boolean): (node: Node) => number;
  /** Follows a pod that is placed, or taken back. The last placed is the first taken back. */
  count(assignment: Assignment, sign: 1 | -1): void;
  /** Whether a pod that was placed on trust still lacks its company. Missing if no pod can be. */
  readonly unmet?: () => boolean;
  /** Asked only once the greedy pass has failed, and while nothing is placed. */
  outline?(roomOf: RoomOf): Outline;
}

/** At most how many of the gang's pods of some description each node has room for. The other nodes have none. */
export type RoomOf = (covers: (pod: Pod) => boolean) => ReadonlyMap<Node, number>;

/** What a search may assume about a rule, so that it can count and need not try every placement. */
export interface Outline {
  /** Pods of one role are alike to the rule if this is the same. */
  readonly trait?: (pod: Pod) => unknown;
  /** The order in which pods are placed can decide whether they fit. */
  readonly ordered?: boolean;
  /** The nodes that the pod could ever get, if they are more than those that it could get first. */
  readonly hope?: (pod: Pod) => (node: Node) => boolean;
  readonly caps?: readonly Cap[];
  /** The pods of each must all be in one domain. */
  readonly bonds?: readonly Scope[];
}

/** Some of the gang's pods, and a division of the nodes. */
export interface Scope {
  covers(pod: Pod): boolean;
  /** Nothing for a node that is in no domain. */
  domain(node: Node): Node | string | undefined;
}

/** No domain can take more than so many of the pods. */
export interface Cap extends Scope {
  most(node: Node): number;
}

export interface Setting {
  readonly pods: readonly Pod[];
  readonly groupId: number | undefined;
  readonly banned: readonly string[];
  readonly view: View;
  readonly timeline: Timeline;
}

/** Gives no rule to a gang that has no use for it. */
export type RuleMaker = (setting: Setting) => Rule | undefined;

export function allowIf(allowed: boolean): number {
  return allowed ? 0 : Infinity;
}

/** The class of a node to a rule that is made of these parts. */
export function classAmong(parts: Iterable<{ classOf(node: Node): string }>, node: Node): string {
  let all = "";
  for (const part of parts) all += `${part.classOf(node)} `;
  return all;
}

/** Pods, counted by their nodes' value for one label. Nodes without the label are in no domain. */
export class DomainCount {
  readonly counts = new Map<string, number>();
  total = 0;
  readonly #key: string;
  readonly #graph: ResourceGraph;
  #perNode: boolean | undefined;

  constructor(key: string, graph: ResourceGraph) {
    this.#key = key;
    this.#graph = graph;
  }

  /** Nodes of one class have the same count, until a pod is placed on one of them. */
  classOf(node: Node): string {
    const domain = node.domain(this.#key);
    if (domain === undefined) return "-";
    this.#perNode ??= divisionBy(this.#graph, this.#key).perNode;
    return this.#perNode ? `${this.counts.get(domain) ?? 0}` : domain;
  }

  add(node: Node, pods: number): void {
    const domain = node.domain(this.#key);
    if (domain === undefined) return;
    this.counts.set(domain, (this.counts.get(domain) ?? 0) + pods);
    this.total += pods;
  }

  /** The lowest count of any of so many domains. */
  least(domains: number): number {
    if (this.counts.size < domains) return 0;
    let least = Infinity;
    for (const pods of this.counts.values()) least = Math.min(least, pods);
    return least;
  }

  near(node: Node): number {
    const domain = node.domain(this.#key);
    return domain === undefined ? 0 : (this.counts.get(domain) ?? 0);
  }
}
