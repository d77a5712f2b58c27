import { randomUUID } from "node:crypto";
import type { Changes } from "../engine/ports/records.ts";
import type { Archive, Leadership, Store } from "../engine/ports/store.ts";
import type { Write } from "./batch.ts";
import { type Database, type OpenOptions, openDatabase, type Target } from "./database/open.ts";
import { type Election, electionFor } from "./election.ts";
import { allExclusions, deleteExclusionsBefore, saveExclusions } from "./exclusions.ts";
import { allFigures, saveFigures } from "./figures.ts";
import { deleteGroupsEndedBefore, endedGroups, liveGroups, saveGroups } from "./groups.ts";
import { appendHistory, latestHistory, trimHistory } from "./history.ts";
import { markWatched, takeNextEpoch, writeAsLeader } from "./leadership.ts";
import { allLeases, deleteLeases, saveLeases } from "./leases.ts";
import { allMembers, deleteMembers, saveMembers } from "./members.ts";
import { saveOrders, standingOrders } from "./orders.ts";
import { type PoolMemory, poolMemoryFor } from "./pools.ts";
import { allReservations, deleteReservations, saveReservations } from "./reservations.ts";
import { type Db, SCHEMA, type Tables } from "./schema.ts";
import { searchFor } from "./search.ts";
import { saveSearchText } from "./search-text.ts";
import { allSightings, deleteSightingsBefore, saveSightings } from "./sightings.ts";
import { allUsage, saveUsage } from "./usage.ts";

export interface OpenStore
  extends Store,
    Archive,
    Election,
    PoolMemory,
    Pick<Database<Tables>, "failed" | "close"> {
  /** Notes that this leader has watched the cluster until then. */
  markWatched(until: number): Promise<void>;
}

/** Waits for a server that is not up yet. A later outage rejects calls for as long as it lasts. */
export async function openStore(target: Target, options: OpenOptions): Promise<OpenStore> {
  const { db, failed, reclaim, close } = await openDatabase<Tables>(target, SCHEMA, options);
  const me = randomUUID();
  return {
    ...electionFor(db, "berth.leadership", me),
    ...poolMemoryFor(db, me),
    lead: () => lead(db, me),
    markWatched: (until) => markWatched(db, me, until),
    ...searchFor(db),
    history: (groupId) => latestHistory(db, groupId),
    async prune(endedBefore) {
      await deleteGroupsEndedBefore(db, endedBefore);
      await deleteExclusionsBefore(db, endedBefore);
      await deleteSightingsBefore(db, endedBefore);
      await trimHistory(db);
      await reclaim();
    },
    failed,
    close,
  };
}

async function lead(db: Db, me: string): Promise<Leadership> {
  const { epoch, lastId, lastSequence, watched_until } = await takeNextEpoch(db, me);
  // One snapshot, so that groups and members agree even if we are deposed while we read.
  const rows = await db
    .transaction()
    .setIsolationLevel("repeatable read")
    .execute(async (trx) => ({
      groups: await liveGroups(trx),
      members: await allMembers(trx),
      leases: await allLeases(trx),
      reservations: await allReservations(trx),
      figures: await allFigures(trx),
      sightings: await allSightings(trx),
      exclusions: await allExclusions(trx),
      usage: await allUsage(trx),
      orders: await standingOrders(trx),
    }));
  return {
    stored: { ...rows, lastId, lastSequence, watchedUntil: watched_until?.getTime() },
    commit: (changes) => commit(db, epoch, changes),
    ended: (filter) => endedGroups(db, filter),
  };
}

async function commit(db: Db, epoch: number, changes: Changes): Promise<void> {
  const { groups, members, leases, reservations, figures, exclusions, usage, orders, deleted, history } =
    changes;
  // Planning is most of a small commit's cost, so a table with no changes is left out.
  const write = <T>(rows: readonly T[], how: (rows: readonly T[]) => Promise<Write>): Promise<Write>[] =>
    rows.length > 0 ? [how(rows)] : [];
  const writes = await Promise.all([
    ...write(groups, saveGroups),
    ...write(members, saveMembers),
    ...write(deleted.members, deleteMembers),
    ...write(leases, saveLeases),
    ...write(deleted.leases, deleteLeases),
    ...write(reservations, saveReservations),
    ...write(deleted.reservations, deleteReservations),
    ...write(figures, saveFigures),
    ...write(changes.sightings, saveSightings),
    ...write(exclusions, saveExclusions),
    ...write(usage, saveUsage),
    ...write(orders, saveOrders),
    ...write(history, appendHistory),
  ]);
  await writeAsLeader(db, epoch, groups, [...writes, ...(await saveSearchText(changes))]);
}
