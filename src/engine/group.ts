import { SECOND } from "../core/base/duration.ts";
import { Demand, type DemandSpec } from "../core/match/demand.ts";
import type { Estimate } from "../core/match/verdict.ts";
import type { Amounts } from "../core/model/amounts.ts";
import type { Wait } from "../core/model/reasons.ts";
import type { Pod } from "../core/model/specs.ts";
import type { Owner } from "../core/timeline/booking.ts";
import type { Effect } from "./journal.ts";
import type { Lease } from "./outside/leases.ts";
import type { ClusterPod } from "./ports/cluster.ts";
import type { Progress } from "./ports/probe.ts";
import type { GroupRecord, GroupState, MemberRecord, Outcome, StandbyRecord } from "./ports/records.ts";
import type { GroupView, Setback } from "./ports/view.ts";

const NO_PODS: readonly Pod[] = [];
const NOTHING: Amounts = {};

/** How far a member's placement has got. */
export type Step =
  | "waiting"
  /** Committed, and no binding has been sent. */
  | "placed"
  /** A binding has been sent, and may land at any time. */
  | "sent"
  /** Given up, but its room stays booked until no binding can land. */
  | "withdrawing"
  | "bound";

/** Why an attempt would be undone: as a code, and in a sentence. */
export interface Grounds {
  readonly setback: Setback;
  readonly cause: string;
}

/** A live pod of a group. */
export class Member {
  readonly group: Group;
  pod: ClusterPod;
  version: string;
  step: Step = "waiting";
  node: string | undefined;
  dismissed = false;
  /** The call to the cluster that is under way for it. What comes of an earlier one no longer matters. */
  effect: Effect | undefined;
  /** Its placement is older than this cycle, so it is checked again before it is bound. */
  doubtful = false;
  /** The prologue has passed its placement. */
  vetted = false;
  /** Its gate is being opened. */
  ungating = false;
  /** Bindings of this placement with an unknown result. */
  tries = 0;
  /** Placements that the cluster has refused, and the last of them. */
  refusals = 0;
  refusal: { readonly node: string; readonly cause: string } | undefined;
  /** Nothing is tried for it before this time. */
  retryAt = 0;

  constructor(group: Group, pod: ClusterPod, version: string) {
    this.group = group;
    this.pod = pod;
    this.version = version;
  }

  /** It has a place in the present attempt. */
  get seated(): boolean {
    return this.step !== "waiting" && !this.dismissed;
  }

  /** It is seated, and its binding is still to come. */
  get unbound(): boolean {
    return (this.step === "placed" || this.step === "sent") && !this.dismissed;
  }

  get waiting(): boolean {
    return this.step === "waiting" && !this.dismissed;
  }

  record(): MemberRecord {
    return { uid: this.pod.uid, groupId: this.group.id, node: this.node, dismissed: this.dismissed };
  }
}

export class GroupDemand extends Demand {
  readonly group: Group;

  constructor(group: Group, spec: DemandSpec) {
    super(spec);
    this.group = group;
  }
}

/** A group in memory: its record, which `GroupRecord` explains, and what can be worked out again after a restart. */
export class Group {
  readonly id: number;
  readonly namespace: string;
  readonly lone: boolean;
  readonly createdAt: number;
  name: string;
  state: GroupState = "provisional";
  size: number | undefined;
  priority = 0;
  sequence: number | undefined;
  attempt = 1;
  succeeded = 0;
  owners: GroupRecord["owners"] = {};
  requests: Amounts = {};
  timeLimitMs: number | undefined;
  queuedAt: number | undefined;
  startedAt: number | undefined;
  endedAt: number | undefined;
  outcome: Outcome | undefined;
  badNodes: readonly string[] = [];
  standby: StandbyRecord | undefined;
  tenant: string | undefined;
  suspendedBy: string | undefined;
  consumed: Amounts = NOTHING;
  shieldedUntil: number | undefined;

