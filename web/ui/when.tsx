import { formatRange } from "../../src/api/start-range.ts";
import { formatDuration, MINUTE, SECOND } from "../../src/core/base/duration.ts";
import { useCell } from "../data/cell.ts";
import { clock } from "../data/clock.ts";

interface WhenProps {
  readonly time: string;
  /** It is an estimate. One that has passed is waiting for pods that overran. */
  readonly due?: boolean;
}

/** How far off a time is, kept up to date. */
export function When({ time, due }: WhenProps) {
  const date = new Date(time);
  return (
    <time dateTime={time} title={date.toLocaleString()}>
      {relative(date.getTime() - useCell(clock), due)}
    </time>
  );
}

/** A range of times to come, kept up to date. */
export function Between({ earliest, latest }: { readonly earliest: string; readonly latest: string }) {
  const times = [earliest, latest].map((time) => new Date(time).toLocaleString()).join(" and ");
  return (
    <span title={`Four in five such groups start between ${times}`}>
      {formatRange(earliest, latest, useCell(clock))}
    </span>
  );
}

export function relative(leftMs: number, due = false): string {
  if (leftMs >= SECOND) return `in ${roughly(leftMs)}`;
  if (due) return "soon";
  return leftMs > -SECOND ? "just now" : `${roughly(-leftMs)} ago`;
}

/** Seconds tick only for what is near, or a page that is left open would never be still. */
function roughly(ms: number): string {
  return formatDuration(ms < 10 * MINUTE ? ms : Math.round(ms / MINUTE) * MINUTE, 2);
}
