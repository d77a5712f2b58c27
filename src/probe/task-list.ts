import { TaskId } from "./report.ts";

export interface TaskList {
  /** In order, each once. */
  readonly ids: readonly string[];
  /** The number of the first line that is no id. */
  readonly badLine?: number;
  /** The number of a last line that may be only half written. */
  readonly openLine?: number;
}

/** Reads the tasks file. A last line without a newline counts only if `isWhole` vouches for it. */
export function parseTaskList(text: string, isWhole: (id: string) => boolean): TaskList {
  // `trim` takes a BOM too. The quotes are what `jq` and the AWS CLI print by default.
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim().replace(/^"(.*)"$/, "$1"));
  const last = lines.at(-1);
  const openLine = !last || isWhole(last) ? undefined : lines.length;
  if (openLine) lines.pop();

  const ids = new Set<string>();
  let badLine: number | undefined;
  for (const [index, line] of lines.entries()) {
    if (TaskId.safeParse(line).success) ids.add(line);
    else if (line !== "") badLine ??= index + 1;
  }
  return { ids: [...ids], badLine, openLine };
}
