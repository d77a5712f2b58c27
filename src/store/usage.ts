import { sql } from "kysely";
import type { UsageRecord } from "../engine/ports/records.ts";
import { batch, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export async function saveUsage(usage: readonly UsageRecord[]): Promise<Write> {
  const rows = await batch("berth.usage", usage, (record) => ({
    ...record,
    at: new Date(record.at),
    spent: record.spent ?? null,
  }));
  return (leading) => sql`
    insert into berth.usage select * from ${rows} where ${leading}
    on conflict (tenant) do update set used = excluded.used, at = excluded.at, spent = excluded.spent`;
}

export async function allUsage(db: Db): Promise<UsageRecord[]> {
  const rows = await db.selectFrom("berth.usage").selectAll().orderBy("tenant").execute();
  return rows.map((row) => ({ ...row, at: row.at.getTime(), spent: row.spent ?? undefined }));
}
