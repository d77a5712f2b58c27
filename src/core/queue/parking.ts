import type { Demand } from "../match/demand.ts";
import { type Amounts, maxAmounts } from "../model/amounts.ts";
import type { Account } from "../quota/account.ts";
import { Backfill } from "./backfill.ts";
import type { Ticket } from "./bucket.ts";
import type { Section } from "./sections.ts";

/** What a pass has found in one section. It is the ticket of those demands there that wait in buckets. */
export class ParkedSection implements Ticket {
  valid = true;
  /** The indexes of the other demands, which every pass looks at. */
  awake: readonly number[];
  /** That of the pass which read the section. */
  #epoch: unknown;
  /** By each account that has a limit: the most that any one of its parked demands asks for. */
  readonly #largest = new Map<Account, Amounts>();

  constructor(section: readonly Demand[] = [], epoch?: unknown) {
    this.awake = section.map((_, i) => i);
    this.#epoch = epoch;
  }

  /** A later pass that comes to the section in that epoch would park the same demands. */
  holdsIn(epoch: unknown): boolean {
    if (epoch === undefined || epoch !== this.#epoch) return false;
    for (const [account, amounts] of this.#largest) if (!account.hasSlackFor(amounts)) return false;
    return true;
  }

  /** Takes in a demand, unless its tenant is too near a limit for it to be left unread. */
  admits(demand: Demand): boolean {
    const account = demand.limited ? demand.spec.owner.account : undefined;
    if (!account) return true;
    if (!account.hasSlackFor(demand.amounts)) return false;
    const largest = this.#largest.get(account);
    this.#largest.set(account, largest ? maxAmounts([largest, demand.amounts]) : demand.amounts);
    return true;
  }

  spend(): void {
    this.#epoch = undefined;
  }
}

/** Keeps the buckets from one pass to the next, so that a pass need not read the sections that are as they were. */
export class Parking<D extends Demand> {
  #sections = new Map<Section<D>, ParkedSection>();
  #backfills = new Map<number, Backfill<D>>();
  #passTicket = new ParkedSection();
  #lastSections = this.#sections;
  #lastBackfills = this.#backfills;

  /** Whatever this pass does not ask for again is forgotten. Gives a ticket that is valid until the next. */
  beginPass(): Ticket {
    this.#passTicket.valid = false;
    this.#passTicket = new ParkedSection();
    for (const parked of this.#sections.values()) parked.valid = false;
    [this.#lastSections, this.#sections] = [this.#sections, new Map()];
    [this.#lastBackfills, this.#backfills] = [this.#backfills, new Map()];
    return this.#passTicket;
  }

  backfillOf(priority: number): Backfill<D> {
    const backfill = this.#lastBackfills.get(priority) ?? new Backfill(priority);
    this.#backfills.set(priority, backfill);
    return backfill;
  }

  /** As the last pass left it, if that still holds, and otherwise with all demands awake. */
  parkedIn(section: Section<D>, epoch: unknown): ParkedSection {
    const last = this.#lastSections.get(section);
    const parked = last?.holdsIn(epoch) ? last : new ParkedSection(section, epoch);
    parked.valid = true;
    this.#sections.set(section, parked);
    return parked;
  }
}
