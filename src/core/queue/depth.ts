import type { Demand } from "../match/demand.ts";
import { dependsOnPodRules } from "../match/rule-scope.ts";
import type { Node } from "../timeline/booking.ts";
import type { Uncontested } from "./contest.ts";
import type { Parts } from "./parts.ts";

/** Each reservation costs a search in every pass, and pods that are pinned to nodes never compete. */
const MOST_BEYOND_DEPTH = 32;

/** An array is to cost about as much as any other group, however many of its tasks wait. */
const MOST_PER_GROUP = 16;

/**
 * Which blocked demands get a reservation in one pass: the first few, and then each that competes with
 * nobody ahead of it, because it fits on nodes that they cannot use.
 */
export class Depth {
  /** How many reservations have been counted. */
  given = 0;
  readonly #parts: Parts<"timeline" | "contest" | "feasibility">;
  readonly #depth: number;
  #uncontested: Uncontested;
  /** Shapes for which the count was enough, and the search was not. */
  readonly #misfits = new Set<string>();

  /** How many reservations each group has, by its id. */
  readonly #byGroup = new Map<number | undefined, number>();

  constructor(parts: Parts<"timeline" | "contest" | "feasibility">, depth: number) {
    this.#parts = parts;
    this.#depth = depth;
    this.#uncontested = parts.contest.begin();
  }

  get isSpent(): boolean {
    return this.given >= this.#depth;
  }

  /** If it is blocked it gets a reservation, wherever it fits. */
  isOpenTo(demand: Demand): boolean {
    return !this.isSpent && !this.#hasEnough(demand);
  }

  get hasUncontested(): boolean {
    return this.#uncontested.nodes.length > 0;
  }

  admits(demand: Demand): boolean {
    if (!this.isSpent) return !this.#hasEnough(demand);
    if (this.ignores(demand) || this.given >= this.#depth + MOST_BEYOND_DEPTH) return false;
    const { required } = demand.spec.topology;
    const fits = demand.roles.every(
      ({ role, pods }) => this.#uncontested.roomFor(role, required) >= pods.length,
    );
    return fits && !this.#misfits.has(demand.shape) && !this.#hasEnough(demand) && this.#packs(demand);
  }

  /** A search for a later start would otherwise try every planned end in vain, in every pass. */
  #packs(demand: Demand): boolean {
    const { timeline, feasibility } = this.#parts;
    if (demand.roles.length === 1 || demand.spec.beside?.length || dependsOnPodRules(timeline, demand))
      return true;
    return this.#uncontested.holds(demand, (nodes) => feasibility.mayFitOn(demand, nodes));
  }

  /** The nodes to which the next reservation must keep, unless it may have any. */
  get nodes(): ReadonlySet<Node> | undefined {
    return this.isSpent ? this.#uncontested.set : undefined;
  }

  countReservation(demand: Demand): void {
    const { groupId } = demand.spec.owner;
    this.given++;
    if (groupId !== undefined) this.#byGroup.set(groupId, (this.#byGroup.get(groupId) ?? 0) + 1);
    this.countBlocked(demand);
  }

  /** It will want its nodes once its turn comes, so nobody behind it can be promised them. */
  countBlocked(demand: Demand): void {
    if (this.#isApart(demand)) return;
    for (const role of this.#parts.contest.rolesOf(demand))
      this.#uncontested = this.#uncontested.without(role);
  }

  /** It can get no reservation, and wants no node on which another could. */
  ignores(demand: Demand): boolean {
    return this.isSpent && this.#isApart(demand);
  }

  /** It competes for none of the uncontested nodes. Those are the same in most passes, so the demand remembers that. */
  #isApart(demand: Demand): boolean {
    const uncontested = this.#uncontested;
    if (demand.needsNoneOf === uncontested || !this.hasUncontested) return true;
    if (this.#parts.contest.rolesOf(demand).some((role) => uncontested.roomFor(role) > 0)) return false;
    demand.needsNoneOf = uncontested;
    return true;
  }

  /** No slot was found for a demand that was admitted beyond the depth. */
  dismiss({ shape }: Demand): void {
    this.#misfits.add(shape);
  }

  #hasEnough({ spec }: Demand): boolean {
    return this.#byGroup.size > 0 && (this.#byGroup.get(spec.owner.groupId) ?? 0) >= MOST_PER_GROUP;
  }
}
