import { query } from "../support/postgres.ts";

/** All that a database holds, as text. */
export async function everyRow(url: string): Promise<string> {
  const rows = await query(
    url,
    `select query_to_xml(format('table %I.%I', schemaname, tablename), false, false, '')::text
     from pg_tables where schemaname like 'berth%'`,
  );
  return JSON.stringify(rows);
}
