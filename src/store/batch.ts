import { type Insertable, type RawBuilder, sql } from "kysely";
import { jsonPieces } from "../runtime/json.ts";
import { joinInSlices } from "../runtime/time-slices.ts";
import type { Tables } from "./schema.ts";

/** One part of a commit's statement. It must change nothing unless `leading` is true. */
export type Write = (leading: RawBuilder<boolean>) => RawBuilder<unknown>;

/** Any number of records as one parameter, for a `from` clause. */
export async function batch<Table extends keyof Tables, T>(
  table: Table,
  records: readonly T[],
  toRow: (record: T) => Insertable<Tables[Table]>,
): Promise<RawBuilder<unknown>> {
  return sql`json_populate_recordset(null::${sql.table(table)}, ${await storable(records, toRow)})`;
}

/** Inserts the records, or replaces those that have the same key. Each row must have every column. */
export async function upsert<Table extends keyof Tables, T>(
  table: Table,
  key: keyof Tables[Table] & string,
  records: readonly T[],
  toRow: (record: T) => Insertable<Tables[Table]>,
): Promise<Write> {
  const [first = {}] = records.slice(0, 1).map(toRow);
  const columns = Object.keys(first).filter((column) => column !== key);
  const updates = sql.raw(columns.map((column) => `${column} = excluded.${column}`).join(", "));
  const rows = await batch(table, records, (record) => withoutNulls(toRow(record)));
  return (leading) => sql`
    insert into ${sql.table(table)} select * from ${rows} where ${leading}
    on conflict (${sql.ref(key)}) do update set ${updates}`;
}

/** Deletes the rows that have these values in a column of text. */
export async function remove<Table extends keyof Tables>(
  table: Table,
  key: keyof Tables[Table] & string,
  values: readonly string[],
): Promise<Write> {
  const keys = sql`array(select json_array_elements_text(${await storable(values, (value) => value)}))`;
  return (leading) =>
    sql`delete from ${sql.table(table)} where ${sql.ref(key)} = any(${keys}) and ${leading}`;
}

/** A column that is left out is null too. Most are, so this halves what Postgres has to parse. */
function withoutNulls<Row extends object>(row: Row): Row {
  for (const column in row) if (row[column] === null) row[column] = undefined as never;
  return row;
}

/** As bytes, which pg passes on without going through them again. */
async function storable<T>(items: readonly T[], convert: (item: T) => unknown): Promise<Buffer> {
  return joinInSlices(await jsonPieces(items, (run) => storableJson(run.map(convert))));
}

/** Postgres refuses NUL and half a surrogate pair. Quoted from a pod, either would fail every commit. */
function storableJson(value: unknown): string {
  return JSON.stringify(value).replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (sequence) =>
    sequence === "\\\\" ? sequence : "\ufffd",
  );
}
