import type { Demand } from "../match/demand.ts";
import type { Quotas } from "../match/quotas.ts";
import { Backfill } from "./backfill.ts";
import type { Ticket } from "./bucket.ts";
import type { ParkedSection, Parking } from "./parking.ts";
import type { Pass } from "./pass.ts";
import { Sections } from "./sections.ts";
import { type Shortfalls, StandingRefusal } from "./shortfalls.ts";
import type { Unrest } from "./unrest.ts";

/** So many at the front of the line are judged in every pass, so that each change of their reasons is news. */
const ALWAYS_JUDGED = 32;

/** Which demands of the line need a turn in one pass. Those far back that lack room as they did before need none. */
export class Walk {
  readonly #pass: Pass;
  readonly #shortfalls: Shortfalls;
  readonly #quotas: Quotas;
  readonly #unrest: Unrest;
  #seen = 0;
  /** For those that wait in a bucket for this pass alone. */
  #passTicket: Ticket | undefined;

  constructor(pass: Pass, shortfalls: Shortfalls, quotas: Quotas, unrest: Unrest) {
    this.#pass = pass;
    this.#shortfalls = shortfalls;
    this.#quotas = quotas;
    this.#unrest = unrest;
  }

  *inOrder<D extends Demand>(line: Iterable<D>): Generator<D> {
    for (const demand of line) if (++this.#seen <= ALWAYS_JUDGED || !this.#isPassedOver(demand)) yield demand;
  }

  /**
   * Those that might backfill go last in their priority, and the shortest of them first. Those that are due a
   * reservation keep their turns, and so do those that lack room and might preempt.
   */
  shortestFirst<D extends Demand>(line: Iterable<D>, parking: Parking<D>): Generator<D> {
    this.#passTicket = parking.beginPass();
    return line instanceof Sections ? this.#bySections(line, parking) : this.#oneByOne(line);
  }

  /** For an order that holds for one pass only. */
  *#oneByOne<D extends Demand>(line: Iterable<D>): Generator<D> {
    let backfill: Backfill<D> | undefined;
    for (const demand of line) {
      if (backfill?.priority !== demand.priority) {
        yield* this.#turnsOf(backfill);
        backfill = new Backfill(demand.priority);
      }
      if (this.#sort(demand, ++this.#seen, backfill) === "now") yield demand;
    }
    yield* this.#turnsOf(backfill);
  }

  *#bySections<D extends Demand>(line: Sections<D>, parking: Parking<D>): Generator<D> {
    let backfill: Backfill<D> | undefined;
    for (const section of line.all) {
      const [first] = section;
      if (backfill?.priority !== first.priority) {
        yield* this.#turnsOf(backfill);
        backfill = parking.backfillOf(first.priority);
      }
      const ahead = this.#seen;
      const epoch = ahead < ALWAYS_JUDGED ? undefined : this.#pass.ahead.parkingEpoch(first, this.#pass.now);
      const parked = parking.parkedIn(section, epoch);
      if (parked.awake.length < section.length) this.#unrest.noteKeptOut();
      const awake: number[] = [];
      for (const i of parked.awake) {
        const demand = section[i]!;
        this.#seen = ahead + i + 1;
        // Unlike the count of those ahead, this stays the same for as long as the section does.
        const when = this.#sort(demand, demand.spec.owner.sequence + i / section.length, backfill, parked);
        if (when !== "parked") awake.push(i);
        if (when === "now") yield demand;
      }
      this.#seen = ahead + section.length;
      parked.awake = awake;
      if (epoch !== undefined && this.#pass.ahead.parkingEpoch(first, this.#pass.now) !== epoch)
        parked.spend();
    }
    yield* this.#turnsOf(backfill);
  }

  /** Says when a demand has its turn, and leaves it with the backfill unless that is now. */
  #sort<D extends Demand>(
    demand: D,
    turn: number,
    backfill: Backfill<D>,
    parked?: ParkedSection,
  ): "now" | "later" | "parked" {
    const pass = this.#pass;
    const { verdict, leastMs } = demand;
    const ignored = pass.ahead.ignores(demand);
    const mayWait = ignored && this.#seen > ALWAYS_JUDGED && leastMs !== undefined;
    if (mayWait && verdict instanceof StandingRefusal && !this.#isOverQuota(demand)) {
      const ticket = parked?.admits(demand) ? parked : this.#passTicket!;
      this.#unrest.noteKeptOut();
      backfill.addRefused(demand, turn, verdict, ticket);
      return ticket === parked ? "parked" : "later";
    }
    if (!ignored && (pass.ahead.isDue(demand) || pass.lacksRoom(demand))) return "now";
    if (this.#needsNoTurn(demand)) return "later";
    if (!ignored && !demand.spec.elastic) pass.ahead.defer(demand);
    backfill.add(demand, turn);
    return "later";
  }

  #turnsOf<D extends Demand>(backfill: Backfill<D> | undefined): Iterable<D> {
    return backfill?.turns(this.#pass.now, (demand) => this.#needsNoTurn(demand)) ?? [];
  }

  #needsNoTurn(demand: Demand): boolean {
    return this.#seen > ALWAYS_JUDGED && this.#isPassedOver(demand);
  }

  #isPassedOver(demand: Demand): boolean {
    const pass = this.#pass;
    const { verdict } = demand;
    if (verdict?.type !== "wait" || !verdict.shortfall || !pass.ahead.ignores(demand)) return false;
    if (this.#isOverQuota(demand)) return false;
    const out = this.#shortfalls.keepsOut(demand, verdict, pass.now);
    if (out) this.#unrest.noteKeptOut();
    return out;
  }

  /** Then it may be due reserved quota, and more nodes would not help it. */
  #isOverQuota(demand: Demand): boolean {
    return demand.limited && this.#quotas.excess(demand, this.#pass.now) !== undefined;
  }
}
