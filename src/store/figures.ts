import type { FiguresRecord } from "../engine/ports/records.ts";
import { upsert, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveFigures(figures: readonly FiguresRecord[]): Promise<Write> {
  return upsert("berth.figures", "pool", figures, ({ inUse, at, ...rest }) => ({
    ...rest,
    in_use: inUse,
    at: new Date(at),
  }));
}

export async function allFigures(db: Db): Promise<FiguresRecord[]> {
  const rows = await db.selectFrom("berth.figures").selectAll().orderBy("pool").execute();
  return rows.map(({ in_use, at, ...rest }) => ({ ...rest, inUse: in_use, at: at.getTime() }));
}