  /** By UID, in the order in which they were seen. */
  readonly members = new Map<string, Member>();
  /** Holds this attempt's bookings. */
  owner: Owner | undefined;
  /** What it asks of the planner: the pods that must go together first, then each further pod. */
  demands: readonly GroupDemand[] = [];
  /** Where each pod has a limit of its own: when the latest of them started. */
  limitFrom: number | undefined;
  /** All that it had when it was last preempted, if it had more pods than its size. */
  grewTo: Amounts | undefined;
  /** Made once, as it joins the line. */
  predictedMs: number | undefined;
  /** Why it waits, where that is not for the planner to say. */
  obstacle: Wait | undefined;
  estimate: Estimate | undefined;
  /** This attempt's, in the order in which they are asked for. */
  leases: readonly Lease[] = [];
  /** The prologue is being asked. */
  vetting = false;
  /** Nodes and pools that have let it down, to be taken only if no others will do. */
  readonly avoided = new Set<string>();
  /** Why some of its pods are being placed again, and how often that has happened in this attempt. */
  repair: Grounds | undefined;
  repairs = 0;
  /** How many of its starts have failed, and the last, after which it backs off, and for longer evicts nobody. */
  failedStarts = 0;
  setback: { readonly cause: string; readonly retryAt: number; readonly meekUntil: number } | undefined;
  /** UIDs of lost members whose room is kept. */
  vacancies: string[] = [];
  /** While members are missing from a started group: how long the rest wait for them. */
  patientUntil: number | undefined;
  /** After an attempt was undone: how long the group keeps its place with no pods. */
  expectedUntil: number | undefined;
  /** When the last pod went, of a gang that is kept open for more. */
  emptiedAt: number | undefined;
  progress: Progress | undefined;
  /** The id of the hold that its waiting pods claim, and why that has failed, if it has. */
  claim: string | undefined;
  remark: string | undefined;
  /** Stand-ins for the rest of its `minResources`, and the id of the hold that they became. */
  rest: readonly Pod[] = NO_PODS;
  ownHold: string | undefined;
  /** The outcome, were the last member to go now. */
  fate: Outcome = "Succeeded";

  constructor(identity: Pick<GroupRecord, "id" | "namespace" | "name" | "lone" | "createdAt">) {
    this.id = identity.id;
    this.namespace = identity.namespace;
    this.name = identity.name;
    this.lone = identity.lone;
    this.createdAt = identity.createdAt;
  }

  static restore(record: GroupRecord): Group {
    return Object.assign(new Group(record), record);
  }

  get started(): boolean {
    return this.state === "starting" || this.state === "running" || this.state === "standby";
  }

  /** Its producer has been placed, and its consumers have not. */
  get standingBy(): boolean {
    return this.standby?.joined === false && this.started;
  }

  /** Why it waits. Its first demand speaks for it. */
  get wait(): Wait | undefined {
    const verdict = this.demands[0]?.verdict;
    const wait = this.obstacle ?? (verdict?.type === "start" ? undefined : verdict?.wait);
    if (!wait || !this.remark) return wait;
    return {
      reason: wait.reason,
      moreNodesHelp: wait.moreNodesHelp,
      message: `${this.remark} ${wait.message}`,
    };
  }

  /** When its time limit passes. */
  get deadline(): number | undefined {
    return this.startedAt === undefined || this.timeLimitMs === undefined || this.standingBy
      ? undefined
      : (this.limitFrom ?? this.startedAt) + this.timeLimitMs;
  }

  /** How many members a started group lacks. One that has succeeded is not missed. */
  get shortfall(): number {
    let missing = (this.size ?? 0) - this.succeeded;
    for (const member of this.members.values()) if (member.seated) missing--;
    return Math.max(0, missing);
  }

  /** Adds to what it has consumed. */
  bill(amounts: Amounts, ms: number): void {
    const sum: Record<string, number> = { ...this.consumed };
    for (const name in amounts)
      if (amounts[name]) sum[name] = (sum[name] ?? 0) + (amounts[name] * ms) / SECOND;
    this.consumed = sum;
  }

  where(test: (member: Member) => boolean): Member[] {
    const found: Member[] = [];
    for (const member of this.members.values()) if (test(member)) found.push(member);
    return found;
  }

  record(): GroupRecord {
    return {
      id: this.id,
      namespace: this.namespace,
      name: this.name,
      lone: this.lone,
      state: this.state,
      size: this.size,
      priority: this.priority,
      sequence: this.sequence,
      attempt: this.attempt,
      succeeded: this.succeeded,
      owners: this.owners,
      requests: this.requests,
      timeLimitMs: this.timeLimitMs,
      createdAt: this.createdAt,
      queuedAt: this.queuedAt,
      startedAt: this.startedAt,
      endedAt: this.endedAt,
      outcome: this.outcome,
      badNodes: this.badNodes,
      standby: this.standby,
      tenant: this.tenant,
      suspendedBy: this.suspendedBy,
      consumed: this.consumed,
      shieldedUntil: this.shieldedUntil,
    };
  }

  view(): GroupView {
    const { members, wait, estimate, progress } = this;
    return { pods: members.size, wait, estimate, progress, ...this.record() };
  }
}
