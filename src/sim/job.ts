import { groupBy } from "../core/base/collections.ts";
import type { Amounts } from "../core/model/amounts.ts";
import type { Labels } from "../core/model/labels.ts";
import { makeRole, type NodeSpec, type Role, type RoleSpec } from "../core/model/specs.ts";
import type { Shape } from "../engine/ports/capacity.ts";
import type { Clock } from "../engine/ports/clock.ts";
import type { ClusterPod } from "../engine/ports/cluster.ts";
import { JobObjects } from "./job-objects.ts";
import type { Job } from "./job-spec.ts";
import { JobStatus } from "./job-status.ts";
import type { Controller, Ending, MemoryCluster, Script } from "./memory-cluster.ts";

export type { Job };

export function roleOf(requests: Amounts, rest: Partial<RoleSpec> = {}): Role {
  return makeRole({ requests: { ...requests, pods: 1 }, perpetual: false, nodeRules: {}, ...rest });
}

export function nodeOf(name: string, capacity: Amounts, labels: Labels = {}): NodeSpec {
  return {
    name,
    labels: { "kubernetes.io/hostname": name, ...labels },
    taints: [],
    cordoned: false,
    capacity: { pods: 110, ...capacity },
  };
}

/** A job that does not exist yet, with one role for each pod. */
export function shapeOf(name: string, pods: readonly Role[], rest: Partial<Shape> = {}): Shape {
  const roles = [...groupBy(pods, ({ key }) => key).values()].map((same) => {
    const { key, nodeRulesKey, ...role } = same[0]!;
    return { count: same.length, role, labels: {} };
  });
  return { name, roles, topology: {}, pools: {}, require: {}, ...rest };
}

/** Plays the Job controller for one job. test/cluster/job-model.test.ts compares it with the real one. */
export class JobRun implements Controller {
  readonly job: Job;
  readonly uid: string;
  readonly status: JobStatus;
  /** The UID of each index's pod that has neither ended nor begun to stop. */
  readonly pods = new Map<number, string>();
  /** It makes no more pods. Set when it has a verdict or is deleted. */
  over = false;
  deleted = false;
  suspended: boolean;
  /** The suspension is Berth's. */
  interrupted = false;
  /** It is suspended, and waits for Berth to resume it once its room is kept. */
  dormant: boolean;
  /** When Berth last resumed it from that. */
  wokenAt: number | undefined;
  /** The indexes that have succeeded, where that matters to an operator. */
  readonly done = new Set<number>();
  /** Berth has given it the condition `FailureTarget`. */
  ended = false;
  /** Called whenever it is reported with a verdict. */
  onVerdict: (() => void) | undefined;
  readonly #cluster: MemoryCluster;
  readonly #clock: Clock;
  readonly #objects: JobObjects;
  readonly #observe: Script["observe"];
  /** How many pods each index has had. */
  readonly #tries: number[] = [];
  /** The indexes that have lost their pod, and are free to get another. */
  readonly #lost: number[] = [];
  /** How many indexes are held by a pod that is stopping. */
  #stopping = 0;
  #nextIndex = 0;
  #createdAt: number | undefined;
  #syncAt: number | undefined;

  /** @param uid tells it from another job of the same name */
  constructor(job: Job, uid: string, cluster: MemoryCluster, clock: Clock, observe?: Script["observe"]) {
    this.job = job;
    this.uid = uid;
    this.status = new JobStatus(job);
    this.dormant = job.autostart ?? false;
    this.suspended = job.suspended ?? this.dormant;
    this.#cluster = cluster;
    this.#clock = clock;
    this.#objects = new JobObjects(job, uid);
    this.#observe = observe;
    cluster.controllers.set(uid, this);
  }

  /** Creates the Job, whose controller has yet to see it. */
  create(): this {
    this.#report();
    return this;
  }

  /** Creates the Job if need be, and makes its pods. */
  start(): this {
    if (this.suspended) this.#report();
    this.#makePods();
    return this;
  }

  /** The Job goes at once, and the garbage collector then deletes its pods. */
  delete(): void {
    this.over = this.deleted = true;
    this.#cluster.removeWorkload(this.uid);
    this.#stopPods();
  }

  /** Its pods are deleted, and do not count as failures. */
  suspend(): void {
    if (this.over || (this.suspended && !this.interrupted)) return;
    this.suspended = true;
    this.interrupted = this.dormant = false;
    this.#report();
    this.#stopPods();
  }

  interrupt(): boolean {
    if (this.job.kueue || this.over) return false;
    if (this.suspended) return true;
    this.suspended = true;
    this.#report();
    this.#stopPods("evicted");
    this.interrupted = true;
    this.dormant = this.job.autostart ?? false;
    this.#report();
    return true;
  }

  liftInterruption(): void {
    if (this.dormant) this.wokenAt = this.#clock.now();
    if (this.interrupted || this.dormant) this.resume();
  }

