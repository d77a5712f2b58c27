import type { Evidence } from "./evidence.ts";

/**
 * Once Berth has started a run's first pods, or has resumed it, each pod that follows is placed as soon as it is made.
 * Only a run on which no fault has borne since is held to that.
 * @param disturbedAt until when room was last taken away, as by a maintenance
 */
export function checkRoomIsKept({ witness, books, lagMs, complain }: Evidence, disturbedAt: number): void {
  const now = witness.now();
  const nodesChangedAt = Math.max(
    ...Array.from(witness.cluster.nodes.keys(), (name) => witness.node(name).changedAt),
  );
  for (const run of witness.present) {
    const [job] = run.jobs;
    const entry = books.entryOf(run);
    const owedAt = Math.max(run.job.late ? run.begunAt : -Infinity, job?.wokenAt ?? -Infinity);
    if (!entry || !run.active || run.dormant || run.waves || run.job.pools) continue;
    const faultAt = Math.max(
      disturbedAt,
      nodesChangedAt,
      books.upSince,
      run.lostAt,
      entry.undoneAt ?? -Infinity,
    );
    if (owedAt - 2 * lagMs <= faultAt || run.next().length + run.running.size === 0) continue;
    const overdue = [...run.waiting].find(({ placedAt }) => placedAt === undefined);
    if (overdue && run.changedAt + 2 * lagMs < now)
      complain(
        "room-is-kept",
        `${overdue.name} has waited since ${overdue.createdAt} ms, though ${run.name} was given room at ${owedAt} ms`,
      );
  }
}
