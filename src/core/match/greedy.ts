import { Heap } from "../base/heap.ts";
import type { Pod } from "../model/specs.ts";
import type { Rule } from "../rules/rule.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import type { Draft, Part } from "./draft.ts";
import { POLICY_RANGE } from "./node-policy.ts";

export interface Option {
  readonly node: Node;
  cost: number;
  /** Its cost includes that of the rules which are asked last. */
  judged?: boolean;
}

export const cheapestFirst = (a: Option, b: Option): number => a.cost - b.cost || a.node.rank - b.node.rank;

/** Gives each pod in turn its cheapest node. Exact for one role without pod rules. On failure, places nothing. */
export function placeGreedily(draft: Draft, parts: readonly Part[]): boolean {
  return (
    draft.allOrNothing(() =>
      draft.local ? parts.every((part) => fill(draft, part)) : takeTurns(draft, parts),
    ) ||
    (draft.rules.some((rule) => rule.unmet) && draft.allOrNothing(() => keepInStep(draft, parts)))
  );
}

/** Where a pod changes the cost of its own node alone, a heap serves. */
function fill(draft: Draft, part: Part): boolean {
  const judges = draft.rules.map((rule) => rule.judge(part.pods[0]!, false));
  const options: Option[] = [];
  for (const node of part.nodes) {
    const cost = draft.cost(part, node);
    if (cost < Infinity) options.push({ node, cost, judged: false });
  }
  const heap = new Heap(cheapestFirst, options);
  for (const pod of part.pods) {
    const best = popJudged(heap, judges);
    if (!best) return false;
    draft.place(part, pod, best.node);
    best.cost = draft.cost(part, best.node);
    best.judged = false;
    if (best.cost < Infinity) heap.push(best);
  }
  return true;
}

/** The cheapest option. The judges only add to a cost, so they are asked only about one that has come to the top. */
function popJudged(heap: Heap<Option>, judges: readonly ReturnType<Rule["judge"]>[]): Option | undefined {
  let best = heap.pop();
  for (; best && !best.judged && judges.length > 0; best = heap.pop()) {
    for (const judge of judges) if (best.cost < Infinity) best.cost += POLICY_RANGE * judge(best.node);
    best.judged = true;
    if (best.cost < Infinity) heap.push(best);
  }
  return best;
}

function cheapestFor(draft: Draft, part: Part, pod: Pod): Option | undefined {
  const cheap = draft.rules.filter(({ dear }) => !dear);
  const judges = draft.rules.flatMap((rule) => (rule.dear ? rule.judge(pod, false) : []));
  const best = popJudged(new Heap(cheapestFirst, optionsFor(draft, part, pod, false, cheap)), judges);
  // Only a look at every node tells the draft why there is none.
  return best || judges.length === 0 ? best : optionsFor(draft, part, pod)[0];
}

/** One role's pods can open the way for another's, so a role that is stuck waits for its next turn. */
function takeTurns(draft: Draft, parts: readonly Part[]): boolean {
  const next = parts.map(() => 0);
  for (let progress = true; progress; ) {
    progress = false;
    parts.forEach((part, i) => {
      for (; next[i]! < part.pods.length; next[i]!++) {
        const pod = part.pods[next[i]!]!;
        const best = cheapestFor(draft, part, pod);
        if (!best) break;
        draft.place(part, pod, best.node);
        progress = true;
      }
    });
  }
  return parts.every((part, i) => next[i] === part.pods.length);
}

/**
 * For roles that each need the other near. They advance in proportion, so that none runs out of company, and
 * when all are stuck one pod goes ahead on trust.
 */
function keepInStep(draft: Draft, parts: readonly Part[]): boolean {
  const turns = parts.map((part) => ({ part, placed: 0 }));
  const advance = (turn: (typeof turns)[number], trusting: boolean): boolean => {
    const { part } = turn;
    const pod = part.pods[turn.placed];
    if (!pod) return false;
    const leavesRoom = ({ node }: Option): boolean => {
      draft.place(part, pod, node);
      const left = parts.some((other) => other !== part && draft.room(other, node) > 0);
      draft.undo();
      return left;
    };
    const options = optionsFor(draft, part, pod, trusting).sort(cheapestFirst);
    const best = (trusting ? options.find(leavesRoom) : undefined) ?? options[0];
    if (!best) return false;
    draft.place(part, pod, best.node);
    turn.placed++;
    return true;
  };
  while (turns.some((turn) => advance(turn, false)) || turns.some((turn) => advance(turn, true)))
    turns.sort((a, b) => a.placed / a.part.pods.length - b.placed / b.part.pods.length);
  return turns.every((turn) => turn.placed === turn.part.pods.length) && draft.sound;
}

/** Places the pod on that node if it may go there. Whoever places a gang so must then see that the draft is sound. */
export function placeOn(
  draft: Draft,
  part: Part,
  pod: Pod,
  node: Node,
  had?: Assignment["devices"],
): boolean {
  const allowed = optionsFor(draft, { ...part, nodes: [node] }, pod, true).length > 0;
  if (allowed) draft.place(part, pod, node, had);
  return allowed;
}

/** The part's nodes that have room for the pod and pass its pod rules. If none do, the draft is told why. */
export function optionsFor(
  draft: Draft,
  part: Part,
  pod: Pod,
  trusting = false,
  rules = draft.rules,
): Option[] {
  const judges = rules.map((rule) => rule.judge(pod, trusting));
  const options: Option[] = [];
  const refusals = new Map<string, number>();
  for (const node of part.nodes) {
    let cost = draft.cost(part, node);
    let cause = "full";
    for (let i = 0; i < judges.length && cost < Infinity; i++) {
      cost += POLICY_RANGE * judges[i]!(node);
      const rule = rules[i]!;
      if (cost === Infinity) cause = rule.cause?.(pod, node) ?? rule.name;
    }
    if (cost < Infinity) options.push({ node, cost });
    else refusals.set(cause, (refusals.get(cause) ?? 0) + 1);
  }
  if (options.length === 0) draft.refusals = refusals;
  return options;
}
