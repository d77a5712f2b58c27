import type { MemberRecord } from "../engine/ports/records.ts";
import { mapInSlices } from "../runtime/time-slices.ts";
import { remove, upsert, type Write } from "./batch.ts";
import type { Db, Tables } from "./schema.ts";
import { toColumn } from "./times.ts";

type Row = Tables["berth.members"];

export function saveMembers(members: readonly MemberRecord[]): Promise<Write> {
  return upsert("berth.members", "uid", members, toRow);
}

export function deleteMembers(uids: readonly string[]): Promise<Write> {
  return remove("berth.members", "uid", uids);
}

export async function allMembers(db: Db): Promise<MemberRecord[]> {
  const rows = await db.selectFrom("berth.members").selectAll().execute();
  return mapInSlices(rows, fromRow);
}

function toRow(member: MemberRecord): Row {
  return {
    uid: member.uid,
    group_id: member.groupId,
    ordinal: member.ordinal,
    node: member.node ?? null,
    devices: member.devices ?? null,
    stopping: member.stopping,
    optional: member.optional,
    deadline: toColumn(member.deadline),
    stated_limit_ms: member.statedLimitMs ?? null,
    usage: member.usage ?? null,
    refusal: member.refusal ?? null,
    blind_ms: member.blindMs ?? null,
    pulling: member.pulling ?? null,
    gone_by: toColumn(member.goneBy),
  };
}

function fromRow(row: Row): MemberRecord {
  return {
    uid: row.uid,
    groupId: row.group_id,
    ordinal: row.ordinal,
    node: row.node ?? undefined,
    devices: row.devices ?? undefined,
    stopping: row.stopping,
    optional: row.optional,
    deadline: row.deadline?.getTime(),
    statedLimitMs: row.stated_limit_ms ?? undefined,
    usage: row.usage ?? undefined,
    refusal: row.refusal ?? undefined,
    blindMs: row.blind_ms ?? undefined,
    pulling: row.pulling ?? undefined,
    goneBy: row.gone_by?.getTime(),
  };
}
