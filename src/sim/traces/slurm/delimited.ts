import { parse } from "csv-parse/sync";

/** Columns that hold what a user typed. Sacct neither quotes nor escapes a delimiter in them. */
const FREE_TEXT =
  /^(JobName|\w*Comment|Constraints|Container|Extra|Licenses|Std\w+|SubmitLine|WCKey|WorkDir)$/i;
const TRES_ENTRY = /^(billing|cpu|energy|mem|node|pages|vmem|\w+\/[^=]+)=/;

/** Delimiters inside one row's values. It bounds the search for a fit. */
const MOST_EXTRA = 1000;

/** What the other columns that Berth reads look like. That is how to tell where free text ends. */
const SHAPES: readonly (readonly [column: RegExp, value: RegExp])[] = [
  [/^JobID(Raw)?$/i, /^\d\S*$/],
  [/^(Submit|Eligible|Start|End)$/i, /^(\d{9,10}|\d{4}-\d\d-\d\d.+|Unknown|None)$/],
  [/^(Elapsed|Suspended)$/i, /^[\d-]+:[\d:]+$/],
  [/^Timelimit(Raw)?$/i, /^([\d:-]*|UNLIMITED|INVALID|Partition_Limit)$/],
  [/^(ElapsedRaw|UID|(N|Alloc|Req)(CPUS|Nodes)|ReqMem)$/i, /^(\d[\d.]*[KMGTP]?[nc?]?)?$/],
  [/^(Alloc|Req)TRES$/i, /^(\w[^=]*=.+)?$/],
  [/^State$/i, /^[A-Z_]+( by \d+)?$/],
  [/^(User|Account)$/i, /^\S*$/],
];

/**
 * Cuts the lines of `sacct -P` or `-p`. A line that cannot be fitted to the header is left as it falls, and one
 * that fits in two ways gives nothing.
 */
export function delimited(
  header: readonly string[],
  delimiter: string,
): (text: string) => string[] | undefined {
  const free = header.map(
    (name) => FREE_TEXT.test(name) || (delimiter === "," && /^(NodeList|Flags)$/i.test(name)),
  );
  // With one column of free text there is only one fit, and a bad value in it is better refused by name.
  const known = free.filter(Boolean).length > 1 ? SHAPES : [];
  const shapes = header.map((name) => known.find(([column]) => column.test(name))?.[1]);

  /** Gives the extra pieces to the columns of free text, the first of them taking as many or as few as it can. */
  const fit = (pieces: readonly string[], greedy: boolean): string[] | undefined => {
    const failed = new Set<number>();
    const from = (column: number, at: number): string[] | undefined => {
      if (column === header.length) return at === pieces.length ? [] : undefined;
      const state = column * (pieces.length + 1) + at;
      if (failed.has(state) || shapes[column]?.test(pieces[at]?.trim() ?? "") === false) return undefined;
      const spare = free[column] ? pieces.length - at - (header.length - column) : 0;
      for (let n = 0; n <= spare; n++) {
        const end = at + 1 + (greedy ? spare - n : n);
        const rest = from(column + 1, end);
        if (rest) return [pieces.slice(at, end).join(delimiter), ...rest];
      }
      failed.add(state);
      return undefined;
    };
    return from(0, 0);
  };

  return (text) => {
    const quoted = unquote(text, delimiter);
    if (quoted?.length === header.length) return quoted;
    const pieces = delimiter === "," ? joinTres(text.split(",")) : text.split(delimiter);
    const extra = pieces.length - header.length;
    if (extra <= 0 || extra > MOST_EXTRA) return pieces;
    const [most, fewest] = [fit(pieces, true), fit(pieces, false)];
    if (!most || !fewest) return pieces;
    return shapes.every((shape, column) => !shape || most[column] === fewest[column]) ? most : undefined;
  };
}

/** A file that has been through a spreadsheet has quotes. Any other quote is part of a name. */
function unquote(text: string, delimiter: string): string[] | undefined {
  if (!text.includes('"')) return undefined;
  try {
    return parse(text, { delimiter, trim: delimiter !== "\t" })[0];
  } catch {
    return undefined;
  }
}

/** Puts lists of TRES together again. A name that comes a second time begins the next list. */
function joinTres(pieces: readonly string[]): string[] {
  const cells: string[] = [];
  const names = new Set<string>();
  for (const piece of pieces) {
    const name = TRES_ENTRY.exec(piece)?.[1];
    if (name === undefined || names.has(name)) names.clear();
    cells.push(names.size > 0 ? `${cells.pop()},${piece}` : piece);
    if (name !== undefined) names.add(name);
  }
  return cells;
}
