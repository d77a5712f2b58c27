import type { Node } from "../timeline/booking.ts";
import type { Draft, Part } from "./draft.ts";
import { cheapestFirst, optionsFor } from "./greedy.ts";

/** Packing is NP-hard. Past this many pods, or nodes looked at, the greedy answer stands. */
const MOST_PODS = 64;
const MOST_STEPS = 100_000;

/** Backtracks through placements, for small gangs that the greedy pass could not place. */
export class Search {
  /** Shared by all the domains that one question tries. */
  #stepsLeft = MOST_STEPS;
  readonly #draft: Draft;

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  run(parts: readonly Part[]): boolean {
    const pods = parts.reduce((sum, part) => sum + part.pods.length, 0);
    const plain = this.#draft.rules.length === 0;
    const greedyIsExact = pods === 1 || (plain && parts.length === 1);
    if (greedyIsExact || pods > MOST_PODS || this.#stepsLeft <= 0 || !this.#sumsSuffice(parts)) return false;
    if (plain) return this.#pack(parts, pods);
    // The greedy pass has the clearer account of what went wrong.
    const { refusals } = this.#draft;
    const found = this.#arrange(
      parts,
      parts.map(() => 0),
    );
    this.#draft.refusals = refusals;
    return found;
  }

  #sumsSuffice(parts: readonly Part[]): boolean {
    const missing = new Map<number, number>();
    for (const { census, pods } of parts) {
      for (const { resource, amount } of census.needs) {
        missing.set(resource, (missing.get(resource) ?? 0) + amount * pods.length);
      }
    }
    const nodes = [...new Set(parts.flatMap((part) => part.nodes))];
    return [...missing].every(
      ([resource, amount]) =>
        nodes.reduce((sum, node) => sum + Math.max(0, this.#draft.free(node, resource)), 0) >= amount,
    );
  }

  /** Bin packing: order does not matter, and nodes with the same room are interchangeable. */
  #pack(all: readonly Part[], pods: number): boolean {
    const draft = this.#draft;
    // A role with as many nodes as the gang has pods always finds some untouched, so it needs no more.
    const parts = all.map((part) => ({
      ...part,
      nodes: part.nodes.filter((node) => draft.room(part, node) > 0).slice(0, pods),
    }));
    const resources = [...new Set(parts.flatMap((part) => part.census.needs.map((need) => need.resource)))];
    const takes = new Map<Node, string>();
    for (const [i, { nodes }] of parts.entries()) {
      for (const node of nodes) takes.set(node, `${takes.get(node) ?? ""}${i},`);
    }
    const likeness = (node: Node): string => takes.get(node)! + resources.map((r) => draft.free(node, r));

    const extend = (p: number, placed: number, firstNode: number): boolean => {
      const part = parts[p];
      if (!part) return true;
      if (placed === part.pods.length) return extend(p + 1, 0, 0);
      const tried = new Set<string>();
      for (let n = firstNode; n < part.nodes.length && this.#stepsLeft-- > 0; n++) {
        const node = part.nodes[n]!;
        if (draft.room(part, node) === 0 || tried.size === tried.add(likeness(node)).size) continue;
        draft.place(part, part.pods[placed]!, node);
        if (extend(p, placed + 1, n)) return true;
        draft.undo();
      }
      return false;
    };
    return extend(0, 0, 0);
  }

  /** With pod rules the order matters, so any role may go next, and no two nodes are known to be alike. */
  #arrange(parts: readonly Part[], next: number[]): boolean {
    const draft = this.#draft;
    if (parts.every((part, i) => next[i] === part.pods.length)) return true;
    for (const [i, part] of parts.entries()) {
      const pod = part.pods[next[i]!];
      if (!pod) continue;
      this.#stepsLeft -= part.nodes.length;
      for (const { node } of optionsFor(draft, part, pod).sort(cheapestFirst)) {
        if (this.#stepsLeft <= 0) return false;
        draft.place(part, pod, node);
        next[i]!++;
        if (this.#arrange(parts, next)) return true;
        next[i]!--;
        draft.undo();
      }
    }
    return false;
  }
}
