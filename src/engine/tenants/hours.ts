import type { Period } from "../../core/base/calendar.ts";
import { PERIODS, startOf } from "../../core/base/calendar.ts";
import { DAY, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { Spent } from "../ports/records.ts";

/** Amounts times seconds that have been billed, in the latest period of each kind. */
export class Bills {
  readonly #periods = new Map<Period, { readonly since: number; readonly used: Map<string, number> }>();

  constructor(spent: Spent = {}) {
    this.#include(spent);
  }

  get spent(): Spent {
    return Object.fromEntries(
      Array.from(this.#periods, ([period, { since }]) => [period, { since, used: this.in(period, since) }]),
    );
  }

  in(period: Period, since: number): Amounts {
    const last = this.#periods.get(period);
    return last?.since === since ? Object.fromEntries(last.used) : {};
  }

  of(resource: string, period: Period, since: number): number {
    const last = this.#periods.get(period);
    return last?.since === since ? (last.used.get(resource) ?? 0) : 0;
  }

  /** @param starts of the present periods */
  add(amounts: Amounts, from: number, to: number, starts: Readonly<Record<Period, number>>): void {
    for (const period of PERIODS) {
      const since = starts[period];
      if (to > since) this.#add(period, since, amounts, (to - Math.max(from, since)) / SECOND);
    }
  }

  /** Takes in a descendant's stored bills. */
  include({ spent }: Bills): void {
    this.#include(spent);
  }

  #include(spent: Spent): void {
    for (const period of PERIODS) {
      const { since = -Infinity, used } = spent[period] ?? {};
      if (used && since >= (this.#periods.get(period)?.since ?? since)) this.#add(period, since, used, 1);
    }
  }

  #add(period: Period, since: number, amounts: Amounts, times: number): void {
    let last = this.#periods.get(period);
    if (last?.since !== since) {
      last = { since, used: new Map() };
      this.#periods.set(period, last);
    }
    for (const resource in amounts)
      last.used.set(resource, (last.used.get(resource) ?? 0) + (amounts[resource] ?? 0) * times);
  }
}

/** The present periods. They are worked out once a day. */
export class Calendar {
  now = 0;
  starts = startsOf(0);
  #awaitedUntil = -Infinity;

  /** The next midnight, while a renewal is awaited. A replay ends only once nothing is due. */
  get dueAt(): number {
    return this.#awaitedUntil > this.now ? this.starts.day + DAY : Infinity;
  }

  awaitRenewal(at: number): void {
    this.#awaitedUntil = Math.max(this.#awaitedUntil, at);
  }

  /** True if a new day has begun. */
  advance(now: number): boolean {
    this.now = now;
    if (now < this.starts.day + DAY) return false;
    this.starts = startsOf(now);
    return true;
  }
}

function startsOf(now: number): Record<Period, number> {
  return {
    day: startOf("day", now),
    week: startOf("week", now),
    month: startOf("month", now),
    quarter: startOf("quarter", now),
  };
}
