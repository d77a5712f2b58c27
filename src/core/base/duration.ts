export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = [
  ["d", DAY],
  ["h", HOUR],
  ["m", MINUTE],
  ["s", SECOND],
] as const;

const PART = String.raw`(\d{1,9}(?:\.\d{1,9})?)`;
const DURATION = new RegExp(`^${UNITS.map(([unit]) => `(?:${PART}${unit})?`).join("")}$`);

/** Past this, a duration added to the present is no longer a date that everything downstream accepts. */
export const LONGEST_DURATION_MS = 36_500 * DAY;

/** Reads `90s`, `15m` or `1h30m` as milliseconds. A bare number has no unit, so it is refused. */
export function parseDuration(text: string): number | undefined {
  const parts = DURATION.exec(text.trim());
  if (!parts?.[0]) return undefined;
  const ms = UNITS.reduce((sum, [, unitMs], i) => sum + Number(parts[i + 1] ?? 0) * unitMs, 0);
  return ms <= LONGEST_DURATION_MS ? Math.round(ms) : undefined;
}

/** Writes whole seconds in the form that `parseDuration` reads, with at most `units` units. */
export function formatDuration(ms: number, units: number = UNITS.length): string {
  let left = Math.round(ms / SECOND) * SECOND;
  const first = UNITS.findIndex(([, unitMs]) => left >= unitMs);
  if (first < 0) return "0s";
  let text = "";
  for (const [unit, unitMs] of UNITS.slice(first, first + units)) {
    if (left >= unitMs) text += `${Math.floor(left / unitMs)}${unit}`;
    left %= unitMs;
  }
  return text;
}

const UTC = new Intl.DateTimeFormat("sv-SE", { timeZone: "UTC", dateStyle: "short", timeStyle: "medium" });

/** Such as `2026-03-01 12:00:00 UTC`. */
export function formatTime(time: number): string {
  return `${UTC.format(time)} UTC`;
}
