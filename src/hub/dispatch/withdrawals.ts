import { formatDuration } from "../../core/base/duration.ts";
import type { Effort } from "../../core/packing/backtrack.ts";
import { MOST } from "../limits.ts";
import type { JobRecord } from "../records.ts";
import { type Ask, type Candidate, type Choice, startsAtOnce } from "../selection/select.ts";
import { Deadlines } from "./deadlines.ts";
import { Line, type Retried } from "./line.ts";
import type { LiveCluster } from "./live-cluster.ts";
import type { LiveJob } from "./live-job.ts";

/** Why a job may not go to a cluster, if it may not. */
export type Bar = (cluster: Candidate) => string | undefined;

/** Why a job is placed again, and which clusters are to get it only if no other can. */
export interface Move {
  readonly cause: string;
  readonly bar: Bar;
}

/** What withdrawals use of the dispatcher. */
interface Jobs {
  readonly now: number;
  readonly settings: { readonly acceptWithinMs: number; readonly moveAfterMs: number };
  readonly changes: { readonly called: Set<string> };
  cluster(name: string): LiveCluster;
  statusOf(cluster: LiveCluster): string;
  select<C extends Candidate>(ask: Ask, clusters: readonly C[], bar: Bar): Choice<C>;
  charging<T>(ask: Ask, decide: (effort: Effort) => T): T;
  retrying(job: LiveJob, changed: readonly LiveCluster[], attempt: () => boolean): Retried;
  amend(job: LiveJob, change: Partial<JobRecord>): void;
  takeBack(job: LiveJob, why: string, move: Move): void;
}

/** Moves jobs that have waited long in one cluster to another that could start them at once. */
export class Withdrawals {
  /** The jobs that have waited long enough. */
  readonly overdue = new Line(
    (job, changed) => this.#jobs.retrying(job, changed, () => this.#consider(job, changed)),
    ({ record, equivalenceKey }) => `${record.cluster} ${record.withdrawnFrom} ${equivalenceKey}`,
  );
  readonly #jobs: Jobs;
  readonly #waits: Deadlines<LiveJob>;
  readonly #movable = new Set<LiveJob>();
  /** By cluster, the one job that is being withdrawn for it. Otherwise its room would draw every job that waits. */
  readonly #awaited = new Map<LiveCluster, { readonly job: LiveJob; readonly until: number }>();
  readonly #destinations = new Map<LiveJob, LiveCluster>();

  constructor(jobs: Jobs) {
    this.#jobs = jobs;
    this.#waits = new Deadlines(jobs.settings.moveAfterMs);
  }

  beginCycle(): void {
    this.overdue.beginCycle();
    for (const job of this.#waits.takeDue(this.#jobs.now)) this.overdue.add(job);
  }

  /** To be called after each change to a job, and after a restart in the order of `queuedAt`. */
  note(job: LiveJob): void {
    const { state, cluster, queuedAt, withdrawing, cancelling, withdrawnFrom } = job.record;
    if (!withdrawing) this.#freeDestinationOf(job);
    const mayLeave = withdrawnFrom.length < MOST.withdrawalsPerJob && !withdrawnFrom.includes(cluster ?? "");
    if (state === "queued" && queuedAt !== null && mayLeave && !withdrawing && !cancelling) {
      if (!this.#movable.has(job)) this.#waits.add(job, queuedAt);
      this.#movable.add(job);
    } else if (this.#movable.delete(job)) {
      this.#waits.remove(job);
      this.overdue.remove(job);
    }
  }

  /** Once its cluster has said that it never started there, and now cannot. */
  complete(job: LiveJob): void {
    const jobs = this.#jobs;
    const { cluster, queuedAt, withdrawnFrom } = job.record;
    const waited = formatDuration(jobs.now - (queuedAt ?? jobs.now), 2);
    jobs.amend(job, { withdrawing: false, queuedAt: null, withdrawnFrom: [...withdrawnFrom, cluster!] });
    const cause = `It was withdrawn from ${cluster}, where it had waited ${waited} and never started.`;
    jobs.charging(job.ask, (effort) => {
      const bar: Bar = (other) => this.#whyNot(job, other, effort);
      jobs.takeBack(job, "the job was withdrawn from it", { cause, bar });
    });
  }

  /** The job's own selection has the last word, so one that chose the cheapest cluster goes on waiting there. */
  #consider(job: LiveJob, changed: readonly LiveCluster[]): boolean {
    const jobs = this.#jobs;
    const home = jobs.cluster(job.record.cluster!);
    if (!home.withdraws || jobs.statusOf(home) !== "ready") return false;
    const others = jobs.charging(job.ask, (effort) =>
      changed.filter(
        (other) =>
          other !== home &&
          (this.#awaited.get(other)?.until ?? 0) <= jobs.now &&
          !job.backoffs.has(other.name) &&
          !this.#whyNot(job, other, effort),
      ),
    );
    if (others.length === 0) return false;

    // The job must not count against its own cluster's `maxJobs`.
    const { name, state, model, assigned, unreported } = home;
    const staying: Candidate = { name, state, model, assigned: assigned - 1, unreported };
    const winner = jobs.select(job.ask, [staying, ...others], () => undefined).winner?.cluster;
    const destination = others.find((other) => other === winner);
    if (!destination) return false;
    const message = `Its cluster has been asked to give it up, since ${destination.name} could start it now.`;
    jobs.amend(job, { withdrawing: true, message });
    jobs.changes.called.add(home.name);
    this.#awaited.set(destination, { job, until: jobs.now + jobs.settings.acceptWithinMs });
    this.#destinations.set(job, destination);
    return true;
  }

  #whyNot({ ask, record }: LiveJob, cluster: Candidate, effort: Effort): string | undefined {
    if (record.withdrawnFrom.includes(cluster.name)) return "the job was withdrawn from it";
    return startsAtOnce(ask, cluster, this.#jobs.now, effort)
      ? undefined
      : "it could not start the job at once";
  }

  #freeDestinationOf(job: LiveJob): void {
    const destination = this.#destinations.get(job);
    if (!destination) return;
    this.#destinations.delete(job);
    if (this.#awaited.get(destination)?.job === job) this.#awaited.delete(destination);
    this.overdue.noteChange(destination);
  }
}
