import { sql } from "kysely";
import type { HistoryEntry } from "../engine/ports/records.ts";
import { batch, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

const KEPT_ENTRIES = 100;

export async function appendHistory(entries: readonly HistoryEntry[]): Promise<Write> {
  const rows = await batch("berth.history", entries, ({ groupId, at, event, message }) => ({
    group_id: groupId,
    at: new Date(at),
    event,
    message,
  }));
  // Entries of one cycle share their time, so the id keeps their order.
  return (leading) => sql`
    insert into berth.history (group_id, at, event, message)
    select group_id, at, event, message from ${rows} with ordinality
    where ${leading} order by ordinality`;
}

export async function latestHistory(db: Db, groupId: number): Promise<HistoryEntry[]> {
  const rows = await db
    .selectFrom("berth.history")
    .select(["at", "event", "message"])
    .where("group_id", "=", groupId)
    .orderBy("id", "desc")
    .limit(KEPT_ENTRIES)
    .execute();
  return rows.reverse().map(({ at, event, message }) => ({ groupId, at: at.getTime(), event, message }));
}

export async function trimHistory(db: Db): Promise<void> {
  await sql`
    delete from berth.history using (
      select group_id, (array_agg(id order by id desc))[${sql.lit(KEPT_ENTRIES)}] as oldest_kept
      from berth.history group by group_id having count(*) > ${KEPT_ENTRIES}
    ) as long
    where history.group_id = long.group_id and history.id < long.oldest_kept`.execute(db);
}
