import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count } from "./format.ts";

interface TableProps<T> {
  readonly rows: readonly T[];
  /** How to fill each column, by its heading. */
  readonly columns: Readonly<Record<string, (row: T) => ComponentChildren>>;
  /** Rows that have controls need one, so that focus and state stay with their row. */
  readonly keyOf?: (row: T) => string;
  readonly pageSize?: number;
}

/** Shows a page at a time, since a line can have tens of thousands of groups. */
export function Table<T>({ rows, columns, keyOf, pageSize = 50 }: TableProps<T>) {
  const [wanted, setPage] = useState(0);
  const last = Math.max(0, Math.ceil(rows.length / pageSize) - 1);
  const page = Math.min(wanted, last);
  const first = page * pageSize;
  const shown = rows.slice(first, first + pageSize);
  const cells = Object.entries(columns);
  return (
    <>
      <div class="table">
        <table>
          <thead>
            <tr>
              {cells.map(([heading]) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => (
              <tr key={keyOf?.(row) ?? index}>
                {cells.map(([heading, fill]) => (
                  <td key={heading} data-heading={heading}>
                    {fill(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {last > 0 && (
        <footer>
          <span class="hint">
            {count(first + 1)}–{count(first + shown.length)} of {count(rows.length)}
          </span>
          <div class="tools">
            <button type="button" disabled={page === 0} onClick={() => setPage(page - 1)}>
              Previous
            </button>
            <button type="button" disabled={page === last} onClick={() => setPage(page + 1)}>
              Next
            </button>
          </div>
        </footer>
      )}
    </>
  );
}
