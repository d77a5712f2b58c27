import type { Census } from "../census.ts";
import { ensure } from "../collections.ts";
import type { Demand } from "../demand.ts";
import type { Node } from "../graph.ts";
import type { Timeline } from "../timeline.ts";

/** After this many placements have failed where the counts allowed one, ever more times are skipped. */
const PATIENCE = 16;

/**
 * Walks forward through the planned ends, and offers the times at which a demand may fit.
 * A node gains room only when a booking on it ends, so only then is it counted again.
 * In between a count can be too high, as a reservation comes into range, but never too low.
 */
export class Sweep {
  readonly #timeline: Timeline;
  readonly #demand: Demand;
  readonly #censuses: readonly Census[];
  /** By role: the pods that fit on each node that has had room. */
  readonly #counts: Map<Node, number>[];
  /** By required domain, then role. With no required level the cluster is one domain. */
  readonly #totals = new Map<string, number[]>();
  /** Domains with room for every role. */
  #holders = 0;
  /** By role, for the roles that want a pool, which is in no domain. */
  readonly #poolTotals: number[];

  constructor(timeline: Timeline, demand: Demand) {
    this.#timeline = timeline;
    this.#demand = demand;
    this.#censuses = demand.roles.map(({ role }) => timeline.present.census(role));
    this.#poolTotals = demand.spec.pools?.map(() => 0) ?? [];
    this.#counts = demand.roles.map(() => new Map());
  }

  /** The nodes with room for a role at the time last offered. */
  nodes(role: number): Node[] {
    const nodes: Node[] = [];
    for (const [node, count] of this.#counts[role]!) if (count > 0) nodes.push(node);
    return nodes;
  }

  *times(from: number, latest: number): Generator<number> {
    const { endings, borrowers } = this.#timeline;
    this.#censuses.forEach((census, role) => {
      for (const node of census.nodes()) this.#set(role, node, census.on(node));
    });
    for (const owner of borrowers) for (const { node } of owner.bookings) this.#recount(node, from);

    let at = from;
    let failures = 0;
    let skip = 0;
    for (const end of endings.times) {
      if (end > latest) break;
      if (end > at && this.#promising && skip-- <= 0 && this.#confirm(at)) {
        yield at;
        skip = ++failures < PATIENCE ? 0 : 2 ** (failures - PATIENCE);
      }
      at = Math.max(at, end);
      for (const { node } of endings.at(end)) this.#recount(node, at);
    }
    if (this.#promising && this.#confirm(at)) yield at;
  }

  /** Lowers the counts that reservations have overtaken. */
  #confirm(at: number): boolean {
    this.#counts.forEach((counts, role) => {
      for (const [node, count] of counts) {
        if (count > 0 && node.reservations > 0) this.#set(role, node, this.#count(role, node, at));
      }
    });
    return this.#promising;
  }

  #recount(node: Node, at: number): void {
    for (let role = 0; role < this.#censuses.length; role++) {
      // A count that has fallen is left for `#confirm`, which spares most nodes a look-up.
      const count = this.#censuses[role]!.allows(node) ? this.#count(role, node, at) : 0;
      if (count > 0) this.#set(role, node, count);
    }
  }

  #count(role: number, node: Node, at: number): number {
    const until = this.#demand.clearUntil(at);
    let count = Infinity;
    for (const { resource, amount } of this.#censuses[role]!.needs) {
      count = Math.min(count, Math.floor(this.#timeline.free(node, resource, at, until) / amount));
      if (count <= 0) return 0;
    }
    return count;
  }

  #set(role: number, node: Node, count: number): void {
    const { roles, spec } = this.#demand;
    const pools = this.#poolTotals.length;
    const domain = spec.topology.required && role >= pools ? node.domain(spec.topology.required) : "";
    const gain = count - (this.#counts[role]!.get(node) ?? 0);
    if (gain === 0 || domain === undefined) return;
    this.#counts[role]!.set(node, count);
    if (role < pools) {
      this.#poolTotals[role]! += gain;
      return;
    }
    const totals = ensure(this.#totals, domain, () => roles.map(() => 0));
    const held = this.#holds(totals);
    totals[role]! += gain;
    this.#holders += Number(this.#holds(totals)) - Number(held);
  }

  #holds(totals: readonly number[]): boolean {
    const { roles } = this.#demand;
    for (let role = this.#poolTotals.length; role < roles.length; role++) {
      if (totals[role]! < roles[role]!.pods.length) return false;
    }
    return true;
  }

  get #promising(): boolean {
    return this.#holders > 0 && !this.#poolTotals.includes(0);
  }
}
