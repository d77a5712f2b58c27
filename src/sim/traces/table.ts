import { parse } from "csv-parse/sync";
import { ensure } from "../../core/base/collections.ts";
import { MOST } from "./limits.ts";
import { type Kind, quote, readValue } from "./values.ts";

/** Excel's way to name the delimiter. */
const SEPARATOR_LINE = /^"?sep=([,;\t|])"?$/i;
const TOTALS = /^(grand )?totals?:?$/i;

/** `submit_time`, `Submit Time` and `submitTime` are one column. Resources and labels are named exactly. */
function keyOf(column: string): string {
  return /[/:]/.test(column) ? column : column.toLowerCase().replace(/[\s_-]/g, "");
}

export interface Row {
  readonly line: number;
  get<T>(column: string, kind: Kind<T>): T;
  /** Nothing if the cell is empty or the column absent. */
  optional<T>(column: string, kind: Kind<T>): T | undefined;
}

export interface Cells {
  readonly line: number;
  readonly cells: readonly string[];
}

/** A file cut into cells, with its header first. */
export interface Grid {
  readonly delimiter: string;
  readonly rows: readonly Cells[];
}

/** Rows under a header. Unless they come as a grid, they are CSV, as a program or a spreadsheet saves it. */
export class Table {
  /** As they are written. */
  readonly columns: readonly string[];
  readonly #header: Cells;
  readonly #body: readonly Cells[];
  readonly #delimiter: string;
  readonly #indexes = new Map<string, number>();
  /** Each column that was asked for, with its index, or -1 if it is absent. */
  readonly #read = new Map<string, number>();

  constructor(source: readonly string[] | Grid) {
    const { delimiter, rows } = "rows" in source ? source : splitCsv(source);
    this.#delimiter = delimiter;
    const [header, ...body] = rows;
    if (!header) throw new Error("the file is empty");
    this.#header = header;
    this.#body = body;
    this.columns = header.cells.filter(Boolean);
    for (const column of this.columns) {
      if (this.has(column)) throw new Error(`line ${header.line}: two columns are named ${quote(column)}`);
      this.#indexes.set(keyOf(column), header.cells.indexOf(column));
    }
  }

  /** The columns that no row has been asked for. */
  get unread(): string[] {
    const read = new Set(Array.from(this.#read.keys(), keyOf));
    return this.columns.filter((column) => !read.has(keyOf(column)));
  }

  /** Counts columns that are known, and of no use, as read. */
  skip(columns: readonly string[]): void {
    for (const column of columns) this.#indexOf(column);
  }

  has(column: string): boolean {
    return this.#indexes.has(keyOf(column));
  }

  /** @param required columns that the header must have */
  *rows(...required: string[]): Generator<Row> {
    const missing = required.filter((column) => !this.has(column));
    if (missing.length > 0) throw this.lacks(missing.join(" or "));
    // It could pass for a node or a job as large as all the rest.
    const last = this.#body.at(-1);
    if (last?.cells[0] && TOTALS.test(last.cells[0]))
      throw new Error(`line ${last.line}: remove this row of totals`);
    const width = this.#header.cells.findLastIndex(Boolean) + 1;
    for (const { line, cells } of this.#body) {
      if (cells.length < width || cells.slice(width).some(Boolean))
        throw new Error(`line ${line}: the header has ${width} columns, but this row has ${cells.length}`);
      yield {
        line,
        get: (column, kind) => readValue(line, column, this.#cell(line, cells, column), kind),
        optional: (column, kind) => {
          const text = this.#cell(line, cells, column);
          return text === "" ? undefined : readValue(line, column, text, kind);
        },
      };
    }
  }

  lacks(column: string): Error {
    const { line, cells } = this.#header;
    return new Error(
      `line ${line}: no column for ${column} in ${quote(cells.join(this.#delimiter))}. ` +
        "The header must be the first row, and the file UTF-8",
    );
  }

  #indexOf(column: string): number {
    return ensure(this.#read, column, () => this.#indexes.get(keyOf(column)) ?? -1);
  }

  #cell(line: number, cells: readonly string[], column: string): string {
    const text = cells[this.#indexOf(column)] ?? "";
    // Semicolons come from locales that write fifteen thousand as 15.000.
    if (this.#delimiter === ";" && /^[1-9]\d{0,2}\.\d{3}$/.test(text)) {
      const choices = `${text.replace(".", "")} or ${text}0`;
      throw new Error(`line ${line}: ${column} is ${quote(text)}, which is ambiguous. Write ${choices}`);
    }
    return text;
  }
}

function splitCsv(lines: readonly string[]): Grid {
  const stated = SEPARATOR_LINE.exec(lines[0] ?? "")?.[1];
  // That line is emptied and not dropped, so that the rest keep their numbers.
  const text = (stated ? lines.with(0, "") : lines).join("\n");
  const delimiter = stated ?? /[,;\t]/.exec(text)?.[0] ?? ",";
  const rows: Cells[] = [];
  parse(text, {
    delimiter,
    // This lets a space come before a quote, but would swallow tabs, and so empty cells.
    trim: delimiter !== "\t",
    relax_column_count: true,
    max_record_size: MOST.rowCharacters,
    on_record(cells: string[], { lines }) {
      if (cells.some(Boolean)) rows.push({ line: lines, cells: cells.map((cell) => cell.trim()) });
      return undefined;
    },
  });
  return { delimiter, rows };
}
