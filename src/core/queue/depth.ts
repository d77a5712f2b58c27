import type { Demand } from "../match/demand.ts";
import type { Role } from "../model/specs.ts";
import type { Node } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** Each reservation costs a search in every pass, and pods that are pinned to nodes never compete. */
const MOST_BEYOND_DEPTH = 32;

/** An array is to cost about as much as any other group, however many of its tasks wait. */
const MOST_PER_GROUP = 16;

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
  /** The shapes of the demands counted so far. A long line has few. */
  readonly #counted = new Set<object>();
  readonly #rolesRead = new Set<string>();
  #uncontested: readonly Node[];
  /** By role: how many pods the uncontested nodes could hold. */
  readonly #room = new Map<string, number>();
  /** Shapes for which the count was enough, and the search was not. */
  readonly #misfits = new Set<string>();

  /** How many reservations each group has, by its id. */
  readonly #given = new Map<number | undefined, number>();

  constructor(timeline: Timeline, depth: number) {
    this.#timeline = timeline;
    this.#left = depth;
    this.#uncontested = timeline.graph.nodes;
  }

  /** If it is blocked it gets a reservation, wherever it fits. */
  isOpenTo(demand: Demand): boolean {
    return this.#left > 0 && !this.#hasEnough(demand);
  }

  get hasUncontested(): boolean {
    return this.#uncontested.length > 0;
  }

  admits(demand: Demand): boolean {
    if (this.#left > 0) return !this.#hasEnough(demand);
    if (this.#left <= -MOST_BEYOND_DEPTH || this.#misfits.has(demand.shape)) return false;
    const fits = (): boolean => demand.roles.every(({ role, pods }) => this.#roomFor(role) >= pods.length);
    // The nodes only get fewer, so most demands are refused before those ahead of them have been read.
    if (!fits()) return false;
    this.#refresh();
    return fits() && !this.#hasEnough(demand);
  }

  /** The nodes to which the next reservation must keep, unless it may have any. */
  get nodes(): ReadonlySet<Node> | undefined {
    return this.#left > 0 ? undefined : new Set(this.#refresh());
  }

  countReservation(demand: Demand): void {
    const { groupId } = demand.spec.owner;
    this.#left--;
    if (groupId !== undefined) this.#given.set(groupId, (this.#given.get(groupId) ?? 0) + 1);
    this.countBlocked(demand);
  }

  /** It will want its nodes once its turn comes, so nobody behind it can be promised them. */
  countBlocked(demand: Demand): void {
    // Demands of one shape share a note, which is quicker to compare than the shape.
    const key = demand.note ?? demand;
    if (!this.hasUncontested || this.#counted.has(key)) return;
    this.#counted.add(key);
    this.#unread.push(demand);
  }

  /** No slot was found for a demand that was admitted beyond the depth. */
  dismiss({ shape }: Demand): void {
    this.#misfits.add(shape);
  }

  #hasEnough({ spec }: Demand): boolean {
    return this.#given.size > 0 && (this.#given.get(spec.owner.groupId) ?? 0) >= MOST_PER_GROUP;
  }

  #refresh(): readonly Node[] {
    for (const demand of this.#unread.splice(0)) {
      for (const role of this.hasUncontested ? competingRolesOf(demand, this.#timeline) : []) {
        if (this.#rolesRead.has(role.key)) continue;
        this.#rolesRead.add(role.key);
        const census = this.#timeline.lasting.census(role);
        if (!this.#uncontested.some((node) => census.on(node) > 0)) continue;
        this.#uncontested = this.#uncontested.filter((node) => node.spec && census.on(node) === 0);
        this.#room.clear();
      }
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

/** The roles whose nodes and pools a demand competes for. A launcher that fits beside its workers needs no others. */
export function competingRolesOf({ roles }: Demand, { graph, lasting }: Timeline): Role[] {
  const weightOf = ({ role, pods }: Demand["roles"][number]): number =>
    role.nodeRules.pool ? 0 : graph.share(role) * pods.length;
  const [main, ...others] = roles.toSorted((a, b) => weightOf(b) - weightOf(a)).map(({ role }) => role);
  if (!main) return [];
  const fitsBeside = (other: Role): boolean => {
    const [theirs, own] = [lasting.census(main), lasting.census(other)];
    return graph.nodes.some((node) => theirs.on(node) > 0 && own.on(node) > 0);
  };
  return [main, ...others.filter((other) => !fitsBeside(other))];
}
