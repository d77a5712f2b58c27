import { type QueryExecutorProvider, type RawBuilder, sql } from "kysely";
import { Deposed } from "../engine/ports/store.ts";
import type { Write } from "./batch.ts";

/** How other replicas reach one. */
export interface Peer {
  readonly url: string;
  /** In PEM: those that its API may present. None without TLS. */
  readonly certificates: readonly string[];
}

export interface Candidate extends Peer {
  /** Its host and the port that it listens on, which no two live processes can share. */
  readonly seat: string;
}

export interface Standing extends Peer {
  /** Tells one process from the next at the same address. */
  readonly holder: string;
  readonly ours: boolean;
}

/** Leadership is one row that expires on the database's clock, so the replicas' clocks need not agree. */
export interface Election {
  /** Takes or keeps the lead for `ttlMs`, unless another has it. Returns who leads. */
  campaign(candidate: Candidate, ttlMs: number): Promise<Standing | undefined>;
  /** Takes nothing, and keeps the lead only until another stands. Returns who leads. */
  abstain(): Promise<Standing | undefined>;
  /** Lets another take the lead at once. */
  resign(): Promise<void>;
}

/** @param table has the one row, with the columns that are named here */
export function electionFor(db: QueryExecutorProvider, table: string, me: string): Election {
  const row = sql.table(table);
  let newcomer = true;
  return {
    async campaign({ seat, url, certificates }, ttlMs) {
      // A process that finds its own seat in the row has replaced the leader, and need not wait it out.
      const { rows } = await sql<Standing>`
        with won as (
          update ${row}
          set epoch = epoch + (holder is distinct from ${me})::int,
              holder = ${me}, seat = ${seat}, url = ${url}, certificates = ${certificates},
              expires_at = clock_timestamp() + ${ttlMs} * interval '1 millisecond'
          where ${isOpenTo(me)} or expires_at <= clock_timestamp() or (${newcomer} and seat = ${seat})
          returning holder, url, certificates)
        select *, true as ours from won
        union all
        select holder, url, certificates, false from ${row}
        where holder <> ${me} and not exists (select from won)`.execute(db);
      newcomer = false;
      return rows[0];
    },
    async abstain() {
      const { rows } = await sql<Standing>`
        with kept as (
          update ${row} set expires_at = clock_timestamp() where holder = ${me}
          returning holder, url, certificates)
        select *, true as ours from kept
        union all
        select holder, url, certificates, false from ${row} where holder <> ${me}`.execute(db);
      return rows[0];
    },
    async resign() {
      await sql`
        update ${row}
        set epoch = epoch + 1, holder = null, seat = null, url = null, certificates = null, expires_at = null
        where holder = ${me}`.execute(db);
    },
  };
}

/** Nobody else holds the row. On the embedded database nobody campaigns, so that is always so. */
export function isOpenTo(me: string) {
  return sql<boolean>`(holder is null or holder = ${me})`;
}

/**
 * Runs the writes as one statement: a transaction in one round trip, so a leader that is paused holds no lock
 * that its successor would wait for.
 * @param fence updates the election's row, if that still has the leader's epoch
 */
export async function writeFenced(
  db: QueryExecutorProvider,
  fence: RawBuilder<unknown>,
  writes: readonly Write[],
): Promise<void> {
  const leading = sql<boolean>`exists (select from fence)`;
  const parts = writes.map((write, i) => sql`${sql.id(`write_${i}`)} as (${write(leading)})`);
  const all = sql.join([sql`fence as (${fence} returning epoch)`, ...parts]);
  const { rows } = await sql`with ${all} select epoch from fence`.execute(db);
  if (rows.length === 0) throw new Deposed();
}
