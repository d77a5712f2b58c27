import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import { Deposed } from "../../engine/ports/store.ts";
import { type Database, type OpenOptions, openDatabase, type Target } from "../../store/database/open.ts";
import { type Election, electionFor, isOpenTo, writeFenced } from "../../store/election.ts";
import type { Changes, HubStore, Stored } from "../records.ts";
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
): Promise<HubStore & Election & Pick<Database<Tables>, "failed" | "close">> {
  const { db, failed, reclaim, close } = await openDatabase<Tables>(target, SCHEMA, options);
  const me = randomUUID();
  const tenure = new Tenure(db, me);
  return {
    ...electionFor(db, "berth_hub.tenure", me),
    load: () => tenure.load(),
    commit: (changes) => tenure.commit(changes),
    confirm: () => tenure.confirm(),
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
  readonly #me: string;
  #epoch = -1;

  constructor(db: Db, me: string) {
    this.#db = db;
    this.#me = me;
  }

  async load(): Promise<Stored> {
    const db = this.#db;
    const row = await db
      .updateTable("berth_hub.tenure")
      .set((row) => ({ epoch: row("epoch", "+", 1) }))
      .where(isOpenTo(this.#me))
      .returning(["epoch", "last_sequence"])
      .executeTakeFirstOrThrow(() => new Deposed());
    this.#epoch = row.epoch;
    const [clusters, tokens, jobs] = [await allClusters(db), await allTokens(db), await liveJobs(db)];
    return { clusters, tokens, jobs, lastSequence: row.last_sequence };
  }

  commit(changes: Changes): Promise<void> {
    const highest = [...changes.jobs.values()].reduce((max, { sequence }) => Math.max(max, sequence), 0);
    const fence = sql`
      update berth_hub.tenure set last_sequence = greatest(last_sequence, ${highest})
      where epoch = ${this.#epoch}`;
    return writeFenced(this.#db, fence, [...saveRegistry(changes), ...saveJobs(changes)]);
  }

  async confirm(): Promise<void> {
    await this.#db
      .selectFrom("berth_hub.tenure")
      .select("epoch")
      .where("epoch", "=", this.#epoch)
      .executeTakeFirstOrThrow(() => new Deposed());
  }
}
