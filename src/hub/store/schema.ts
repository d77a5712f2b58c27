import { type Insertable, type Kysely, sql } from "kysely";
import type { Write } from "../../store/batch.ts";
import type { Schema } from "../../store/database/migrate.ts";
import type { JobRecord } from "../records.ts";
import hub from "./migrations/001-hub.ts";
import replicas from "./migrations/002-replicas.ts";
import withdrawals from "./migrations/003-withdrawals.ts";

export const SCHEMA: Schema = { name: "berth_hub", migrations: [hub, replicas, withdrawals] };

export interface Tables {
  /** Its other columns are the election's. */
  "berth_hub.tenure": { holder: string | null; epoch: number; last_sequence: number };
  "berth_hub.clusters": {
    name: string;
    secret_hash: string | null;
    registered_at: Date;
    reported_at: Date | null;
    state: string | null;
  };
  "berth_hub.tokens": { name: string; secret_hash: string; namespaces: readonly string[]; created_at: Date };
  "berth_hub.jobs": Omit<JobRecord, "submittedAt" | "updatedAt" | "queuedAt" | "withdrawnFrom"> & {
    submitted_at: Date;
    updated_at: Date;
    queued_at: Date | null;
    withdrawn_from: readonly string[];
  };
  "berth_hub.contents": { job_id: string; terms: string; cargo: string };
  "berth_hub.decisions": { job_id: string; slot: number; number: number; decision: string };
}

export type Db = Kysely<Tables>;

/** Any number of rows as one part of a commit, or no part for none. A row replaces the one that has its key. */
export function save<Table extends keyof Tables>(
  table: Table,
  key: readonly (keyof Tables[Table] & string)[],
  rows: readonly Insertable<Tables[Table]>[],
): Write[] {
  if (!rows[0]) return [];
  const updates = Object.keys(rows[0]).map((column) => sql`${sql.id(column)} = excluded.${sql.id(column)}`);
  return [
    (leading) => sql`
      insert into ${sql.table(table)}
      select * from json_populate_recordset(null::${sql.table(table)}, ${JSON.stringify(rows)}) where ${leading}
      on conflict (${sql.join(key.map((column) => sql.id(column)))}) do update set ${sql.join(updates)}`,
  ];
}
