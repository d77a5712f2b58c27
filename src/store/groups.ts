import { sql } from "kysely";
import type { GroupRecord, Outcome } from "../engine/ports/records.ts";
import type { EndedFilter, EndedGroup } from "../engine/ports/store.ts";
import { mapInSlices } from "../runtime/time-slices.ts";
import { upsert, type Write } from "./batch.ts";
import type { Db, Tables } from "./schema.ts";
import { toColumn } from "./times.ts";

type Row = Tables["berth.groups"];

export function saveGroups(groups: readonly GroupRecord[]): Promise<Write> {
  return upsert("berth.groups", "id", groups, toRow);
}

export async function liveGroups(db: Db): Promise<GroupRecord[]> {
  const rows = await db
    .selectFrom("berth.groups")
    .selectAll()
    .where("ended_at", "is", null)
    .orderBy("id")
    .execute();
  return mapInSlices(rows, fromRow);
}

/** @param among the ids that the filter's search has found */
export async function endedGroups(
  db: Db,
  { id, namespace, name, knownAs, state, tenants, since, until, after, limit }: EndedFilter,
  among?: readonly number[],
): Promise<EndedGroup[]> {
  let query = db
    .selectFrom("berth.groups")
    .selectAll()
    .where("ended_at", "is not", null)
    .where((where) => where.and({ id, namespace, name, state }))
    .$narrowType<{ ended_at: Date; outcome: Outcome }>();
  if (knownAs !== undefined)
    query = query.where(
      sql<boolean>`(name = ${knownAs} or exists (
        select from jsonb_object_keys(workloads) as key where split_part(key, '/', 2) = ${knownAs}))`,
    );
  if (among) query = query.where(sql<boolean>`id = any(${among})`);
  if (tenants) query = query.where(sql<boolean>`tenant = any(${tenants})`);
  if (since !== undefined) query = query.where("ended_at", ">=", new Date(since));
  if (until !== undefined) query = query.where("ended_at", "<", new Date(until));
  if (after) query = query.where(sql<boolean>`(ended_at, id) < (${new Date(after.endedAt)}, ${after.id})`);
  const rows = await query.orderBy("ended_at", "desc").orderBy("id", "desc").limit(limit).execute();
  return mapInSlices(rows, (row) => ({
    ...fromRow(row),
    endedAt: row.ended_at.getTime(),
    outcome: row.outcome,
  }));
}

/** Their members, history and search text go with them. */
export async function deleteGroupsEndedBefore(db: Db, time: number): Promise<void> {
  await db.deleteFrom("berth.groups").where("ended_at", "<", new Date(time)).execute();
}

function toRow(group: GroupRecord): Row {
  return {
    id: group.id,
    namespace: group.namespace,
    name: group.name,
    lone: group.lone,
    state: group.state,
    size: group.size ?? null,
    priority: group.priority,
    sequence: group.sequence ?? null,
    attempt: group.attempt,
    succeeded: group.succeeded,
    workloads: group.workloads,
    requests: group.requests,
    time_limit_ms: group.timeLimitMs ?? null,
    created_at: new Date(group.createdAt),
    queued_at: toColumn(group.queuedAt),
    started_at: toColumn(group.startedAt),
    ended_at: toColumn(group.endedAt),
    outcome: group.outcome ?? null,
    bad_nodes: group.badNodes,
    standby: group.standby ?? null,
    tenant: group.tenant ?? null,
    suspended_by: group.suspendedBy ?? null,
    consumed: group.consumed,
    daily: group.daily ?? null,
    shielded_until: toColumn(group.shieldedUntil),
    preemptible: group.preemptible ?? null,
    prediction: group.prediction ?? null,
    reserved_at: toColumn(group.reservedAt),
    waits_until: toColumn(group.waitsUntil),
    lost_at: toColumn(group.lostAt),
    last_exit: group.lastExit ?? null,
    avoided: group.avoided,
    backoff: group.backoff ?? null,
    claimed: group.claimed ?? null,
    repairs: group.repairs ?? null,
    stages: group.stages ?? null,
    progress: group.progress ?? null,
    after: group.after ?? null,
    submitter: group.submitter ?? null,
    nodes: group.nodes ?? null,
    notice_until: toColumn(group.noticeUntil),
    limit_changes: group.limitChanges ?? null,
  };
}

function fromRow(row: Row): GroupRecord {
  return {
    id: row.id,
    namespace: row.namespace,
    name: row.name,
    lone: row.lone,
    state: row.state,
    size: row.size ?? undefined,
    priority: row.priority,
    sequence: row.sequence ?? undefined,
    attempt: row.attempt,
    succeeded: row.succeeded,
    workloads: row.workloads,
    requests: row.requests,
    timeLimitMs: row.time_limit_ms ?? undefined,
    createdAt: row.created_at.getTime(),
    queuedAt: row.queued_at?.getTime(),
    startedAt: row.started_at?.getTime(),
    endedAt: row.ended_at?.getTime(),
    outcome: row.outcome ?? undefined,
    badNodes: row.bad_nodes,
    standby: row.standby ?? undefined,
    tenant: row.tenant ?? undefined,
    suspendedBy: row.suspended_by ?? undefined,
    consumed: row.consumed,
    daily: row.daily ?? undefined,
    shieldedUntil: row.shielded_until?.getTime(),
    preemptible: row.preemptible ?? undefined,
    prediction: row.prediction ?? undefined,
    reservedAt: row.reserved_at?.getTime(),
    waitsUntil: row.waits_until?.getTime(),
    lostAt: row.lost_at?.getTime(),
    lastExit: row.last_exit ?? undefined,
    avoided: row.avoided,
    backoff: row.backoff ?? undefined,
    claimed: row.claimed ?? undefined,
    repairs: row.repairs ?? undefined,
    stages: row.stages ?? undefined,
    progress: row.progress ?? undefined,
    after: row.after ?? undefined,
    submitter: row.submitter ?? undefined,
    nodes: row.nodes ?? undefined,
    noticeUntil: row.notice_until?.getTime(),
    limitChanges: row.limit_changes ?? undefined,
  };
}
