import type { Period } from "../../core/base/calendar.ts";
import type { Topology } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { ClaimAllocation } from "../../core/model/devices.ts";
import type { Labels, Selector } from "../../core/model/labels.ts";
import type { Rank } from "../../core/model/ranks.ts";
import type { RoleSpec } from "../../core/model/specs.ts";
import type { LedgerBalance } from "../../core/quota/ledger.ts";
import type { Cause } from "../../core/timeline/booking.ts";
import type { Dependency, EndCause, Marks, PodSetSpec, SharedRole, Tasks, Workload } from "./cluster.ts";
import type { Progress, Task } from "./probe.ts";

// What the store keeps. Times are milliseconds since the Unix epoch.

export const GROUP_STATES = [
  "provisional",
  "queued",
  "starting",
  "standby",
  "running",
  "finished",
  "cancelled",
] as const;
export type GroupState = (typeof GROUP_STATES)[number];

/** Why a group is over. `Cancelled`, `Deleted` and `Abandoned` cancel it; the others finish it. */
export const OUTCOMES = [
  "Succeeded",
  "Failed",
  "TimeLimit",
  "NotReleased",
  "DependencyFailed",
  "Cancelled",
  "Deleted",
  "Abandoned",
] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** Why an attempt is undone. */
export type RequeueReason =
  | "Preempted"
  | "Checkpointed"
  | "MemberLost"
  | "ProducerLost"
  | "BindingRefused"
  | "LeaseRefused"
  | "LeaseLost"
  | "PrologueObjected"
  | "NodeLost"
  | "DeviceClash"
  | "StartTimeout"
  | "RoomUnfit"
  | "NotResumed"
  | "PodFailed";

export interface RequeueCause {
  readonly reason: RequeueReason;
  readonly message: string;
}

export interface GroupRecord {
  /** Rises with each new group, and is never used again. */
  readonly id: number;
  readonly namespace: string;
  /** Not unique, since each run under a name is a group of its own. */
  readonly name: string;
  /** True for a pod that names no group, and goes by its own name. */
  readonly lone: boolean;
  readonly state: GroupState;
  /** How many pods must run together. Unknown until a member or a workload states it. */
  readonly size: number | undefined;
  readonly priority: number;
  /** The place in line, given when the group first becomes whole. No two groups share one; `top` negates it. */
  readonly sequence: number | undefined;
  /** Counts from 1. Undoing or preempting the group begins the next attempt. */
  readonly attempt: number;
  /** Members that have succeeded in this attempt. */
  readonly succeeded: number;
  /** The workloads that make its pods, by `Kind/name`. */
  readonly workloads: Readonly<Record<string, WorkloadRecord>>;
  /** Summed over `size` pods. */
  readonly requests: Amounts;
  readonly timeLimitMs: number | undefined;
  readonly limitChanges?: LimitChanges;
  /** Set once its pods have had notice of its time limit: when that passes. */
  readonly noticeUntil?: number;
  readonly after?: readonly DependencyRecord[];
  readonly submitter?: string;
  /** The nodes on which its latest attempt has had pods, up to a thousand. */
  readonly nodes?: readonly string[];
  /** Made when the group joined the line. */
  readonly prediction?: Prediction;
  /** When room was first reserved for it. It is noted only where groups may overtake. */
  readonly reservedAt?: number;
  readonly createdAt: number;
  readonly queuedAt: number | undefined;
  /** When this attempt started. In a shared gang that is the producer's start, and later the consumers'. */
  readonly startedAt: number | undefined;
  /** Set just when the state is finished or cancelled. */
  readonly endedAt: number | undefined;
  /** Set once the group has ended, and already while Berth is stopping its pods. */
  readonly outcome: Outcome | undefined;
  /** Until when the group waits for pods that it has lost to be made again. */
  readonly waitsUntil?: number;
  /** Since when their controller could have made them. */
  readonly lostAt?: number;
  readonly lastExit?: Exit;
  /** Nodes that its own pods have judged bad. */
  readonly badNodes: readonly string[];
  /** Nodes and pools on which a start has failed, to be taken only if no others will do. */
  readonly avoided: readonly string[];
  readonly backoff?: Backoff;
  readonly repairs?: Repairs;
  readonly stages?: StagesRecord;
  /** Only a shared gang has one. */
  readonly standby: StandbyRecord | undefined;
  /** From its probe's last report. */
  readonly progress?: Progress;
  /** The tenant that it had when it joined the line. Missing where the cluster is not shared. */
  readonly tenant: string | undefined;
  readonly suspendedBy: string | undefined;
  /** Amounts times seconds, of the pods, spares and pools that it has had and given up, in all attempts. Flavors are counted too. */
  readonly consumed: Amounts;
  /** The same, by the day on which it was used, which is counted from the Unix epoch. It may add up to less in an old record. */
  readonly daily?: Readonly<Record<number, Amounts>>;
  /** The hold that this attempt has drawn on, to be given back if the attempt fails. */
  readonly claimed?: HoldRecord;
  /** A group that has claimed a hold is not preempted before this. */
  readonly shieldedUntil: number | undefined;
  /** As this attempt was when it started. The pods that said so may all have gone since. */
  readonly preemptible?: boolean;
}

