import { type ChangeLog, grown } from "../base/change-log.ts";
import type { Node } from "./booking.ts";

/** Both by slot. */
interface Nodes {
  readonly nodes: readonly Node[];
  readonly ranks: Float64Array;
}

const NOBODY = -1;

/**
 * The nodes in order of some score, so that a question about the best few costs no look at the rest. It is a
 * tournament tree, and only nodes that have changed are scored again.
 */
export class Ranking {
  readonly #graph: Nodes;
  readonly #changes: ChangeLog;
  readonly #scoreOf: (node: Node) => number;
  /** By slot. */
  #scores = new Float64Array();
  /** Each place has the better slot of the two at twice its index. The second half has the entrants, by slot. */
  #winners = new Int32Array();
  /** The best slots so far, in order. They stay out of the tournament until some node changes. */
  #drawn: number[] = [];
  #version = -1;

  /** @param scoreOf is infinite for a node that is to be left out */
  constructor(graph: Nodes, changes: ChangeLog, scoreOf: (node: Node) => number) {
    this.#graph = graph;
    this.#changes = changes;
    this.#scoreOf = scoreOf;
  }

  scoreOf({ slot }: Node): number {
    return this.#scores[slot]!;
  }

  /** The lowest score first, and of equal ones the first by name. Nothing may change meanwhile. */
  *[Symbol.iterator](): Generator<Node, undefined> {
    if (this.#version !== this.#changes.version) this.#refresh();
    for (let i = 0; i < this.#drawn.length || this.#draw(); i++) yield this.#graph.nodes[this.#drawn[i]!]!;
  }

  #draw(): boolean {
    const best = this.#winners[1] ?? NOBODY;
    if (best === NOBODY) return false;
    this.#drawn.push(best);
    this.#withdraw(best);
    return true;
  }

  #refresh(): void {
    const { nodes } = this.#graph;
    if (this.#scores.length < nodes.length) {
      this.#scores = grown(this.#scores, nodes.length);
      this.#winners = new Int32Array(2 * this.#scores.length).fill(NOBODY);
      this.#version = -1;
    } else for (const slot of this.#drawn) this.#enter(slot);
    this.#drawn = [];
    this.#changes.replay(this.#version, nodes.length, (slot) => {
      const score = this.#scoreOf(nodes[slot]!);
      this.#scores[slot] = score;
      if (score === Infinity) this.#withdraw(slot);
      else this.#enter(slot);
    });
    this.#version = this.#changes.version;
  }

  #enter(slot: number): void {
    this.#replay(slot, slot);
  }

  #withdraw(slot: number): void {
    this.#replay(slot, NOBODY);
  }

  /** Plays the matches above a slot again, as far up as they can turn out otherwise. */
  #replay(slot: number, entrant: number): void {
    const winners = this.#winners;
    let winner = entrant;
    for (let place = this.#scores.length + slot; place > 0; place >>= 1) {
      if (winners[place] === winner && winner !== slot) return;
      winners[place] = winner;
      if (place > 1) winner = this.#better(winner, winners[place ^ 1]!);
    }
  }

  #better(a: number, b: number): number {
    if (a === NOBODY || b === NOBODY) return Math.max(a, b);
    const first = this.#scores[a]!;
    const second = this.#scores[b]!;
    if (first !== second) return first < second ? a : b;
    return this.#graph.ranks[a]! < this.#graph.ranks[b]! ? a : b;
  }
}
