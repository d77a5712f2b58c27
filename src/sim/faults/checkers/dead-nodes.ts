import type { Evidence } from "./evidence.ts";

/**
 * To be called now and then: no pod of a group is left stopping on a dead node, where it could hold up its replacement.
 * @param calmSince since when no call has been lost
 */
export function checkDeadNodes({ witness, books, settleMs, complain }: Evidence, calmSince: number): void {
  if (witness.cluster.deadNodes.size === 0) return;
  for (const run of witness.present) {
    for (const pod of run.stopping) {
      const { name, stay, endingAt = Infinity } = pod;
      if (!stay || !witness.cluster.deadNodes.has(stay.node) || !books.entryOf(run)?.pods.has(pod)) continue;
      const since = Math.max(endingAt, witness.node(stay.node).changedAt, books.upSince, calmSince);
      if (witness.now() - since > settleMs)
        complain("dead-nodes-cleared", `${name} is stuck on ${stay.node}`);
    }
  }
}
