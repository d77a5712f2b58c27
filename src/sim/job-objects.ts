import { ensure } from "../core/base/collections.ts";
import type { Labels } from "../core/model/labels.ts";
import type { Role } from "../core/model/specs.ts";
import { makeRole } from "../core/model/specs.ts";
import type { ClusterPod, Marks, SharedMarks, Workload } from "../engine/ports/cluster.ts";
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

  constructor(job: Job, uid: string) {
    this.#job = job;
    this.#uid = uid;
    this.#roles = job.stopMs ? withGrace(job.pods, job.stopMs) : job.pods;
    this.#key = `Job/${job.name}`;
    this.#marks = {
      group: job.group ?? job.name,
      size: job.size === undefined ? undefined : { pods: job.size, source: "its size" },
      workload: { uid, key: this.#key, podSet: POD_SET },
      topology: job.topology ?? {},
      preemptible: job.preemptible ?? false,
      preempts: job.preempts ?? true,
      pools: job.pools,
      hold: job.hold,
    };
  }

  workload(
    status: JobStatus,
    state: Pick<Workload, "createdAt" | "suspended" | "resumable" | "begun">,
  ): Workload {
    const { namespace, series, shared } = this.#job;
    const { count, spent, completions, outcome } = status;
    // The webhook changes pods, and leaves the template alone.
    const marks = this.#marksWith(shared && { ...shared, gated: false, probed: false });
    return {
      uid: this.#uid,
      namespace,
      key: this.#key,
      series,
      podSets: [{ name: POD_SET, count, spent, waves: completions > count, marks }],
      ...state,
      outcome,
    };
  }

  pod(index: number, now: number): ClusterPod {
    const { name, namespace, limitMs, ownLimit, shared, priority = 0, labels = NO_LABELS } = this.#job;
    const role = this.#roles[index % this.#roles.length];
    if (!role) throw new Error(`the job ${name} has no pods`);
    return {
      uid: `${this.#uid}-${this.#made++}`,
      namespace,
      name: `${name}-${index}`,
      labels,
      role,
      volumes: undefined,
      createdAt: now,
      node: undefined,
      boundAt: undefined,
      phase: "live",
      endedAt: undefined,
      started: false,
      trouble: undefined,
      goneBy: undefined,
      priority,
      timeLimitMs: limitMs,
      ownLimit,
      fixed: false,
      marks: this.#marksWith(shared && admitted(shared, index)),
      gate: undefined,
    };
  }

  #marksWith(shared: SharedMarks | undefined): Marks {
    return shared ? { ...this.#marks, shared } : this.#marks;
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
