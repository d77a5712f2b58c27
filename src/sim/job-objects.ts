import { ensure, groupBy } from "../core/base/collections.ts";
import type { Labels } from "../core/model/labels.ts";
import type { Rank } from "../core/model/ranks.ts";
import type { Role } from "../core/model/specs.ts";
import { makeRole } from "../core/model/specs.ts";
import type {
  ClusterPod,
  Marks,
  OwnPod,
  PodSetSpec,
  SharedMarks,
  Workload,
} from "../engine/ports/cluster.ts";
import type { Job } from "./job-spec.ts";
import type { JobStatus } from "./job-status.ts";

const POD_SET = "main";
const NO_LABELS: Labels = {};

/** Writes a Job and its pods as Berth would read them from a cluster. */
export class JobObjects {
  readonly #job: Job;
  readonly #uid: string;
  readonly #key: string;
  readonly #marks: Marks;
  readonly #roles: readonly Role[];
  #made = 0;
  /** As its mark now says. */
  limitMs: number | undefined;

  constructor(job: Job, uid: string) {
    this.#job = job;
    this.#uid = uid;
    this.limitMs = job.limitMs;
    this.#roles = job.stopMs ? withGrace(job.pods, job.stopMs) : job.pods;
    this.#key = `Job/${job.name}`;
    this.#marks = {
      group: job.lone ? undefined : (job.group ?? job.name),
      size: job.size === undefined ? undefined : { pods: job.size, source: "its size" },
      workload: { uid, key: this.#key, podSet: POD_SET },
      topology: job.topology ?? {},
      preemptible: job.preemptible ?? false,
      preempts: job.preempts ?? true,
      pools: job.pools,
      hold: job.hold,
      spares: job.spares,
      requeues: job.checkpointMs !== undefined,
      ...job.timing,
      ...(job.array && { implicit: true, independent: true, size: { pods: 1, source: "its tasks" } }),
    };
  }

  /** @param done the indexes that have succeeded */
  workload(
    status: JobStatus,
    done: ReadonlySet<number>,
    state: Pick<Workload, "createdAt" | "suspended" | "resumable" | "autostart" | "begun">,
  ): Workload {
    const { namespace, series, shared, late, autostart } = this.#job;
    const { count, spent, completions, outcome, failedAt, backoffMs, onLastTry } = status;
    // The webhook changes pods, and leaves the template alone.
    const marks = this.#marksWith(POD_SET, shared && { ...shared, gated: false, probed: false });
    const podSets =
      late || autostart
        ? this.#podSets(status, done)
        : [{ name: POD_SET, count, spent, waves: completions > count, marks }];
    const tasks =
      this.#job.array || completions > count
        ? { total: completions, succeeded: status.succeeded, failed: 0 }
        : undefined;
    return {
      uid: this.#uid,
      namespace,
      key: this.#key,
      series,
      podSets,
      tasks,
      backoffMs,
      onLastTry,
      ...state,
      outcome,
      failedAt,
    };
  }

  pod(index: number, now: number): ClusterPod {
    return this.#pod(`${this.#uid}-${this.#made++}`, index, now);
  }

  /** Where Berth plans for pods that do not exist, each set must have one template. */
  #podSets({ count, spent, completions }: JobStatus, done: ReadonlySet<number>): PodSetSpec[] {
    const { late } = this.#job;
    const indexes = Array.from({ length: count }, (_, index) => index);
    return Array.from(
      groupBy(indexes, (index) => this.#setOf(index)),
      ([name, own]) => {
        const placeholder = this.#pod("", own[0], 0);
        const waves = completions > count;
        const follows = late !== undefined && (late.oneByOne || own[0] >= late.first);
        const timing: Pick<PodSetSpec, "late" | "stages"> =
          late?.after === "ended"
            ? { stages: follows ? [1, 1] : [0, 0] }
            : { late: follows ? { first: late.oneByOne ? late.first : 0, after: late.after } : undefined };
        const ownSpent = waves ? spent : own.filter((index) => done.has(index)).length;
        return {
          name,
          count: own.length,
          spent: ownSpent,
          waves,
          ...timing,
          marks: placeholder.marks,
          placeholder,
        };
      },
    );
  }

  #setOf(index: number): string {
    const { late, autostart } = this.#job;
    if (!late && !autostart) return POD_SET;
    const role = this.#roles[index % this.#roles.length];
    const stage = late && !late.oneByOne && index >= late.first ? "rest" : "first";
    return `${stage}-${this.#roles.findIndex(({ key }) => key === role?.key)}`;
  }

  #pod(uid: string, index: number, now: number): OwnPod {
    const { name, namespace, ownLimit, shared, priority = 0, labels = NO_LABELS } = this.#job;
    const role = this.#roles[index % this.#roles.length];
    if (!role) throw new Error(`the job ${name} has no pods`);
    return {
      uid,
      namespace,
      name: `${name}-${index}`,
      labels,
      role,
      volumes: undefined,
      resourceClaims: undefined,
      rank: this.#rankOf(uid, index),
      createdAt: now,
      node: undefined,
      boundAt: undefined,
      phase: "live",
      endedAt: undefined,
      started: false,
      trouble: undefined,
      goneBy: undefined,
      endsAt: undefined,
      priority,
      timeLimitMs: this.limitMs,
      ownLimit,
      fixed: false,
      marks: this.#marksWith(this.#setOf(index), shared && admitted(shared, index)),
      gate: undefined,
    };
  }

  /** A placeholder stands in for several pods, from that index on. */
  #rankOf(uid: string, index: number): Rank | undefined {
    const { topology, slices = [] } = this.#job;
    if (!topology?.required && !topology?.preferred && slices.length === 0) return undefined;
    return { sequence: this.#key, slices, ...(uid === "" ? { first: index } : { index }) };
  }

  #marksWith(podSet: string, shared: SharedMarks | undefined): Marks {
    const marks =
      podSet === POD_SET
        ? this.#marks
        : { ...this.#marks, workload: { uid: this.#uid, key: this.#key, podSet } };
    return shared ? { ...marks, shared } : marks;
  }
}

/** As the webhook leaves a pod of an Indexed Job. */
function admitted(terms: NonNullable<Job["shared"]>, index: number): SharedMarks {
  return { ...terms, index, gated: true, probed: terms.role ? terms.role === "producer" : index === 0 };
}

function withGrace(roles: readonly Role[], graceMs: number): Role[] {
  const made = new Map<string, Role>();
  return roles.map(({ key, nodeRulesKey, ...spec }) =>
    ensure(made, key, () => makeRole({ ...spec, graceMs })),
  );
}
