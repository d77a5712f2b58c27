import type { Demand } from "../match/demand.ts";
import { Backfill } from "./backfill.ts";
import type { Ticket } from "./bucket.ts";
import type { Section } from "./sections.ts";

/** What a pass has found in one section. It is the ticket of those demands there that wait in buckets. */
export class Survey implements Ticket {
  valid = true;
  /** The indexes of the other demands, which every pass looks at. */
  awake: readonly number[];
  /** The state of the pass in which it was made. It holds for a later pass that comes to the section in the same. */
  terms: unknown;

  constructor(section: readonly Demand[] = [], terms?: unknown) {
    this.awake = section.map((_, i) => i);
    this.terms = terms;
  }

  spend(): void {
    this.terms = undefined;
  }
}

/** Keeps the buckets from one pass to the next, so that a pass need not read the sections that are as they were. */
export class Parking<D extends Demand> {
  #surveys = new Map<Section<D>, Survey>();
  #backfills = new Map<number, Backfill<D>>();
  #passTicket = new Survey();
  #lastSurveys = this.#surveys;
  #lastBackfills = this.#backfills;

  /** Whatever this pass does not ask for again is forgotten. Gives a ticket that is valid until the next. */
  beginPass(): Ticket {
    this.#passTicket.valid = false;
    this.#passTicket = new Survey();
    for (const survey of this.#surveys.values()) survey.valid = false;
    [this.#lastSurveys, this.#surveys] = [this.#surveys, new Map()];
    [this.#lastBackfills, this.#backfills] = [this.#backfills, new Map()];
    return this.#passTicket;
  }

  backfillOf(priority: number): Backfill<D> {
    const backfill = this.#lastBackfills.get(priority) ?? new Backfill(priority);
    this.#backfills.set(priority, backfill);
    return backfill;
  }

  /** The last pass's if that was made on the same terms, and otherwise one with all demands awake. */
  surveyOf(section: Section<D>, terms: unknown): Survey {
    const last = this.#lastSurveys.get(section);
    const survey = last && terms !== undefined && last.terms === terms ? last : new Survey(section, terms);
    survey.valid = true;
    this.#surveys.set(section, survey);
    return survey;
  }
}
