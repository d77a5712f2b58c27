import type { Coordination, OwnPod } from "../ports/cluster.ts";
import { hasFailed } from "../ports/probe.ts";
import { ownTaskOf } from "./each-task.ts";
import type { Group } from "./group.ts";
import { sharedRoleOf } from "./producer.ts";
import { knownTasksOf } from "./tasks.ts";

/** What a pod of a shared gang is told as it is bound. */
export function coordinationOf(group: Group, pod: OwnPod): Coordination | undefined {
  const role = sharedRoleOf(group, pod);
  const { release, session } = group.facts.standby ?? {};
  if (role === "producer") {
    const earlier = knownTasksOf(group).filter((task) => !hasFailed(task));
    const size = pod.marks.shared?.release === "each" ? group.facts.size : undefined;
    return { role, tasks: release, earlier: earlier.length > 0 ? earlier : undefined, size };
  }
  if (!role || !release?.each) return role && { role, tasks: release, session };
  const own = ownTaskOf(group, pod);
  return { role, tasks: { ids: release.ids, id: own?.id, resultUri: own?.resultUri }, session };
}
