import { ensure, groupBy, type NonEmpty, sum } from "../base/collections.ts";
import type { Pod } from "../model/specs.ts";
import type { Cap, RoomOf, Scope } from "../rules/rule.ts";
import type { Node } from "../timeline/booking.ts";
import type { Draft, Part } from "./draft.ts";

/** Pods that no rule tells apart, and the nodes that they could ever get. */
export interface Kind extends Part {
  readonly pods: NonEmpty<Pod>;
}

/** A gang as a search sees it. */
export interface Puzzle {
  /** Those with the least room to spare come first, and those that must stay together come one after another. */
  readonly kinds: readonly Kind[];
  readonly caps: readonly Cap[];
  readonly bonds: readonly (Scope & { readonly mates: readonly Kind[] })[];
  /** The order in which pods are placed can decide whether they fit. */
  readonly ordered: boolean;
}

/** Sorts a gang's pods into kinds. Nothing if counting alone shows that they cannot all be placed. */
export function puzzleOf(draft: Draft, parts: readonly Part[]): Puzzle | undefined {
  if (!sumsSuffice(draft, parts)) return undefined;
  const outlines = draft.rules.map((rule) => ({ rule, ...rule.outline?.(roomIn(draft, parts)) }));
  const traitsOf = (pod: Pod): string => JSON.stringify(outlines.map(({ trait }) => trait?.(pod)));
  const kindOf = (part: Part, pods: NonEmpty<Pod>): Kind => {
    const hopes = outlines.map(({ rule, hope }) => {
      const judge = rule.judge(pods[0], true);
      return hope?.(pods[0]) ?? ((node: Node) => judge(node) < Infinity);
    });
    const open = (node: Node): boolean => draft.room(part, node) > 0 && hopes.every((hope) => hope(node));
    return { ...part, pods, nodes: part.nodes.filter(open) };
  };
  let kinds = parts.flatMap((part) =>
    Array.from(groupBy(part.pods, traitsOf).values(), (pods) => kindOf(part, pods)),
  );

  const bonds = outlines.flatMap(({ bonds = [] }) => bonds);
  for (const bond of bonds) kinds = withinBond(draft, kinds, bond);
  const caps = outlines.flatMap(({ caps = [] }) => caps);
  if (!hasRoom(draft, kinds) || caps.some((cap) => exceeds(draft, kinds, cap))) return undefined;

  const scarcestFirst = kinds
    .map((kind) => ({ kind, slack: roomOf(draft, kind) / kind.pods.length }))
    .sort((a, b) => a.slack - b.slack)
    .map(({ kind }) => kind);
  const bonded = bonds.map((bond) => ({ ...bond, mates: coveredBy(scarcestFirst, bond) }));
  const withMates = (kind: Kind): Kind[] => [
    kind,
    ...(bonded.find(({ mates }) => mates.includes(kind))?.mates ?? []),
  ];
  return {
    kinds: [...new Set(scarcestFirst.flatMap(withMates))],
    caps,
    bonds: bonded,
    ordered: outlines.some(({ ordered }) => ordered),
  };
}

function coveredBy(kinds: readonly Kind[], { covers }: Scope): Kind[] {
  return kinds.filter(({ pods }) => covers(pods[0]));
}

function roomOf(draft: Draft, part: Part): number {
  return sum(part.nodes, (node) => Math.min(part.pods.length, draft.room(part, node)));
}

function roomIn(draft: Draft, parts: readonly Part[]): RoomOf {
  return (covers) => {
    const rooms = new Map<Node, number>();
    for (const part of parts.filter(({ pods }) => pods.some(covers))) {
      for (const node of part.nodes) rooms.set(node, (rooms.get(node) ?? 0) + draft.room(part, node));
    }
    return rooms;
  };
}

function hasRoom(draft: Draft, parts: readonly Part[]): boolean {
  return parts.every((part) => roomOf(draft, part) >= part.pods.length) && sumsSuffice(draft, parts);
}

export function sumsSuffice(draft: Draft, parts: readonly Part[]): boolean {
  const wanted = new Map<number, number>();
  const nodes = new Set<Node>();
  for (const part of parts) {
    for (const node of part.nodes) nodes.add(node);
    for (const { resource, amount } of part.census.needs)
      wanted.set(resource, (wanted.get(resource) ?? 0) + amount * part.pods.length);
  }
  return [...wanted].every(
    ([resource, amount]) => sum(nodes, (node) => Math.max(0, draft.free(node, resource))) >= amount,
  );
}

/** Leaves the pods that must stay together only the domains that have room for them all. */
function withinBond(draft: Draft, kinds: readonly Kind[], bond: Scope): Kind[] {
  const byKind = new Map(coveredBy(kinds, bond).map((kind) => [kind, groupBy(kind.nodes, bond.domain)]));
  const verdicts = new Map<ReturnType<Scope["domain"]>, boolean>([[undefined, false]]);
  const holds = (node: Node): boolean => {
    const domain = bond.domain(node);
    const inside = (): Part[] =>
      Array.from(byKind, ([kind, nodes]) => ({ ...kind, nodes: nodes.get(domain) ?? [] }));
    return ensure(verdicts, domain, () => hasRoom(draft, inside()));
  };
  return kinds.map((kind) => (byKind.has(kind) ? { ...kind, nodes: kind.nodes.filter(holds) } : kind));
}

function exceeds(draft: Draft, kinds: readonly Kind[], cap: Cap): boolean {
  const covered = coveredBy(kinds, cap);
  const rooms = roomIn(draft, covered)(() => true);
  const domains = groupBy(new Set(covered.flatMap(({ nodes }) => nodes)), cap.domain);
  const taken = sum(domains, ([domain, nodes]) =>
    Math.min(
      sum(nodes, (node) => rooms.get(node) ?? 0),
      domain === undefined ? Infinity : cap.most(nodes[0]),
    ),
  );
  return taken < sum(covered, ({ pods }) => pods.length);
}
