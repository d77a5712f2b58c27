import { byDay } from "../core/base/calendar.ts";
import { ensure } from "../core/base/collections.ts";
import { DAY, HOUR, SECOND } from "../core/base/duration.ts";
import { type Amounts, isDevice, scaleAmounts, sumAmounts } from "../core/model/amounts.ts";
import { splitFlavor } from "../core/model/flavors.ts";
import { allInUnits } from "../core/model/units.ts";
import type { GroupRecord } from "../engine/ports/records.ts";

/** Less than this part of a sum is what rounding has left of it. */
const RESIDUE = 1e-9;

/** Amounts times seconds that were used evenly over a stretch of time. */
export interface Stretch {
  readonly used: Amounts;
  readonly from: number;
  readonly to: number;
}

/**
 * When a group used what it has been billed for. What its record has on no day is spread over its run.
 * @param end when it ended, or else the present
 */
export function stretchesOf(group: GroupRecord, end: number): Stretch[] {
  const { consumed, daily = {}, attempt, standby, startedAt, queuedAt, createdAt } = group;
  // A record has only its last start.
  const start = (attempt === 1 && !standby ? startedAt : undefined) ?? queuedAt ?? createdAt;
  const days = Object.entries(daily).map(([day, used]) => {
    const midnight = Number(day) * DAY;
    const [from, to] = [Math.max(start, midnight), Math.min(end, midnight + DAY)];
    return from < to ? { used, from, to } : { used, from: midnight, to: midnight + DAY };
  });
  const dated = sumAmounts(Object.values(daily));
  const rest = Object.entries(consumed).flatMap(([resource, all]) => {
    const left = all - (dated[resource] ?? 0);
    return left > all * RESIDUE ? [[resource, left]] : [];
  });
  return [...days, { used: Object.fromEntries(rest), from: Math.min(start, end - 1), to: end }];
}

export function usedBetween(stretches: readonly Stretch[], since = -Infinity, until = Infinity): Amounts {
  return sumAmounts(
    stretches.flatMap(({ used, from, to }) => {
      const overlap = Math.min(to, until) - Math.max(from, since);
      return overlap > 0 ? [scaleAmounts(used, overlap / (to - from))] : [];
    }),
  );
}

/** By date, in UTC. */
export function hoursByDay(stretches: readonly Stretch[]): Record<string, Amounts> {
  const days = new Map<number, Amounts[]>();
  for (const { used, from, to } of stretches.filter(({ used }) => Object.keys(used).length > 0))
    for (const [day, ms] of byDay(from, to))
      ensure(days, day, () => []).push(scaleAmounts(used, ms / (to - from)));
  const dates = Array.from(days, ([day, all]) => [dateOf(day), hoursOf(sumAmounts(all))] as const);
  return Object.fromEntries(dates.sort(([a], [b]) => a.localeCompare(b)));
}

function dateOf(day: number): string {
  return new Date(day * DAY).toISOString().slice(0, "2027-01-15".length);
}

/** Amounts times seconds, as the API tells them. */
export function hoursOf(used: Amounts): Amounts {
  return toldOf(inHours(used));
}

export function inHours(used: Amounts): Amounts {
  return Object.fromEntries(Object.entries(used).map(([name, seconds]) => [name, (seconds * SECOND) / HOUR]));
}

/** The hours of cores, devices and pools' units, and of any others that are named. */
export function toldOf(hours: Amounts, named: Amounts = {}): Amounts {
  const isTold = (name: string): boolean => splitFlavor(name)[0] === "cpu" || isDevice(name) || name in named;
  return allInUnits(Object.fromEntries(Object.entries(hours).filter(([name]) => isTold(name))));
}
