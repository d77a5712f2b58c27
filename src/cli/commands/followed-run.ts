import { setTimeout as sleep } from "node:timers/promises";
import { type Group, GroupDetail } from "../../api/schemas.ts";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";
import type { Outcome } from "../../engine/ports/records.ts";
import { ApiError } from "../../kube/client/api-error.ts";
import { outcomeOfJob } from "../../kube/kinds/job-edits.ts";
import type { Sighting } from "../follow/sighting.ts";
import { type KubeJob, NoCredentials, type UserCluster } from "../follow/user-cluster.ts";
import { printable } from "../format/terminal.ts";
import type { ClientOptions } from "../input/client-options.ts";
import { pathOf, type RunTarget } from "../input/group-argument.ts";
import { getFromBerth, isPassing, Refusal } from "./api-client.ts";

/** For how long a name may mean nothing, or Berth not answer, before either is taken for a mistake. */
const PATIENCE_MS = 5 * SECOND;
const FIRST_PAUSE_MS = 100;
/** Berth's own causes, which outrank a workload's verdict. */
const CAUSES: readonly Outcome[] = ["Cancelled", "DependencyFailed", "NotReleased", "TimeLimit"];

class NoSuchRun extends Error {}

export function getGroup(target: RunTarget, options: ClientOptions): Promise<GroupDetail> {
  const query = target.workload ? `?workload=${target.workload}` : "";
  return getFromBerth(options, pathOf(target) + query, GroupDetail);
}

/**
 * The run that a name means now, which is followed even if a newer one takes the name. Berth is asked about its
 * group, and Kubernetes about a Job of that name, for two things that Berth cannot tell: that the Job is newer than
 * the last group of its name, and how it ends if each of its pods is a group.
 */
export class Run {
  readonly #target: RunTarget;
  readonly #options: ClientOptions;
  readonly #cluster: UserCluster;
  #group: GroupDetail | undefined;
  #job: KubeJob | undefined;
  #jobGone = false;

  constructor(target: RunTarget, options: ClientOptions, cluster: UserCluster) {
    this.#target = target;
    this.#options = options;
    this.#cluster = cluster;
  }

