import { hasFailed, isOutstanding, type Task } from "../ports/probe.ts";
import type { TaskRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import { isBound, type Member } from "./member.ts";
import { producerOf, updateStandby } from "./producer.ts";

// What a shared gang has submitted. It outlasts each attempt, so that no task is paid for twice.

/** So many tasks are kept beyond those of the last report. */
const MOST_EARLIER_TASKS = 1000;

export function knownTasksOf({ facts }: Group): readonly TaskRecord[] {
  return facts.standby?.tasks ?? [];
}

/** Adds a report's tasks to those that are known. One that has only moved up its queue costs no commit. */
export function rememberTasks(group: Group, reported: readonly Task[]): void {
  const known = new Map(knownTasksOf(group).map((task) => [task.id, task]));
  let changed = false;
  for (const { id, state, submission, resultUri } of reported) {
    const before = known.get(id);
    const task = {
      ...before,
      id,
      // A probe calls an adopted task queued until it has asked the vendor.
      state: before?.state === "completed" ? before.state : state,
      submission: submission ?? before?.submission,
      resultUri: resultUri ?? before?.resultUri,
    };
    changed ||= (["state", "submission", "resultUri"] as const).some((key) => task[key] !== before?.[key]);
    known.set(id, task);
  }
  if (!changed) return;
  const present = new Set(reported.map(({ id }) => id));
  const earlier = [...known.values()].filter(({ id }) => !present.has(id));
  const worthOf = (task: TaskRecord): number => (hasFailed(task) ? 0 : isOutstanding(task) ? 2 : 1);
  for (const { id } of earlier.sort((a, b) => worthOf(a) - worthOf(b)).slice(0, -MOST_EARLIER_TASKS))
    known.delete(id);
  updateStandby(group, { tasks: [...known.values()] });
}

export function amendTasks(group: Group, changes: ReadonlyMap<string, Partial<TaskRecord>>): void {
  if (changes.size > 0)
    updateStandby(group, {
      tasks: knownTasksOf(group).map((task) => ({ ...task, ...changes.get(task.id) })),
    });
}

/** The member's probe may still report. */
export function hasLiveProbe({ facts: { standby } }: Group, member: Member): boolean {
  const dismissed = standby?.reporter?.uid === member.pod.uid && standby.reporter.done;
  return Boolean(member.pod.marks.shared?.probed) && isBound(member) && !dismissed;
}

/** The producer, if it is known to wait for a task. */
export function producerInLineOf(group: Group): Member | undefined {
  const producer = producerOf(group);
  const followed = producer && (group.onStandby || hasLiveProbe(group, producer));
  return followed && knownTasksOf(group).some(isOutstanding) ? producer : undefined;
}

/** The pool that a later attempt must have again, since on another device it would submit anew. */
export function poolOfTasks(group: Group): string | undefined {
  const { pool } = group.facts.standby ?? {};
  return knownTasksOf(group).every(hasFailed) ? undefined : pool;
}
