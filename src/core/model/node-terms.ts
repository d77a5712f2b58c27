import { type Labels, matches, type Selector, satisfies } from "./labels.ts";

/** A node must match one of the terms. */
export type NodeChoice = readonly NodeTerm[];

export interface NodeTerm {
  readonly labels: Selector;
  /** Requirements on the node's name. */
  readonly name?: Selector;
}

interface Named {
  readonly name: string;
  readonly labels: Labels;
}

export function matchesAll(choices: readonly NodeChoice[] | undefined, node: Named): boolean {
  return choices?.every((terms) => terms.some((term) => matchesTerm(term, node))) ?? true;
}

export function matchesTerm({ labels, name }: NodeTerm, node: Named): boolean {
  return matches(labels, node.labels) && (name?.every((part) => satisfies(part, node.name)) ?? true);
}
