import { SetMap } from "../../core/base/collections.ts";
import type { LiveCluster } from "./live-cluster.ts";
import type { LiveJob } from "./live-job.ts";

/** In verdicts. A longer pass goes on in the next cycle, so that requests are served meanwhile. */
const WORK_PER_CYCLE = 10_000;

export interface Retried {
  /** In verdicts. */
  readonly work: number;
  readonly placed: boolean;
}

/** Acts on a job if any of these clusters would take it. */
type Retry = (job: LiveJob, changed: readonly LiveCluster[]) => Retried;

/** Jobs that wait for a cluster to take them. They are tried again, oldest first, on just the clusters that have changed. */
export class Line {
  readonly #jobs = new Set<LiveJob>();
  readonly #bySubmitter = new SetMap<string | null, LiveJob>();
  readonly #changed = new Set<LiveCluster>();
  readonly #retry: Retry;
  readonly #keyOf: (job: LiveJob) => string;
  #pass: Iterator<number> | undefined;
  #work = 0;

  /** @param keyOf jobs with one key are refused alike */
  constructor(retry: Retry, keyOf = (job: LiveJob) => job.equivalenceKey) {
    this.#keyOf = keyOf;
    this.#retry = retry;
  }

  /** There is more to try. */
  get busy(): boolean {
    return this.#pass !== undefined || this.#changed.size > 0;
  }

  countOf(submitter: string | null): number {
    return this.#bySubmitter.get(submitter).size;
  }

  add(job: LiveJob): void {
    this.#jobs.add(job);
    this.#bySubmitter.add(job.record.submitter, job);
  }

  remove(job: LiveJob): void {
    this.#jobs.delete(job);
    this.#bySubmitter.delete(job.record.submitter, job);
  }

  noteChange(cluster: LiveCluster): void {
    if (this.#jobs.size > 0) this.#changed.add(cluster);
  }

  beginCycle(): void {
    this.#work = 0;
  }

  advance(): void {
    while (this.busy && this.#work < WORK_PER_CYCLE) {
      this.#pass ??= this.#walk();
      const { done, value } = this.#pass.next();
      if (done) this.#pass = undefined;
      else this.#work += value;
    }
  }

  *#walk(): Iterator<number> {
    const changed = [...this.#changed];
    this.#changed.clear();
    const refused = new Set<string>();
    for (const job of [...this.#jobs].sort((a, b) => a.record.sequence - b.record.sequence)) {
      if (!this.#jobs.has(job) || refused.has(this.#keyOf(job))) continue;
      const { work, placed } = this.#retry(job, changed);
      if (!placed && job.backoffs.size === 0) refused.add(this.#keyOf(job));
      yield work;
    }
  }
}
