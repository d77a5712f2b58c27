import type { Generated, Kysely } from "kysely";
import type { Amounts } from "../core/model/amounts.ts";
import type { Selector } from "../core/model/labels.ts";
import type { Progress } from "../engine/ports/probe.ts";
import type {
  Backoff,
  BindingRefusal,
  DependencyRecord,
  Exit,
  FiguresRecord,
  GroupRecord,
  GroupState,
  HoldRecord,
  HoldTerms,
  LeaseRecord,
  LimitChanges,
  MemberRecord,
  Outcome,
  Repairs,
  ReservationRecord,
  Spent,
  StagesRecord,
  StandbyRecord,
} from "../engine/ports/records.ts";
import type { Schema } from "./database/migrate.ts";
import type { KnownPool } from "./known-pool.ts";
import queue from "./migrations/001-queue.ts";
import leases from "./migrations/002-leases.ts";
import standby from "./migrations/003-standby.ts";
import holds from "./migrations/004-holds.ts";
import sharing from "./migrations/005-sharing.ts";
import replicas from "./migrations/006-replicas.ts";
import workloads from "./migrations/007-workloads.ts";

export const SCHEMA: Schema = {
  name: "berth",
  migrations: [queue, leases, standby, holds, sharing, replicas, workloads],
};

/** The tables as the last migration leaves them. */
export interface Tables {
  "berth.leadership": {
    epoch: number;
    last_id: number;
    last_sequence: number;
    holder: string | null;
    seat: string | null;
    url: string | null;
    certificates: readonly string[] | null;
    expires_at: Date | null;
    watched_until: Date | null;
  };
  "berth.pools": KnownPool;
  "berth.groups": {
    id: number;
    namespace: string;
    name: string;
    lone: boolean;
    state: GroupState;
    size: number | null;
    priority: number;
    sequence: number | null;
    attempt: number;
    succeeded: number;
    workloads: GroupRecord["workloads"];
    requests: Amounts;
    time_limit_ms: number | null;
    created_at: Date;
    queued_at: Date | null;
    started_at: Date | null;
    ended_at: Date | null;
    outcome: Outcome | null;
    bad_nodes: readonly string[];
    standby: StandbyRecord | null;
    tenant: string | null;
    suspended_by: string | null;
    shielded_until: Date | null;
    preemptible: boolean | null;
    stages: StagesRecord | null;
    consumed: Amounts;
    prediction: NonNullable<GroupRecord["prediction"]> | null;
    reserved_at: Date | null;
    waits_until: Date | null;
    lost_at: Date | null;
    last_exit: Exit | null;
    avoided: readonly string[];
    backoff: Backoff | null;
    claimed: HoldRecord | null;
    repairs: Repairs | null;
    progress: Progress | null;
    after: readonly DependencyRecord[] | null;
    daily: NonNullable<GroupRecord["daily"]> | null;
    submitter: string | null;
    nodes: readonly string[] | null;
    notice_until: Date | null;
    limit_changes: LimitChanges | null;
  };
  "berth.usage": { tenant: string; used: Amounts; at: Date; spent: Spent | null };
  "berth.orders": {
    id: string;
    given_by: string;
    given_at: Date;
    nodes: Selector | null;
    start_at: Date | null;
    end_at: Date | null;
    ended_by: string | null;
    ended_at: Date | null;
  };
  "berth.leases": Omit<LeaseRecord, "groupId" | "attempt" | "since" | "users"> & {
    users: readonly string[] | null;
    group_id: number | null;
    attempt: number | null;
    since: Date;
  };
  "berth.figures": Omit<FiguresRecord, "inUse" | "at"> & { in_use: number; at: Date };
  "berth.sightings": {
    id: string;
    pool: string;
    namespace: string;
    wait_ms: number;
    length: number | null;
    at: Date;
    until: Date;
  };
  "berth.exclusions": { node: string; until: Date };
  "berth.reservations": Pick<ReservationRecord, "id" | "cause" | "namespace" | "slots" | "assumed"> & {
    start_at: Date;
    expires_at: Date | null;
    until: Date | null;
    group_id: number | null;
    hold: HoldTerms | null;
  };
  "berth.members": {
    uid: string;
    group_id: number;
    node: string | null;
    devices: NonNullable<MemberRecord["devices"]> | null;
    ordinal: number;
    stopping: boolean;
    optional: boolean;
    deadline: Date | null;
    usage: NonNullable<MemberRecord["usage"]> | null;
    refusal: BindingRefusal | null;
    blind_ms: number | null;
    pulling: boolean | null;
    gone_by: Date | null;
    stated_limit_ms: number | null;
  };
  "berth.history": { group_id: number; id: Generated<number>; at: Date; event: string; message: string };
  /** The pods that have left a live group, and their nodes. Each commit adds at most one row for a group. */
  "berth.past_pods": { group_id: number; names: string };
  /** All that a search reads of a group that is over, in lower case. */
  "berth.search": { group_id: number; ended_at: Date; namespace: string; words: string };
}

export type Db = Kysely<Tables>;