/** What the runs of similar groups say of a group's run time. */
export interface Prediction {
  /** Their geometric mean. */
  readonly typicalMs: number;
  /** Four in five of them took no longer. */
  readonly cautiousMs: number;
  /** The mean of its family's last two, as Tsafrir, Etsion and Feitelson proposed. */
  readonly recentMs: number;
}

/** How a group's time limit differs from the one that its pods state. */
export interface LimitChanges {
  readonly extendedMs?: number;
  /** Taken off so that this attempt could backfill. */
  readonly cutMs?: number;
}

export interface DependencyRecord extends Dependency {
  /** The run that the name has turned out to mean: a group's id, or a workload's UID. */
  readonly run?: number | string;
  readonly met?: boolean;
}

/** One workload's part in a group. Of a kind that Berth does not read, only the UID is known. */
export interface WorkloadRecord
  extends Pick<Workload, "uid">,
    Partial<Pick<Workload, "createdAt" | "series" | "suspended" | "outcome">>,
    Pick<Workload, "autostart" | "revivedBy" | "leavesPods" | "tasks" | "failedAt">,
    Pick<Marks, "implicit" | "independent"> {
  /** Those of its pod sets whose pods are in this group. */
  readonly podSets?: readonly PodSetRecord[];
  /** It answers for the group, which lasts until it has ended, with or without pods. */
  readonly owns?: boolean;
  /** The size that it states for the whole group. */
  readonly statedSize?: number;
  readonly role?: SharedRole;
  /** Berth has ended the group, and has yet to see this workload end. It was told to at `toldAt`. */
  readonly ending?: EndCause & { readonly toldAt?: number };
  /** Its attempt has been undone, and it has yet to get the suspension that revives it. */
  readonly stranded?: boolean;
}

export type PodSetRecord = Omit<PodSetSpec, "marks" | "placeholder">;

/** How far an attempt has got with pod sets that differ in when they come, or in how many pods they need. */
export interface StagesRecord {
  /** By pod set: how many of its places have had a pod that has work left, and how many await their first. */
  readonly sets: Readonly<Record<string, { readonly taken: number; readonly awaited: number }>>;
  /** Since when awaited pods could have been made and placed, and none has been. */
  readonly dueSince?: number;
}

/** When a member last ended, and the outcome that the members' endings add up to. */
export interface Exit {
  readonly at: number;
  readonly outcome: Outcome;
  /** When the first of its tasks was ended at its limit, if that is the outcome. */
  readonly overdueAt?: number;
}

/** What a group's failed starts have cost it. */
export interface Backoff {
  readonly failures: number;
  /** Why the last start failed. */
  readonly message: string;
  readonly retryAt: number;
  readonly noPreemptionUntil: number;
  /** How many of the failures were starts that took too long. */
  readonly timeouts?: number;
}

export interface Repairs {
  /** How many this attempt has needed. */
  readonly count: number;
  /** Why some of the group's pods are being placed again now. */
  readonly cause?: RequeueCause;
}

