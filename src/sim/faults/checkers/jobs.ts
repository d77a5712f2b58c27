import type { Entry } from "./books.ts";
import type { Evidence } from "./evidence.ts";
import { hadYetToHear, isOwnCause } from "./outcomes.ts";
import type { PodLife, Run } from "./run.ts";

/** Once nothing more happens: a Job gives up only for failures that were not Berth's doing. */
export function checkNoJobLost({ complain }: Evidence, run: Run): void {
  for (const { job, uid, status, ended, deleted } of run.jobs) {
    if (status.outcome !== "Failed" || ended || (run.cancelled && deleted) || job.backoffLimit === undefined)
      continue;
    const failures = run.failures.get(uid) ?? 0;
    if (failures <= job.backoffLimit)
      complain("no-lost-job", `${job.name} has failed with ${failures} failures of its own`);
  }
}

/** Once nothing more happens. */
export function checkAllResumed({ witness, complain }: Evidence): void {
  for (const { job, interrupted, dormant, over } of witness.runs.flatMap(({ jobs }) => jobs))
    if (interrupted && !dormant && !over) complain("no-lost-job", `Berth has left ${job.name} suspended`);
}

/** To be called as a group ends: the Jobs of a gang that Berth has ended are over too. */
export function checkJobsEnded(evidence: Evidence, entry: Entry): void {
  const { books, complain } = evidence;
  if (!isOwnCause(entry) || hadYetToHear(evidence, entry)) return;
  const survivor = books.runOf(entry)?.jobs.find(({ over }) => !over);
  if (survivor)
    complain("ended-for-good", `${survivor.job.name} outlives its group's ${entry.record.outcome}`);
}

/** To be called as a pod is bound. A binding that was sent before the end may still land. */
export function checkNoRerun(evidence: Evidence, { run, name, placedAt = Infinity }: PodLife): void {
  const entry = evidence.books.firstEntryOf(run);
  if (entry && placedAt > (entry.decidedAt ?? Infinity) && !hadYetToHear(evidence, entry))
    evidence.complain("ended-for-good", `${name} runs after the end of ${run.name}`);
}
