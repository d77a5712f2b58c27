import { ensure } from "../../../core/base/collections.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../../core/base/duration.ts";
import { DATE, type Kind } from "../values.ts";

export interface Time {
  /** None for a time that has not come, and two for one in the hour that clocks repeat. The earlier is first. */
  readonly instants: readonly number[];
  /** It was read off a clock of no known zone, so a change of that clock may lie between it and another. */
  readonly floating: boolean;
}

/** Reads sacct's times. Those with no offset are in `zone`, and never in the zone of this machine. */
export function timesIn(zone: string | undefined): Kind<Time> {
  const instantsOf = zone ? clockOf(zone) : (reading: number): number[] => [reading];
  return {
    rule: `a time such as 2026-01-31T09:30:00${zone ? ` that exists in ${zone}` : ""}, or seconds since 1970`,
    parse(text) {
      if (/^(Unknown|None)$/i.test(text)) return { instants: [], floating: false };
      const exact = /^\d{9,10}$/.test(text)
        ? Number(text) * SECOND
        : /(Z|[+-]\d\d:?\d\d)$/i.test(text) && DATE.parse(text.replace(/([+-]\d\d)(\d\d)$/, "$1:$2"));
      if (exact) return { instants: [exact], floating: false };
      const reading = DATE.parse(`${text}Z`);
      const instants = reading === undefined ? [] : instantsOf(reading);
      return instants.length > 0 ? { instants, floating: !zone } : undefined;
    },
  };
}

/** Finds the instants at which a zone's clocks showed a reading. */
function clockOf(timeZone: string): (reading: number) => number[] {
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  const offsetAt = (instant: number): number => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(instant)) ?? [];
    return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
  };
  // To ask for an offset is slow, and on nearly every day there is only one.
  const offsetsByDay = new Map<number, [before: number, after: number]>();
  return (reading) => {
    const day = Math.floor(reading / DAY) * DAY;
    const [before, after] = ensure(offsetsByDay, day, (): [number, number] => [
      offsetAt(day - DAY),
      offsetAt(day + 2 * DAY),
    ]);
    if (before === after) return [reading - before];
    return [reading - before, reading - after].filter((instant) => instant + offsetAt(instant) === reading);
  };
}
