import { sql } from "kysely";
import type { MemberRecord } from "../engine/ports/records.ts";
import { upsert, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";
import { toColumn } from "./times.ts";

export function saveMembers(members: readonly MemberRecord[]): Write {
  const rows = members.map(
    ({
      uid,
      groupId,
      ordinal,
      node,
      devices,
      stopping,
      optional,
      deadline,
      usage,
      refusal,
      blindMs,
      pulling,
      goneBy,
    }) => ({
      uid,
      group_id: groupId,
      ordinal,
      node: node ?? null,
      devices: devices ?? null,
      stopping,
      optional,
      deadline: toColumn(deadline),
      usage: usage ?? null,
      refusal: refusal ?? null,
      blind_ms: blindMs ?? null,
      pulling: pulling ?? null,
      gone_by: toColumn(goneBy),
    }),
  );
  return upsert("berth.members", "uid", rows);
}

export function deleteMembers(uids: readonly string[]): Write {
  return (leading) => sql`delete from berth.members where uid = any(${uids}) and ${leading}`;
}

export async function allMembers(db: Db): Promise<MemberRecord[]> {
  const rows = await db.selectFrom("berth.members").selectAll().execute();
  return rows.map(
    ({ group_id, node, devices, deadline, usage, refusal, blind_ms, pulling, gone_by, ...rest }) => ({
      ...rest,
      groupId: group_id,
      node: node ?? undefined,
      devices: devices ?? undefined,
      deadline: deadline?.getTime(),
      usage: usage ?? undefined,
      refusal: refusal ?? undefined,
      blindMs: blind_ms ?? undefined,
      pulling: pulling ?? undefined,
      goneBy: gone_by?.getTime(),
    }),
  );
}
