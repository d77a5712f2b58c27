import type { Dependency } from "../../../engine/ports/cluster.ts";
import type { Entry } from "./books.ts";
import type { Evidence } from "./evidence.ts";
import type { PodLife, Run } from "./run.ts";

/** Kubernetes' times have only seconds, so a run that is made within one after its dependant may count as earlier. */
const SECOND_MS = 1000;

/** To be called as each pod is bound. */
export function checkNotEarly(evidence: Evidence, { name, run }: PodLife): void {
  const { witness, complain } = evidence;
  const { notBefore = -Infinity, after = [] } = run.job.timing ?? {};
  if (witness.now() < notBefore) complain("never-early", `${name} is bound before its time, ${notBefore} ms`);
  for (const dependency of after) {
    if (!runsMeant(evidence, run, dependency).some((other) => meets(evidence, other, dependency)))
      complain("never-early", `${name} is bound before ${dependency.on}:${dependency.name}`);
  }
}

/** Whether one of the run's dependencies can be said to have failed. */
export function hasLostDependency(evidence: Evidence, run: Run): boolean {
  const isLost = (dependency: Dependency, other: Run): boolean => {
    const { outcome, startedAt } = entryOf(evidence, other)?.record ?? {};
    if (outcome === undefined)
      return (
        other.overAt !== undefined && (other.deletedAt !== undefined || !meets(evidence, other, dependency))
      );
    const failed = !["Succeeded", "Cancelled", "Deleted"].includes(outcome);
    return {
      ok: outcome !== "Succeeded",
      any: false,
      failed: !failed,
      started: startedAt === undefined || other.begunAt < startedAt,
    }[dependency.on];
  };
  return (run.job.timing?.after ?? []).some((dependency) =>
    runsMeant(evidence, run, dependency).some((other) => isLost(dependency, other)),
  );
}

/** Once nothing more happens: a run waits only for one that is not over, or that Berth never saw. */
export function checkNoVainWait(evidence: Evidence): void {
  const { witness, complain } = evidence;
  for (const run of witness.present) {
    const isSettled = (dependency: Dependency): boolean => {
      const runs = runsMeant(evidence, run, dependency);
      return runs.length > 0 && runs.every((other) => entryOf(evidence, other)?.record.endedAt !== undefined);
    };
    if (run.awaiting && run.active && run.job.timing?.after?.every(isSettled))
      complain("nothing-stranded", `${run.name} waits for runs that are over`);
  }
}

/** Those that the name could mean. Berth cannot choose one that came and went while it was down. */
function runsMeant(evidence: Evidence, run: Run, { name }: Dependency): Run[] {
  const named = evidence.witness.runs.filter(
    (other) =>
      other !== run &&
      other.job.namespace === run.job.namespace &&
      other.specs.some((job) => job.name === name || job.group === name),
  );
  const known = named.some((other) => other.createdAt <= run.createdAt && entryOf(evidence, other));
  return known ? named.filter(({ createdAt }) => createdAt <= run.createdAt + SECOND_MS) : named;
}

function entryOf({ books }: Evidence, run: Run): Entry | undefined {
  return books.firstEntryOf(run) ?? books.entryOf(run);
}

/** Berth's own cause outranks the verdict of the run's Jobs. */
function meets(evidence: Evidence, run: Run, { on }: Dependency): boolean {
  const outcome = entryOf(evidence, run)?.record.outcome;
  const ended = outcome === "TimeLimit" || outcome === "NotReleased" || outcome === "DependencyFailed";
  return {
    ok: run.verdict === "Succeeded",
    any: run.overAt !== undefined || ended || outcome === "Cancelled",
    failed: run.verdict === "Failed" || ended,
    started: run.begunAt > -Infinity,
  }[on];
}
