import type { V1Job, V1PodFailurePolicyRule } from "@kubernetes/client-node";
import { SECOND } from "../../core/base/duration.ts";
import type { EndCause, Workload } from "../../engine/ports/cluster.ts";
import type { Stored } from "../objects/wire.ts";
import type { Edit, Edits, SparedPod, Sparing } from "./edit.ts";
import { conditionOf, type NotifiedPod, outcomeByConditions } from "./kind.ts";

// How Berth changes a Job. What it has done is marked on the Job in the same write, so nothing is done twice.

type Job = Stored<V1Job>;

/** The beginnings of the UIDs of the pods for which `backoffLimit` has been raised. */
export const EXCUSED = "berth.dev/excused-pods";
/** The same for tasks, for which it is raised at their notice, and lowered again unless they ask to go on. */
const NOTIFIED = "berth.dev/notified-pods";
const UID_LENGTH = 8;
/** These take 36 KiB of the 256 KiB that a Job's annotations may have. */
const MOST_EXCUSED = 4096;
/** The controller waits 10 s after a failure, doubled each time. After a fourth, a lost pod's room is no longer kept. */
const MOST_QUICK_FAILURES = 3;
const LARGEST_LIMIT = 2 ** 31 - 1;

/** The Job controller counts only pods that have this finalizer, and takes it off those that it deletes itself. */
export const JOB_TRACKING = "batch.kubernetes.io/job-tracking";

/** A Job's deadline starts again when it is resumed, so it is cut to what was left when it was suspended. */
export function resumeJob(job: Job, patch: Edit["patch"], since: number | undefined, now: number): Edit[] {
  const seconds = job.spec?.activeDeadlineSeconds;
  const suspendedAt = Date.parse(conditionOf(job, ["Suspended"])?.lastTransitionTime ?? "") || now;
  const spent = Math.floor((suspendedAt - (since ?? suspendedAt)) / SECOND);
  const activeDeadlineSeconds = seconds && spent > 0 ? Math.max(1, seconds - spent) : seconds;
  const resume = { patch: { ...patch, spec: { ...patch.spec, activeDeadlineSeconds } } };
  // The controller would first hold the shorter deadline against the old start.
  const forgetStart: Edit = {
    subresource: "status",
    patch: { status: { startTime: null } },
    otherwise: [{ patch }],
  };
  return job.status?.startTime ? [forgetStart, resume] : [resume];
}

/** The controller deletes the pods of a Job with this condition, and then gives it `Failed` with the same words. */
export function failJob(job: Job, { reason, message }: EndCause, now: number): Edits {
  if (hasVerdict(job)) return [];
  const time = new Date(now).toISOString();
  const target = { type: "FailureTarget", status: "True", reason, message };
  const conditions = [
    ...(job.status?.conditions ?? []),
    { ...target, lastProbeTime: time, lastTransitionTime: time },
  ];
  // The API server lets no Job finish that has not started.
  return [
    { subresource: "status", patch: { status: { conditions, startTime: job.status?.startTime ?? time } } },
  ];
}

/** Raises `backoffLimit`, unless a counted failure would cost the Job something that this cannot give back. */
export function spareJob(job: Job, pods: readonly SparedPod[]): Sparing {
  const { spec, status } = job;
  const excused = listed(job, EXCUSED);
  const known = new Set([...excused, ...listed(job, NOTIFIED)]);
  const fresh = hasVerdict(job) ? [] : pods.filter((pod) => !known.has(shortUid(pod)));
  const slow = Math.max(status?.failed ?? 0, excused.length) + fresh.length > MOST_QUICK_FAILURES;
  const counted = fresh.filter((pod) => remedyFor(job, pod, slow) === "raise");
  const untracked = fresh.filter((pod) => remedyFor(job, pod, slow) === "untrack");
  if (counted.length === 0) return { edits: [], untracked };
  const annotations = { [EXCUSED]: [...excused, ...counted.map(shortUid)].slice(-MOST_EXCUSED).join(",") };
  const backoffLimit = Math.min((spec?.backoffLimit ?? 0) + counted.length, LARGEST_LIMIT);
  return { edits: [{ patch: { metadata: { annotations }, spec: { backoffLimit } } }], untracked };
}

