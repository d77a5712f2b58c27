import type { FiguresRecord } from "../engine/ports/records.ts";
import { upsert, type Write } from "./batch.ts";
import type { Db } from "./schema.ts";

export function saveFigures(figures: readonly FiguresRecord[]): Write {
  const rows = figures.map(({ inUse, at, ...rest }) => ({ ...rest, in_use: inUse, at: new Date(at) }));
  return upsert("berth.figures", "pool", rows);
}

export async function allFigures(db: Db): Promise<FiguresRecord[]> {
  const rows = await db.selectFrom("berth.figures").selectAll().orderBy("pool").execute();
  return rows.map(({ in_use, at, ...rest }) => ({ ...rest, inUse: in_use, at: at.getTime() }));
}