export interface StandbyRecord {
  /** The UIDs of the producer and of its workload. */
  readonly producer?: { readonly uid: string; readonly owner?: string; readonly succeeded?: boolean };
  /** The producer's pool requests. Units of these types count once for the gang. */
  readonly units: Amounts;
  /** The longest wait runs from then: the producer's start, or when the gang was found to lack one. */
  readonly since: number;
  /** For how long room has been reserved on the probe's word. */
  readonly bookedMs: number;
  /** `each` is set where consumers are released task by task. It is `open` while more tasks can complete. */
  readonly release?: Tasks & { readonly at: number; readonly each?: "open" | "closed" };
  /** The last attempt's release, in case its producer finishes before it can be evicted. */
  readonly lapsed?: StandbyRecord["release"];
  /** The consumers of this attempt have been placed. */
  readonly joined: boolean;
  /** Since when the released consumers have had no room that they could ever fit in. */
  readonly strandedSince?: number;
  /** What the producers of all attempts have submitted, oldest first. */
  readonly tasks?: readonly TaskRecord[];
  /** The pool that stands for the device to which they went. */
  readonly pool?: string;
  readonly keepsTasks?: boolean;
  readonly session?: string;
  /** The pod that reported last, and whether its probe was then told that it is done. */
  readonly reporter?: { readonly uid: string; readonly name: string; readonly done: boolean };
}

/** A task as it was last reported. */
export interface TaskRecord extends Omit<Task, "position"> {
  /** Who works on it where consumers are released task by task: a workload's index, or else a pod's UID. */
  readonly consumer?: string;
  /** Its consumer has succeeded. */
  readonly consumed?: boolean;
  /** The group's history has said that it is left with the vendor. */
  readonly listed?: boolean;
}

export interface MemberClaim extends ClaimAllocation {
  /** When the member took over the charge for a shared claim that it had followed. */
  readonly paysFrom?: number;
}

export interface MemberRecord {
  /** The pod's UID. */
  readonly uid: string;
  readonly groupId: number;
  /** Rises with each pod that joins the group, since Kubernetes' times are too coarse to order them. */
  readonly ordinal: number;
  /** The committed placement. */
  readonly node: string | undefined;
  readonly devices?: readonly MemberClaim[];
  /** Berth has decided that the pod must go. */
  readonly stopping: boolean;
  /** Set once its deletion has been seen. */
  readonly goneBy?: number;
  /** The pod runs beyond its group's size. */
  readonly optional: boolean;
  /** When the pod's time limit passes. */
  readonly deadline?: number;
  /** The limit that the pod last stated, or 0 for none, so that an edit is noticed after a restart too. */
  readonly statedLimitMs?: number;
  /** When the pod was bound, and what it takes, in case it vanishes while Berth is away. */
  readonly usage?: { readonly since: number; readonly requests: Amounts };
  readonly refusal?: BindingRefusal;
  /** For how long Berth has been blind while the pod was bound and had not started. */
  readonly blindMs?: number;
  /** The pod has been seen to pull an image. The event that says so expires after an hour. */
  readonly pulling?: boolean;
}

/** The last of a pod's placements that the cluster has refused. */
export interface BindingRefusal {
  readonly count: number;
  readonly node: string;
  readonly message: string;
  readonly retryAt: number;
}

/** `intended` is stored before the provider is asked, and `ending` before it is given back. */
export type LeaseState = "intended" | "held" | "ending";

export interface LeaseRecord {
  readonly id: string;
  readonly pool: string;
  readonly count: number;
  /** The group may be over, or even pruned. A lease that was found with no gang has neither of these. */
  readonly groupId: number | undefined;
  readonly attempt: number | undefined;
  readonly namespace: string;
  readonly state: LeaseState;
  readonly since: number;
  /** The UIDs of the pods that must go before it is given back. Until it is ending, only a task's lease names its pod. */
  readonly users?: readonly string[];
  /** As its provider gave them. */
  readonly attributes: Labels;
}

/** What a monitor or a provider has said of a pool. */
export interface Figures {
  readonly total: number;
  readonly inUse: number;
  readonly at: number;
}

/** A pool's last figures, and how their use was divided between Berth's leases and everybody else. */
export interface FiguresRecord extends Figures, LedgerBalance {
  readonly pool: string;
}

/** What one source last saw of the queue behind a pool. */
export interface Sighting {
  readonly pool: string;
  /** That of the probe which saw it. Empty for the pool's provider or monitor. */
  readonly namespace: string;
  /** A task's whole wait, from its submission to the front. */
  readonly waitMs: number;
  readonly length: number | undefined;
  readonly at: number;
  /** From then on it counts for nothing. */
  readonly until: number;
}

