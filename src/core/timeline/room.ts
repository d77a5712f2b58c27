import { ChangeLog, grown } from "../base/change-log.ts";
import { Cache } from "../base/collections.ts";
import type { Role } from "../model/specs.ts";
import { withoutPodRules } from "../model/specs.ts";
import type { Booking, Node } from "./booking.ts";
import { Census } from "./census.ts";
import type { ResourceGraph } from "./graph.ts";
import { NodeFilter } from "./node-filter.ts";

const EMPTY = new Float64Array();

/** What each node has free beside one class of bookings, such as all that run, or only the permanent. */
export class Room {
  readonly changes = new ChangeLog();
  readonly counts: (booking: Booking) => boolean;
  readonly graph: ResourceGraph;
  /** By resource, then slot. Negative where others have overbooked a node. */
  readonly #free: Float64Array<ArrayBuffer>[] = [];
  readonly #censuses = new Cache<Census>();
  readonly #filters: Cache<NodeFilter>;

  constructor(graph: ResourceGraph, filters: Cache<NodeFilter>, counts: (booking: Booking) => boolean) {
    this.graph = graph;
    this.counts = counts;
    this.#filters = filters;
    for (const node of graph.nodes) {
      this.resize(node, []);
      for (const booking of node.bookings) this.charge(booking, 1);
    }
  }

  column(resource: number): Float64Array {
    return this.#free[resource] ?? EMPTY;
  }

  free(node: Node, resource: number): number {
    return this.column(resource)[node.slot] ?? 0;
  }

  /** How many pods of a role fit on each node, brought up to date. */
  census(role: Role): Census {
    const plain = withoutPodRules(role);
    return this.#censuses.get(plain.key, () => new Census(this, this.filter(plain), plain)).refresh();
  }

  filter({ nodeRulesKey, nodeRules }: Role): NodeFilter {
    return this.#filters.get(nodeRulesKey, () => new NodeFilter(this.graph, nodeRules));
  }

  charge(booking: Booking, sign: 1 | -1): void {
    if (!this.counts(booking)) return;
    for (const { resource, amount } of booking.needs) this.#add(booking.node, resource, -sign * amount);
    this.changes.note(booking.node.slot);
  }

  /** Follows a node whose capacity was `before`. */
  resize(node: Node, before: readonly number[]): void {
    node.capacity.forEach((amount, resource) => {
      const gain = amount - (before[resource] ?? 0);
      if (gain !== 0) this.#add(node, resource, gain);
    });
    this.changes.note(node.slot);
  }

  sweep(): void {
    this.#censuses.sweep();
  }

  #add(node: Node, resource: number, amount: number): void {
    const column = grown(this.#free[resource] ?? EMPTY, this.graph.nodes.length);
    column[node.slot]! += amount;
    this.#free[resource] = column;
  }
}
