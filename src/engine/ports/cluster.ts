import type { Topology } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { ClaimAllocation } from "../../core/model/devices.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { Wait } from "../../core/model/reasons.ts";
import type { NodeSpec, Pod } from "../../core/model/specs.ts";
import type { Budget } from "../../core/preempt/budgets.ts";
import type { Grant } from "./outside.ts";

/** All that the engine asks of a cluster. No call rejects, and each can be repeated safely. */
export interface Cluster {
  /** Reports everything, then each change, until the signal aborts. Resolves once everything has been reported. */
  watch(report: (event: ClusterEvent) => void, signal: AbortSignal): Promise<void>;
  /** Since when the watch may have missed changes, if it may have. That ends with the event `caughtUp`. */
  blindSince(): number | undefined;
  /** Binds the pod only if it is still at that version, and tells it of its gang's pools, its part in the gang and its end. */
  bind(
    pod: ClusterPod,
    version: string,
    node: string,
    grants: readonly Grant[],
    coordination?: Coordination,
    endsAt?: number,
  ): Promise<WriteResult>;
  /** Tells a bound pod when it will be ended. */
  announce(pod: ClusterPod, endsAt: number): Promise<WriteResult>;
  /**
   * Deletes the pod so that it gets SIGTERM now, and is killed at that time.
   * @param spared its workload is to lose no retry by this
   */
  notify(pod: ClusterPod, killAt: number, spared: boolean): Promise<WriteResult>;
  /** Takes Berth's own scheduling gate off the pod. */
  ungate(pod: ClusterPod): Promise<WriteResult>;
  /**
   * Changes the versions of the pod and its ResourceClaims, so that no write in flight can land, and tells whether a
   * binding already has. If none has, the claims are no longer reserved for it, and those that nobody else has are deallocated.
   * @param claims those that are known to be reserved for it, whether or not it still names them
   * @param version nothing is done unless the pod has this one, so that a late fence takes no devices from a later placement.
   * A pod that has gone has none
   */
  fence(
    pod: ClusterPod,
    claims?: readonly ResourceClaim[],
    version?: string,
  ): Promise<WriteResult | { readonly result: "bound" } | { readonly result: "outdated" }>;
  /** Gives open claims the chosen volume, or has one made for the node. Done once all of them are bound. */
  claim(
    pod: ClusterPod,
    node: string,
    volumes: ReadonlyMap<string, string | undefined>,
  ): Promise<WriteResult>;
  /**
   * Writes each claim's devices, and reserves it for its pods, only if the claim is still at that version.
   * A write that is only `pretended` counts as done, though the watch will never show it.
   */
  allocate(
    pod: ClusterPod,
    version: string,
    node: string,
    claims: readonly ClaimWrite[],
  ): Promise<WriteResult | { readonly result: "pretended" }>;
  /**
   * Within the pod's disruption budget, and without using up any of its workload's retries.
   * @param noticeMs the pod is told of its end first, and is killed that long after SIGTERM
   */
  evict(pod: Pod, noticeMs?: number): Promise<WriteResult>;
  delete(pod: Pod): Promise<WriteResult>;
  /** Removes a pod that is being deleted, without waiting for its node to say that it has stopped. */
  forceDelete(pod: Pod): Promise<WriteResult>;
  /** Gives a workload back the retry that a failed pod has cost it, once for each pod. */
  spare(pod: Pod): Promise<WriteResult>;
  /** For a pod that has not asked to go on: takes back the retry that its workload was lent at its notice, if any. */
  recount(pod: Pod): Promise<WriteResult>;
  /** Has the workload delete all of its pods, and count none as failed. Refused if it is not Berth's to suspend. */
  suspend(workload: Workload): Promise<WriteResult>;
  /** Lifts a suspension that is Berth's own, or that asks for `autostart`, and no other. */
  resume(workload: Workload): Promise<WriteResult>;
  /** Has the workload make no more pods, and shows the cause on it. One that is `Cancelled` is deleted. */
  end(workload: Workload, cause: EndCause): Promise<WriteResult>;
}

export interface ClaimWrite {
  /** Missing for an implied claim that has yet to be made, which takes the pod's version to be as given. */
  readonly claim: ResourceClaim | undefined;
  /** Written unless the claim has it already. */
  readonly allocation: ClaimAllocation;
  readonly pods: readonly Pick<Pod, "uid" | "name">[];
}