  fail(): void {
    if (this.over) return;
    this.over = this.ended = true;
    this.status.giveUp(this.#clock.now());
    this.#report();
    this.#stopPods("expired");
    this.#syncBy(this.#clock.now());
  }

  /** A mark on the Job holds for its pods too. */
  editLimit(timeLimitMs: number | undefined): void {
    this.#objects.limitMs = timeLimitMs;
    this.#report();
    for (const { pod } of this.#cluster.pods.values())
      if (pod.marks?.workload?.uid === this.uid) this.#cluster.update(pod.uid, { timeLimitMs });
  }

  spare(pod: ClusterPod): void {
    this.status.spare(pod);
  }

  resume(): void {
    if (this.over || !this.suspended) return;
    this.suspended = this.interrupted = this.dormant = false;
    this.#report();
    this.#makePods();
  }

  makePod(index: number): void {
    const { runMs, stopMs = 0, task, checkpointMs } = this.job;
    const retry = this.#tries[index] ?? 0;
    const begins = this.#tries.length === 0;
    this.#tries[index] = retry + 1;
    this.#nextIndex = Math.max(this.#nextIndex, index + 1);
    if (retry > 0 && this.#lost.includes(index)) this.#lost.splice(this.#lost.indexOf(index), 1);
    if (begins) this.#report();

    const pod = this.#objects.pod(index, this.#clock.now());
    const own = task?.(index, retry);
    const script: Script = {
      runMs: pod.marks?.shared?.probed ? Infinity : (own?.runMs ?? runMs),
      fails: own?.fails,
      stopMs,
      onNotice: checkpointMs === undefined ? undefined : () => ({ afterMs: checkpointMs, requeue: true }),
      observe: (seen, what) => {
        if (what !== "bound") script.onGone = this.#lose(index, seen, what);
        else if (this.job.late) this.#syncBy(this.#clock.now() + this.job.late.lagMs);
        this.#observe?.(seen, what);
      },
    };
    this.pods.set(index, pod.uid);
    this.#cluster.create(pod, script);
  }

  /** Returns what is left to do once the pod has gone. */
  #lose(index: number, pod: ClusterPod, ending: Ending): Script["onGone"] {
    this.pods.delete(index);
    const counts = !this.suspended && !this.deleted;
    if (!this.job.failurePolicy || pod.goneBy === undefined) {
      this.#settle(index, pod, ending, counts);
      return undefined;
    }
    this.#stopping++;
    return () => {
      this.#stopping--;
      this.#settle(index, pod, ending, counts);
    };
  }

  #settle(index: number, pod: ClusterPod, ending: Ending, counts: boolean): void {
    const now = this.#clock.now();
    if (counts && !this.deleted) this.status.record(pod, ending, now);
    if (ending !== "succeeded") this.#lost.push(index);
    else if (this.job.late || this.job.autostart) this.done.add(index);
    this.over ||= this.status.outcome !== undefined;
    if (ending === "succeeded" || this.over) this.#syncBy(now);
    // Pods that are lost together must all be counted before the back-off is known.
    if (this.job.backsOff) this.#syncBy(now);
    else this.#makePods();
  }

  #makePods(): void {
    const { status } = this;
    if (this.over || this.suspended) return;
    if (status.retryAt > this.#clock.now()) {
      this.#syncBy(status.retryAt);
      return;
    }
    while (this.pods.size + this.#stopping < status.count - status.spent) {
      const index = this.#lost.length > 0 ? Math.min(...this.#lost) : this.#nextIndex;
      if (!this.isDue(index)) return;
      this.makePod(index);
    }
  }

  /** Whether the pods that this one waits for have got far enough. */
  isDue(index: number): boolean {
    const { late } = this.job;
    if (!late || index < late.first) return true;
    const hasGot = (earlier: number): boolean => {
      const pod = this.#cluster.pods.get(this.pods.get(earlier) ?? "")?.pod;
      return (
        this.done.has(earlier) ||
        { placed: pod?.node !== undefined, ready: pod?.started === true, ended: false }[late.after]
      );
    };
    return Array.from({ length: late.oneByOne ? index : late.first }, (_, earlier) => earlier).every(hasGot);
  }

  #stopPods(why: "deleted" | "evicted" | "expired" = "deleted"): void {
    for (const uid of [...this.pods.values()]) this.#cluster.stop(uid, why);
  }

  /** One sync serves all the pods that end at one instant. */
  #syncBy(time: number): void {
    if (this.deleted || (this.#syncAt !== undefined && this.#syncAt <= time)) return;
    this.#syncAt = time;
    this.#clock.at(time, () => {
      if (this.#syncAt !== time) return;
      this.#syncAt = undefined;
      this.#sync();
    });
  }

  #sync(): void {
    this.#report();
    if (this.status.outcome === undefined) {
      this.#makePods();
      return;
    }
    if (this.#cluster.keepsFinishedJobs) this.#stopPods();
    else this.delete();
    this.onVerdict?.();
  }

  #report(): void {
    if (this.deleted) return;
    this.#createdAt ??= this.#clock.now();
    const { status, done, suspended, dormant: autostart } = this;
    const resumable = this.interrupted && !autostart;
    const begun = this.#tries.length > 0;
    this.#cluster.setWorkload(
      this.#objects.workload(status, done, {
        createdAt: this.#createdAt,
        suspended,
        resumable,
        autostart,
        begun,
      }),
    );
  }
}
