import { sql } from "kysely";
import type { HoldRecord } from "../engine/ports/records.ts";
import { batch, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveHolds(holds: readonly HoldRecord[]): Write {
  const rows = holds.map(({ startAt, expiresAt, until, timeLimitMs, claimedPods, groupId, ...rest }) => ({
    ...rest,
    start_at: new Date(startAt),
    expires_at: new Date(expiresAt),
    until: new Date(until),
    time_limit_ms: timeLimitMs,
    claimed_pods: claimedPods,
    group_id: groupId,
  }));
  return (leading) => sql`
    insert into berth.holds select * from ${batch("berth.holds", rows)} where ${leading}
    on conflict (id) do update
    set slots = excluded.slots, expires_at = excluded.expires_at, until = excluded.until,
        claimed_pods = excluded.claimed_pods`;
}

export function deleteHolds(ids: readonly string[]): Write {
  return (leading) => sql`delete from berth.holds where id = any(${ids}) and ${leading}`;
}

export async function allHolds(db: Db): Promise<HoldRecord[]> {
  const rows = await db.selectFrom("berth.holds").selectAll().orderBy("start_at").orderBy("id").execute();
  return rows.map(({ start_at, expires_at, until, time_limit_ms, claimed_pods, group_id, ...rest }) => ({
    ...rest,
    startAt: start_at.getTime(),
    expiresAt: expires_at.getTime(),
    until: until.getTime(),
    timeLimitMs: time_limit_ms ?? undefined,
    claimedPods: claimed_pods,
    groupId: group_id ?? undefined,
  }));
}
