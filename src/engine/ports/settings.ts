import type { Period } from "../../core/base/calendar.ts";
import { DAY, HOUR, MINUTE } from "../../core/base/duration.ts";
import { NODE_POLICIES } from "../../core/match/node-policy.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { Policy } from "../../core/queue/planner.ts";
import { STRATEGIES } from "../../core/queue/strategy.ts";
import type { Quota } from "../../core/quota/account.ts";
import type { Layout } from "../../core/timeline/graph.ts";

export interface PoolSpec {
  readonly name: string;
  readonly type: string;
  readonly attributes: Labels;
  /** Among pools of one type, the lowest is taken first. */
  readonly rank: number;
  /** Units that are always left free for outside users. */
  readonly headroom: number;
  /** It has left the config, and is here only until its leases have been given back. */
  readonly retired?: boolean;
  readonly source:
    | { readonly kind: "fixed"; readonly capacity: number }
    /** A job is taken to have checked out `checkoutMs` after its pods began to run. */
    | { readonly kind: "pushed"; readonly ttlMs: number; readonly checkoutMs: number }
    | { readonly kind: "provider"; readonly pollMs: number };
}

export interface TenantSpec extends Quota {
  readonly namespaces: readonly string[];
  /** The name of a tenant that is listed. No tenant is its own ancestor. */
  readonly parent?: string;
  readonly weight: number;
  readonly budget?: BudgetSpec;
  /** Its groups are not preempted before they have run for this long. Like the time limits, it is inherited. */
  readonly minRunTimeMs?: number;
  /** For a group that states no time limit. Without it, such a group gets the longest. */
  readonly defaultTimeLimitMs?: number;
  readonly longestTimeLimitMs?: number;
}

export interface BudgetSpec {
  readonly per: Period;
  /** Amounts times hours, so a core counts as a thousand. */
  readonly hours: Amounts;
}

export interface Settings {
  readonly policy: Policy;
  readonly layout: Layout;
  /** How long a pod without a limit is first assumed to run. */
  readonly assumedMs: number;
  /** Whether room is planned by run times predicted from history: for all groups, or for those with no limit. */
  readonly predicts: boolean | "unlimited";
  /** Where backfill takes the shortest first, it goes by their typical run times. */
  readonly ordersByPrediction: boolean;
  /** Set if brief groups may start in reserved room: for how long after a group's first reservation. */
  readonly longestOvertakingMs?: number;
  /** Whose pods may be preempted. */
  readonly victims: "none" | "own" | "all";
  /** The most notice that a victim gets. */
  readonly longestNoticeMs: number;
  /** How many groups behind the reservations get a forecast start. */
  readonly forecastDepth: number;
  readonly pools: readonly PoolSpec[];
  /** How long a bound pod may take to start. */
  readonly startTimeoutMs: number;
  /** Placements are sent to the operator's check before they are bound. */
  readonly prologue: boolean;
  readonly standby: StandbyLimits;
  readonly holds: HoldLimits;
  /** Set if an autoscaler adds nodes: how long that takes, and whether it is asked for whole gangs or sees only pods. */
  readonly autoscaling?: { readonly provisioningMs: number; readonly wholeGangs?: boolean };
  /** Set if any tenant is listed, or the order is by fair share. */
  readonly sharing?: Sharing;
}

export interface Sharing {
  /** No two have the same name, or list the same namespace. */
  readonly tenants: readonly TenantSpec[];
  /** Groups of equal priority go by their tenants' past use. */
  readonly fair: boolean;
  /** Past use counts half as much after this long. */
  readonly halfLifeMs: number;
}

export interface HoldLimits {
  readonly perNamespace: number;
  /** From its start to its expiry, renewals included. */
  readonly longestMs: number;
  /** How far off its start can be. */
  readonly furthestMs: number;
  /** What one namespace's holds can have between them. A resource that is left out has no cap. */
  readonly mostHeld: Amounts;
}

export const DEFAULT_HOLD_LIMITS: HoldLimits = {
  perNamespace: 16,
  longestMs: HOUR,
  furthestMs: 7 * DAY,
  mostHeld: {},
};

/** An estimate comes from a tenant's pod, so what it can keep drained is limited. */
export interface StandbyLimits {
  /** Room is booked only for a release that is expected within this time. */
  readonly lookAheadMs: number;
  /** For how long in all one gang's room can be booked. */
  readonly longestBookingMs: number;
  /** The part of any one of the cluster's resources that one namespace's gangs can have booked. */
  readonly share: number;
  /** A gang that is not released within this time is ended. */
  readonly longestWaitMs: number;
}

export const DEFAULT_SETTINGS: Settings = {
  policy: { strategy: STRATEGIES.predictive(), nodePolicy: NODE_POLICIES.pack, shortestFirst: true },
  layout: { levels: [], scope: [] },
  assumedMs: HOUR,
  predicts: "unlimited",
  ordersByPrediction: true,
  victims: "own",
  longestNoticeMs: 10 * MINUTE,
  forecastDepth: 50,
  pools: [],
  startTimeoutMs: 30 * MINUTE,
  prologue: false,
  standby: { lookAheadMs: 2 * HOUR, longestBookingMs: 4 * HOUR, share: 0.5, longestWaitMs: 3 * DAY },
  holds: DEFAULT_HOLD_LIMITS,
};