/** Why Berth ends a workload. */
export interface EndCause {
  /** A workload is `Interrupted` if its pods have been taken, and nothing can bring it back. */
  readonly reason: "TimeLimit" | "NotReleased" | "Interrupted" | "DependencyFailed" | "Cancelled";
  readonly message: string;
}

/** What a member of a shared gang is told as it is bound. */
export interface Coordination {
  /** For the producer of a batch, which submits a task for each consumer: how many pods the gang has. */
  readonly size?: number;
  readonly role: SharedRole;
  /** Missing before the release. */
  readonly tasks?: Tasks;
  readonly session?: string;
  /** For a producer: what the producers before it have submitted, oldest first. */
  readonly earlier?: readonly { readonly id: string; readonly submission?: string }[];
}

export type SharedRole = "producer" | "consumer";

export interface Tasks {
  /** In order of submission. */
  readonly ids: readonly string[];
  /** The newest that has not failed, and where its result will be. */
  readonly id: string | undefined;
  readonly resultUri: string | undefined;
}

export type WriteResult =
  | { readonly result: "done" }
  /** It may or may not have happened. */
  | { readonly result: "unknown"; readonly cause: string }
  | { readonly result: "refused"; readonly cause: string };

export type ClusterEvent =
  /** `pod`, and each object in it, is the same object as last time unless it has changed. */
  | { readonly type: "pod"; readonly pod: ClusterPod; readonly version: string }
  /** Names this Berth among all that share a provider. It does not depend on the database. */
  | { readonly type: "installation"; readonly id: string }
  | { readonly type: "podGone"; readonly uid: string }
  /** All that happened while Berth was blind has been reported. */
  | { readonly type: "caughtUp"; readonly blindSince: number }
  /** A workload is reported before any of its pods. Later changes to the two can come in either order. */
  | { readonly type: "workload"; readonly workload: Workload }
  | { readonly type: "workloadGone"; readonly uid: string }
  /** Changes to all claims come in the order in which they were made, and a claim comes before any pod that lists it. */
  | { readonly type: "resourceClaim"; readonly uid: string; readonly claim: ResourceClaim | undefined }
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
  /** When its last container stopped, once it has ended. */
  readonly endedAt?: number;
  /** Its node has got it going: a container has begun, and none is stuck on its image or config. */
  readonly started: boolean;
  /** Until it has started: its images are being pulled, or one of its containers cannot be made. */
  readonly startup?: "pulling" | "failing";
  readonly trouble?: Trouble;
  /** Told once it is being deleted: a second copy would do harm, since it is a StatefulSet's or has a volume that one node writes. */
  readonly unique?: boolean;
  /** In a pod with a probe: how the application has ended for good, while the probe may run on. */
  readonly exited?: "succeeded" | "failed";
  /** Set if its application has failed in a way for which its whole workload, or its own index, gets no retry. */
  readonly fails?: "workload" | "index";
  /** Set once it is being deleted: when it should be gone. */
  readonly goneBy: number | undefined;
  readonly priority: number;
  readonly timeLimitMs: number | undefined;
  /** That limit is for this pod alone, from its own start, as `activeDeadlineSeconds` is. */
  readonly ownLimit?: boolean;
  /** Kubernetes itself ends the pod this long after its start, whatever its marks say. */
  readonly activeDeadlineMs?: number;
  /** When it has been told that it will be ended, in whole seconds. */
  readonly endsAt?: number;
  /** It belongs to its node, as a DaemonSet's pod does, so evicting it frees nothing. */
  readonly fixed: boolean;
  /** Only Berth's own pods have marks. */
  readonly marks: Marks | undefined;
  /** In a bound pod of Berth's that asks for pools. Its owner can edit this, so the store counts for more. */
  readonly granted?: Granted;
  /** Why it cannot be placed yet, whatever room there is. */
  readonly gate: Wait | undefined;
  /** In a pod of Berth's: the UIDs of its ResourceClaims, by the names that it gives them. */
  readonly resourceClaims?: ReadonlyMap<string, string>;
}

