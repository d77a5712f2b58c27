import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Booking } from "../../core/timeline/booking.ts";

/** What the end of a pod's room is planned by. */
export interface RunTime {
  /** When its time limit passes. */
  readonly deadline: number | undefined;
  readonly predictedMs?: number;
  /** Set once it is being ended. Its deletion is `accepted` when the cluster shows it, and may be refused until then. */
  readonly leaving?: { readonly goneBy: number; readonly accepted: boolean };
}

/** A time for which Berth could not see the cluster. */
export interface BlindSpell {
  readonly since: number;
  readonly until: number;
}

export type PlannedEnd = Required<Pick<Booking, "end" | "assumed" | "unlimited">> & Pick<Booking, "stuck">;

/** A pod is stuck once it has outlasted its grace period by this much. */
const LATE_MS = 30 * SECOND;
/** The same for one whose eviction has not gone through. */
const UNACCEPTED_MS = 5 * MINUTE;

/**
 * When a pod's room is expected back, which is always after `now`. An expected run time doubles each time
 * that it is overrun, since the longer a pod has lasted the longer it is likely to go on.
 */
export function plannedEnd(
  { pod: { role }, start }: Pick<Booking, "pod" | "start">,
  { deadline, predictedMs, leaving }: RunTime,
  assumedMs: number,
  now: number,
  blind?: BlindSpell,
): PlannedEnd {
  const stopping = (goneBy: number, patienceMs: number): PlannedEnd =>
    endOfStopping(goneBy, stuckAfter(goneBy + patienceMs, blind), assumedMs, now);
  if (leaving) return stopping(leaving.goneBy, leaving.accepted ? LATE_MS : UNACCEPTED_MS);
  if (deadline === undefined) {
    const end = role.perpetual ? Infinity : start + doubled(predictedMs ?? assumedMs, now - start);
    return { end, assumed: true, unlimited: true, stuck: undefined };
  }
  const predicted = predictedMs === undefined ? Infinity : start + doubled(predictedMs, now - start);
  if (predicted < deadline) return { end: predicted, assumed: true, unlimited: false, stuck: undefined };
  return stopping(deadline + (role.graceMs ?? 0), UNACCEPTED_MS);
}

/** While the API server is out, a kubelet cannot say that a pod has stopped, so it gets a while to do so afterwards. */
function stuckAfter(dueAt: number, blind: BlindSpell | undefined): number {
  return blind && dueAt > blind.since ? Math.max(dueAt, blind.until + LATE_MS) : dueAt;
}

function endOfStopping(goneBy: number, stuckAt: number, assumedMs: number, now: number): PlannedEnd {
  if (now < stuckAt) {
    const steps = Math.max(0, Math.floor((now - goneBy) / LATE_MS) + 1);
    return { end: goneBy + steps * LATE_MS, assumed: false, unlimited: false, stuck: undefined };
  }
  const furtherMs = doubled(assumedMs, now - stuckAt);
  const stuck = furtherMs > assumedMs ? "long" : "briefly";
  return { end: stuckAt + furtherMs, assumed: true, unlimited: true, stuck };
}

/** The first of `ms`, twice that, four times that and so on which is more than `elapsedMs`. */
export function doubled(ms: number, elapsedMs: number): number {
  let expected = ms;
  while (expected <= elapsedMs) expected *= 2;
  return expected;
}
