import type { Topology } from "../../core/match/demand.ts";
import type { StartRange } from "../../core/match/verdict.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { Rank } from "../../core/model/ranks.ts";
import type { NodeSpec, RoleSpec, Volumes } from "../../core/model/specs.ts";
import type { GroupRecord } from "./records.ts";

/** What fits, and holds on it. Any promise may reject with `NotReady`. */
export interface Capacity {
  /** By resource, on the nodes that Berth may use. */
  usage(): Promise<Record<string, Usage>>;
  /** The same, by flavor. Nodes that have none are left out. */
  usageByFlavor(): Promise<Record<string, Record<string, Usage>>>;
  /** Those that Berth may use. */
  nodes(): Promise<NodeSpec[]>;
  /** Each group that is not over and has used something. */
  liveUse(): Promise<LiveUse[]>;
  /** Every node and pool, with what is booked on it. */
  plan(): Promise<PlannedNode[]>;
  /** For each shape alone, as if it joined the line now. Changes nothing. */
  query(inquiry: Inquiry): Promise<Fit[]>;
  /** Takes the first shape that fits now, or at `startAt`. */
  hold(request: HoldRequest): Promise<HoldView | Denial>;
  /** Makes it last at least `ttlMs` from now, or from its start if that is later. Nothing if there is no such hold. */
  renew(id: string, ttlMs: number): Promise<HoldView | Denial | undefined>;
  /** False if there is no such hold. */
  release(id: string): Promise<boolean>;
  /** Those that are live: one is gone once it is released, used up or expired. */
  holds(): Promise<HoldView[]>;
}

/** The others add up to the total. */
export interface Usage {
  readonly total: number;
  readonly used: number;
  readonly held: number;
  /** Idle now, and promised to a waiting group or an advance hold. Backfill may use it meanwhile. */
  readonly reserved: number;
  /** Idle, on nodes that are cordoned, not ready or under maintenance. */
  readonly unavailable: number;
  readonly free: number;
}

export interface LiveUse {
  readonly group: GroupRecord;
  /** What it still has, and so is not in its record yet. Flavors are counted too. */
  readonly unbilled: readonly { readonly amounts: Amounts; readonly from: number; readonly to: number }[];
}

export interface PlannedNode {
  /** A pool's is named `pool/<name>`. */
  readonly spec: NodeSpec;
  readonly flavor?: string;
  /** One for each owner, kind and interval. */
  readonly bookings: readonly PlannedBooking[];
}

export interface PlannedBooking {
  readonly kind: "allocation" | "reservation" | "standby" | "hold" | "maintenance";
  readonly namespace: string;
  /** Of its group, hold, maintenance or claim, or of another scheduler's pod. */
  readonly name: string;
  readonly groupId: number | undefined;
  /** None for a ResourceClaim that has devices though no pod uses it. */
  readonly pods: number;
  /** With the devices that its pods have been given. */
  readonly requests: Amounts;
  readonly start: number;
  /** Infinite if permanent. */
  readonly end: number;
  /** The end rests on a guess, not on a limit. */
  readonly assumed: boolean;
}

/** A job that does not exist yet. It is plain data, since a hold's is stored. */
export interface Shape {
  readonly name: string;
  readonly roles: readonly {
    readonly count: number;
    /** As for a real pod: with one of `pods`, and without pools. */
    readonly role: RoleSpec;
    readonly labels: Labels;
    /** Units by pool type that each pod adds. The shape's `pools` include them. */
    readonly units?: Amounts;
    readonly volumes?: Volumes;
    /** Set if its pods are in slices. They have no indexes. */
    readonly rank?: Rank;
  }[];
  readonly topology: Topology;
  /** Units by pool type, for the whole gang. */
  readonly pools: Amounts;
  /** Values that the pools' attributes must have. */
  readonly require: Labels;
  /** From its pods' priority classes. If missing, it has the priority 0 and may preempt. */
  readonly priority?: number;
  readonly preempts?: boolean;
  /** Why the cluster would not let its pods be created, or their claims be allocated. */
  readonly refusal?: string;
  /** Set if a ResourceQuota counts its pods. */
  readonly quota?: QuotaFit;
}

export interface QuotaFit {
  /** For a shape of one role: how many such pods could be created now. */
  readonly mostPods: number;
  /** Why not all of its pods could. It is `final` if they could not even with none of the quota in use. */
  readonly excess?: { readonly message: string; readonly final: boolean };
}

export interface Inquiry {
  readonly namespace: string;
  readonly shapes: readonly Shape[];
  readonly timeLimitMs: number | undefined;
  /** In place of each shape's own. */
  readonly priority: number | undefined;
  /** Also count, for each shape of one role, the most such pods that would start now. */
  readonly most?: boolean;
}

export interface Fit {
  readonly name: string;
  readonly fits: "now" | "later" | "never";
  readonly estimatedStart?: number;
  readonly startRange?: StartRange;
  readonly message?: string;
  readonly most?: number;
}

export interface HoldRequest extends Pick<Inquiry, "namespace" | "shapes" | "timeLimitMs"> {
  /** Unique, and fit to be a label's value. */
  readonly id: string;
  readonly ttlMs: number;
  readonly startAt: number | undefined;
}

export interface Denial {
  /** `terms`: it could never be granted. `quota`: the namespace holds too much. `room`: nothing fits. */
  readonly denied: "terms" | "quota" | "room";
  readonly message: string;
  /** The one that is at fault, for `terms`. */
  readonly term?: "ttl" | "startAt" | "timeLimit";
  /** Why each shape was refused, for `room`. */
  readonly shapes?: readonly Fit[];
}

export interface HoldView {
  readonly id: string;
  readonly namespace: string;
  readonly shape: string;
  /** `scheduled` before its start. `displaced` while it has lost its room and no other is free. */
  readonly state: "scheduled" | "held" | "displaced";
  readonly startAt: number;
  readonly expiresAt: number;
  readonly timeLimitMs: number | undefined;
  /** What has not been claimed. */
  readonly remaining: Amounts;
  readonly nodes: readonly string[];
  readonly claimedPods: number;
  /** Set if it was made for a group's `minResources`. */
  readonly groupId: number | undefined;
}
