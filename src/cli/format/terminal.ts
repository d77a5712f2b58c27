/** A table's cell for no value. */
export const NONE = "-";

/** What could move the cursor, start a line or reorder text. */
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Names and messages come from other people's pods, so their control characters are shown as escapes. */
export function printable(text: string): string {
  return text.replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** JSON's own escapes leave out the C1 and bidirectional controls. Ours are valid JSON too. */
export function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 2).split("\n").map(printable).join("\n");
}

/** Aligns the columns. The last is not padded, so it may hold a long sentence. */
export function formatTable(rows: readonly (readonly string[])[], indent = ""): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  }
  const line = (row: string[]) =>
    row.map((cell, i) => (i < row.length - 1 ? cell.padEnd(widths[i] ?? 0) : cell));
  return cells.map((row) => (indent + line(row).join("  ")).trimEnd()).join("\n");
}

/** Unlimited for a pipe or a file, which is to get every character. */
export function terminalWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Infinity;
}

export function cutTo(text: string, width: number): string {
  return text.length > width ? `${text.slice(0, Math.max(0, width - 1))}…` : text;
}

/** Such as `a, b and 3 more`. */
export function someOf(names: readonly string[], most: number): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

/** For a command that goes on printing. The console hides that the reader of a pipe, such as `head`, has left. */
export function exitWithReader(): void {
  process.stdout.once("error", ({ code }: NodeJS.ErrnoException) => process.exit(code === "EPIPE" ? 0 : 1));
}