export interface ReservationRecord {
  readonly id: string;
  readonly cause: Cause;
  readonly namespace: string;
  /** The group that the room is kept for, if it is for one. */
  readonly groupId: number | undefined;
  /** The room, with a node for each pod. A pool's units are a role too. */
  readonly slots: readonly {
    readonly role: RoleSpec;
    readonly labels: Labels;
    readonly nodes: readonly string[];
    /** Those of each of these pods, where it matters which they are. */
    readonly devices?: readonly ClaimAllocation[];
    /** For pods with ranks: what those have in common, and an index for each node. */
    readonly rank?: Omit<Rank, "index">;
    readonly indexes?: readonly (number | null)[];
  }[];
  readonly startAt: number;
  /** The reservation lapses then. Infinite if only the planner ends it. */
  readonly expiresAt: number;
  /** When its bookings end: late enough for pods that come at the last moment. May be infinite. */
  readonly until: number;
  /** `until` rests on an assumed run time, not on a limit. */
  readonly assumed: boolean;
  /** Set for the causes that the API shows as holds. */
  readonly hold: HoldTerms | undefined;
}

/** A hold, but for its room. */
export type HoldRecord = Omit<ReservationRecord, "slots"> & { readonly hold: HoldTerms };

export interface HoldTerms {
  /** The name of the shape that is held. */
  readonly shape: string;
  readonly topology: Topology;
  readonly timeLimitMs?: number;
  /** The hold was given a gap before a reservation, so its claimant needs a time limit. */
  readonly borrows: boolean;
  readonly claimedPods: number;
  /** It is for pods that a group is known to make, so it lasts until they have come. */
  readonly renews?: boolean;
}

/** A node that the prologue has had left out. */
export interface ExclusionRecord {
  readonly node: string;
  readonly until: number;
}

/** A tenant's faded use, in amounts times seconds, as of a time. */
export interface UsageRecord {
  readonly tenant: string;
  readonly used: Amounts;
  readonly at: number;
  /** What its own groups have been billed for, without fading, in the latest period of each kind. */
  readonly spent?: Spent;
}

export type Spent = Readonly<Partial<Record<Period, { readonly since: number; readonly used: Amounts }>>>;

/** An operator's order: a maintenance, or with no window a suspension of the queue. */
export interface OrderRecord {
  readonly id: string;
  readonly by: string;
  readonly at: number;
  readonly window?: { readonly selector: Selector; readonly from: number; readonly until: number };
  readonly endedAt?: number;
  /** Missing if the order ran its time. */
  readonly endedBy?: string;
}

export interface HistoryEntry {
  readonly groupId: number;
  readonly at: number;
  /** One word, such as `Queued`, `Started` or `Preempted`. */
  readonly event: string;
  readonly message: string;
}

/** A pod that has left its group. Only a search reads it again. */
export interface PastPod {
  readonly groupId: number;
  readonly name: string;
  readonly node: string | undefined;
}

/** The rows of each table. */
export interface Records {
  readonly groups: readonly GroupRecord[];
  readonly members: readonly MemberRecord[];
  readonly leases: readonly LeaseRecord[];
  readonly reservations: readonly ReservationRecord[];
  readonly figures: readonly FiguresRecord[];
  readonly sightings: readonly Sighting[];
  readonly exclusions: readonly ExclusionRecord[];
  readonly usage: readonly UsageRecord[];
  readonly orders: readonly OrderRecord[];
}

/** One cycle's new and changed records, which are committed together. No record appears twice. */
export interface Changes extends Records {
  /** The keys of records to delete. */
  readonly deleted: Readonly<Record<"members" | "leases" | "reservations", readonly string[]>>;
  readonly history: readonly HistoryEntry[];
  readonly pastPods: readonly PastPod[];
}

/** All that a leader starts from. Groups that are over, and orders that have ended, are left out. */
export interface Stored extends Records {
  /** The highest ever committed, pruned groups included; 0 at first. */
  readonly lastId: number;
  readonly lastSequence: number;
  /** When a leader was last known to be watching the cluster. */
  readonly watchedUntil: number | undefined;
}
