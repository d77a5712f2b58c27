import { DAY, HOUR, LONGEST_DURATION_MS, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Signal } from "../request/request.ts";
import { dependency, refuse, whole } from "../request/values.ts";

// How sbatch writes its values.

/** As milliseconds, rounded up to a minute. Nothing for no limit. */
export function slurmTime(text: string): number | undefined {
  if (/^(infinite|unlimited|-1)$/i.test(text)) return undefined;
  const [, days, clock] = /^(?:(\d+)-)?(\d+(?::\d+){0,2})$/.exec(text) ?? [];
  if (!clock) refuse("write M, M:S, H:M:S, D-H, D-H:M or D-H:M:S");
  const parts = clock.split(":").map(Number);
  const [hours = 0, minutes = 0, seconds = 0] = days || parts.length === 3 ? parts : [0, ...parts];
  const ms = Number(days ?? 0) * DAY + hours * HOUR + minutes * MINUTE + seconds * SECOND;
  if (ms > LONGEST_DURATION_MS) refuse("that is over 100 years");
  return Math.ceil(ms / MINUTE) * MINUTE || undefined;
}

export function mebibytes(text: string): number {
  const [, digits, unit = "M"] = /^(\d{1,9})(?:([KMGT])B?)?$/.exec(text.toUpperCase()) ?? [];
  if (!digits) refuse("write a whole number of megabytes, or one with K, M, G or T");
  return Math.ceil(Number(digits) * 1024 ** ("KMGT".indexOf(unit) - 1));
}

const DELAYS = Object.entries({ seconds: SECOND, minutes: MINUTE, hours: HOUR, days: DAY, weeks: 7 * DAY });
const NAMED_HOURS = new Map([
  ["midnight", "0:00"],
  ["noon", "12:00"],
  ["teatime", "16:00"],
]);

/** Slurm's times have no zone, and are in the submitter's. */
export function beginTime(written: string, now: number): number {
  const text = NAMED_HOURS.get(written.toLowerCase()) ?? written.toLowerCase();
  const [delay, count = "0", unit = ""] = /^now(?:\+(\d{1,5})([a-z]*))?$/.exec(text) ?? [];
  const unitMs = DELAYS.find(([name]) => name.startsWith(unit))?.[1];
  if (delay && unitMs) return now + Number(count) * unitMs;

  const date = new Date(now);
  if (text === "today" || text === "tomorrow") return date.setHours(text === "today" ? 0 : 24, 0, 0, 0);
  const [, hours, minutes, seconds = 0] = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(text) ?? [];
  if (hours) {
    const today = date.setHours(Number(hours), Number(minutes), Number(seconds), 0);
    return today < now ? date.setDate(date.getDate() + 1) : today;
  }
  const [, day = "", clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:t(\d\d:\d\d(?::\d\d)?))?$/.exec(text) ?? [];
  const time = new Date(`${day}T${clock}`);
  // A date takes 30 February for a day in March.
  if (day && time.getDate() === Number(day.slice(-2))) return time.getTime();
  return refuse("write HH:MM, YYYY-MM-DD, YYYY-MM-DDTHH:MM, now+2hours, midnight, noon or tomorrow");
}

/** Linux's numbers. */
const SIGNALS = Object.entries({ HUP: 1, INT: 2, QUIT: 3, USR1: 10, USR2: 12, ALRM: 14, TERM: 15, XCPU: 24 });

/** Reads `B:USR1@60`. */
export function signalBeforeEnd(text: string): { signal: Signal; noticeMs: number } {
  const [, to = "", id, seconds = "60"] =
    /^(?:([BR]+):)?(?:SIG)?(\w+)(?:@(.*))?$/.exec(text.toUpperCase()) ?? [];
  const [name] = SIGNALS.find(([name, number]) => id === name || id === `${number}`) ?? [];
  if (!name) refuse(`write [B:]SIGNAL[@SECONDS], with one of ${SIGNALS.map(([name]) => name).join(", ")}`);
  return { signal: { name, shellOnly: to.includes("B") }, noticeMs: whole(seconds, 1, 65_535) * SECOND };
}

/** Reads `afterok:prep:fetch,afterany:sweep`. */
export function dependencies(text: string): string[] {
  if (text.includes("?"))
    refuse("Berth waits for all of a job's dependencies, and never for any one of them");
  return text.split(",").flatMap((entry) => {
    const [kind = "", ...names] = entry.split(":");
    if (kind === "singleton") refuse("Berth has no singleton, so name the earlier job with --after");
    return names.length > 0 ? names.map((name) => dependency(kind, name)) : dependency("afterany", kind);
  });
}
