import type { ReservationRecord } from "../engine/ports/records.ts";
import { remove, upsert, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";
import { toColumn } from "./times.ts";

export function saveReservations(reservations: readonly ReservationRecord[]): Promise<Write> {
  return upsert(
    "berth.reservations",
    "id",
    reservations,
    ({ startAt, expiresAt, until, groupId, hold, ...rest }) => ({
      ...rest,
      start_at: new Date(startAt),
      expires_at: toColumn(expiresAt),
      until: toColumn(until),
      group_id: groupId ?? null,
      hold: hold ?? null,
    }),
  );
}

export function deleteReservations(ids: readonly string[]): Promise<Write> {
  return remove("berth.reservations", "id", ids);
}

export async function allReservations(db: Db): Promise<ReservationRecord[]> {
  const rows = await db
    .selectFrom("berth.reservations")
    .selectAll()
    .orderBy("start_at")
    .orderBy("id")
    .execute();
  return rows.map(({ start_at, expires_at, until, group_id, hold, ...rest }) => ({
    ...rest,
    startAt: start_at.getTime(),
    expiresAt: expires_at?.getTime() ?? Infinity,
    until: until?.getTime() ?? Infinity,
    groupId: group_id ?? undefined,
    hold: hold ?? undefined,
  }));
}
