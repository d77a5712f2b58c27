import { Heap } from "../base/heap.ts";
import type { Pod } from "../model/specs.ts";
import type { Node } from "../timeline/booking.ts";
import type { Draft, Part } from "./draft.ts";
import { POLICY_RANGE } from "./node-policy.ts";

export interface Option {
  readonly node: Node;
  cost: number;
}

export const cheapestFirst = (a: Option, b: Option): number => a.cost - b.cost || a.node.slot - b.node.slot;

/** Gives each pod in turn its cheapest node. Exact for one role without pod rules. On failure, places nothing. */
export function placeGreedily(draft: Draft, parts: readonly Part[]): boolean {
  const placed =
    draft.rules.length === 0 ? parts.every((part) => fill(draft, part)) : takeTurns(draft, parts);
  if (!placed) draft.clear();
  return placed;
}

/** Without pod rules, a pod changes the cost of its own node alone, so a heap serves. */
function fill(draft: Draft, part: Part): boolean {
  const options: Option[] = [];
  for (const node of part.nodes) {
    const cost = draft.cost(part, node);
    if (cost < Infinity) options.push({ node, cost });
  }
  const heap = new Heap(cheapestFirst, options);
  for (const pod of part.pods) {
    const best = heap.pop();
    if (!best) return false;
    draft.place(part, pod, best.node);
    best.cost = draft.cost(part, best.node);
    if (best.cost < Infinity) heap.push(best);
  }
  return true;
}

/** One role's pods can open the way for another's, so a role that is stuck waits for its next turn. */
function takeTurns(draft: Draft, parts: readonly Part[]): boolean {
  const next = parts.map(() => 0);
  for (let progress = true; progress; ) {
    progress = false;
    parts.forEach((part, i) => {
      for (; next[i]! < part.pods.length; next[i]!++) {
        const pod = part.pods[next[i]!]!;
        const best = new Heap(cheapestFirst, optionsFor(draft, part, pod)).peek();
        if (!best) break;
        draft.place(part, pod, best.node);
        progress = true;
      }
    });
  }
  return parts.every((part, i) => next[i] === part.pods.length);
}

/** The part's nodes that have room for the pod and pass its pod rules. If none do, the draft is told why. */
export function optionsFor(draft: Draft, part: Part, pod: Pod): Option[] {
  const judges = draft.rules.map((rule) => rule.judge(pod));
  const options: Option[] = [];
  const refusals = new Map<string, number>();
  for (const node of part.nodes) {
    let cost = draft.cost(part, node);
    let cause = "full";
    for (let i = 0; i < judges.length && cost < Infinity; i++) {
      cost += POLICY_RANGE * judges[i]!(node);
      cause = draft.rules[i]!.name;
    }
    if (cost < Infinity) options.push({ node, cost });
    else refusals.set(cause, (refusals.get(cause) ?? 0) + 1);
  }
  if (options.length === 0) draft.refusals = refusals;
  return options;
}
