import { type Insertable, type RawBuilder, sql } from "kysely";
import type { Tables } from "./schema.ts";

/** One part of a commit's statement. It must change nothing unless `leading` is true. */
export type Write = (leading: RawBuilder<boolean>) => RawBuilder<unknown>;

/** Any number of rows as one parameter, for a `from` clause. */
export function batch<Table extends keyof Tables>(table: Table, rows: readonly Insertable<Tables[Table]>[]) {
  return sql`json_populate_recordset(null::${sql.table(table)}, ${storableJson(rows)})`;
}

/** Inserts the rows, or replaces those that have the same key. Each row must have every column. */
export function upsert<Table extends keyof Tables>(
  table: Table,
  key: keyof Tables[Table] & string,
  rows: readonly Insertable<Tables[Table]>[],
): Write {
  const columns = Object.keys(rows[0] ?? {}).filter((column) => column !== key);
  const updates = sql.raw(columns.map((column) => `${column} = excluded.${column}`).join(", "));
  return (leading) => sql`
    insert into ${sql.table(table)} select * from ${batch(table, rows)} where ${leading}
    on conflict (${sql.ref(key)}) do update set ${updates}`;
}

/** Postgres refuses NUL and half a surrogate pair. Quoted from a pod, either would fail every commit. */
function storableJson(value: unknown): string {
  return JSON.stringify(value).replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (sequence) =>
    sequence === "\\\\" ? sequence : "\ufffd",
  );
}
