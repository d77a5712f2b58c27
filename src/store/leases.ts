import type { LeaseRecord } from "../engine/ports/records.ts";
import { remove, upsert, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveLeases(leases: readonly LeaseRecord[]): Promise<Write> {
  return upsert("berth.leases", "id", leases, ({ groupId, attempt, since, users, ...rest }) => ({
    ...rest,
    users: users ?? null,
    group_id: groupId ?? null,
    attempt: attempt ?? null,
    since: new Date(since),
  }));
}

export function deleteLeases(ids: readonly string[]): Promise<Write> {
  return remove("berth.leases", "id", ids);
}

export async function allLeases(db: Db): Promise<LeaseRecord[]> {
  const rows = await db.selectFrom("berth.leases").selectAll().orderBy("since").orderBy("id").execute();
  return rows.map(({ group_id, attempt, since, users, ...rest }) => ({
    ...rest,
    users: users ?? undefined,
    groupId: group_id ?? undefined,
    attempt: attempt ?? undefined,
    since: since.getTime(),
  }));
}
