import type { Evidence } from "./evidence.ts";
import type { PodLife } from "./run.ts";

/** A pod is bound only in the domain where the other pods of its slice run. */
export function checkSlice({ witness, books, complain }: Evidence, pod: PodLife): void {
  const key = pod.run.job.slices?.[0]?.key;
  if (key === undefined) return;
  const domainOf = ({ stay }: PodLife): string | undefined =>
    witness.cluster.nodes.get(stay?.node ?? "")?.labels[key];
  const own = domainOf(pod);
  const entry = books.entryOf(pod.run);
  const beganAt = entry?.placedAt.get(entry.record.attempt) ?? -Infinity;
  for (const mate of pod.run.running) {
    // One of an earlier attempt is only waiting for its eviction to land.
    if ((mate.placedAt ?? Infinity) < beganAt) continue;
    if (mate.slice === pod.slice && own !== undefined && (domainOf(mate) ?? own) !== own)
      complain("whole-slices", `${pod.name} is bound in ${own}, and ${mate.name} runs in ${domainOf(mate)}`);
  }
}
