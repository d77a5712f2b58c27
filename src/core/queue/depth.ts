import type { Demand } from "../match/demand.ts";
import type { Role } from "../model/specs.ts";
import type { Node } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** Each reservation costs a search in every pass, and pods that are pinned to nodes never compete. */
const MOST_BEYOND_DEPTH = 32;

/**
 * Which blocked demands get a reservation in one pass: the first few, and then each that competes with
 * nobody ahead of it, because it fits on nodes that they cannot use.
 */
export class Depth {
  readonly #timeline: Timeline;
  /** Negative once some have been given beyond the depth. */
  #left: number;
  /** The blocked demands whose nodes have yet to be taken out of `#uncontested`. */
  readonly #unread: Demand[] = [];
  readonly #shapesRead = new Set<string>();
  #uncontested: readonly Node[];
  /** By role: how many pods the uncontested nodes could hold. */
  readonly #room = new Map<string, number>();
  /** Shapes for which the count was enough, and the search was not. */
  readonly #misfits = new Set<string>();

  constructor(timeline: Timeline, depth: number) {
    this.#timeline = timeline;
    this.#left = depth;
    this.#uncontested = timeline.graph.nodes;
  }

  /** The next blocked demand gets a reservation, wherever it fits. */
  get open(): boolean {
    return this.#left > 0;
  }

  get hasUncontested(): boolean {
    return this.#uncontested.length > 0;
  }

  admits(demand: Demand): boolean {
    if (this.open) return true;
    if (this.#left <= -MOST_BEYOND_DEPTH || this.#refresh().length === 0) return false;
    return (
      demand.roles.every(({ role, pods }) => this.#roomFor(role) >= pods.length) &&
      !this.#misfits.has(demand.shape)
    );
  }

  /** The nodes to which the next reservation must keep, unless it may have any. */
  get nodes(): ReadonlySet<Node> | undefined {
    return this.open ? undefined : new Set(this.#refresh());
  }

  countReservation(demand: Demand): void {
    this.#left--;
    this.countBlocked(demand);
  }

  /** It will want its nodes once its turn comes, so nobody behind it can be promised them. */
  countBlocked(demand: Demand): void {
    if (this.hasUncontested) this.#unread.push(demand);
  }

  /** No slot was found for a demand that was admitted beyond the depth. */
  dismiss({ shape }: Demand): void {
    this.#misfits.add(shape);
  }

  #refresh(): readonly Node[] {
    for (const demand of this.#unread.splice(0)) {
      if (!this.hasUncontested || this.#shapesRead.has(demand.shape)) continue;
      this.#shapesRead.add(demand.shape);
      const wants = wantedBy(demand, this.#timeline);
      const left = this.#uncontested.filter((node) => node.spec && !wants(node));
      if (left.length < this.#uncontested.length) this.#room.clear();
      this.#uncontested = left;
    }
    return this.#uncontested;
  }

  #roomFor(role: Role): number {
    let room = this.#room.get(role.key);
    if (room !== undefined) return room;
    const census = this.#timeline.lasting.census(role);
    room = this.#uncontested.reduce((sum, node) => sum + census.on(node), 0);
    this.#room.set(role.key, room);
    return room;
  }
}

/** Tells the nodes and pools that a demand competes for. A launcher that fits beside its workers needs no others. */
export function wantedBy({ roles }: Demand, { graph, lasting }: Timeline): (node: Node) => boolean {
  const weighed = roles.map(({ role, pods }) => ({
    census: lasting.census(role),
    weight: role.nodeRules.pool ? 0 : graph.share(role) * pods.length,
  }));
  const [main, ...others] = weighed.sort((a, b) => b.weight - a.weight).map(({ census }) => census);
  const apart = others.filter((other) => !graph.nodes.some((node) => main?.on(node) && other.on(node)));
  return (node) => Boolean(main?.on(node)) || apart.some((census) => census.on(node) > 0);
}