  /** Looks again and again, through any outage, until the run is over. */
  async follow(longestPauseMs: number, onSighting?: (sighting: Sighting) => Promise<void>): Promise<Outcome> {
    const patientUntil = performance.now() + PATIENCE_MS;
    let [found, warned] = [false, false];
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 1.5, longestPauseMs)) {
      const sighting = await this.look().catch((error: Error) => {
        const early = performance.now() < patientUntil;
        const unknown = error instanceof NoSuchRun;
        const starting = error instanceof Refusal && isPassing(error);
        if (!starting && !(found ? !isFinal(error) : early && (unknown || isPassing(error)))) throw error;
        if (!warned && !unknown) console.error(`berth: trying again: ${printable(causeOf(error))}`);
        warned ||= !unknown;
      });
      if (sighting) {
        [found, warned] = [true, false];
        await onSighting?.(sighting);
        if (sighting.outcome) return sighting.outcome;
      }
      await sleep(pauseMs);
    }
  }

  async look(): Promise<Sighting> {
    const pinned = this.#group && !this.#spreadOver(this.#group) ? this.#group.id : undefined;
    // The Job comes first, so that Berth has had the most time to hear of what it says.
    const jobFault = pinned ? undefined : await this.#readJob();
    const upToDate = !this.#group && (await this.#berthKnowsJob());
    const found = await getGroup({ ...this.#target, name: pinned ?? this.#target.name }, this.#options).catch(
      (error) => {
        if (!(error instanceof Refusal) || error.status !== 404) throw error;
        if (pinned || !this.#job) throw new NoSuchRun(error.message);
        return undefined;
      },
    );
    const current = found && (pinned || upToDate || this.#isOurs(found)) ? found : undefined;
    this.#group = current ?? this.#group;
    const group = this.#group;
    const job =
      !group || group.workloads.some(({ uid }) => uid === this.#job?.metadata.uid) ? this.#job : undefined;
    const spread = group && this.#spreadOver(group);
    if (group && !spread) return { group, job, outcome: finalOutcomeOf(group) };

    const groups = group ? [group, ...group.siblings] : [];
    const idle = !current || groups.every(finalOutcomeOf);
    if (idle && jobFault && spread?.kind === "Job") throw jobFault;
    return { group, job, outcome: idle ? this.#outcomeOver(groups) : undefined };
  }

  /** Gives the failure to read it, which matters only for some runs. */
  async #readJob(): Promise<Error | undefined> {
    try {
      const job = this.#jobGone ? undefined : await this.#cluster.job(this.#target);
      this.#jobGone = this.#job !== undefined && job?.metadata.uid !== this.#job.metadata.uid;
      if (!this.#jobGone) this.#job = job;
      return undefined;
    } catch (cause) {
      const why = printable(causeOf(cause));
      return new Error(`only its Job says how it ends, and that cannot be read (${why})`, { cause });
    }
  }

  /** If it does, what the name means to Berth is that Job's run or a newer one. */
  async #berthKnowsJob(): Promise<boolean> {
    const workload = this.#job?.metadata.uid;
    if (!workload) return false;
    return getGroup({ ...this.#target, workload }, this.#options).then(
      ({ workloads }) => workloads.some(({ uid }) => uid === workload),
      () => false,
    );
  }

  /** The workload that the name means, if its pods are not all one group. */
  #spreadOver({ workloads, name }: Group): Group["workloads"][number] | undefined {
    if (name === this.#target.name) return undefined;
    return workloads.find(({ name, whole }) => name === this.#target.name && !whole);
  }

  #isOurs(group: Group): boolean {
    const has = (uid: string | undefined): boolean => group.workloads.some((it) => it.uid === uid);
    if (this.#group) return has(this.#spreadOver(this.#group)?.uid);
    if (!this.#job) return true;
    const { uid, name, creationTimestamp = "" } = this.#job.metadata;
    if (has(uid)) return true;
    // A Job's time is in whole seconds.
    const newer = Date.parse(group.createdAt) >= Date.parse(creationTimestamp) + SECOND;
    return newer && !group.workloads.some((it) => it.kind === "Job" && it.name === name);
  }

  /** For a workload that has no live group. Without a Job to ask, the last of its pods to end by itself decides. */
  #outcomeOver(groups: readonly Group[]): Outcome | undefined {
    const job = this.#job;
    const verdict = job && outcomeOfJob(job);
    if (verdict === "Succeeded" || (job && !verdict && !this.#jobGone)) return verdict;
    const outcomes = groups.map(({ outcome }) => outcome);
    const cause = CAUSES.find((cause) => outcomes.includes(cause));
    if (cause ?? verdict) return cause ?? verdict;
    // A Job that went without a verdict was deleted, unless it removes itself as soon as it has one.
    if (job && (job.spec?.ttlSecondsAfterFinished ?? Infinity) * SECOND > MINUTE) return "Deleted";
    return outcomes.find((outcome) => outcome !== "Deleted") === "Failed"
      ? "Failed"
      : (outcomes[0] ?? "Deleted");
  }
}

/** Known once the group has ended, or earlier if its workload has ended and left pods running. */
function finalOutcomeOf({ outcome, reason }: Group): Outcome | undefined {
  return outcome !== null && outcome === reason ? outcome : undefined;
}

/** Whether the failure is an answer, and not an outage. */
function isFinal(error: Error): boolean {
  if (error instanceof NoSuchRun) return true;
  if (error instanceof Refusal) return error.status < 500 && !isPassing(error);
  const { cause } = error;
  return cause instanceof ApiError ? cause.status < 500 : cause instanceof NoCredentials;
}
