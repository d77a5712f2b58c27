import { MINUTE } from "../../core/base/duration.ts";
import { plural } from "../../core/base/plural.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { Gate } from "../group/request.ts";
import type { ReleaseTerms } from "../ports/cluster.ts";
import type { Progress } from "../ports/probe.ts";

// The gate of a shared gang's consumers: their producer's task has yet to reach the front of the vendor's queue.

export const PRODUCER_FIRST = waitFor(
  "WaitingForTask",
  "It starts after the gang's producer, which has yet to.",
);

export const NO_OWN_TASK = waitFor(
  "WaitingForTask",
  "Waiting for another of the producer's tasks to complete.",
);

/** A probe reports every few seconds. After this long a silence, its estimate counts for nothing. */
export const SILENCE_MS = 2 * MINUTE;

export function taskGate(last: Progress | undefined, { release = "front" }: ReleaseTerms, now: number): Gate {
  const progress = last && last.reportedAt + SILENCE_MS > now ? last : undefined;
  const problem = progress?.problem ? ` The probe says: ${progress.problem}` : "";
  // No estimate tells when a script will exit or give its signal, or when the first task of a batch will end.
  const opensAt = release === "front" || release === "completed" ? progress?.frontAt : undefined;
  return { ...waitFor("WaitingForTask", whatFor(progress, release) + problem), opensAt };
}

function whatFor(progress: Progress | undefined, release: ReleaseTerms["release"]): string {
  if (!progress) return "Waiting to hear from the producer's probe.";
  const { tasks, outstanding, failed, position } = progress;
  if (release === "signal") return "Waiting for the producer's signal.";
  if (release === "producer-exit") return "Waiting for the producer to exit.";
  if (tasks === failed)
    return `Waiting for the producer to submit a task${failed > 0 ? `: ${failed} failed or cancelled so far` : ""}.`;
  if (release === "each") return "Waiting for the first of the producer's tasks to complete.";
  const what = outstanding > 1 ? plural(outstanding, "task") : "its task";
  const where =
    position === undefined ? "" : `: ${outstanding > 1 ? "the last is " : ""}at position ${position}`;
  return `Waiting for ${what} to ${release === "completed" ? "complete" : "reach the front"}${where}.`;
}
