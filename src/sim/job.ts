import type { Amounts } from "../core/amounts.ts";
import { groupBy } from "../core/collections.ts";
import type { Topology } from "../core/demand.ts";
import type { Labels } from "../core/labels.ts";
import { makeRole, type NodeSpec, type Role, type RoleSpec } from "../core/model.ts";
import type { Shape } from "../engine/capacity/port.ts";
import type { Clock } from "../engine/clock.ts";
import type { ClusterPod, Marks, PoolMarks, ReleaseTerms, SharedMarks } from "../engine/cluster.ts";
import type { Ending, MemoryCluster, Script } from "./memory-cluster.ts";

export interface Job {
  readonly name: string;
  readonly namespace: string;
  /** One role for each pod. */
  readonly pods: readonly Role[];
  readonly runMs: number;
  readonly limitMs?: number;
  /** The limit is each pod's own. */
  readonly ownLimit?: boolean;
  readonly priority?: number;
  readonly preemptible?: boolean;
  readonly preempts?: boolean;
  readonly topology?: Topology;
  readonly pools?: PoolMarks;
  readonly hold?: string;
  readonly labels?: Labels;
  readonly stopMs?: number;
  /** The gang's size, if it is not all of its pods. */
  readonly size?: number;
  /** Its group, if that is not named after it. */
  readonly group?: string;
  /** Makes it a shared gang, or with a role a part of one. Its producer runs until it is told to finish. */
  readonly shared?: ReleaseTerms & Pick<SharedMarks, "role">;
}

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

const NO_LABELS: Labels = {};

/** Plays the Job controller for one job: makes its pods, and makes again any that is lost before its work is done. */
export class JobRun {
  readonly job: Job;
  /** The UID of each index's present pod, while it has work left. */
  readonly pods = new Map<number, string>();
  /** Set when its work is done, its limit has passed or it is deleted. */
  over = false;
  readonly #cluster: MemoryCluster;
  readonly #clock: Clock;
  readonly #marks: Marks;
  readonly #observe: Script["observe"];
  #made = 0;

  /** @param uid tells it from another job of the same name */
  constructor(job: Job, uid: string, cluster: MemoryCluster, clock: Clock, observe?: Script["observe"]) {
    this.job = job;
    this.#cluster = cluster;
    this.#clock = clock;
    this.#observe = observe;
    this.#marks = {
      group: job.group ?? job.name,
      size: job.size === undefined ? undefined : { pods: job.size, source: "its size" },
      controller: { uid, key: `Job/${job.name}`, size: job.pods.length, spent: 0 },
      topology: job.topology ?? {},
      preemptible: job.preemptible ?? false,
      preempts: job.preempts ?? true,
      pools: job.pools,
      hold: job.hold,
    };
  }

  start(): this {
    for (let index = 0; index < this.job.pods.length; index++) this.makePod(index);
    return this;
  }

  delete(): void {
    this.over = true;
    for (const uid of this.pods.values()) this.#cluster.stop(uid, "deleted");
  }

  makePod(index: number, spent = 0): void {
    const { name, namespace, pods, runMs, stopMs = 0, limitMs, priority = 0, labels = NO_LABELS } = this.job;
    const shared = this.job.shared && admitted(this.job.shared, index);
    const pod: ClusterPod = {
      uid: `${this.#marks.controller!.uid}-${this.#made++}`,
      namespace,
      name: `${name}-${index}`,
      labels,
      role: pods[index]!,
      volumes: undefined,
      createdAt: this.#clock.now(),
      node: undefined,
      boundAt: undefined,
      phase: "live",
      started: false,
      trouble: undefined,
      goneBy: undefined,
      priority,
      timeLimitMs: limitMs,
      ownLimit: this.job.ownLimit,
      fixed: false,
      marks: this.#marksWith(spent, shared),
      obstacle: undefined,
    };
    this.pods.set(index, pod.uid);
    const observe: Script["observe"] = (seen, what) => {
      if (what !== "bound") this.#ended(index, what);
      this.#observe?.(seen, what);
    };
    this.#cluster.create(pod, { runMs: shared?.probed ? Infinity : runMs, stopMs, observe });
  }

  #ended(index: number, why: Ending): void {
    if (why === "succeeded") this.pods.delete(index);
    if (why === "expired" && !this.over) this.#clock.at(this.#clock.now(), () => this.delete());
    this.over ||= why === "expired" || this.pods.size === 0;
    if (this.over) return;
    const spent = this.job.pods.length - this.pods.size;
    if (why !== "succeeded") this.makePod(index, spent);
    // Pods that are waiting must learn that the gang is now smaller.
    for (const uid of why === "succeeded" ? this.pods.values() : []) {
      const pod = this.#cluster.pods.get(uid)?.pod;
      if (pod && (pod.node === undefined || this.job.shared))
        this.#cluster.update(uid, { marks: this.#marksWith(spent, pod.marks!.shared) });
    }
  }

  #marksWith(spent: number, shared: SharedMarks | undefined): Marks {
    if (spent === 0 && !shared) return this.#marks;
    return { ...this.#marks, shared, controller: { ...this.#marks.controller!, spent } };
  }
}

/** As the webhook leaves a pod of an Indexed Job. */
function admitted(terms: NonNullable<Job["shared"]>, index: number): SharedMarks {
  return { ...terms, index, gated: true, probed: terms.role ? terms.role === "producer" : index === 0 };
}
