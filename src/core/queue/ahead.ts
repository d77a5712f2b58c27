import type { Demand } from "../match/demand.ts";
import { compareStanding, type Owner, type Standing } from "../timeline/booking.ts";
import { Depth } from "./depth.ts";
import { MOST_COMPRESSED } from "./far-back.ts";
import { lendBehind } from "./lending.ts";
import type { PlannerParts } from "./parts.ts";

/** What the demands that a pass has come to so far mean for the next: whether it is due a reservation, or may pass them. */
export class Ahead {
  readonly depth: Depth;
  readonly #parts: PlannerParts;
  #blocked = false;
  /** The furthest back in line of those with a reservation. Only one behind them all can be made to give way. */
  #lender: Standing | undefined;
  /** The last priority that `ignores` was asked about, and whether any lower one runs. */
  #band = { priority: Number.NaN, outranks: false };

  constructor(parts: PlannerParts) {
    this.#parts = parts;
    this.depth = new Depth(parts, parts.strategy.depth);
  }

  /** If it is blocked it gets a reservation, whomever it competes with. */
  isWithinDepth(demand: Demand): boolean {
    const { elastic, standby } = demand.spec;
    return !this.halted && !elastic && (standby === true || this.depth.isOpenTo(demand));
  }

  /** The demand would get no reservation and no victims, and would take nothing from those behind by being blocked. */
  ignores(demand: Demand): boolean {
    const { feasibility, preemption } = this.#parts;
    if (!demand.mayBePassedOver || !this.#mayIgnore || !this.depth.ignores(demand)) return false;
    const evicts =
      this.#outranksAny(demand) &&
      (demand.verdict?.type === "preempt" || preemption.precheck(demand, false) !== undefined);
    return !evicts && !feasibility.hopeless(demand);
  }

  /** While this is the same, what `ignores` has said of the demands of that one's priority stands. Nothing if there is no telling. */
  parkingEpoch(demand: Demand, now: number): unknown {
    if (!this.#mayIgnore || !this.depth.isSpent || this.#outranksAny(demand)) return undefined;
    return this.depth.hasUncontested ? this.depth.nodes : this.#parts.feasibility.eraAt(now);
  }

  get #mayIgnore(): boolean {
    return !this.halted && this.#parts.timeline.stuck.size === 0;
  }

  /** Those of one priority come together, and no start in between can give them a victim. */
  #outranksAny(demand: Demand): boolean {
    const { priority } = demand;
    if (priority !== this.#band.priority)
      this.#band = { priority, outranks: this.#parts.preemption.outranksAny(demand, priority) };
    return this.#band.outranks;
  }

  get isPastCompression(): boolean {
    return this.depth.given >= MOST_COMPRESSED;
  }

  /** Some demand has been blocked or is on standby, so preemptible work from here on is on borrowed room. */
  get #lends(): boolean {
    return this.#blocked || this.#lender !== undefined;
  }

  /** One is blocked, and the strategy lets nobody pass it. */
  get halted(): boolean {
    return this.#blocked && !this.#parts.strategy.backfills;
  }

  /** If it is blocked, it gets a reservation. */
  isDue(demand: Demand): boolean {
    const { elastic, standby } = demand.spec;
    return !this.halted && !elastic && (standby === true || this.depth.admits(demand));
  }

  countReservation(demand: Demand): void {
    const { spec } = demand;
    this.#blocked ||= spec.notBefore === undefined;
    if (!spec.standby) this.depth.countReservation(demand);
    if (!this.#lender || compareStanding(this.#lender, spec.owner) < 0) this.#lender = spec.owner;
  }

  countPreemptor(): void {
    this.#blocked ||= !this.#parts.strategy.backfills;
  }

  /** For a demand that is to be judged out of its turn, and may then be blocked. */
  defer(demand: Demand): void {
    if (this.depth.hasUncontested && !this.#parts.feasibility.hopeless(demand.whole))
      this.depth.countBlocked(demand);
  }

  /** Only the first demand that is due a reservation decides who is on borrowed room. */
  beginLending(demand: Demand): void {
    if (!this.#lends) lendBehind(this.#parts.timeline, this.#parts.preemption, demand);
  }

  mayBorrow(owner: Owner): boolean {
    return owner.preemptible && this.#lends && (!this.#lender || compareStanding(this.#lender, owner) <= 0);
  }
}
