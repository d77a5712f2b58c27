import { HOUR } from "../../../core/base/duration.ts";
import type { Row } from "../table.ts";
import { type Kind, SECONDS, TEXT } from "../values.ts";
import type { Time } from "./times.ts";
import { ELAPSED } from "./values.ts";

export interface Run {
  readonly submitAt: number;
  readonly runMs: number;
  /** Its start and end are an hour nearer or further apart than it ran for. */
  readonly spansClockChange: boolean;
}

const NEVER_STARTED = "never started";

/** When a job joined the line and how long it ran, or else why it cannot be replayed. */
export function runOf(row: Row, time: Kind<Time>): Run | string {
  const state = row.optional("State", TEXT) ?? "";
  const start = row.optional("Start", time);
  const end = row.optional("End", time);
  if (/^PEND/.test(state) || start?.instants.length === 0) return NEVER_STARTED;
  if (/^(RUNN|SUSP)/.test(state) || end?.instants.length === 0) return "still running";

  const suspendedMs = row.optional("Suspended", ELAPSED) ?? 0;
  const spans = (start?.instants ?? []).flatMap((from) =>
    (end?.instants ?? []).map((to) => to - from - suspendedMs),
  );
  const elapsedMs = row.optional("ElapsedRaw", SECONDS) ?? row.optional("Elapsed", ELAPSED);
  if (elapsedMs === undefined && start?.floating && end)
    throw new Error(
      `line ${row.line}: Start and End have no offset, so a change of the clocks would falsify the run time. ` +
        "Add the column Elapsed, or pass --time-zone with the zone in which sacct ran, such as Europe/Berlin or UTC",
    );
  const [runMs, other] = elapsedMs === undefined ? spans.filter((ms) => ms >= 0) : [elapsedMs];
  if (runMs === undefined) return "no run time";
  if (other !== undefined) return "started or ended in the hour that the clocks repeat";
  // Older releases give a job that was cancelled in the queue a start, which is its end.
  if (runMs === 0 && (/^(CANC|DEAD|REVO)/.test(state) || /^None/.test(row.optional("NodeList", TEXT) ?? "")))
    return NEVER_STARTED;

  // A hold, a dependency or a begin time keeps a job out of the line until it is eligible.
  const submitAt = row.optional("Eligible", time)?.instants[0] ?? row.optional("Submit", time)?.instants[0];
  if (submitAt === undefined) return "no submit time";
  const spansClockChange = start?.floating === true && spans.some((ms) => Math.abs(ms - runMs) === HOUR);
  return { submitAt, runMs, spansClockChange };
}
