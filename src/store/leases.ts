import { sql } from "kysely";
import type { LeaseRecord } from "../engine/ports/records.ts";
import { upsert, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveLeases(leases: readonly LeaseRecord[]): Write {
  const rows = leases.map(({ groupId, attempt, since, users, ...rest }) => ({
    ...rest,
    users: users ?? null,
    group_id: groupId ?? null,
    attempt: attempt ?? null,
    since: new Date(since),
  }));
  return upsert("berth.leases", "id", rows);
}

export function deleteLeases(ids: readonly string[]): Write {
  return (leading) => sql`delete from berth.leases where id = any(${ids}) and ${leading}`;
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
