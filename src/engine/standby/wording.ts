import { plural } from "../../core/base/plural.ts";
import { type Wait, waitFor } from "../../core/model/reasons.ts";
import type { ReleaseTerms } from "../ports/cluster.ts";
import type { Progress } from "../ports/probe.ts";

export const NO_PRODUCER = waitFor(
  "WaitingForPods",
  "None of its pods can be the producer. That takes berth.dev/role: producer, or completion index 0.",
);

export const PRODUCER_FIRST = waitFor(
  "WaitingForTask",
  "It starts after the gang's producer, which has yet to.",
);

/** @param unbooked why no room is booked, where some would be */
export function waitForTask(
  progress: Progress | undefined,
  { release }: ReleaseTerms,
  unbooked?: string,
): Wait {
  const sentences = [
    whatFor(progress, release),
    progress?.problem && `The probe says: ${progress.problem}`,
    unbooked && `No room is booked, since ${unbooked}.`,
  ];
  return waitFor("WaitingForTask", sentences.filter(Boolean).join(" "));
}

export function askForNodes({ reason, message }: Wait): Wait {
  return { reason, message: `${message} It needs more nodes by then.`, moreNodesHelp: true };
}

function whatFor(progress: Progress | undefined, release: ReleaseTerms["release"]): string {
  if (!progress) return "Waiting to hear from the producer's probe.";
  const { tasks, outstanding, failed, position } = progress;
  if (release === "signal") return "Waiting for the producer's signal.";
  if (release === "producer-exit") return "Waiting for the producer to exit.";
  if (tasks === failed)
    return `Waiting for the producer to submit a task${failed > 0 ? `: ${failed} failed or cancelled so far` : ""}.`;
  const what = outstanding > 1 ? plural(outstanding, "task") : "its task";
  const where =
    position === undefined ? "" : `: ${outstanding > 1 ? "the last is " : ""}at position ${position}`;
  return `Waiting for ${what} to ${release === "completed" ? "complete" : "reach the front"}${where}.`;
}
