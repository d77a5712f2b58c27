import type { ExclusionRecord } from "../engine/ports/records.ts";
import { upsert, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveExclusions(exclusions: readonly ExclusionRecord[]): Promise<Write> {
  return upsert("berth.exclusions", "node", exclusions, ({ node, until }) => ({
    node,
    until: new Date(until),
  }));
}

export async function allExclusions(db: Db): Promise<ExclusionRecord[]> {
  const rows = await db.selectFrom("berth.exclusions").selectAll().orderBy("node").execute();
  return rows.map(({ node, until }) => ({ node, until: until.getTime() }));
}

export async function deleteExclusionsBefore(db: Db, time: number): Promise<void> {
  await db.deleteFrom("berth.exclusions").where("until", "<", new Date(time)).execute();
}
