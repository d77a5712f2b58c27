import { Counter, Histogram, type Registry } from "prom-client";
import { SECOND } from "../core/base/duration.ts";
import type { Estimate } from "../core/match/verdict.ts";
import { OUTCOMES } from "../engine/ports/records.ts";
import type { GroupView, Update } from "../engine/ports/view.ts";

/** From a second to two days. */
const BUCKETS = [1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 14_400, 43_200, 86_400, 172_800];

/** Measures each group's way through the line. Returns the listener to feed it with. */
export function measureWaits(registry: Registry): (update: Update) => void {
  const registers = [registry];
  const waits = new Histogram({
    name: "berth_wait_seconds",
    help: "How long a group waited, from when it joined the line until it first started.",
    buckets: BUCKETS,
    registers,
  });
  const errors = new Histogram({
    name: "berth_estimate_error_seconds",
    help: "How `early` or `late` a start was against its first estimate, which was `reserved`, was a `forecast`, or rested on an `assumed` run time.",
    labelNames: ["estimate", "start"],
    buckets: BUCKETS,
    registers,
  });
  const requeues = new Counter({
    name: "berth_requeues_total",
    help: "How many groups were sent back to the queue, by the cause, such as `Preempted`, `NodeLost` or `StartTimeout`.",
    labelNames: ["cause"],
    registers,
  });
  const ends = new Counter({
    name: "berth_groups_ended_total",
    help: "How many groups have ended, by the outcome, such as `Succeeded` or `TimeLimit`.",
    labelNames: ["outcome"],
    registers,
  });
  // Or `increase` would miss the first group to end in each way.
  for (const outcome of OUTCOMES) ends.inc({ outcome }, 0);
  /** By group id. The first estimate is the one that people plan by. */
  const estimates = new Map<number, Estimate>();

  function noteStart({ id, attempt, queuedAt, startedAt, standby }: GroupView): void {
    // A shared gang's consumers have waited for an outside queue, and not in line.
    if (startedAt === undefined || queuedAt === undefined || standby?.joined) return;
    // A later attempt keeps its first time in line, and has run since.
    if (attempt === 1) waits.observe((startedAt - queuedAt) / SECOND);
    const estimate = estimates.get(id);
    if (!estimate) return;
    const errorMs = startedAt - estimate.at;
    const labels = { estimate: basisOf(estimate), start: errorMs > 0 ? "late" : "early" };
    errors.observe(labels, Math.abs(errorMs) / SECOND);
  }

  return ({ groups, history }) => {
    const started = new Set<number>();
    for (const { groupId, event, reason } of history) {
      if (reason) requeues.inc({ cause: reason });
      if (event === "Started") started.add(groupId);
    }
    for (const group of groups) {
      const { id, state, estimate, outcome, endedAt } = group;
      if (started.has(id)) noteStart(group);
      if (outcome && endedAt !== undefined) ends.inc({ outcome });
      if (state !== "queued") estimates.delete(id);
      else if (estimate && !estimates.has(id)) estimates.set(id, estimate);
    }
  };
}

function basisOf({ assumed, reserved }: Estimate): string {
  if (assumed) return "assumed";
  return reserved ? "reserved" : "forecast";
}
