import { formatDuration, MINUTE, SECOND } from "../core/base/duration.ts";

/** A range of times to come, such as `in 20m to 3h`, or `within 3h` once it has begun. */
export function formatRange(earliest: string, latest: string, now: number): string {
  const [fromMs, untilMs] = [Date.parse(earliest) - now, Date.parse(latest) - now];
  if (untilMs < SECOND) return "soon";
  const until = formatDuration(Math.ceil(untilMs / MINUTE) * MINUTE, 2);
  if (fromMs < MINUTE) return `within ${until}`;
  const from = formatDuration(Math.floor(fromMs / MINUTE) * MINUTE, 2);
  return from === until ? `in ${until}` : `in ${from} to ${until}`;
}
