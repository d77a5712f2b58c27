import { largest } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import type { Role } from "../model/specs.ts";
import type { Node } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** Each reservation costs a search in every pass, and pods that are pinned to nodes never compete. */
const MOST_BEYOND_DEPTH = 32;

/**
 * Which blocked demands get a reservation in one pass: the first few, and then each that does not compete with
 * those before it, because it fits on nodes that they cannot use.
 */
export class Depth {
  readonly #timeline: Timeline;
  /** Negative once some have been given beyond the depth. */
  #left: number;
  /** The demands with a reservation whose nodes have yet to be taken out of `#uncontested`. */
  #unread: Demand[] = [];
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

  count(demand: Demand): void {
    this.#left--;
    this.#unread.push(demand);
  }

  /** No slot was found for a demand that was admitted beyond the depth. */
  dismiss({ shape }: Demand): void {
    this.#misfits.add(shape);
  }

  #refresh(): readonly Node[] {
    if (this.#unread.length === 0) return this.#uncontested;
    for (const role of this.#unread.flatMap((demand) => this.#mainRolesOf(demand))) {
      const census = this.#timeline.lasting.census(role);
      this.#uncontested = this.#uncontested.filter((node) => node.spec && census.on(node) === 0);
    }
    this.#unread = [];
    this.#room.clear();
    return this.#uncontested;
  }

  /** Its pools, and the role that takes the most. A launcher fits anywhere, and is not what the gang waits for. */
  #mainRolesOf({ roles }: Demand): Role[] {
    const weightOf = ({ role, pods }: Demand["roles"][number]): number =>
      role.nodeRules.pool ? 0 : this.#timeline.graph.share(role) * pods.length;
    const most = largest(roles, weightOf);
    return roles.flatMap((some) => (some.role.nodeRules.pool || weightOf(some) === most ? some.role : []));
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
