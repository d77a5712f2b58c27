import { groupHref, href } from "../data/route.ts";
import { type Frame, ROW_GAP } from "./frame.ts";
import { extent } from "./paint.ts";
import { type Bar, isMaintenance, type Row } from "./rows.ts";

/** A row, and one of its bars or -1. Indexes, so that it stays put when the plan is read again. */
export interface Cursor {
  readonly row: number;
  readonly bar: number;
}

const PAGE_ROWS = 10;

/** `y` is from the top of the row. The last to be drawn is on top, but work shows through a maintenance. */
export function barAt(row: Row, frame: Frame, rowHeight: number, x: number, y: number): number {
  const part = y / (rowHeight - ROW_GAP);
  const isHit = (bar: Bar): boolean => {
    const edges = extent(frame, bar);
    const within = edges && edges[0] <= x && x < edges[1];
    return within === true && bar.strips.some(([from, to]) => from <= part && part <= to);
  };
  const work = row.bars.findLastIndex((bar) => !isMaintenance(bar) && isHit(bar));
  return work >= 0 ? work : row.bars.findLastIndex(isHit);
}

/** Nothing if the key is not one that moves. */
export function moved(
  cursor: Cursor | undefined,
  key: string,
  rows: number,
  bars: number,
): Cursor | undefined {
  const { row, bar } = cursor ?? { row: -1, bar: -1 };
  const toRow = (index: number): Cursor => ({ row: Math.max(0, Math.min(rows - 1, index)), bar: 0 });
  const toBar = (index: number): Cursor =>
    cursor ? { row, bar: Math.max(0, Math.min(bars - 1, index)) } : toRow(0);
  const moves: Record<string, Cursor> = {
    ArrowDown: toRow(row + 1),
    ArrowUp: toRow(row - 1),
    PageDown: toRow(row + PAGE_ROWS),
    PageUp: toRow(row - PAGE_ROWS),
    Home: toRow(0),
    End: toRow(rows),
    ArrowRight: toBar(bar + 1),
    ArrowLeft: toBar(bar - 1),
  };
  return moves[key];
}

export function pageOf(bar: Bar | undefined): string | undefined {
  const [namespace = "", name = "", what] = bar?.owner ?? [];
  if (what === "group") return groupHref(namespace, name, { id: bar?.run });
  return what === "hold" ? href("holds") : undefined;
}
