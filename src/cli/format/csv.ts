import { printable } from "./terminal.ts";

/** What a spreadsheet would take for a number, a formula, a truth value or a date such as `mar-1`. */
const NOT_TEXT =
  /^[^a-z]|^(true|false)$|^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-.]?\d[-.\d]*$/i;

/** A heading, and how to fill its cells. */
export type Column<T> = [heading: string, cell: (row: T) => string | number | null | undefined];

export function formatCsv<T>(columns: readonly Column<T>[], rows: readonly T[]): string {
  const lines = rows.map((row) => columns.map(([, cell]) => cell(row)));
  return [columns.map(([heading]) => heading), ...lines].map((line) => line.join(",")).join("\n");
}

/** A cell for text that somebody else chose, which a spreadsheet will keep as text. */
export function textCell(given: string): string {
  const text = printable(given);
  const kept = NOT_TEXT.test(text) ? `'${text}` : text;
  return /[",]/.test(kept) ? `"${kept.replaceAll('"', '""')}"` : kept;
}

export function figureCell(hours: number): number {
  return Number(hours.toFixed(6));
}
