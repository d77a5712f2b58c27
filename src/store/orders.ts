import { sql } from "kysely";
import type { OrderRecord } from "../engine/ports/records.ts";
import { batch, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export async function saveOrders(orders: readonly OrderRecord[]): Promise<Write> {
  const rows = await batch("berth.orders", orders, ({ id, by, at, window, endedBy, endedAt }) => ({
    id,
    given_by: by,
    given_at: new Date(at),
    nodes: window?.selector,
    start_at: window && new Date(window.from),
    end_at: window && new Date(window.until),
    ended_by: endedBy,
    ended_at: endedAt === undefined ? null : new Date(endedAt),
  }));
  return (leading) => sql`
    insert into berth.orders select * from ${rows} where ${leading}
    on conflict (id) do update set ended_by = excluded.ended_by, ended_at = excluded.ended_at`;
}

/** Those that have ended stay in the table, as the record of who did what. */
export async function standingOrders(db: Db): Promise<OrderRecord[]> {
  const rows = await db
    .selectFrom("berth.orders")
    .selectAll()
    .where("ended_at", "is", null)
    .orderBy("given_at")
    .execute();
  return rows.map(({ id, given_by, given_at, nodes, start_at, end_at }) => ({
    id,
    by: given_by,
    at: given_at.getTime(),
    ...(nodes && { window: { selector: nodes, from: start_at!.getTime(), until: end_at!.getTime() } }),
  }));
}
