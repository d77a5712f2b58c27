import { type ChangeLog, grown } from "../base/change-log.ts";
import { Heap } from "../base/heap.ts";
import type { Node } from "./booking.ts";

/** Both by slot. */
interface Nodes {
  readonly nodes: readonly Node[];
  readonly ranks: Float64Array;
}

/**
 * The nodes in order of some score, so that a question about the best few costs no look at the rest. It is a heap
 * that knows where each node is, and only nodes that have changed are scored again.
 */
export class Ranking {
  readonly #graph: Nodes;
  readonly #changes: ChangeLog;
  readonly #scoreOf: (node: Node) => number;
  /** By slot. */
  #scores = new Float64Array();
  #places = new Int32Array();
  /** Slots. */
  #heap = new Int32Array();
  #size = 0;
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
    this.#refresh();
    const heap = this.#heap;
    const next = new Heap<number>((a, b) => this.#compare(heap[a]!, heap[b]!));
    for (let place: number | undefined = 0; place !== undefined; place = next.pop()) {
      if (place >= this.#size || this.#scores[heap[place]!] === Infinity) return;
      yield this.#graph.nodes[heap[place]!]!;
      for (let child = 2 * place + 1; child <= 2 * place + 2 && child < this.#size; child++) next.push(child);
    }
  }

  #refresh(): void {
    const { length } = this.#graph.nodes;
    this.#scores = grown(this.#scores, length);
    this.#places = grown(this.#places, length);
    this.#heap = grown(this.#heap, length);
    for (; this.#size < length; this.#size++) {
      this.#scores[this.#size] = Infinity;
      this.#put(this.#size, this.#size);
    }
    this.#changes.replay(this.#version, length, (slot) => {
      const score = this.#scoreOf(this.#graph.nodes[slot]!);
      if (score === this.#scores[slot]) return;
      this.#scores[slot] = score;
      this.#sift(slot);
    });
    this.#version = this.#changes.version;
  }

  #sift(slot: number): void {
    const heap = this.#heap;
    let place = this.#places[slot]!;
    for (let up = (place - 1) >> 1; place > 0 && this.#compare(slot, heap[up]!) < 0; up = (place - 1) >> 1) {
      this.#put(heap[up]!, place);
      place = up;
    }
    for (let down = 2 * place + 1; down < this.#size; down = 2 * place + 1) {
      if (down + 1 < this.#size && this.#compare(heap[down + 1]!, heap[down]!) < 0) down++;
      if (this.#compare(heap[down]!, slot) >= 0) break;
      this.#put(heap[down]!, place);
      place = down;
    }
    this.#put(slot, place);
  }

  #put(slot: number, place: number): void {
    this.#heap[place] = slot;
    this.#places[slot] = place;
  }

  #compare(a: number, b: number): number {
    const first = this.#scores[a]!;
    const second = this.#scores[b]!;
    if (first !== second) return first < second ? -1 : 1;
    return first === Infinity ? 0 : this.#graph.ranks[a]! - this.#graph.ranks[b]!;
  }
}
