import { ensure } from "../../core/base/collections.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { TaskRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import { isWaiting, type Member } from "./member.ts";
import { sharedRoleOf, updateStandby } from "./producer.ts";
import { amendTasks, knownTasksOf } from "./tasks.ts";

// Which consumer has which task, under `berth.dev/release: each`.

const byConsumer = new WeakMap<readonly TaskRecord[], Map<string | undefined, TaskRecord>>();

/** A pod that is made again for an index takes over that index's task. */
function consumerOf({ uid, marks: { workload, shared } }: OwnPod): string {
  return workload && shared?.index !== undefined ? `${workload.uid}/${workload.podSet}/${shared.index}` : uid;
}

export function ownTaskOf(group: Group, pod: OwnPod): TaskRecord | undefined {
  const tasks = knownTasksOf(group);
  const index = ensure(byConsumer, tasks, () => new Map(tasks.map((task) => [task.consumer, task])));
  return index.get(consumerOf(pod));
}

/** Once no more tasks can complete, the consumers that are left over start without one. */
export function awaitsOwnTask(group: Group, { pod }: Member): boolean {
  const open = group.facts.standby?.release?.each === "open";
  return open && sharedRoleOf(group, pod) === "consumer" && !ownTaskOf(group, pod);
}

/** The completed tasks that nobody has worked on, and nobody is to. */
export function freeTasksOf(group: Group): TaskRecord[] {
  const released = new Set(group.facts.standby?.release?.ids);
  const isTaken = ({ consumer, consumed }: TaskRecord): boolean =>
    consumer !== undefined &&
    (consumed || consumer.includes("/") || group.members.get(consumer)?.terminating === false);
  return knownTasksOf(group).filter(
    (task) => task.state === "completed" && released.has(task.id) && !isTaken(task),
  );
}

/** Gives the free tasks, oldest first, to the consumers that have waited longest. */
export function assignTasks(group: Group): void {
  const idle = group.where(
    (member) =>
      isWaiting(member) && sharedRoleOf(group, member.pod) === "consumer" && !ownTaskOf(group, member.pod),
  );
  if (idle.length === 0) return;
  const consumers = [...new Set(idle.map(({ pod }) => consumerOf(pod)))];
  const free = freeTasksOf(group).slice(0, consumers.length);
  amendTasks(group, new Map(free.map(({ id }, i) => [id, { consumer: consumers[i] }])));
}

/** A pod that has succeeded is not made again. */
export function noteSuccess(group: Group, pod: OwnPod): void {
  const { producer } = group.facts.standby ?? {};
  if (producer?.uid === pod.uid) updateStandby(group, { producer: { ...producer, succeeded: true } });
  const task = group.facts.standby && ownTaskOf(group, pod);
  if (task) amendTasks(group, new Map([[task.id, { consumed: true }]]));
}
