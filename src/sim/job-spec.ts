import type { Topology } from "../core/match/demand.ts";
import type { Labels } from "../core/model/labels.ts";
import type { SliceLevel } from "../core/model/ranks.ts";
import type { Role } from "../core/model/specs.ts";
import type { Marks, PoolMarks, ReleaseTerms, SharedMarks } from "../engine/ports/cluster.ts";

/** An Indexed Job, and what its pods do. With none of `RetryTerms`, a lost pod is replaced at once and for ever. */
export interface Job extends RetryTerms {
  readonly name: string;
  readonly namespace: string;
  /** One role for each pod that it runs at once. */
  readonly pods: readonly Role[];
  /** How many tasks it has, if that is more than its pods. */
  readonly completions?: number;
  readonly runMs: number;
  /** What one pod does instead of succeeding after `runMs`. `retry` counts the earlier pods of its index. */
  readonly task?: (index: number, retry: number) => { readonly runMs?: number; readonly fails?: boolean };
  readonly limitMs?: number;
  /** The limit is each pod's own. */
  readonly ownLimit?: boolean;
  /** Its pods are tasks that start one by one. */
  readonly array?: boolean;
  /** It names no group, so each of its pods is one. */
  readonly lone?: boolean;
  /** Its marks for when it starts and ends. */
  readonly timing?: Pick<Marks, "after" | "notBefore" | "minTimeMs" | "noticeMs">;
  readonly spares?: number;
  /** On its notice a pod takes this long to save its work, and then asks for a requeue. */
  readonly checkpointMs?: number;
  readonly priority?: number;
  readonly preemptible?: boolean;
  readonly preempts?: boolean;
  readonly topology?: Topology;
  readonly slices?: readonly SliceLevel[];
  readonly pools?: PoolMarks;
  readonly hold?: string;
  readonly labels?: Labels;
  readonly stopMs?: number;
  /** The gang's size, if it is not all of its pods. */
  readonly size?: number;
  /** Its group, if that is not named after it. */
  readonly group?: string;
  /** The UID of the CronJob that made it. */
  readonly series?: string;
  /** It is created suspended. */
  readonly suspended?: boolean;
  /** It is created suspended, for Berth to resume once its room is kept. */
  readonly autostart?: boolean;
  /** Makes it an operator's workload, which makes only some of its pods at once. It has no `completions` or `size`. */
  readonly late?: LateTerms;
  /** Kueue owns its `suspend`, so Berth can only evict its pods. */
  readonly kueue?: boolean;
  /** Makes it a shared gang, or with a role a part of one. Its producer runs until it is told to finish. */
  readonly shared?: ReleaseTerms & Pick<SharedMarks, "role">;
}

export interface LateTerms {
  /** How many pods are made at once. */
  readonly first: number;
  /** What those must be for the rest to be made. */
  readonly after: "placed" | "ready" | "ended";
  /** Each of the rest waits for all before it, as in a StatefulSet. Its pods are then alike. */
  readonly oneByOne?: boolean;
  /** How long the operator takes to notice. */
  readonly lagMs: number;
}

export interface RetryTerms {
  /** It fails once more pods than this have failed. Without one, it fails only at a time limit. */
  readonly backoffLimit?: number;
  /**
   * It has the `podFailurePolicy` of docs/reference/failed-starts.md, so disruptions and failed starts do not count. As with any
   * such policy, a pod that is stopping is neither counted nor replaced until it has gone.
   */
  readonly failurePolicy?: boolean;
  /** After a failure it waits as Kubernetes does: 10 seconds, doubled each time up to 10 minutes. */
  readonly backsOff?: boolean;
}
