import type { Changes, GroupRecord } from "../../../engine/ports/records.ts";
import type { Evidence } from "./evidence.ts";
import type { Run } from "./run.ts";

/**
 * To be called with each commit, before it is read. Where all that happens in it is that one running group is extended,
 * no promise gets later. Where one starts with a shorter limit, no promise to a group ahead of it does.
 */
export function checkPromisesKept(evidence: Evidence, { history, reservations, groups }: Changes): void {
  const { witness, books, settings, lagMs, complain } = evidence;
  const line = history.find(
    ({ event, message }) => event === "Extended" || message.endsWith("so that it can start now."),
  );
  const record = line && groups.find(({ id }) => id === line.groupId);
  const run = record && witness.runOf(Object.values(record.workloads)[0]?.uid);
  if (!line || !record || !run || history.some(({ groupId }) => groupId !== record.id)) return;
  // The turns of tenants move with time, and the pods that it has waiting ask for the longer limit in their own turn.
  if (
    settings.sharing?.fair ||
    (line.event === "Extended" && (run.waiting.size > 0 || run.running.size === 0))
  )
    return;
  // The start of a gang on standby moves with each of its probe's reports.
  if (reservations.some(({ cause }) => cause === "standby")) return;
  // The planned end of a pod that is stopping or has no limit moves by itself, and that may be what has made the gap.
  const hasGuess = ({ job, stopping, running }: Run): boolean =>
    stopping.size > 0 || (job.limitMs === undefined && running.size > 0);
  if (line.event === "Shortened" && witness.runs.some(hasGuess)) return;
  const since = witness.now() - lagMs;
  if (books.upSince >= since || witness.runs.some((other) => other.lostAt >= since)) return;
  const newlyPromised = reservations.flatMap(({ id, groupId = 0 }) =>
    books.reservations.has(id) || groupId === record.id ? [] : (books.entries.get(groupId)?.record ?? []),
  );
  for (const { id, cause, groupId = 0, startAt } of reservations) {
    const [before, promised] = [books.reservations.get(id), books.entries.get(groupId)?.record];
    if (!before || !promised || before.cause !== cause || (cause !== "line" && cause !== "preemption"))
      continue;
    // It rightly makes way for a promise that is new, and to a group ahead of it.
    if (newlyPromised.some((other) => isAhead(other, promised))) continue;
    const counts = line.event === "Extended" || (isAhead(promised, record) && !settings.sharing);
    if (counts && startAt > before.startAt && before.startAt > witness.now())
      complain(
        "promises-kept",
        `${run.name} is ${line.event}, and the start of ${promised.name} moves from ${before.startAt} to ${startAt} ms`,
      );
  }
}

function isAhead(a: GroupRecord, b: GroupRecord): boolean {
  return (a.priority - b.priority || (b.sequence ?? 0) - (a.sequence ?? 0)) > 0;
}
