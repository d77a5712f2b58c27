import { setImmediate } from "node:timers/promises";

/**
 * Lets writes share a commit, and so its wait for the disk. Those that come while one commit is under way, or in the
 * same turn of the event loop, go together in the next. They succeed or fail together.
 */
export function groupCommit<Row>(
  commit: (rows: readonly Row[]) => Promise<void>,
): (row: Row) => Promise<void> {
  let last: Promise<unknown> = Promise.resolve();
  let open: { readonly rows: Row[]; readonly done: Promise<void> } | undefined;

  const begin = (): NonNullable<typeof open> => {
    const rows: Row[] = [];
    const done = last.then(async () => {
      // The embedded database blocks while it commits, so the requests that came meanwhile are yet to be read.
      await setImmediate();
      open = undefined;
      await commit(rows);
    });
    last = done.catch(() => {});
    return { rows, done };
  };
  return (row) => {
    open ??= begin();
    open.rows.push(row);
    return open.done;
  };
}
