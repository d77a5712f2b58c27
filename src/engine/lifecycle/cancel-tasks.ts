import { plural } from "../../core/base/plural.ts";
import type { Group } from "../group/group.ts";
import { isActive, type Member } from "../group/member.ts";
import { updateStandby } from "../group/producer.ts";
import { amendTasks, hasLiveProbe, knownTasksOf, rememberTasks } from "../group/tasks.ts";
import { isLost, partOfMember } from "../group/workloads.ts";
import type { Task } from "../ports/probe.ts";
import type { Outcome, TaskRecord } from "../ports/records.ts";
import type { Uses } from "../state/state.ts";

// What becomes of the tasks of a gang that is over. Berth has no credentials, so only a probe can cancel them.

/** No later producer will take up this one's tasks. Its probe must hear so before the group itself has ended. */
export function hasGivenUp({ groups }: Uses<"groups">, group: Group, member: Member): boolean {
  const { phase, lone } = group;
  const { workload } = member.pod.marks;
  if ("outcome" in phase) return phase.outcome !== "Succeeded";
  if (!workload) return (member.terminating && !member.stopping) || hasCrashed(member);
  // The pod fails its workload only once the probe has ended, which would be too late for the order.
  const { fails } = member.pod;
  // Consumers that have been released outlive their producer's index, and need its tasks.
  const isFinal = fails === "workload" || (fails === "index" && !group.facts.standby?.release);
  if (hasCrashed(member) && (isFinal || groups.workload(workload.uid)?.onLastTry)) return true;
  // A lone pod's group does not follow its workload.
  if (lone && workload.podSet !== undefined && !groups.workload(workload.uid)) return true;
  return isLost(lone ? groups.workload(workload.uid) : partOfMember(group, member));
}

/** The application has failed by itself, in a way that Berth does not excuse. */
function hasCrashed(member: Member): boolean {
  return member.pod.exited === "failed" && isActive(member) && !member.pod.trouble;
}

/** Any one pod can ask for that, and it still holds once that pod has gone. */
export function keepsTasks(group: Group): boolean {
  if (group.facts.standby?.keepsTasks) return true;
  const asked = group.where(({ pod }) => Boolean(pod.marks.shared?.keepsTasks)).length > 0;
  if (asked) updateStandby(group, { keepsTasks: true });
  return asked;
}

/** Takes in the report of a probe that has carried out the order to cancel. */
export function confirmCancel(
  { now }: Uses<never>,
  group: Group,
  reported: readonly Task[],
  uncancelled: readonly string[],
): void {
  const waited = waitingTasksOf(group).map(({ id }) => id);
  const left = new Set(uncancelled);
  const tasks = new Map<string, Task>([
    ...[...waited, ...left].map((id) => [id, { id, state: "queued" }] as const),
    ...reported.map((task) => [task.id, task] as const),
  ]);
  // A vendor may take a while to show that a task is cancelled.
  for (const [id, task] of tasks)
    if (task.state === "queued" && !left.has(id)) tasks.set(id, { ...task, state: "cancelled" });
  rememberTasks(group, [...tasks.values()]);
  const count = waited.filter((id) => tasks.get(id)?.state === "cancelled").length;
  const message = `Its probe has cancelled ${plural(count, "task")}, unless already started.`;
  if (count > 0) group.note(now, { event: "TasksCancelled", message });
  list(group, now, waitingTasksOf(group), "TasksLeft", "Its probe could not cancel");
}

/** For a gang that Berth has ended: names its waiting tasks once no probe is left to cancel them. */
export function awaitCancel({ now }: Uses<never>, group: Group): void {
  const { phase } = group;
  if (!group.facts.standby?.tasks || !("outcome" in phase)) return;
  if (group.where((member) => hasLiveProbe(group, member)).length === 0)
    listLeftTasks(group, phase.outcome, now);
}

export function listLeftTasks(group: Group, outcome: Outcome, now: number): void {
  const { release, keepsTasks } = group.facts.standby ?? {};
  const waiting = waitingTasksOf(group);
  if (outcome === "Succeeded") {
    // The producer may exit before the tasks of the release are seen to end.
    const used = new Set(release?.ids);
    const unused = waiting.filter(({ id }) => !used.has(id));
    list(group, now, unused, "TasksLeft", "Its consumers have had no use for");
  } else if (keepsTasks) list(group, now, waiting, "TasksKept", "As berth.dev/cancel-tasks asks, it leaves");
  else list(group, now, waiting, "TasksLeft", "No probe has confirmed that it cancelled");
}

function waitingTasksOf(group: Group): TaskRecord[] {
  return knownTasksOf(group).filter(({ state, listed }) => state === "queued" && !listed);
}

function list(group: Group, now: number, tasks: readonly TaskRecord[], event: string, lead: string): void {
  if (tasks.length === 0) return;
  const { namespace, members, facts } = group;
  const { reporter } = facts.standby ?? {};
  const ids = tasks.map(({ id }) => id);
  const message = `${lead} ${plural(ids.length, "task")}, last seen waiting at the vendor: ${ids.join(", ")}`;
  const pod =
    reporter && members.size === 0 ? { namespace, name: reporter.name, uid: reporter.uid } : undefined;
  group.note(now, { event, message, pod });
  amendTasks(group, new Map(ids.map((id) => [id, { listed: true }])));
}
