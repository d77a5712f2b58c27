import { ensure, groupBy, sum } from "../base/collections.ts";
import type { Pod } from "../model/specs.ts";
import { backtrack, type Effort, type Finding } from "../packing/backtrack.ts";
import { lotsOf, outside, type Slice } from "../slices/slices.ts";
import type { Draft, Part } from "./draft.ts";
import { type Puzzle, puzzleOf, sumsSuffice } from "./kinds.ts";
import { Area, type Measure } from "./slice-area.ts";
import { hardestFirst, roomIn } from "./slice-fill.ts";

/** What it costs to try one choice of domains, for each pod and node. */
const STEPS_PER_TRY = 8;
/** A search always gets the steps for this many tries, so that size alone never stops it. */
const TRIES = 4;

/** One slice's choice of a domain. */
interface Turn {
  readonly slice: Slice;
  /** The turn of the slice that it is part of. */
  readonly outer: Turn | undefined;
  /** An earlier slice that nothing tells it apart from. Their domains are tried in only one order. */
  readonly twin: Turn | undefined;
  domain?: Area;
  position: number;
}

export function stepsForSlices(parts: readonly Part[]): number {
  return TRIES * stepsOfTry(parts);
}

/**
 * Tries each domain for each slice, as far as the counts allow.
 * @param place places the whole gang once each slice is confined to a domain, or else nothing
 */
export function searchSlices(
  draft: Draft,
  parts: readonly Part[],
  slices: readonly Slice[],
  place: (confined: readonly Part[]) => boolean,
  effort: Effort,
): Finding {
  const puzzle = puzzleOf(draft, parts);
  if (!puzzle) return "none";
  const kindsByRole = groupBy(puzzle.kinds, ({ pods }) => pods[0].role.key);
  const kindsOf = ({ pods }: Part): Puzzle["kinds"] => kindsByRole.get(pods[0]?.role.key ?? "") ?? [];
  const whole = new Area(
    parts.map((part) => ({ ...part, nodes: [...new Set(kindsOf(part).flatMap(({ nodes }) => nodes))] })),
  );
  const measure = cappedRoom(draft, puzzle, kindsOf);
  if (lotsOf(slices).some((lot) => whole.capacity(lot[0], measure) < lot.length)) return "none";

  const turns = turnsOf(slices, whole, puzzle);
  const loose = outside(
    slices,
    parts.flatMap(({ pods }) => pods),
  );
  const guests = new Map<Area, Slice[]>();
  const podsOf = (some: readonly Slice[]): Pod[] => some.flatMap(({ pods }) => pods);
  const holds = (domain: Area, some: readonly Slice[]): boolean => {
    const inside = domain.partsOf(podsOf(some));
    effort.stepsLeft -= sizeOf(inside);
    return inside.every((part) => measure(part) >= part.pods.length) && sumsSuffice(draft, inside);
  };
  let chosen = 0;
  function* moves(depth: number): Generator<void> {
    const turn = turns[depth];
    if (!turn) return;
    const domains = (turn.outer?.domain ?? whole).domainsFor(turn.slice);
    for (let position = turn.twin?.position ?? 0; effort.stepsLeft > 0; position++) {
      const domain = domains[position];
      if (!domain) return;
      const here = ensure(guests, domain, () => []);
      here.push(turn.slice);
      if (holds(domain, here)) {
        turn.domain = domain;
        turn.position = position;
        chosen++;
        yield;
        chosen--;
      }
      here.pop();
    }
  }
  const reached = (): boolean => {
    if (chosen < turns.length) return false;
    effort.stepsLeft -= stepsOfTry(parts);
    const confined = [...guests].flatMap(([domain, some]) =>
      domain.partsOf(podsOf(some.filter(({ inner }) => inner.length === 0))),
    );
    return place([...confined, ...whole.partsOf(loose)]);
  };
  return backtrack(moves, reached, effort);
}

function turnsOf(slices: readonly Slice[], whole: Area, { kinds }: Puzzle): Turn[] {
  const kindOf = new Map(kinds.flatMap(({ pods }, kind) => pods.map((pod) => [pod, kind] as const)));
  const turns: Turn[] = [];
  const add = (some: readonly Slice[], outer: Turn | undefined): void => {
    const last = new Map<string, Turn>();
    for (const slice of hardestFirst(some, whole).flat()) {
      const traits = `${slice.shape} ${slice.pods.map((pod) => kindOf.get(pod))}`;
      const turn = { slice, outer, twin: last.get(traits), position: 0 };
      last.set(traits, turn);
      turns.push(turn);
      add(slice.inner, turn);
    }
  };
  add(slices, undefined);
  return turns;
}

/** The room for a role's pods, less what a rule such as a host port's keeps from them all. */
function cappedRoom(draft: Draft, { caps }: Puzzle, kindsOf: (part: Part) => Puzzle["kinds"]): Measure {
  const room = roomIn(draft);
  return (part) => {
    const bounds = caps
      .filter((cap) => kindsOf(part).every(({ pods }) => cap.covers(pods[0])))
      .map((cap) =>
        sum(groupBy(part.nodes, cap.domain), ([domain, nodes]) =>
          Math.min(room({ ...part, nodes }), domain === undefined ? Infinity : cap.most(nodes[0])),
        ),
      );
    return Math.min(room(part), ...bounds);
  };
}

function stepsOfTry(parts: readonly Part[]): number {
  return STEPS_PER_TRY * sizeOf(parts);
}

function sizeOf(parts: readonly Part[]): number {
  return sum(parts, ({ pods, nodes }) => pods.length + nodes.length);
}
