import { type Insertable, type RawBuilder, sql } from "kysely";
import type { Tables } from "./schema.ts";

/** One part of a commit's statement. It must change nothing unless `leading` is true. */
export type Write = (leading: RawBuilder<boolean>) => RawBuilder<unknown>;

/** Any number of rows as one parameter, for a `from` clause. */
export function batch<Table extends keyof Tables>(table: Table, rows: readonly Insertable<Tables[Table]>[]) {
  return sql`json_populate_recordset(null::${sql.table(table)}, ${storableJson(rows)})`;
}

/** Postgres refuses NUL and half a surrogate pair. Quoted from a pod, either would fail every commit. */
function storableJson(value: unknown): string {
  return JSON.stringify(value).replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (sequence) =>
    sequence === "\\\\" ? sequence : "\ufffd",
  );
}
