import type { Evidence } from "./evidence.ts";
import { demandOf, fits, withinLimits } from "./packing.ts";
import type { Run } from "./run.ts";

const BLIP_MS = 5 * 60_000;

/** A gang is told that it can never fit only if it has no placement on the nodes in service, or out of it for a blip. */
export function checkNeverFits(evidence: Evidence, reasonOf: (run: Run) => string | undefined): void {
  const { witness, books, lagMs, settleMs, complain } = evidence;
  const since = witness.now() - settleMs;
  if (books.upSince > since) return;
  const counts = (name: string, downSince: number | undefined): boolean =>
    downSince === undefined
      ? witness.node(name).changedAt <= since
      : witness.now() < downSince + BLIP_MS && witness.node(name).changedAt < witness.now() - lagMs;
  for (const run of witness.present) {
    if (run.changedAt > since || run.running.size > 0 || reasonOf(run) !== "NeverFits") continue;
    const rooms = [...witness.cluster.nodes.values()]
      .filter(({ name, cordoned, downSince }) => !cordoned && counts(name, downSince))
      .map(({ name, labels, capacity }) => ({ name, labels, free: { ...capacity }, locks: 0 }));
    if (fits(run, run.next(), withinLimits(evidence, run, demandOf(run, run.next()), rooms)))
      complain("true-never", `${run.name} is told NeverFits, and fits on the empty cluster`);
  }
}
