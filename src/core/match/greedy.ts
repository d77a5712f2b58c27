import { ensure, groupBy } from "../base/collections.ts";
import { Heap } from "../base/heap.ts";
import type { Pod } from "../model/specs.ts";
import type { Rule } from "../rules/rule.ts";
import { classAmong } from "../rules/rule.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import type { Draft, Part } from "./draft.ts";
import { POLICY_RANGE } from "./node-policy.ts";

export interface Option {
  readonly node: Node;
  cost: number;
  /** Its cost includes that of the rules which are asked last. */
  judged?: boolean;
}

type Judge = ReturnType<Rule["judge"]>;
type Classed = Rule & Required<Pick<Rule, "classOf">>;

export const cheapestFirst = (a: Option, b: Option): number => a.cost - b.cost || a.node.rank - b.node.rank;

/** Gives each pod in turn its cheapest node. Exact for one role without pod rules. On failure, places nothing. */
export function placeGreedily(draft: Draft, parts: readonly Part[]): boolean {
  return (
    draft.allOrNothing(() => takeTurns(draft, parts)) ||
    (draft.rules.some((rule) => rule.unmet) && draft.allOrNothing(() => keepInStep(draft, parts)))
  );
}

/** Each class of nodes is a heap, so a pod costs one look at each class and not at each node. Returns how far it got. */
function fillByClass(draft: Draft, part: Part, from: number): number {
  const classed = draft.rules.filter((rule): rule is Classed => !rule.local);
  const lastly = draft.rules.flatMap((rule) => (rule.local ? rule.judge(part.pods[0]!, false) : []));
  const options = part.nodes
    .map((node) => optionOf(draft, part, node))
    .filter((option) => option !== undefined);
  const heaps = new Map<string, Heap<Option>>();
  for (const [name, alike] of groupBy(options, ({ node }) => classAmong(classed, node)))
    heaps.set(name, new Heap(cheapestFirst, alike));

  for (let next = from; next < part.pods.length; next++) {
    const pod = part.pods[next]!;
    const judges = classed.map((rule) => rule.judge(pod, false));
    let best: (Option & { heap: Heap<Option> }) | undefined;
    for (const heap of heaps.values()) {
      const top = peekJudged(heap, lastly);
      if (!top) continue;
      const option = { node: top.node, cost: costWith(judges, top), heap };
      if (option.cost < Infinity && (!best || cheapestFirst(option, best) < 0)) best = option;
    }
    if (!best) return next;
    best.heap.pop();
    draft.place(part, pod, best.node);
    const again = optionOf(draft, part, best.node);
    if (again) ensure(heaps, classAmong(classed, best.node), () => new Heap(cheapestFirst)).push(again);
  }
  return part.pods.length;
}

/** The same for rules that have no classes, at the cost of a look at every node for every pod. */
function fillByNode(draft: Draft, part: Part, from: number): number {
  for (let next = from; next < part.pods.length; next++) {
    const pod = part.pods[next]!;
    const cheap = draft.rules.filter(({ dear }) => !dear);
    const lastly = draft.rules.flatMap((rule) => (rule.dear ? rule.judge(pod, false) : []));
    const best = peekJudged(new Heap(cheapestFirst, optionsFor(draft, part, pod, false, cheap)), lastly);
    if (!best) return next;
    draft.place(part, pod, best.node);
  }
  return part.pods.length;
}

function optionOf(draft: Draft, part: Part, node: Node): Option | undefined {
  const cost = draft.cost(part, node);
  return cost < Infinity ? { node, cost, judged: false } : undefined;
}

function costWith(judges: readonly Judge[], { node, cost }: Option): number {
  for (const judge of judges) if (cost < Infinity) cost += POLICY_RANGE * judge(node);
  return cost;
}

/** The cheapest option. The judges only add to a cost, so they are asked only about one that has come to the top. */
function peekJudged(heap: Heap<Option>, judges: readonly Judge[]): Option | undefined {
  for (let best = heap.peek(); best && !best.judged && judges.length > 0; best = heap.peek()) {
    heap.pop();
    best.cost = costWith(judges, best);
    best.judged = true;
    if (best.cost < Infinity) heap.push(best);
  }
  return heap.peek();
}

/** One role's pods can open the way for another's, so a role that is stuck waits for its next turn. */
function takeTurns(draft: Draft, parts: readonly Part[]): boolean {
  const fill = draft.rules.every(({ local, classOf }) => local || classOf) ? fillByClass : fillByNode;
  let turns = parts.map((part) => ({ part, placed: 0 }));
  for (let idle = 0; turns[0] && idle < turns.length; ) {
    const [{ part, placed: before }, ...others] = turns;
    const placed = fill(draft, part, before);
    const stuck = part.pods[placed];
    // Only a look at every node tells the draft why there is none.
    if (stuck && draft.rules.some(({ local, dear }) => !local || !dear)) optionsFor(draft, part, stuck);
    if (stuck && draft.local) return false;
    idle = placed > before ? Number(stuck !== undefined) : idle + 1;
    turns = stuck ? [...others, { part, placed }] : others;
  }
  return turns.length === 0;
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
