import { sql } from "kysely";
import type { GroupRecord } from "../engine/ports/records.ts";
import { Deposed } from "../engine/ports/store.ts";
import type { Write } from "./batch.ts";
import { isOpenTo, writeFenced } from "./election.ts";
import type { Db } from "./schema.ts";

// Taking the lead and committing both update this table's one row, so its lock puts them in order. A commit
// that gets there first is whole before the new leader reads; one that comes second finds its epoch gone.

export function takeNextEpoch(db: Db, me: string) {
  return db
    .updateTable("berth.leadership")
    .set((row) => ({ epoch: row("epoch", "+", 1) }))
    .where(isOpenTo(me))
    .returning(["epoch", "last_id as lastId", "last_sequence as lastSequence", "watched_until"])
    .executeTakeFirstOrThrow(() => new Deposed());
}

/** Does nothing while another leads. */
export async function markWatched(db: Db, me: string, until: number): Promise<void> {
  await db
    .updateTable("berth.leadership")
    .set({ watched_until: new Date(until) })
    .where(isOpenTo(me))
    .execute();
}

/** `groups` raise the counters. */
export async function writeAsLeader(
  db: Db,
  epoch: number,
  groups: readonly GroupRecord[],
  writes: readonly Write[],
): Promise<void> {
  const highest = (key: "id" | "sequence") =>
    groups.reduce((max, group) => Math.max(max, Math.abs(group[key] ?? 0)), 0);
  const fence = sql`
    update berth.leadership
    set last_id = greatest(last_id, ${highest("id")}),
        last_sequence = greatest(last_sequence, ${highest("sequence")})
    where epoch = ${epoch}`;
  await writeFenced(db, fence, writes);
}
