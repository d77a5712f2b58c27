import type { Period } from "../../core/base/calendar.ts";
import { sum } from "../../core/base/collections.ts";
import type { Steps } from "../../core/base/steps.ts";
import type { Estimate } from "../../core/match/verdict.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { AllocatedDevice } from "../../core/model/devices.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { Wait } from "../../core/model/reasons.ts";
import type { Pod } from "../../core/model/specs.ts";
import type { ClusterPod } from "./cluster.ts";
import type { Grant, QueueFigures } from "./outside.ts";
import type { ProbeReply, ProbeReport } from "./probe.ts";
import type { GroupRecord, HistoryEntry, RequeueReason, Sighting } from "./records.ts";
import type { TenantSpec } from "./settings.ts";

/** A group as people see it: its record, and what the plan says of it. */
export interface GroupView extends GroupRecord {
  /** How many of its pods exist and have not ended. */
  readonly pods: number;
  /** Why it, or some of its pods, wait. */
  readonly wait: Wait | undefined;
  readonly estimate: Estimate | undefined;
  /** What its optional pods that are placed add to its `requests`. */
  readonly optionalRequests?: Amounts;
  /** How many of its pods have a place on a node. */
  readonly placed: number;
  /** When the last of those will be ended. */
  readonly endsAt?: number;
  /** Set while it runs, if it asks for any. A missing one is no cause to wait. */
  readonly spares?: { readonly wanted: number; readonly kept: number };
}

/** An array stays in line for as long as some of its pods wait for room. */
export function isInLine({ state, outcome, pods, placed, workloads }: GroupView): boolean {
  if (state === "queued") return true;
  const started = state === "starting" || state === "running";
  return (
    started && !outcome && pods > placed && Object.values(workloads).some(({ independent }) => independent)
  );
}

export type GroupPicker = (group: Pick<GroupRecord, "id" | "namespace" | "name" | "workloads">) => boolean;

export interface Listing {
  /** Those that were picked, in the order in which they would get room. Those without a place in line come last. */
  readonly groups: GroupView[];
  /** Of every group that is in line, by its id. The first has 1. */
  readonly positions: ReadonlyMap<number, number>;
}

export interface TaskCounts {
  readonly done: number;
  readonly failed: number;
  readonly running: number;
  readonly waiting: number;
}

/** How far an array has got, or a gang that runs its tasks in waves. Other groups have no tasks. */
export function taskCountsOf(
  group: GroupRecord & Partial<Pick<GroupView, "placed">>,
): TaskCounts | undefined {
  const parts = Object.values(group.workloads);
  const all = parts.flatMap(({ tasks, independent, podSets }) =>
    tasks && (independent || podSets?.some(({ waves }) => waves)) ? tasks : [],
  );
  if (all.length === 0) return undefined;
  const [done, failed] = [sum(all, ({ succeeded }) => succeeded), sum(all, ({ failed }) => failed)];
  const left = group.outcome ? 0 : sum(all, ({ total }) => total) - done - failed;
  const running = Math.min(left, group.placed ?? 0);
  return { done, failed, running, waiting: left - running };
}

export interface MemberView {
  readonly name: string;
  readonly node: string | undefined;
  readonly devices?: readonly AllocatedDevice[];
  readonly workload?: { readonly uid: string; readonly podSet?: string };
}

export interface QueueView extends Pick<Sighting, "waitMs" | "length" | "at"> {
  /** Of the probe that saw it. A provider's word has none. */
  readonly namespace?: string;
}

export interface PoolView {
  readonly name: string;
  readonly type: string;
  readonly kind: "fixed" | "pushed" | "provider";
  readonly attributes: Labels;
  readonly headroom: number;
  /** Missing, like `outside`, until it has been reported. */
  readonly total: number | undefined;
  /** Units that Berth's jobs have. */
  readonly booked: number;
  /** Units that others have. */
  readonly outside: number | undefined;
  /** Units that Berth could still give out. Missing just when there is a `problem`. */
  readonly free: number | undefined;
  readonly reportedAt: number | undefined;
  /** What was last seen of the queue behind it, newest first. */
  readonly queues?: readonly QueueView[];
  /** `idle`: nobody wants it, so its provider is not asked. `unknown`: its figures are missing or stale. */
  readonly state: "usable" | "idle" | "unknown" | "unusable";
  /** Why it cannot be used now. */
  readonly problem: string | undefined;
}

export interface TenantView extends TenantSpec {
  /** False for a namespace that is a tenant by itself. */
  readonly listed: boolean;
  /** What it and those below it have running or held, pools and flavors included. */
  readonly inUse: Amounts;
  /** Amounts times hours that they have used so far, in the present period of each kind. */
  readonly hours: Readonly<Record<Period, Amounts>>;
  /** Set if it has a budget: what is left once running work has had its limits, in amounts times hours. */
  readonly left?: { readonly hours: Amounts; readonly renewsAt: number };
  /** Its part of the cluster by weight, level by level, and its part of all faded use. Each is from 0 to 1. */
  readonly share: number;
  readonly usage: number;
}

/** What an outside monitor says of a pool. */
export interface PoolReport extends QueueFigures {
  readonly sequence: number;
  readonly total: number;
  readonly inUse: number;
}

export interface WaitingPod {
  readonly pod: ClusterPod;
  readonly version: string;
  readonly wait: Wait;
  readonly estimate: Estimate | undefined;
}

export interface Notice extends HistoryEntry {
  /** Set where the group has gone back to the queue. */
  readonly reason?: RequeueReason;
  /** The pod to tell: one of the group's, if it has any left. */
  readonly pod: Pick<Pod, "namespace" | "name" | "uid"> | undefined;
}

/** What one committed cycle changed. */
export interface Update {
  /** Groups with a new state, reason, estimate or number of pods, those that have just ended included. */
  readonly groups: readonly GroupView[];
  readonly history: readonly Notice[];
  /** Holds that have been made, changed or ended. */
  readonly holds: readonly { readonly id: string; readonly namespace: string }[];
  /** The queue was suspended or resumed, or a maintenance was booked or has ended. */
  readonly ordersChanged?: boolean;
}

export interface CycleTiming {
  readonly decideMs: number;
  readonly commitMs: number;
}

/** A call found the scheduler not ready, or it stopped before the call was committed. */
export class NotReady extends Error {
  constructor() {
    super("Berth is reading the cluster and its database.");
  }
}

/** The scheduler's side for its clients. Any promise may reject with `NotReady`. */
export interface Queue {
  /** False until the cluster and the store have been read, and again while they are read anew. */
  readonly ready: boolean;
  /** Reads the groups that are not over, or some of them. A long line takes many steps. */
  list(picks?: GroupPicker): Steps<Listing>;
  members(groupId: number): MemberView[];
  /** The pools that a group has now. */
  grants(groupId: number): Grant[];
  pools(): PoolView[];
  /** For a pool of the kind `pushed`. False if the report is no newer than the last, and so is ignored. */
  push(pool: string, report: PoolReport): boolean;
  /** Answers once what follows from the report is committed: with nothing if the pod has no probe or is unknown. */
  report(podUid: string, report: ProbeReport): Promise<ProbeReply | undefined>;
  /** Resolves once the cycle under way, if any, has been committed or has failed. */
  committed(): Promise<void>;
  /** Returns the way to unsubscribe. */
  subscribe(listener: (update: Update) => void): () => void;
}
