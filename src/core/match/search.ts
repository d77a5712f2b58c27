import { sum } from "../base/collections.ts";
import { backtrack, type Effort, type Finding } from "../packing/backtrack.ts";
import type { Load } from "../packing/loads.ts";
import { pack } from "../packing/pack.ts";
import type { Slice } from "../slices/slices.ts";
import type { Node } from "../timeline/booking.ts";
import type { Draft, Part } from "./draft.ts";
import { cheapestFirst, optionsFor, placeGreedily, placeOn } from "./greedy.ts";
import { type Kind, type Puzzle, puzzleOf, sumsSuffice } from "./kinds.ts";
import { isFillExact } from "./slice-fill.ts";
import { searchSlices, stepsForSlices } from "./slice-search.ts";

/** Shared by all the domains that one question tries. */
const SPARE_STEPS = 100_000;
/** Beyond those, a search always gets the steps to go straight to a placement, so that size alone never stops it. */
const STEPS_PER_KIND_AND_NODE = 100;
const STEPS_PER_POD_AND_NODE = 2;
/** With more kinds than this there is little to count, and a pod at a time does better. */
const MOST_KINDS_PACKED = 32;

/** For many questions about one gang: the steps of a few searches. */
export function budgetFor(kinds: number, nodes: number): Effort {
  return { stepsLeft: 2 * (SPARE_STEPS + STEPS_PER_KIND_AND_NODE * kinds * nodes) };
}

/** Finds a placement that the greedy pass has missed, or proves that there is none, or gives up. */
export class Search {
  gaveUp = false;
  readonly #effort: Effort = { stepsLeft: SPARE_STEPS };
  /** For the choice of slices' domains. Each choice that is tried draws on the other. */
  readonly #sliceEffort: Effort = { stepsLeft: SPARE_STEPS };
  readonly #draft: Draft;

  readonly #budget: Effort;

  /** @param budget is shared with other questions, and bounds all the steps that they take together */
  constructor(draft: Draft, budget: Effort = { stepsLeft: Infinity }) {
    this.#budget = budget;
    this.#draft = draft;
  }

