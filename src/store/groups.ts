import { sql } from "kysely";
import type { GroupRecord } from "../engine/ports/records.ts";
import type { EndedFilter } from "../engine/ports/store.ts";
import { batch, type Write } from "./batch.ts";
import type { Db, Tables } from "./schema.ts";

type Row = Tables["berth.groups"];

export function saveGroups(groups: readonly GroupRecord[]): Write {
  const rows = groups.map(toRow);
  const columns = Object.keys(rows[0] ?? {}).filter((column) => column !== "id");
  const updates = sql.raw(columns.map((column) => `${column} = excluded.${column}`).join(", "));
  return (leading) => sql`
    insert into berth.groups select * from ${batch("berth.groups", rows)} where ${leading}
    on conflict (id) do update set ${updates}`;
}

export async function liveGroups(db: Db): Promise<GroupRecord[]> {
  const rows = await db
    .selectFrom("berth.groups")
    .selectAll()
    .where("ended_at", "is", null)
    .orderBy("id")
    .execute();
  return rows.map(fromRow);
}

export async function endedGroups(
  db: Db,
  { namespace, name, state, tenant, since, until, after, limit }: EndedFilter,
): Promise<GroupRecord[]> {
  const rows = await db
    .selectFrom("berth.groups")
    .selectAll()
    .where("ended_at", "is not", null)
    .where((where) => where.and({ namespace, name, state, tenant }))
    .$if(since !== undefined, (query) => query.where("ended_at", ">=", new Date(since!)))
    .$if(until !== undefined, (query) => query.where("ended_at", "<", new Date(until!)))
    .$if(after !== undefined, (query) =>
      query.where(sql<boolean>`(ended_at, id) < (${new Date(after!.endedAt)}, ${after!.id})`),
    )
    .orderBy("ended_at", "desc")
    .orderBy("id", "desc")
    .limit(limit)
    .execute();
  return rows.map(fromRow);
}

/** Their members and history go with them. */
export async function deleteGroupsEndedBefore(db: Db, time: number): Promise<void> {
  await db.deleteFrom("berth.groups").where("ended_at", "<", new Date(time)).execute();
}

function toRow(group: GroupRecord): Row {
  const date = (time: number | undefined) => (time === undefined ? null : new Date(time));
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
    owners: group.owners,
    requests: group.requests,
    time_limit_ms: group.timeLimitMs ?? null,
    created_at: new Date(group.createdAt),
    queued_at: date(group.queuedAt),
    started_at: date(group.startedAt),
    ended_at: date(group.endedAt),
    outcome: group.outcome ?? null,
    bad_nodes: group.badNodes,
    standby: group.standby ?? null,
    tenant: group.tenant ?? null,
    suspended_by: group.suspendedBy ?? null,
    consumed: group.consumed,
    shielded_until: date(group.shieldedUntil),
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
    owners: row.owners,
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
    shieldedUntil: row.shielded_until?.getTime(),
  };
}
