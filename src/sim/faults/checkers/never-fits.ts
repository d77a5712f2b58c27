import type { Evidence } from "./evidence.ts";
import { fits } from "./packing.ts";
import type { Run } from "./run.ts";

/** A gang is told that it can never fit only if it has no placement on the nodes that have been in service for a while. */
export function checkNeverFits(
  { witness, books, settleMs, complain }: Evidence,
  reasonOf: (run: Run) => string | undefined,
): void {
  const since = witness.now() - settleMs;
  if (books.upSince > since) return;
  for (const run of witness.present) {
    if (run.changedAt > since || run.running.size > 0 || reasonOf(run) !== "NeverFits") continue;
    const rooms = [...witness.cluster.nodes.values()]
      .filter(({ name, cordoned, down }) => !cordoned && !down && witness.node(name).changedAt <= since)
      .map(({ name, labels, capacity }) => ({ name, labels, free: { ...capacity }, locks: 0 }));
    if (fits(run, run.next(), rooms))
      complain("true-never", `${run.name} is told NeverFits, and fits on the empty cluster`);
  }
}
