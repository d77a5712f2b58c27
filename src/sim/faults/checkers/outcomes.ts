import type { Entry } from "./books.ts";
import { hasLostDependency } from "./dependencies.ts";
import type { Evidence } from "./evidence.ts";
import type { PodLife, Run } from "./run.ts";

/** The outcomes that are Berth's own doing, and outrank the Jobs' verdict. */
export function isOwnCause({ record: { outcome } }: Entry): boolean {
  return ["TimeLimit", "NotReleased", "DependencyFailed", "Cancelled"].includes(outcome ?? "");
}

/** The group ended while news of one of its Jobs was still on its way. That Job is then a run of its own. */
export function hadYetToHear({ books, lagMs }: Evidence, entry: Entry): boolean {
  const run = books.runOf(entry);
  const lacksJob = run !== undefined && Object.keys(entry.record.workloads).length < run.jobs.length;
  return lacksJob && (entry.decidedAt ?? entry.record.endedAt ?? Infinity) - run.createdAt < lagMs;
}

function titleOf({ record: { namespace, name, id } }: Entry): string {
  return `group ${id} (${namespace}/${name})`;
}

/** To be called as a pod joins a group that its run's last pod did not join. */
export function checkOwnGroup(evidence: Evidence, entry: Entry, run: Run): void {
  const { books, complain } = evidence;
  const stranger = [...entry.pods].find((pod) => pod.run !== run)?.run;
  if (stranger) complain("own-group", `${titleOf(entry)} has two runs, ${stranger.name} and ${run.name}`);
  // A Job that Berth has ended makes pods again if its backoffLimit allows, and those are a new group.
  const earlier = books.entryOf(run);
  if (earlier && !isOwnCause(earlier) && !hadYetToHear(evidence, earlier))
    complain("own-group", `${run.name} is in ${titleOf(earlier)} and in ${titleOf(entry)}`);
}

/** To be called as a group ends. */
export function checkOutcome(evidence: Evidence, entry: Entry): void {
  const run = evidence.books.runOf(entry);
  const untruth = run && (isOwnCause(entry) ? doubtOwnCause : doubtVerdict)(evidence, entry, run);
  if (untruth)
    evidence.complain("true-outcome", `${titleOf(entry)} is ${entry.record.outcome}, but ${untruth}`);
  if ([...entry.pods].some(({ stay }) => stay && stay.until === undefined))
    evidence.complain("true-outcome", `${titleOf(entry)} has ended, but a pod of it is still on its node`);
}

/** Once nothing more happens. */
export function checkAllEnded({ books, complain }: Evidence): void {
  for (const entry of books.entries.values()) {
    if (entry.record.endedAt === undefined && books.runOf(entry)?.overAt !== undefined)
      complain("true-outcome", `${titleOf(entry)} has no outcome, but its Jobs are over`);
  }
}

/** To be called as Berth deletes a pod: each task of a sweep has the whole limit, from its own placement. */
export function checkTaskLimit({ witness, complain }: Evidence, { name, run, placedAt }: PodLife): void {
  const ranMs = witness.now() - (placedAt ?? witness.now());
  if (run.waves && !run.cancelled && !run.awaiting && ranMs < run.limit.shortestTaskMs)
    complain("true-outcome", `the task ${name} is deleted after ${ranMs} ms of ${run.limit.shortestTaskMs}`);
}

/** In other runs a pod can have a limit of its own, and is then deleted alone. */
function hasOneLimit({ waves, job, size, width }: Run): boolean {
  return !waves && !job.ownLimit && size === width;
}

function isExpired({ ending }: PodLife): boolean {
  return ending === "expired";
}

function doubtOwnCause(evidence: Evidence, entry: Entry, run: Run): string | undefined {
  const { lagMs } = evidence;
  const { record, pods, placedAt } = entry;
  // A notice deletes the pods, so the end is decided then unless they ask to go on.
  const decidedAt = entry.noticedAt ?? entry.decidedAt ?? Infinity;
  const { job, overAt = Infinity } = run;
  if (record.outcome === "Cancelled") return run.cancelled ? undefined : "nobody has asked for that";
  if (record.outcome === "DependencyFailed")
    return hasLostDependency(evidence, run) ? undefined : "what it waited for could still happen";
  // The Job gave up after Berth had deleted a pod that overran.
  if (!hasOneLimit(run) && run.verdict === "Failed" && [...pods].some(isExpired)) return undefined;
  // The same for the last pod of a gang, which a repair had failed to evict by its limit.
  const gaveUp = run.verdict === "Failed" && record.outcome === "TimeLimit" && [...pods].some(isExpired);
  const explained = gaveUp && entry.decidedAt === record.endedAt;
  if (overAt < decidedAt - lagMs && !explained) return `its Jobs had been over for ${decidedAt - overAt} ms`;
  if (record.outcome === "NotReleased") return job.shared ? undefined : "it is not shared";
  const ranMs = decidedAt - (placedAt.get(record.attempt) ?? decidedAt);
  const leastMs = run.waves ? run.limit.shortestTaskMs : run.limit.shortestMs;
  return ranMs < leastMs ? `it ran for ${ranMs} ms of ${leastMs}` : undefined;
}

function doubtVerdict(evidence: Evidence, entry: Entry, run: Run): string | undefined {
  const { record, pods } = entry;
  if (run.overAt === undefined) return hadYetToHear(evidence, entry) ? undefined : "its Jobs are not over";
  if (hasOneLimit(run) && [...pods].some(isExpired) && !followsOwnEnd(evidence, entry, run))
    return "Berth deleted its pods";
  if (record.outcome === (run.verdict ?? "Deleted")) return undefined;
  if (record.outcome === "Deleted" && missedVerdict(evidence, run)) return undefined;
  if (record.outcome === "Deleted" && isRemainder(evidence, entry, run)) return undefined;
  return `its Jobs ${run.verdict ? `have ${run.verdict}` : "were deleted"}`;
}

/** Berth has ended an earlier group of the run, and that one bears the cause. */
function followsOwnEnd({ books }: Evidence, { record }: Entry, run: Run): boolean {
  return [...books.entries.values()].some(
    (other) => other.record.id < record.id && isOwnCause(other) && books.runOf(other) === run,
  );
}

/** Such a later group has only Jobs that were deleted with no verdict. */
function isRemainder(evidence: Evidence, entry: Entry, run: Run): boolean {
  const own = Object.values(entry.record.workloads).map(({ uid }) => uid);
  return (
    run.jobs.every(({ uid, status }) => !own.includes(uid) || status.outcome === undefined) &&
    followsOwnEnd(evidence, entry, run)
  );
}

/** Berth went down before it could hear of the verdict, and the Jobs were gone when it came back. */
function missedVerdict(
  { books, lagMs }: Evidence,
  { verdictAt = Infinity, deletedAt = Infinity }: Run,
): boolean {
  const outage = books.outageAround(verdictAt, lagMs);
  return outage !== undefined && deletedAt <= outage.until;
}
