import type { JobRun } from "../../job.ts";
import type { Job } from "../../job-spec.ts";
import type { Ending } from "../../memory-cluster.ts";
import type { Amounts, Sums } from "./amounts.ts";
import { Limit } from "./limit.ts";

/** What really became of one pod. */
export interface PodLife {
  readonly uid: string;
  readonly name: string;
  readonly run: Run;
  readonly jobUid: string;
  readonly requests: Amounts;
  /** It needs a host port. All such pods need the same one. */
  readonly locks: boolean;
  /** The number of its slice, if its Job has slices. */
  readonly slice?: number;
  readonly runMs: number;
  readonly createdAt: number;
  /** The node that Berth has committed it to, until it is bound. */
  placedOn?: string;
  /** When Berth first committed it to a node. */
  placedAt?: number;
  stay?: { readonly node: string; readonly flavor?: string; readonly from: number; until?: number };
  /** Berth has decided that it must go. */
  dismissed?: boolean;
  /** When it has been told that it will be ended. */
  endsAt?: number;
  /** It is a shared gang's producer, whose wait for its task has no time limit. */
  readonly produces: boolean;
  ending?: Ending;
  /** When it ended or began to stop. */
  endingAt?: number;
  /** When the API server stopped listing it. */
  removedAt?: number;
}

/** What a pod needs, whether or not it exists yet. */
export type Need = Pick<PodLife, "requests" | "locks" | "slice"> & { readonly spare?: boolean };

/** The Jobs that a user submitted as one gang, and so what ought to be one group. */
export class Run {
  /** The first of its Jobs. They differ only in their names and pods. */
  readonly job: Job;
  readonly specs: readonly Job[];
  /** Those that have been created so far. */
  readonly jobs: JobRun[] = [];
  /** Its pods that are not bound, oldest first. */
  readonly waiting = new Set<PodLife>();
  readonly running = new Set<PodLife>();
  readonly stopping = new Set<PodLife>();
  /** What its running and stopping pods have of their nodes, and of each flavor. */
  readonly used: Sums = {};
  /** The nodes that its pods have judged bad. */
  readonly badNodes = new Set<string>();
  /** How many pods each of its Jobs has lost that Berth did not evict, by the Job's UID. */
  readonly failures = new Map<string, number>();
  /** When one of its Jobs or pods last changed, or Berth last placed a pod or took a placement back. */
  changedAt = -Infinity;
  /** The last time that it had a pod waiting, if it has none now. */
  waitedAt = -Infinity;
  /** When it last lost a bound pod that had not succeeded. */
  lostAt = -Infinity;
  /** When it last went from having no pod on a node to having one, other than between its stages. */
  begunAt = -Infinity;
  /** The most pods that it has had room for at once, since it last had none. A replacement can overlap the pod that it replaces. */
  widest = 0;
  /** When a Job first failed, or the last succeeded. */
  verdictAt: number | undefined;
  deletedAt: number | undefined;

  readonly createdAt: number;
  readonly limit: Limit;
  /** Its start time has not come. */
  early: boolean;
  /** Berth has yet to store that all of its dependencies are met. */
  awaiting: boolean;
  /** Its user has asked for that, whether or not Berth has heard. */
  cancelled = false;

  constructor(specs: readonly [Job, ...Job[]], createdAt: number) {
    this.createdAt = createdAt;
    this.limit = new Limit(specs[0]);
    this.early = (specs[0].timing?.notBefore ?? createdAt) > createdAt;
    this.awaiting = specs[0].timing?.after !== undefined;
    this.job = specs[0];
    this.specs = specs;
  }

  get name(): string {
    return `${this.job.namespace}/${this.job.name}`;
  }

  get verdict(): "Succeeded" | "Failed" | undefined {
    const outcomes = this.specs.map((_, index) => this.jobs[index]?.status.outcome);
    if (outcomes.includes("Failed")) return "Failed";
    return outcomes.every((outcome) => outcome === "Succeeded") ? "Succeeded" : undefined;
  }

  get overAt(): number | undefined {
    return this.verdictAt ?? this.deletedAt;
  }

  /** All of its Jobs exist, and it has work left that is not suspended. */
  get active(): boolean {
    const whole = this.jobs.length === this.specs.length;
    return (
      whole && this.overAt === undefined && !this.jobs.some(({ suspended, dormant }) => suspended && !dormant)
    );
  }

  /** It waits in line with no pods. */
  get dormant(): boolean {
    return this.active && this.jobs.some(({ dormant }) => dormant);
  }

  get waves(): boolean {
    return this.job.array || (this.job.completions ?? 0) > this.job.pods.length;
  }

  /** A sweep's first wave starts as a gang. Once one of its tasks has ended, each starts by itself, as an array's always do. */
  get loose(): boolean {
    return this.waves && (this.job.array || this.succeeded > 0 || this.lostAt > -Infinity);
  }

  /** The most pods that it runs at once. */
  get width(): number {
    return this.specs.reduce((sum, { pods }) => sum + pods.length, 0);
  }

  get size(): number {
    return this.job.size ?? this.width;
  }

  get succeeded(): number {
    return this.jobs.reduce((sum, { status }) => sum + status.succeeded, 0);
  }

  /** To be called whenever a pod is placed, bound or gone. */
  measure(): void {
    let pods = this.running.size + this.stopping.size;
    // Only units for each pod depend on it, and a wide gang changes often.
    if (this.job.pools) for (const { placedOn } of this.waiting) if (placedOn !== undefined) pods++;
    this.widest = pods > 0 ? Math.max(this.widest, pods) : 0;
  }

  sliceOf(index: number | undefined): number | undefined {
    const size = this.job.slices?.[0]?.size;
    return size === undefined || index === undefined ? undefined : Math.floor(index / size);
  }

  /** The fewest waiting pods that may start now: the gang with its spares, its rest, or one more. None if some are missing. */
  next(): Need[] {
    const pods = this.early || this.awaiting ? [] : this.#nextPods();
    const [first] = pods;
    if (!first || !this.job.spares || this.running.size > 0) return pods;
    return [
      ...pods,
      ...new Array<Need>(this.job.spares).fill({ requests: first.requests, locks: first.locks, spare: true }),
    ];
  }

  #nextPods(): Need[] {
    if (this.dormant || this.job.late) return this.#allToCome();
    const spent = this.jobs.reduce((sum, { status }) => sum + status.spent, 0);
    const lacking = this.size - (this.running.size > 0 ? this.succeeded + this.running.size : spent);
    const count = this.job.array || (this.loose && this.running.size > 0) ? 1 : Math.max(1, lacking);
    return this.active && this.waiting.size >= count ? [...this.waiting].slice(0, count) : [];
  }

  /** A run with pods that are made late is owed a start only if they would all fit at once, whatever their stages. */
  #allToCome(): Need[] {
    const [job] = this.jobs;
    if (!job || !this.active || this.running.size > 0 || (this.dormant && this.waiting.size > 0)) return [];
    const left = this.job.pods
      .map((role, index) => ({ role, index }))
      .filter(({ index }) => this.waves || !job.done.has(index));
    const wanted = left.slice(0, job.status.count - job.status.spent);
    if (!this.dormant && wanted.some(({ index }) => job.isDue(index) && !job.pods.has(index))) return [];
    return wanted.map(({ role: { requests, podRules }, index }) => ({
      slice: this.sliceOf(index),
      requests,
      locks: Boolean(podRules?.locks.length),
    }));
  }
}
