import type { V1Job, V1JobSpec } from "@kubernetes/client-node";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { backoff } from "../../engine/ports/clock.ts";
import type { Stored, Wire } from "../objects/wire.ts";
import {
  awaitExits,
  failJob,
  JOB_TRACKING,
  outcomeOfJob,
  recountJob,
  resumeJob,
  spareJob,
} from "./job-edits.ts";
import { failurePolicyOf } from "./job-failure.ts";
import type { Kind, PodSetTemplate } from "./kind.ts";
import { conditionOf, MAIN, podSet, withLabels } from "./kind.ts";

/** The condition that a pod gets just before it is bound, if its Job asks for it. */
export const PLACED = "berth.dev/Placed";

export const job: Kind<Stored<V1Job>> = {
  plural: "jobs",
  essential: true,
  end: failJob,
  endedBy: "status",
  suspension: {
    field: ["spec", "suspend"],
    isSettled: (object) => conditionOf(object, ["Suspended"]) !== undefined && !object.status?.active,
    deadline: { since: ({ status }) => status?.startTime, resume: resumeJob },
  },
  retries: { finalizer: JOB_TRACKING, spare: spareJob, awaitExits, recount: recountJob },
  describe(object) {
    const { metadata, spec, status = {} } = object;
    const { active, terminating, failed, uncountedTerminatedPods: uncounted } = status;
    const succeeded = (status.succeeded ?? 0) + (uncounted?.succeeded?.length ?? 0);
    const tasks = { total: spec?.completions ?? 0, succeeded, failed: countIndexes(status.failedIndexes) };
    const done = succeeded + tasks.failed;
    return {
      podSets: [{ ...podsOfJobs(MAIN, spec, 1, metadata.name), spent: atOnce(spec) - atOnce(spec, done) }],
      begun: Boolean(active || terminating || failed || succeeded || uncounted?.failed?.length),
      outcome: outcomeOfJob(object),
      failedAt:
        Date.parse(conditionOf(object, ["FailureTarget", "Failed"])?.lastTransitionTime ?? "") || undefined,
      tasks: tasks.total > 1 ? tasks : undefined,
      indexed: tasks.total > 1 && spec?.completionMode === "Indexed",
      deadline: deadlineOf(object),
      backoffMs: backoffOf(object),
      onLastTry: isOnLastTry(object) || undefined,
      failurePolicy: failurePolicyOf(spec),
      needsPlaced: spec?.podFailurePolicy?.rules.some(({ onPodConditions }) =>
        onPodConditions?.some(({ type }) => type === PLACED),
      ),
    };
  },
};

/** @param jobName of the one Job. Its pods get that as labels, which they often name in their own affinity */
export function podsOfJobs(
  name: string,
  spec: Wire<V1JobSpec> | undefined,
  jobs: number,
  jobName?: string,
): PodSetTemplate {
  const labels = jobName && { "job-name": jobName, "batch.kubernetes.io/job-name": jobName };
  const template = labels ? withLabels(spec?.template, labels) : spec?.template;
  return { ...podSet(name, jobs * atOnce(spec), template), waves: (spec?.completions ?? 0) > atOnce(spec) };
}

/** It counts from the Job's start, so time spent waiting in line is part of it. */
function deadlineOf({ spec, status }: Stored<V1Job>): number | undefined {
  if (!spec?.activeDeadlineSeconds || spec.suspend || !status?.startTime) return undefined;
  return Date.parse(status.startTime) + spec.activeDeadlineSeconds * SECOND;
}

/** The controller doubles its wait with each failure. One that a policy ignores does so too, and is counted nowhere. */
function backoffOf(object: Stored<V1Job>): number | undefined {
  if (object.spec?.podFailurePolicy?.rules.some(({ action }) => action === "Ignore")) return undefined;
  return backoff(failuresOf(object) + 1, 10 * SECOND, 10 * MINUTE);
}

function isOnLastTry(object: Stored<V1Job>): boolean {
  const { backoffLimit = Infinity, podFailurePolicy } = object.spec ?? {};
  const mayIgnore = podFailurePolicy?.rules.some(
    ({ action, onExitCodes }) => action === "Ignore" && onExitCodes,
  );
  return !mayIgnore && failuresOf(object) >= backoffLimit;
}

function failuresOf({ status }: Stored<V1Job>): number {
  return (status?.failed ?? 0) + (status?.uncountedTerminatedPods?.failed?.length ?? 0);
}

function atOnce(
  { parallelism = 1, completions = Infinity }: Pick<V1JobSpec, "parallelism" | "completions"> = {},
  done = 0,
): number {
  return Math.max(0, Math.min(parallelism, completions - done));
}

/** Of a list such as `1,3-5`. */
function countIndexes(list = ""): number {
  let count = 0;
  for (const [, first, last = first] of list.matchAll(/(\d+)(?:-(\d+))?/g))
    count += Number(last) - Number(first) + 1;
  return count;
}
