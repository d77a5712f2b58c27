import { sql } from "kysely";
import type { LeaseRecord } from "../engine/ports/records.ts";
import { batch, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveLeases(leases: readonly LeaseRecord[]): Write {
  const rows = leases.map(({ groupId, ...rest }) => ({ ...rest, group_id: groupId }));
  return (leading) => sql`
    insert into berth.leases select * from ${batch("berth.leases", rows)} where ${leading}
    on conflict (id) do update set state = excluded.state, attributes = excluded.attributes`;
}

export function deleteLeases(ids: readonly string[]): Write {
  return (leading) => sql`delete from berth.leases where id = any(${ids}) and ${leading}`;
}

export async function allLeases(db: Db): Promise<LeaseRecord[]> {
  const rows = await db.selectFrom("berth.leases").selectAll().orderBy("id").execute();
  return rows.map(({ group_id, ...rest }) => ({ ...rest, groupId: group_id }));
}
