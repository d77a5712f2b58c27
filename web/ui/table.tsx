import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { setParameters, useParameters } from "../data/route.ts";
import { count } from "./format.ts";

interface TableProps<T> {
  readonly rows: readonly T[];
  /** How to fill each column, by its heading. */
  readonly columns: Readonly<Record<string, (row: T) => ComponentChildren>>;
  /** Rows that have controls need one, so that focus and state stay with their row. */
  readonly keyOf?: (row: T) => string;
  readonly pageSize?: number;
  /** The parameter of the address that keeps its page. Rows that have links need one, for the way back. */
  readonly keptAs?: string;
}

/** Shows a page at a time, since a line can have tens of thousands of groups. */
export function Table<T>({ rows, columns, keyOf, pageSize = 50, keptAs }: TableProps<T>) {
  const [wanted, setPage] = usePage(keptAs);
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
        <Pager
          onPrevious={page > 0 && (() => setPage(page - 1))}
          onNext={page < last && (() => setPage(page + 1))}
        >
          {count(first + 1)}–{count(first + shown.length)} of {count(rows.length)}
        </Pager>
      )}
    </>
  );
}

/** Counts from 0, though the address counts from 1. */
function usePage(keptAs: string | undefined): [number, (page: number) => void] {
  const unkept = useState(0);
  const parameters = useParameters();
  if (!keptAs) return unkept;
  return [
    Math.max(0, Number.parseInt(parameters[keptAs] ?? "", 10) - 1 || 0),
    (page) => setParameters({ [keptAs]: page > 0 ? `${page + 1}` : null }),
  ];
}

interface PagerProps {
  readonly onPrevious: (() => void) | false;
  readonly onNext: (() => void) | false;
  /** Which rows are shown. */
  readonly children: ComponentChildren;
}

export function Pager({ onPrevious, onNext, children }: PagerProps) {
  return (
    <footer>
      <span class="hint">{children}</span>
      <div class="tools">
        <button type="button" disabled={!onPrevious} onClick={onPrevious || undefined}>
          Previous
        </button>
        <button type="button" disabled={!onNext} onClick={onNext || undefined}>
          Next
        </button>
      </div>
    </footer>
  );
}
