import type { Sighting } from "../engine/ports/records.ts";
import { upsert, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveSightings(sightings: readonly Sighting[]): Promise<Write> {
  return upsert("berth.sightings", "id", sightings, ({ pool, namespace, waitMs, length, at, until }) => ({
    id: `${pool}/${namespace}`,
    pool,
    namespace,
    wait_ms: waitMs,
    length: length ?? null,
    at: new Date(at),
    until: new Date(until),
  }));
}

export async function allSightings(db: Db): Promise<Sighting[]> {
  const rows = await db.selectFrom("berth.sightings").selectAll().orderBy("id").execute();
  return rows.map(({ pool, namespace, wait_ms, length, at, until }) => ({
    pool,
    namespace,
    waitMs: wait_ms,
    length: length ?? undefined,
    at: at.getTime(),
    until: until.getTime(),
  }));
}

export async function deleteSightingsBefore(db: Db, time: number): Promise<void> {
  await db.deleteFrom("berth.sightings").where("until", "<", new Date(time)).execute();
}
