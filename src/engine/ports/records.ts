import type { Topology } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { Labels, Selector } from "../../core/model/labels.ts";
import type { RoleSpec } from "../../core/model/specs.ts";
import type { Tasks } from "./cluster.ts";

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

/** Why a group is over. `Deleted` and `Abandoned` cancel it; the others finish it. */
export const OUTCOMES = ["Succeeded", "Failed", "TimeLimit", "NotReleased", "Deleted", "Abandoned"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface GroupRecord {
  /** Rises with each new group, and is never used again. */
  readonly id: number;
  readonly namespace: string;
  /** Not unique: a name is free again once its group is over or its owner is made again. */
  readonly name: string;
  /** True for a pod without a group, which goes by its own name. */
  readonly lone: boolean;
  readonly state: GroupState;
  /** Unknown until a member or its owner states it. */
  readonly size: number | undefined;
  readonly priority: number;
  /** The place in line, given when the group first becomes complete. Its size is never used again; `top` negates it. */
  readonly sequence: number | undefined;
  /** From 1. Undoing or preempting the group begins the next. */
  readonly attempt: number;
  /** Members that have succeeded in this attempt. */
  readonly succeeded: number;
  /** The controllers that make its pods, by `Kind/name`. */
  readonly owners: Readonly<Record<string, OwnerRecord>>;
  /** Summed over the gang. */
  readonly requests: Amounts;
  readonly timeLimitMs: number | undefined;
  readonly createdAt: number;
  readonly queuedAt: number | undefined;
  /** Of this attempt: in a shared gang the producer's start, and later the consumers'. Always set once started. */
  readonly startedAt: number | undefined;
  /** Set just when the state is finished or cancelled. */
  readonly endedAt: number | undefined;
  /** Always set once ended, and already while a running group is being ended. */
  readonly outcome: Outcome | undefined;
  /** Nodes that its own pods have judged bad. */
  readonly badNodes: readonly string[];
  /** Only a shared gang has one. */
  readonly standby: StandbyRecord | undefined;
  /** When it joined the line. Missing where the cluster is not shared. */
  readonly tenant: string | undefined;
  readonly suspendedBy: string | undefined;
  /** Amounts times seconds, of the pods and pools that it has had and given up, in all attempts. */
  readonly consumed: Amounts;
  /** It has claimed a hold, and is not preempted before this. */
  readonly shieldedUntil: number | undefined;
}

export interface OwnerRecord {
  readonly uid: string;
  /** How many pods it runs at once, where that is known. */
  readonly size?: number;
  /** The last of its pods to leave had succeeded, and it has made none since. */
  readonly done?: true;
}

export interface StandbyRecord {
  /** The UIDs of the producer and of its controller. */
  readonly producer?: { readonly uid: string; readonly owner?: string };
  /** The producer's pool requests. Units of these types count once for the gang. */
  readonly units: Amounts;
  /** The longest wait runs from then: the producer's start, or when the gang was found to lack one. */
  readonly since: number;
  /** For how long room has been booked on its probe's word. */
  readonly bookedMs: number;
  readonly release?: Tasks & { readonly at: number };
  /** The last attempt's release, in case its producer finishes before it can be evicted. */
  readonly lapsed?: StandbyRecord["release"];
  /** The consumers of this attempt have been placed. */
  readonly joined: boolean;
}

export interface MemberRecord {
  /** The pod's UID. */
  readonly uid: string;
  readonly groupId: number;
  /** The committed placement. */
  readonly node: string | undefined;
  /** Its attempt was undone or its group is being ended, so the pod has to leave its node. */
  readonly dismissed: boolean;
}

/** `intended` is stored before the provider is asked, and `ending` before it is given back. */
export type LeaseState = "intended" | "held" | "ending";

export interface LeaseRecord {
  readonly id: string;
  readonly pool: string;
  readonly count: number;
  /** The group may be over, or even pruned. */
  readonly groupId: number;
  readonly attempt: number;
  readonly namespace: string;
  readonly state: LeaseState;
  /** As its provider gave them. */
  readonly attributes: Labels;
}

export interface HoldRecord {
  readonly id: string;
  readonly namespace: string;
  /** The name of the shape that is held. */
  readonly shape: string;
  readonly topology: Topology;
  /** What has not been claimed, with a node for each pod. A pool's units are a role too. */
  readonly slots: readonly {
    readonly role: RoleSpec;
    readonly labels: Labels;
    readonly nodes: readonly string[];
  }[];
  readonly startAt: number;
  readonly expiresAt: number;
  /** When its booking ends: late enough for a claimant that comes at the last moment. */
  readonly until: number;
  readonly timeLimitMs: number | undefined;
  /** It was given a gap before a reservation, so its claimant needs a time limit. */
  readonly borrows: boolean;
  readonly claimedPods: number;
  /** Set if it was made for a group's `minResources`. */
  readonly groupId: number | undefined;
}

/** A tenant's faded use, in amounts times seconds, as of a time. */
export interface UsageRecord {
  readonly tenant: string;
  readonly used: Amounts;
  readonly at: number;
}

/** An operator's order: a maintenance, or with no window a suspension of the queue. */
export interface OrderRecord {
  readonly id: string;
  readonly by: string;
  readonly at: number;
  readonly window?: { readonly selector: Selector; readonly from: number; readonly until: number };
  readonly endedAt?: number;
  /** Missing if it ran its time. */
  readonly endedBy?: string;
}

export interface HistoryEntry {
  readonly groupId: number;
  readonly at: number;
  /** One word, such as `Queued`, `Started` or `Preempted`. */
  readonly event: string;
  readonly message: string;
}

/** One cycle's changes, committed together. No record appears twice. */
export interface Changes {
  /** New or changed. */
  readonly groups: readonly GroupRecord[];
  /** New or changed. */
  readonly members: readonly MemberRecord[];
  /** UIDs of pods that are members no more. */
  readonly departed: readonly string[];
  /** New or changed. */
  readonly leases: readonly LeaseRecord[];
  /** Ids of leases that have been given back. */
  readonly released: readonly string[];
  /** New or changed. */
  readonly holds: readonly HoldRecord[];
  /** Ids of holds that are over. */
  readonly lifted: readonly string[];
  readonly usage: readonly UsageRecord[];
  readonly orders: readonly OrderRecord[];
  readonly history: readonly HistoryEntry[];
}

export interface Stored {
  /** Every group that is not over, by id. */
  readonly groups: readonly GroupRecord[];
  readonly members: readonly MemberRecord[];
  readonly leases: readonly LeaseRecord[];
  readonly holds: readonly HoldRecord[];
  readonly usage: readonly UsageRecord[];
  /** Those that stand. */
  readonly orders: readonly OrderRecord[];
  /** The highest ever committed, pruned groups included; 0 at first. */
  readonly lastId: number;
  readonly lastSequence: number;
}
