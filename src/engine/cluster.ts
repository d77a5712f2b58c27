import type { Topology } from "../core/demand.ts";
import type { NodeSpec, Pod } from "../core/model.ts";
import type { Budget } from "../core/preempt/budgets.ts";
import type { Wait } from "../core/reasons.ts";

/** All that the engine asks of a cluster. No call rejects, and each can be repeated safely. */
export interface Cluster {
  /** Reports everything, then each change, until the signal aborts. Resolves once everything has been reported. */
  watch(report: (event: ClusterEvent) => void, signal: AbortSignal): Promise<void>;
  /** Binds the pod only if it is still at that version. */
  bind(pod: ClusterPod, version: string, node: string): Promise<Attempt>;
  /** Changes the pod's version, so that no binding in flight can land, and tells whether one already has. */
  fence(pod: ClusterPod): Promise<Attempt | { readonly result: "bound" }>;
  /** Gives open claims the chosen volume, or has one made for the node. Done once all of them are bound. */
  claim(pod: ClusterPod, node: string, volumes: ReadonlyMap<string, string | undefined>): Promise<Attempt>;
  /** Within the pod's disruption budget. */
  evict(pod: Pod): Promise<Attempt>;
  delete(pod: Pod): Promise<Attempt>;
}

export type Attempt =
  | { readonly result: "done" }
  /** It may or may not have happened. */
  | { readonly result: "unknown"; readonly cause: string }
  | { readonly result: "refused"; readonly cause: string };

export type ClusterEvent =
  /** `pod`, and each object in it, is the same object as last time unless it has changed. */
  | { readonly type: "pod"; readonly pod: ClusterPod; readonly version: string }
  | { readonly type: "podGone"; readonly uid: string }
  | { readonly type: "node"; readonly name: string; readonly node: NodeSpec | undefined }
  | {
      readonly type: "budget";
      readonly namespace: string;
      readonly name: string;
      readonly budget: Budget | undefined;
    };

export interface ClusterPod extends Pod {
  readonly createdAt: number;
  readonly node: string | undefined;
  readonly boundAt: number | undefined;
  readonly phase: "live" | "succeeded" | "failed";
  /** Set once it is being deleted: when it should be gone. */
  readonly goneBy: number | undefined;
  readonly priority: number;
  readonly timeLimitMs: number | undefined;
  /** It belongs to its node, as a DaemonSet's pod does, so evicting it frees nothing. */
  readonly fixed: boolean;
  /** Only Berth's own pods have marks. */
  readonly marks: Marks | undefined;
  /** Why it cannot be placed yet, whatever room there is. */
  readonly obstacle: Wait | undefined;
}

export interface Marks {
  /** Without one, the pod is a gang of one. */
  readonly group: string | undefined;
  /** The size that is stated for the whole group, and by which mark. */
  readonly size: { readonly pods: number; readonly source: string } | undefined;
  readonly controller: Controller | undefined;
  readonly topology: Topology;
  readonly preemptible: boolean;
  readonly preempts: boolean;
}

/** What makes the pod, and would make it again. */
export interface Controller {
  readonly uid: string;
  /** `Kind/name` */
  readonly key: string;
  /** How many pods it runs at once, where that is known. */
  readonly size: number | undefined;
  /** How many of those it will not run again, because its work is nearly done. */
  readonly spent: number;
}
