import { randomUUID } from "node:crypto";
import type { Changes } from "../engine/ports/records.ts";
import type { Archive, Leadership, Store } from "../engine/ports/store.ts";
import { type OpenOptions, openDatabase, type Target } from "./database/open.ts";
import { type Election, electionFor } from "./election.ts";
import { deleteGroupsEndedBefore, endedGroups, liveGroups, saveGroups } from "./groups.ts";
import { appendHistory, latestHistory, trimHistory } from "./history.ts";
import { allHolds, deleteHolds, saveHolds } from "./holds.ts";
import { takeNextEpoch, writeAsLeader } from "./leadership.ts";
import { allLeases, deleteLeases, saveLeases } from "./leases.ts";
import { allMembers, deleteMembers, saveMembers } from "./members.ts";
import { saveOrders, standingOrders } from "./orders.ts";
import { type PoolMemory, poolMemoryFor } from "./pools.ts";
import { type Db, SCHEMA, type Tables } from "./schema.ts";
import { allUsage, saveUsage } from "./usage.ts";

export interface OpenStore extends Store, Archive, Election, PoolMemory {
  close(): Promise<void>;
}

/** Waits for a server that is not up yet. A later outage rejects calls for as long as it lasts. */
export async function openStore(target: Target, options: OpenOptions): Promise<OpenStore> {
  const { db, reclaim, close } = await openDatabase<Tables>(target, SCHEMA, options);
  const me = randomUUID();
  return {
    ...electionFor(db, me),
    ...poolMemoryFor(db, me),
    lead: () => lead(db, me),
    ended: (filter) => endedGroups(db, filter),
    history: (groupId) => latestHistory(db, groupId),
    async prune(endedBefore) {
      await deleteGroupsEndedBefore(db, endedBefore);
      await trimHistory(db);
      await reclaim();
    },
    close,
  };
}

async function lead(db: Db, me: string): Promise<Leadership> {
  const { epoch, lastId, lastSequence } = await takeNextEpoch(db, me);
  // One snapshot, so that groups and members agree even if we are deposed while we read.
  const rows = await db
    .transaction()
    .setIsolationLevel("repeatable read")
    .execute(async (trx) => ({
      groups: await liveGroups(trx),
      members: await allMembers(trx),
      leases: await allLeases(trx),
      holds: await allHolds(trx),
      usage: await allUsage(trx),
      orders: await standingOrders(trx),
    }));
  return {
    stored: { ...rows, lastId, lastSequence },
    commit: (changes) => commit(db, epoch, changes),
  };
}

async function commit(db: Db, epoch: number, changes: Changes): Promise<void> {
  const { groups, members, departed, leases, released, holds, lifted, usage, orders, history } = changes;
  // Planning is most of a small commit's cost, so a table with no changes is left out.
  const writes = [
    groups.length > 0 && saveGroups(groups),
    members.length > 0 && saveMembers(members),
    departed.length > 0 && deleteMembers(departed),
    leases.length > 0 && saveLeases(leases),
    released.length > 0 && deleteLeases(released),
    holds.length > 0 && saveHolds(holds),
    lifted.length > 0 && deleteHolds(lifted),
    usage.length > 0 && saveUsage(usage),
    orders.length > 0 && saveOrders(orders),
    history.length > 0 && appendHistory(history),
  ].filter((write) => write !== false);
  await writeAsLeader(db, epoch, groups, writes);
}
