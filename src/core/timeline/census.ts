import { type ChangeLog, grown } from "../base/change-log.ts";
import type { Need, Node } from "./booking.ts";
import type { ResourceGraph } from "./graph.ts";
import { type NodeFilter, OPEN, VERDICTS } from "./node-filter.ts";

/** Why nodes were refused: a filter's verdict, a rule, or `lack:` and a resource. With how many nodes. */
export type Refusals = ReadonlyMap<string, number>;

/** What a census reads of the room that keeps it. */
interface FreeAmounts {
  readonly graph: ResourceGraph;
  readonly changes: ChangeLog;
  /** What each node has free of one resource, by slot. */
  column(resource: number): Float64Array;
}

const MOST_PER_NODE = 0x7fff;

/**
 * How many pods of one role fit on each node of a room, and why the other nodes take none.
 * Only nodes that have changed are counted again, so a shape that does not fit costs almost nothing.
 */
export class Census {
  /** Pods that fit, on all nodes together. */
  total = 0;
  readonly filter: NodeFilter;
  readonly needs: readonly Need[];
  /** By slot: the pods that fit, or else the negated cause, an index into `#refused`. */
  #counts = new Int16Array();
  /** Nodes by cause: first the filter's verdicts, then from `OPEN` on the need that is lacking. */
  readonly #refused: number[];
  #version = -1;
  readonly #room: FreeAmounts;

  constructor(room: FreeAmounts, filter: NodeFilter, needs: readonly Need[]) {
    this.filter = filter;
    this.#room = room;
    this.needs = needs;
    this.#refused = new Array(OPEN + needs.length).fill(0);
  }

  refresh(): this {
    const { changes, graph } = this.#room;
    if (this.#version === changes.version) return this;
    this.filter.refresh();
    this.#counts = grown(this.#counts, graph.nodes.length);
    const columns = this.needs.map(({ resource }) => this.#room.column(resource));
    changes.replay(this.#version, graph.nodes.length, (slot) => {
      const count = this.#count(slot, columns);
      if (count === this.#counts[slot]) return;
      this.#tally(this.#counts[slot]!, -1);
      this.#tally(count, 1);
      this.#counts[slot] = count;
    });
    this.#version = changes.version;
    return this;
  }

  on(node: Node): number {
    return Math.max(0, this.#counts[node.slot] ?? 0);
  }

  /** The role's node rules allow the node, whether or not it has room. */
  allows(node: Node): boolean {
    return this.filter.verdicts[node.slot] === OPEN;
  }

  /** The nodes that have room for at least one pod. */
  nodes(): Node[] {
    const all = this.#room.graph.nodes;
    const counts = this.#counts;
    const found: Node[] = [];
    for (let slot = 0, left = this.total; left > 0; slot++) {
      if (counts[slot]! <= 0) continue;
      found.push(all[slot]!);
      left -= counts[slot]!;
    }
    return found;
  }

  /** The refusals as they stand. Few are ever read, so they are only put into words on demand. */
  refusals(): () => Refusals {
    const { needs } = this;
    const refused = this.#refused.slice();
    const name = (cause: number): string =>
      cause < OPEN ? VERDICTS[cause]! : `lack:${needs[cause - OPEN]!.name}`;
    return () =>
      new Map(refused.flatMap((nodes, cause) => (cause > 0 && nodes > 0 ? [[name(cause), nodes]] : [])));
  }

  #count(slot: number, columns: readonly Float64Array[]): number {
    const verdict = this.filter.verdicts[slot] ?? 0;
    if (verdict !== OPEN) return -verdict;
    let count = MOST_PER_NODE;
    for (let i = 0; i < columns.length; i++) {
      const free = columns[i]![slot] ?? 0;
      const { amount } = this.needs[i]!;
      if (free < amount) return -((slot < this.filter.lapses.length && this.filter.lapses[slot]) || OPEN + i);
      count = Math.min(count, Math.floor(free / amount));
    }
    return count;
  }

  #tally(count: number, sign: 1 | -1): void {
    if (count > 0) this.total += sign * count;
    else if (count < 0) this.#refused[-count]! += sign;
  }
}
