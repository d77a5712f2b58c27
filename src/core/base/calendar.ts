import { DAY } from "./duration.ts";

export const PERIODS = ["day", "week", "month", "quarter"] as const;
export type Period = (typeof PERIODS)[number];

const DATE = new Intl.DateTimeFormat("en", { timeZone: "UTC", month: "numeric", day: "numeric" });
/** From the start of a period, these many days are sure to reach the next one and no further. */
const DAYS_PAST: Record<Period, number> = { day: 1, week: 7, month: 31, quarter: 92 };
/** The Unix epoch began on a Thursday. */
const DAYS_SINCE_MONDAY = 3;

/** When the period that a time is in began, in UTC. A week begins on Monday. */
export function startOf(period: Period, time: number): number {
  const today = Math.floor(time / DAY);
  if (period === "day") return today * DAY;
  if (period === "week") return (Math.floor((today + DAYS_SINCE_MONDAY) / 7) * 7 - DAYS_SINCE_MONDAY) * DAY;
  const [month = 1, day = 1] = DATE.format(time).split("/").map(Number);
  const first = (today - day + 1) * DAY;
  return period === "month" || month % 3 === 1 ? first : startOf(period, first - DAY);
}

export function endOf(period: Period, time: number): number {
  return startOf(period, startOf(period, time) + DAYS_PAST[period] * DAY);
}

/** How much of a stretch of time falls on each day, which is counted from the Unix epoch. */
export function* byDay(from: number, to: number): Generator<[day: number, ms: number]> {
  for (let day = Math.floor(from / DAY); day * DAY < to && from < to; day++)
    yield [day, Math.min(to, (day + 1) * DAY) - Math.max(from, day * DAY)];
}