export interface ResourceClaim {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly version: string;
  readonly allocation?: Omit<ClaimAllocation, "claim" | "follows">;
  /** The node that it was allocated for, if its devices serve no other. */
  readonly node?: string;
  /** The UIDs of the pods that it is reserved for. */
  readonly users: readonly string[];
  /** Its devices are being made ready, and no pod may be bound until they are. */
  readonly pending?: boolean;
  /** Why they never will be. */
  readonly failure?: string;
}

/** What a pod's binding has told it of its gang's pools. */
export interface Granted {
  /** Their names. */
  readonly pools: readonly string[];
  /** The newest of those that providers gave. */
  readonly leases: readonly NamedLease[];
}

export interface NamedLease {
  readonly pool: string;
  readonly id: string;
  readonly count: number;
}

/** A pod that names one of Berth's scheduler names. */
export type OwnPod = ClusterPod & { readonly marks: Marks };

export function isOwn(pod: ClusterPod): pod is OwnPod {
  return pod.marks !== undefined;
}

/** How long before it is killed a pod gets SIGTERM. Kubernetes gives it no more than its grace period. */
export function noticeOf({ marks, role }: ClusterPod): number {
  return Math.min(marks?.noticeMs ?? 0, role.graceMs ?? 0);
}

/** A way of failing that is not the job's own fault. */
export interface Trouble {
  /** The kubelet refused it, or it exited with one of the codes that its marks name. */
  readonly kind: "rejected" | "requeue" | "bad-node";
  /** Completes "Pod P on N …". */
  readonly cause: string;
}

/** Units by pool type, without the `berth.dev/`. A pod's role leaves these out, since no node offers them. */
export interface PoolMarks {
  /** For this pod. */
  readonly each: Amounts;
  /** For the whole gang, however many of its pods say so. */
  readonly once: Amounts;
  /** Values that the pool's attributes must have. */
  readonly require: Labels;
  readonly choose?: BackendChoice;
}

/** Which of the pools that it accepts a gang would rather have. */
export interface BackendChoice {
  readonly by: "soonest" | "cheapest";
  /** For the cheapest: the longest wait in the pool's queue. */
  readonly withinMs?: number;
}

export interface Marks {
  /** Without one, the pod is a gang of one. */
  readonly group: string | undefined;
  /** The size that is stated for the whole group, and by which mark. */
  readonly size: { readonly pods: number; readonly source: string } | undefined;
  readonly workload: WorkloadReference | undefined;
  /** No mark names the group. It is named after its workload, and is that one's alone. */
  readonly implicit?: boolean;
  /** The group is an array, and no gang: it gives its workload one place in line, and its pods start one by one. */
  readonly independent?: boolean;
  /** How many pods of each task the gang cannot do without, and which task this pod is of. */
  readonly tasks?: { readonly own: string | undefined; readonly least: Readonly<Record<string, number>> };
  /** The gang is a PodGroup object, whose size is only a minimum. */
  readonly podGroup?: boolean;
  readonly topology: Topology;
  readonly preemptible: boolean;
  readonly preempts: boolean;
  readonly pools?: PoolMarks;
  /** The id of a hold that the gang claims. */
  readonly hold?: string;
  /** What the gang needs in all, with pods that are made only once the first ones run. */
  readonly minResources?: Amounts;
  /** Set in a shared gang, where one producer submits outside work and the rest wait for it. */
  readonly shared?: SharedMarks;
  /** It has a probe only to show how its tasks are getting on, and nobody waits for them. */
  readonly observed?: boolean;
  /** What must have happened before the group starts. */
  readonly after?: readonly Dependency[];
  readonly notBefore?: number;
  /** The shortest time limit that the group would take in order to start sooner. */
  readonly minTimeMs?: number;
  /** How long before its end the pod asks to get SIGTERM. */
  readonly noticeMs?: number;
  /** It has exit codes that ask for a new attempt. */
  readonly requeues?: boolean;
  /** For how many more pods room is kept beside the running gang. */
  readonly spares?: number;
  /** Who made its workload, where that is known. */
  readonly submitter?: string;
}

export const CONDITIONS = ["ok", "any", "failed", "started"] as const;

export interface Dependency {
  /** Of a workload or a group in the same namespace. */
  readonly name: string;
  /** It must have succeeded, ended, failed or started. */
  readonly on: (typeof CONDITIONS)[number];
}