  run(parts: readonly Part[]): boolean {
    const draft = this.#draft;
    const greedyIsExact = parts.length === 1 && (draft.local || parts[0]?.pods.length === 1);
    const puzzle = greedyIsExact ? undefined : puzzleOf(draft, parts);
    if (!puzzle) return false;
    // The greedy pass has the clearer account of what went wrong.
    const { refusals } = draft;
    const finding = placeGreedily(draft, puzzle.kinds)
      ? "found"
      : (this.#byCounts(puzzle) ?? this.#byPods(puzzle));
    draft.refusals = refusals;
    this.gaveUp ||= finding === "undecided";
    return finding === "found";
  }

  /** The same for a gang with slices, which `place` places once each has a domain. */
  runSliced(
    parts: readonly Part[],
    slices: readonly Slice[],
    place: (confined: readonly Part[]) => boolean,
  ): boolean {
    const draft = this.#draft;
    if (isFillExact(draft, parts, slices)) return false;
    const { refusals } = draft;
    const effort = this.#sliceEffort;
    const search = (): Finding => searchSlices(draft, parts, slices, place, effort);
    const finding = this.#granting(stepsForSlices(parts), search, effort);
    draft.refusals = refusals;
    this.gaveUp ||= finding === "undecided";
    return finding === "found";
  }

  /** Packs by counts, knowing of pod rules only their caps. Nothing if that does not settle the question. */
  #byCounts({ kinds, caps }: Puzzle): Finding | undefined {
    if (kinds.length > MOST_KINDS_PACKED) return undefined;
    const draft = this.#draft;
    const nodes = this.#bestFirst(kinds);
    const indexes = new Map(nodes.map((node, i) => [node, i]));
    const resources = [...new Set(kinds.flatMap(({ census }) => census.needs.map((need) => need.resource)))];
    const lots = kinds.map(({ pods, census, nodes: own }) => ({
      count: pods.length,
      size: [
        ...resources.map((resource) => census.needs.find((need) => need.resource === resource)?.amount ?? 0),
        ...caps.map((cap) => Number(cap.covers(pods[0]))),
      ],
      bins: new Set(own.flatMap((node) => indexes.get(node) ?? [])),
    }));
    const bins = nodes.map((node) => [
      ...resources.map((resource) => Math.max(0, draft.free(node, resource))),
      ...caps.map((cap) => (cap.domain(node) === undefined ? Infinity : cap.most(node))),
    ]);
    const steps = STEPS_PER_KIND_AND_NODE * kinds.length * nodes.length;
    const { finding, loads } = this.#granting(steps, () => pack(lots, bins, this.#effort));
    if (finding === "none") return finding;
    if (finding === "found" && this.#follow(kinds, nodes, loads)) return finding;
    return draft.rules.length === 0 ? "undecided" : undefined;
  }

  /** The kinds' nodes, by the cost to whichever kind likes each the most. */
  #bestFirst(kinds: readonly Kind[]): Node[] {
    const options = kinds.flatMap((kind) =>
      kind.nodes.map((node) => ({ node, cost: this.#draft.cost(kind, node) })),
    );
    return [...new Set(options.sort(cheapestFirst).map(({ node }) => node))];
  }

  /** Places the pods as packed, if the pod rules allow. One that they refuse may be let in after the others. */
  #follow(kinds: readonly Kind[], nodes: readonly Node[], loads: readonly Load[]): boolean {
    const draft = this.#draft;
    let waiting = kinds.flatMap((kind, k) => {
      const pods = [...kind.pods];
      return nodes.flatMap((node, n) =>
        pods.splice(0, loads[n]?.[k] ?? 0).map((pod) => ({ kind, pod, node })),
      );
    });
    for (let before = Infinity; waiting.length < before; ) {
      before = waiting.length;
      waiting = waiting.filter(({ kind, pod, node }) => !placeOn(draft, kind, pod, node));
    }
    const placed = waiting.length === 0 && draft.sound;
    if (!placed) draft.clear();
    return placed;
  }

  /** Tries each node for each pod, and where the order matters each kind for each turn. */
  #byPods({ kinds, bonds, ordered }: Puzzle): Finding {
    const draft = this.#draft;
    const effort = this.#effort;
    const turns = kinds.map((kind, id) => ({ kind, id, placed: 0 }));
    const pods = sum(kinds, (kind) => kind.pods.length);
    /** What has been placed. Many orders lead to the same, and it is tried only once. */
    const path: string[] = [];
    const deadEnds = new Set<string>();
    const position = (): string => {
      effort.stepsLeft -= path.length;
      return path.toSorted().join();
    };
    /** Whether the pods that must share the kind's node could still all be there. */
    const holdsMates = (kind: Kind, node: Node): boolean =>
      bonds.every(({ domain, mates }) => {
        if (domain(node) !== node || !mates.includes(kind)) return true;
        const rest = turns.filter((turn) => mates.includes(turn.kind));
        return sumsSuffice(
          draft,
          rest.map(({ kind, placed }) => ({ ...kind, pods: kind.pods.slice(placed), nodes: [node] })),
        );
      });
    function* moves(): Generator<void> {
      if (deadEnds.size > 0 && deadEnds.has(position())) return;
      for (const turn of turns) {
        const { kind, id } = turn;
        const pod = kind.pods[turn.placed];
        if (!pod) continue;
        effort.stepsLeft -= kind.nodes.length;
        for (const { node } of optionsFor(draft, kind, pod, true).sort(cheapestFirst)) {
          if (!holdsMates(kind, node)) continue;
          const { volumes = [], devices = [] } = draft.place(kind, pod, node);
          path.push(
            `${id} ${node.slot} ${[...volumes]} ${devices.flatMap((claim) => claim.devices.map((it) => it.id))}`,
          );
          turn.placed++;
          yield;
          turn.placed--;
          path.pop();
          draft.undo();
        }
        if (!ordered || effort.stepsLeft <= 0) break;
      }
      deadEnds.add(position());
    }
    const steps = STEPS_PER_POD_AND_NODE * sum(kinds, (kind) => kind.pods.length * kind.nodes.length);
    const finding = this.#granting(steps, () =>
      backtrack(moves, () => path.length === pods && draft.sound, effort),
    );
    if (finding !== "found") draft.clear();
    return finding;
  }

  /** Lets one search take some steps more. Those that it leaves are not saved up for the next. */
  #granting<T>(steps: number, search: () => T, effort = this.#effort): T {
    const spare = effort.stepsLeft;
    const granted = Math.max(0, Math.min(spare + steps, this.#budget.stepsLeft));
    effort.stepsLeft = granted;
    const result = search();
    this.#budget.stepsLeft -= granted - effort.stepsLeft;
    effort.stepsLeft = Math.max(0, Math.min(spare, effort.stepsLeft));
    return result;
  }
}
