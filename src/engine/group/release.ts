import { plural } from "../../core/base/plural.ts";
import type { ClusterPod, ReleaseTerms, Tasks } from "../ports/cluster.ts";
import type { ProbeReport, Task } from "../ports/probe.ts";
import { hasFailed, isOutstanding } from "../ports/probe.ts";

export type Ruling =
  | { readonly type: "wait" }
  | { readonly type: "release"; readonly cause: string }
  | { readonly type: "never"; readonly cause: string };

const WAIT: Ruling = { type: "wait" };

/** Whether a report lets the consumers start. A task that has failed counts for nothing: it may be submitted again. */
export function ruleOn(
  report: ProbeReport,
  { release = "front", front = 1 }: ReleaseTerms,
  exited: ClusterPod["exited"],
): Ruling {
  // Its replacement will submit anew, and the consumers must wait for that.
  if (exited === "failed") return WAIT;
  const over = isLastReport(report, exited);
  if (release === "signal") {
    if (report.signalled) return { type: "release", cause: "The producer gave the signal." };
    return over ? { type: "never", cause: "The producer exited without giving the signal." } : WAIT;
  }
  if (release === "producer-exit")
    return over ? { type: "release", cause: "The producer has exited." } : WAIT;

  const good = report.tasks.filter((task) => !hasFailed(task));
  if (good.length === 0) return over ? { type: "never", cause: whyNone(report.tasks) } : WAIT;
  if (release === "each") {
    const first = good.find((task) => !isOutstanding(task));
    return first ? { type: "release", cause: `Task ${first.id} is the first to complete.` } : WAIT;
  }
  const isDue = (task: Task): boolean =>
    release === "completed"
      ? !isOutstanding(task)
      : task.state !== "queued" || (task.position ?? Infinity) <= front;
  if (!report.settled || !good.every(isDue)) return WAIT;
  const what = good.length === 1 ? `Task ${good[0]?.id} has` : `All ${good.length} tasks have`;
  return {
    type: "release",
    cause: `${what} ${release === "completed" ? "completed" : "reached the front"}.`,
  };
}

function whyNone(tasks: readonly Task[]): string {
  const last = tasks.at(-1);
  if (!last) return "The producer exited, and no task of its was found.";
  const all =
    tasks.length > 1 ? `, the last of ${plural(tasks.length, "task")} that all came to nothing` : "";
  return `The producer exited, and task ${last.id} ${last.state === "failed" ? "failed" : "was cancelled"}${all}.`;
}

export function tasksOf({ tasks }: ProbeReport): Tasks {
  const newest = tasks.findLast((task) => !hasFailed(task));
  return { ids: tasks.map(({ id }) => id), id: newest?.id, resultUri: newest?.resultUri };
}

/** The producer has done its work, and the report lists all that it submitted. */
export function isLastReport(report: ProbeReport, exited: ClusterPod["exited"]): boolean {
  return exited === "succeeded" && report.final === true;
}
