import { sql } from "kysely";
import type { Db } from "./schema.ts";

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

export function electionFor(db: Db, me: string): Election {
  let newcomer = true;
  return {
    async campaign({ seat, url, certificates }, ttlMs) {
      // A process that finds its own seat in the row has replaced the leader, and need not wait it out.
      const { rows } = await sql<Standing>`
        with won as (
          update berth.leadership
          set epoch = epoch + (holder is distinct from ${me})::int,
              holder = ${me}, seat = ${seat}, url = ${url}, certificates = ${certificates},
              expires_at = clock_timestamp() + ${ttlMs} * interval '1 millisecond'
          where ${isOpenTo(me)} or expires_at <= clock_timestamp() or (${newcomer} and seat = ${seat})
          returning holder, url, certificates)
        select *, true as ours from won
        union all
        select holder, url, certificates, false from berth.leadership
        where holder <> ${me} and not exists (select from won)`.execute(db);
      newcomer = false;
      return rows[0];
    },
    async abstain() {
      const { rows } = await sql<Standing>`
        with kept as (
          update berth.leadership set expires_at = clock_timestamp() where holder = ${me}
          returning holder, url, certificates)
        select *, true as ours from kept
        union all
        select holder, url, certificates, false from berth.leadership where holder <> ${me}`.execute(db);
      return rows[0];
    },
    async resign() {
      await sql`
        update berth.leadership
        set epoch = epoch + 1, holder = null, seat = null, url = null, certificates = null, expires_at = null
        where holder = ${me}`.execute(db);
    },
  };
}

/** Nobody else holds the row. On the embedded database nobody campaigns, so that is always so. */
export function isOpenTo(me: string) {
  return sql<boolean>`(holder is null or holder = ${me})`;
}
