import { assignTasks, awaitsOwnTask, ownTaskOf } from "../group/each-task.ts";
import type { Group } from "../group/group.ts";
import { isActive, isWaiting } from "../group/member.ts";
import { producerOf, replaceProducer, updateStandby } from "../group/producer.ts";
import { knownTasksOf } from "../group/tasks.ts";
import { isOutstanding } from "../ports/probe.ts";
import type { State } from "../state/state.ts";
import { terminate } from "./stop.ts";

/** For a gang that is released task by task: hands out what has completed, and sees to it that someone follows the rest. */
export function followEachTask(state: State, group: Group): void {
  const { release, joined } = group.facts.standby ?? {};
  if (!release?.each) return;
  const isOrphaned = (): boolean => release.each === "open" && !producerOf(group);
  if (isOrphaned() && joined && expectsProducer(group))
    replaceProducer(
      group,
      group.where((member) => isWaiting(member) && !ownTaskOf(group, member.pod)),
    );
  assignTasks(group);
  if (!isOrphaned() || expectsProducer(group)) return;

  const members = group.where(isActive);
  const released = new Set(release.ids);
  if (!knownTasksOf(group).some((task) => isOutstanding(task) && released.has(task.id)))
    updateStandby(group, { release: { ...release, each: "closed" } });
  // To start the rest without a task would pass for success.
  else if (members.length > 0 && members.every((member) => awaitsOwnTask(group, member)))
    terminate(
      state,
      group,
      "NotReleased",
      "The producer ended before all of its tasks had, and no other will come.",
    );
}

function expectsProducer({ attempt, parts, facts: { standby } }: Group): boolean {
  const { owner, succeeded } = standby?.producer ?? {};
  return attempt !== undefined && !succeeded && parts.some(({ uid, outcome }) => uid === owner && !outcome);
}
