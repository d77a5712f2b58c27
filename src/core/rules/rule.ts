import type { Pod } from "../model/specs.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { View } from "../timeline/view.ts";

/** A rule about other pods, set up for one gang in one view. It treats the gang's own pods like any other. */
export interface Rule {
  /** The cause that a refusal is counted under. */
  readonly name: string;
  /** The cost of each node for the next pod, in the weights of Kubernetes' preferences. Infinite to refuse. */
  judge(pod: Pod): (node: Node) => number;
  /** Follows a pod that is placed, or taken back. The last placed is the first taken back. */
  count(assignment: Assignment, sign: 1 | -1): void;
}

export interface Setting {
  readonly pods: readonly Pod[];
  readonly banned: readonly string[];
  readonly view: View;
  readonly timeline: Timeline;
}

/** Gives no rule to a gang that has no use for it. */
export type RuleMaker = (setting: Setting) => Rule | undefined;

export function allowIf(allowed: boolean): number {
  return allowed ? 0 : Infinity;
}

/** Pods, counted by their nodes' value for one label. Nodes without the label are in no domain. */
export class DomainCount {
  readonly counts = new Map<string, number>();
  total = 0;
  readonly #key: string;

  constructor(key: string) {
    this.#key = key;
  }

  add(node: Node, pods: number): void {
    const domain = node.domain(this.#key);
    if (domain === undefined) return;
    this.counts.set(domain, (this.counts.get(domain) ?? 0) + pods);
    this.total += pods;
  }

  near(node: Node): number {
    const domain = node.domain(this.#key);
    return domain === undefined ? 0 : (this.counts.get(domain) ?? 0);
  }
}
