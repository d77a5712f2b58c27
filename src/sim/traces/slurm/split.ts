import { MOST, tooMany } from "../limits.ts";
import type { Cells, Grid } from "../table.ts";
import { delimited } from "./delimited.ts";
import { fixedWidth, isRule } from "./fixed-width.ts";

/** A prompt, a login banner or a warning may have been saved above the header. */
export const MOST_LINES_ABOVE = 50;

export interface SacctGrid extends Grid {
  /** How many rows could be cut into the header's columns in more ways than one. */
  readonly ambiguous: number;
}

interface Layout {
  readonly names: readonly string[];
  readonly delimiter: string;
  cut(text: string): string[] | undefined;
}

/** Nothing, if the lines are not the output of sacct. */
export function splitSacct(lines: readonly string[]): SacctGrid | undefined {
  for (const [index, text] of lines.slice(0, MOST_LINES_ABOVE).entries()) {
    const layout = layoutOf(text, lines[index + 1] ?? "");
    if (layout) return gridOf(lines, index, layout);
  }
  if (/^\d[\w+.]*\|/.test(lines[0] ?? ""))
    throw new Error(
      "line 1: there is no header. If this is the output of sacct, run it without -n or --noheader",
    );
  return undefined;
}

function layoutOf(text: string, next: string): Layout | undefined {
  if (text.length > MOST.rowCharacters) return undefined;
  const header = text.replaceAll('"', "").trim();
  const gap = isRule(next) ? " " : (/[^a-z]+/i.exec(header)?.[0] ?? "|");
  const delimiter = gap.replace(/^ +| +$/g, "") || " ";
  const names = (isRule(next) ? header.split(/ +/) : text.replaceAll('"', "").split(delimiter)).map((name) =>
    name.trim(),
  );
  const has = (pattern: RegExp): boolean => names.some((name) => pattern.test(name));
  // Berth's own CSV may have any further columns, but always has a time of submission by that name.
  if (has(/[^a-z]/i) || !has(/^(JobID(Raw)?|Submit|Eligible)$/i) || has(/^SubmitTime$/i)) return undefined;
  return { names, delimiter, cut: isRule(next) ? fixedWidth(next) : delimited(names, delimiter) };
}

function gridOf(lines: readonly string[], headerAt: number, { names, delimiter, cut }: Layout): SacctGrid {
  // Sacct prints a column as often as it is asked for, and -p adds an empty one.
  const kept = names.map((name, column) => name !== "" && names.indexOf(name) === column);
  const keep = (cells: readonly string[]): string[] =>
    cells.filter((_, column) => kept[column]).map((cell) => cell.trim());
  // This is the one name that is wider than its column.
  const header = keep(names).map((name) => name.replace(/^TimelimitRa?$/, "TimelimitRaw"));
  const rows: Cells[] = [{ line: headerAt + 1, cells: header }];
  const width = names.findLastIndex(Boolean) + 1;
  let ambiguous = 0;
  for (const [index, text] of lines.entries()) {
    // Outputs that were joined repeat their header.
    if (
      index <= headerAt ||
      text === lines[headerAt] ||
      isRule(text) ||
      text.replaceAll(delimiter, "").trim() === ""
    )
      continue;
    const line = index + 1;
    if (text.length > MOST.rowCharacters) throw tooMany(`characters in line ${line}`, MOST.rowCharacters);
    const cells = cut(text);
    if (!cells) ambiguous++;
    else if (cells.length >= width && !cells.slice(width).some((cell) => cell.trim()))
      rows.push({ line, cells: keep(cells) });
    else throw new Error(`line ${line}: the header has ${width} columns, but this row has ${cells.length}`);
  }
  return { delimiter, rows, ambiguous };
}
