import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import { type Database, type OpenOptions, openDatabase, type Target } from "../../store/database/open.ts";
import { type Changes, Displaced, type HubStore, type Stored } from "../records.ts";
import {
  contentsOf,
  decisionsOf,
  deleteJobsEndedBefore,
  findJobs,
  listJobs,
  liveJobs,
  saveJobs,
} from "./jobs.ts";
import { allClusters, allTokens, saveRegistry } from "./registry.ts";
import { type Db, SCHEMA, type Tables } from "./schema.ts";

/** Waits for a server that is not up yet. A later outage rejects calls for as long as it lasts. */
export async function openHubStore(
  target: Target,
  options: OpenOptions,
): Promise<HubStore & Pick<Database<Tables>, "failed" | "close">> {
  const { db, failed, reclaim, close } = await openDatabase<Tables>(target, SCHEMA, options);
  const tenure = new Tenure(db);
  return {
    load: () => tenure.load(),
    commit: (changes) => tenure.commit(changes),
    find: (ids, keys) => findJobs(db, ids, keys),
    list: (filter) => listJobs(db, filter),
    contents: (ids) => contentsOf(db, ids),
    decisions: (id) => decisionsOf(db, id),
    async prune(endedBefore) {
      await deleteJobsEndedBefore(db, endedBefore);
      await reclaim();
    },
    failed,
    close,
  };
}

/**
 * Loading and committing both update one row, so its lock puts them in order. A commit that gets there first is
 * whole before the load reads. One that comes second, of another hub or long given up on, finds its epoch gone.
 */
class Tenure {
  readonly #db: Db;
  readonly #holder = randomUUID();
  #epoch: number | undefined;

  constructor(db: Db) {
    this.#db = db;
  }

  async load(): Promise<Stored> {
    const db = this.#db;
    const row = await db
      .updateTable("berth_hub.tenure")
      .set((row) => ({ holder: this.#holder, epoch: row("epoch", "+", 1) }))
      // Two hubs must not take turns to displace each other.
      .$if(this.#epoch !== undefined, (query) => query.where("holder", "=", this.#holder))
      .returning(["epoch", "last_sequence"])
      .executeTakeFirst();
    if (!row) throw new Displaced();
    this.#epoch = row.epoch;
    const [clusters, tokens, jobs] = [await allClusters(db), await allTokens(db), await liveJobs(db)];
    return { clusters, tokens, jobs, lastSequence: row.last_sequence };
  }

  commit(changes: Changes): Promise<void> {
    const highest = [...changes.jobs.values()].reduce((max, { sequence }) => Math.max(max, sequence), 0);
    return this.#db.transaction().execute(async (trx) => {
      const { numUpdatedRows } = await trx
        .updateTable("berth_hub.tenure")
        .set({ last_sequence: sql`greatest(last_sequence, ${highest})` })
        .where("epoch", "=", this.#epoch!)
        .executeTakeFirst();
      if (numUpdatedRows === 0n) throw new Displaced();
      await saveRegistry(trx, changes);
      await saveJobs(trx, changes);
    });
  }
}
