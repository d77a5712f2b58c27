import { sql } from "kysely";
import type { MemberRecord } from "../engine/ports/records.ts";
import { batch, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveMembers(members: readonly MemberRecord[]): Write {
  const rows = members.map(({ uid, groupId, node, dismissed }) => ({
    uid,
    group_id: groupId,
    node,
    dismissed,
  }));
  return (leading) => sql`
    insert into berth.members select * from ${batch("berth.members", rows)} where ${leading}
    on conflict (uid) do update
    set group_id = excluded.group_id, node = excluded.node, dismissed = excluded.dismissed`;
}

export function deleteMembers(uids: readonly string[]): Write {
  return (leading) => sql`delete from berth.members where uid = any(${uids}) and ${leading}`;
}

export async function allMembers(db: Db): Promise<MemberRecord[]> {
  const rows = await db.selectFrom("berth.members").selectAll().execute();
  return rows.map(({ uid, group_id, node, dismissed }) => ({
    uid,
    groupId: group_id,
    node: node ?? undefined,
    dismissed,
  }));
}
