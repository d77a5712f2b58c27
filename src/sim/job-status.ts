import { MINUTE, SECOND } from "../core/base/duration.ts";
import { backoff } from "../engine/ports/clock.ts";
import type { ClusterPod, Workload } from "../engine/ports/cluster.ts";
import type { Job } from "./job-spec.ts";
import type { Ending } from "./memory-cluster.ts";

const FIRST_BACKOFF_MS = 10 * SECOND;
const LONGEST_BACKOFF_MS = 10 * MINUTE;
/** Berth raises `backoffLimit` for an eviction only while the Job has had no more failures than this. */
const MOST_QUICK_FAILURES = 3;

/** What the Job controller concludes from the pods that have ended: its counts, its back-off and its verdict. */
export class JobStatus {
  succeeded = 0;
  /** The failures that count against `backoffLimit`. */
  failed = 0;
  outcome: Workload["outcome"];
  /** No pod is made before this time. */
  retryAt = -Infinity;
  failedAt: number | undefined;
  readonly completions: number;
  readonly #job: Job;
  /** The pods for which `backoffLimit` has been raised, and those that have lost their tracking finalizer. */
  #spared: { readonly excused: Set<string>; readonly untracked: Set<string> } | undefined;
  #failuresSinceSuccess = 0;

  constructor(job: Job) {
    this.#job = job;
    this.completions = job.completions ?? job.pods.length;
  }

  /** How many pods the Job runs at once. */
  get count(): number {
    return Math.min(this.#job.pods.length, this.completions);
  }

  /** How many of those it has no work left for. */
  get spent(): number {
    return Math.max(0, this.count - (this.completions - this.succeeded));
  }

  /** As Berth reads it from the Job's counts. */
  get backoffMs(): number | undefined {
    return this.#job.failurePolicy
      ? undefined
      : backoff(this.failed + 1, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
  }

  get onLastTry(): boolean {
    return this.failed >= (this.#job.backoffLimit ?? Infinity) + this.#excused;
  }

  /** Does to the Job or the pod what Berth does, so that the pod's failure costs no retry. */
  spare({ uid, phase }: ClusterPod): void {
    this.#spared ??= { excused: new Set(), untracked: new Set() };
    const { excused, untracked } = this.#spared;
    const quick = Math.max(this.failed, excused.size) < MOST_QUICK_FAILURES;
    if (!this.#job.failurePolicy && (quick || phase === "failed")) excused.add(uid);
    else if (phase === "live" && !excused.has(uid)) untracked.add(uid);
  }

  record(pod: ClusterPod, ending: Ending, now: number): void {
    if (this.#spared?.untracked.delete(pod.uid)) return;
    if (ending === "succeeded") this.#succeed();
    else this.#fail(pod, ending, now);
  }

  get #excused(): number {
    return this.#spared?.excused.size ?? 0;
  }

  #succeed(): void {
    this.#failuresSinceSuccess = 0;
    this.retryAt = -Infinity;
    if (++this.succeeded === this.completions) this.outcome ??= "Succeeded";
  }

  #fail({ trouble }: ClusterPod, ending: Ending, now: number): void {
    const { backoffLimit, failurePolicy, backsOff } = this.#job;
    const ignored = failurePolicy && (ending === "evicted" || trouble !== undefined);
    if (!ignored) this.failed++;
    // A failure that the policy ignores still lengthens the back-off.
    if (backsOff)
      this.retryAt = now + Math.min(FIRST_BACKOFF_MS * 2 ** this.#failuresSinceSuccess++, LONGEST_BACKOFF_MS);
    if (
      backoffLimit === undefined
        ? ending === "expired" && !this.#job.array
        : this.failed > backoffLimit + this.#excused
    )
      this.giveUp(now);
  }

  giveUp(now: number): void {
    if (this.outcome) return;
    this.outcome = "Failed";
    this.failedAt = now;
  }
}