export const RELEASES = ["front", "completed", "each", "producer-exit", "signal"] as const;

/** When a shared gang's consumers start. */
export interface ReleaseTerms {
  readonly release?: (typeof RELEASES)[number];
  /** The position that counts as the front. */
  readonly front?: number;
  readonly longestWaitMs?: number;
}

export interface SharedMarks extends ReleaseTerms {
  /** As stated. */
  readonly role?: SharedRole;
  /** Its completion index, in an Indexed Job. */
  readonly index?: number;
  /** The gang's tasks stay with the vendor when the gang is cancelled. */
  readonly keepsTasks?: boolean;
  /** It has a probe, and so could be the producer. */
  readonly probed: boolean;
  /** Berth's own gate is on it. That holds nobody up, and its absence releases nobody. */
  readonly gated: boolean;
}

/** What makes the pod, and would make it again. */
export interface WorkloadReference {
  readonly uid: string;
  /** `Kind/name` */
  readonly key: string;
  /** The pod set that the pod belongs to. Missing if Berth does not read workloads of this kind. */
  readonly podSet?: string;
  /** Which version of a service's template the pod was made from. */
  readonly revision?: string;
}

/** The object that a user submits, such as a Job. It says what pods there will be, and outlives each of them. */
export interface Workload {
  readonly uid: string;
  readonly namespace: string;
  /** `Kind/name` */
  readonly key: string;
  readonly createdAt: number;
  /** The UID of the CronJob that made it. No two workloads of one series are in the same run. */
  readonly series: string | undefined;
  /** The UIDs of the objects that make its pods for it, such as a Deployment's ReplicaSets. */
  readonly children?: readonly string[];
  readonly podSets: readonly PodSetSpec[];
  readonly suspended: boolean;
  /** Berth has suspended it to take its pods. That has done its work, and is to be lifted. */
  readonly resumable?: boolean;
  /** It is suspended, and Berth is to resume it once room is kept for its pods. */
  readonly autostart?: boolean;
  /** Set if new pods would not bring it back once it has lost some: only a `suspension` would, or `nothing`. */
  readonly revivedBy?: "suspension" | "nothing";
  /** Its pods go on running after its verdict. */
  readonly leavesPods?: boolean;
  /** Each of its replicas is a group of its own, and its pod sets are those of one replica. */
  readonly groupPerReplica?: boolean;
  /** Set for a Job with several completions: how many tasks it has, and how many are over for good. */
  readonly tasks?: { readonly total: number; readonly succeeded: number; readonly failed: number };
  /** The longest that its controller may wait before it replaces a pod that is lost now, if that is known. */
  readonly backoffMs?: number;
  /** It has no retry left for a pod that exits with an error. */
  readonly onLastTry?: boolean;
  /** It has made a pod. */
  readonly begun: boolean;
  /** It runs until it is deleted, and never has a verdict. */
  readonly service?: boolean;
  /** Its controller's verdict. One that is being deleted, or is scaled to nothing, is `Deleted`. */
  readonly outcome: "Succeeded" | "Failed" | "Deleted" | undefined;
  /** When a Job was given the verdict `Failed`. */
  readonly failedAt?: number;
}

/** The pods that a workload makes from one template. */
export interface PodSetSpec {
  readonly name: string;
  /** How many it runs at once, or the fewest if it is elastic. */
  readonly count: number;
  /** Set if it is elastic: how many it may come to have. */
  readonly most?: number;
  /** How many of its count it will not run again, because its work is nearly done. */
  readonly spent: number;
  /** It has more tasks than it runs at once, so its pods cannot depend on each other. */
  readonly waves: boolean;
  /** Set if only the `first` few of its pods are made at once, and the rest after the pods before them are placed or ready. */
  readonly late?: { readonly first: number; readonly after: "placed" | "ready" };
  /** Set if its workload runs some sets only once others have ended: the first and the last stage in which this one runs. */
  readonly stages?: readonly [from: number, to: number];
  /** Its workload does not make a lost pod of this set again, and cannot go on without it. */
  readonly vital?: boolean;
  /** What the template says. Missing if it names another scheduler. */
  readonly marks: Marks | undefined;
  /** Stands in for each of its pods that has yet to be made. Only a set that can have such pods in a gang has one. */
  readonly placeholder?: OwnPod;
}