/** @param slow more failures would have the controller wait long before it makes pods again */
function remedyFor(
  { spec }: Job,
  { failed, notified }: SparedPod,
  slow: boolean,
): "raise" | "untrack" | "none" {
  // A suspended Job is about to stop tracking its pods anyway.
  if (spec?.suspend) return "untrack";
  const rules = spec?.podFailurePolicy?.rules;
  // A pod that stays tracked can still be counted as a success.
  const maySucceed = notified && spec?.podReplacementPolicy === "Failed";
  if (maySucceed && ignoresDisruption(rules)) return "none";
  // These rules cannot be changed, and a higher limit does not stop them.
  if (spec?.backoffLimitPerIndex !== undefined) return "untrack";
  if (rules) return maySucceed && rules.every(({ action }) => action !== "FailJob") ? "raise" : "untrack";
  // A pod that has failed may have been counted already.
  return failed || maySucceed || !slow ? "raise" : "untrack";
}

/** The first rule that matches decides, so one that comes after any other action may never be reached. */
function ignoresDisruption(rules: readonly V1PodFailurePolicyRule[] = []): boolean {
  const decisive = rules.find(
    ({ action, onPodConditions }) =>
      action !== "Ignore" ||
      onPodConditions?.some(({ type, status = "True" }) => type === "DisruptionTarget" && status === "True"),
  );
  return decisive?.action === "Ignore";
}

/**
 * By default a pod counts as failed once its deletion begins, and its index runs again while it still saves its work.
 * A Job with no retry left gives up as soon as the pod exits, so the retry must be there before.
 */
export function awaitExits(job: Job, pods: readonly NotifiedPod[]): Edit[] {
  const { backoffLimit = 0, backoffLimitPerIndex, podReplacementPolicy } = job.spec ?? {};
  const policy = podReplacementPolicy === "TerminatingOrFailed" && { podReplacementPolicy: "Failed" };
  const notified = listed(job, NOTIFIED);
  const lends = backoffLimitPerIndex === undefined && !hasVerdict(job);
  const counted = pods.filter(({ requeueCodes }) => requeueCodes?.some((code) => !ignoresExit(job, code)));
  const fresh = lends ? counted.map(shortUid).filter((uid) => !notified.includes(uid)) : [];
  if (fresh.length === 0) return policy ? [{ patch: { spec: policy } }] : [];
  const annotations = { [NOTIFIED]: [...notified, ...fresh].slice(-MOST_EXCUSED).join(",") };
  const spec = { ...policy, backoffLimit: Math.min(backoffLimit + fresh.length, LARGEST_LIMIT) };
  return [{ patch: { metadata: { annotations }, spec } }];
}

export function recountJob(job: Job, uids: readonly string[]): Edit[] {
  const notified = listed(job, NOTIFIED);
  const ended = new Set(uids.map((uid) => shortUid({ uid })));
  const left = notified.filter((uid) => !ended.has(uid));
  if (left.length === notified.length || hasVerdict(job)) return [];
  const backoffLimit = Math.max(0, (job.spec?.backoffLimit ?? 0) - (notified.length - left.length));
  const annotations = { [NOTIFIED]: left.join(",") || null };
  return [{ patch: { metadata: { annotations }, spec: { backoffLimit } } }];
}

function ignoresExit({ spec }: Job, code: number): boolean {
  const decisive = spec?.podFailurePolicy?.rules.find(
    ({ onExitCodes }) => onExitCodes && onExitCodes.values.includes(code) === (onExitCodes.operator === "In"),
  );
  return decisive?.action === "Ignore";
}

function listed({ metadata }: Job, annotation: string): string[] {
  return metadata.annotations?.[annotation]?.split(",") ?? [];
}

function shortUid({ uid }: Pick<SparedPod, "uid">): string {
  return uid.slice(0, UID_LENGTH);
}

function hasVerdict(job: Job): boolean {
  return outcomeOfJob(job) !== undefined;
}

export function outcomeOfJob(job: Job): Workload["outcome"] {
  return outcomeByConditions(job, ["Complete", "SuccessCriteriaMet"], ["Failed", "FailureTarget"]);
}
