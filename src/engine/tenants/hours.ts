import type { Period } from "../../core/base/calendar.ts";
import { PERIODS, startOf } from "../../core/base/calendar.ts";
import { DAY, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { scaleAmounts, sumAmounts } from "../../core/model/amounts.ts";
import type { Spent } from "../ports/records.ts";

/** Amounts times seconds that have been billed, in the latest period of each kind. */
export class Bills {
  spent: Spent;

  constructor(spent: Spent = {}) {
    this.spent = spent;
  }

  in(period: Period, since: number): Amounts {
    const last = this.spent[period];
    return last?.since === since ? last.used : {};
  }

  /** @param starts of the present periods */
  add(amounts: Amounts, from: number, to: number, starts: Readonly<Record<Period, number>>): void {
    for (const period of PERIODS) {
      const since = starts[period];
      if (to > since) this.#add(period, since, scaleAmounts(amounts, (to - Math.max(from, since)) / SECOND));
    }
  }

  /** Takes in a descendant's stored bills. */
  include({ spent }: Bills): void {
    for (const period of PERIODS) {
      const { since = -Infinity, used } = spent[period] ?? {};
      if (used && since >= (this.spent[period]?.since ?? since)) this.#add(period, since, used);
    }
  }

  #add(period: Period, since: number, used: Amounts): void {
    this.spent = { ...this.spent, [period]: { since, used: sumAmounts([this.in(period, since), used]) } };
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
