import { GroupList } from "../../api/schemas.ts";
import type { Kinds } from "../../kube/kinds/table.ts";
import { describeSafely } from "../../kube/workloads/owners.ts";
import type { AskScheduler } from "./state-collector.ts";
import { kindAt } from "./status.ts";
import type { Held } from "./workloads.ts";

/** Posts to a path of the scheduler's API. Returns why it was refused, if it was refused for good. */
export type OrderScheduler = (path: string) => Promise<string | undefined>;

export interface Scheduler {
  readonly ask: AskScheduler;
  readonly order: OrderScheduler;
  readonly kinds: Kinds;
  readonly schedulerNames: readonly string[];
}

/**
 * Has the scheduler keep a workload from starting, unless it has started. The scheduler takes that order and starts
 * pods in one loop, so nothing falls between the two. Returns why the workload stays, if it does.
 */
export async function withdrawFrom(
  scheduler: Scheduler,
  { place, workload }: Held,
): Promise<string | undefined> {
  const { ask, order, kinds, schedulerNames } = scheduler;
  const kind = kindAt(place, kinds);
  if (!kind) return `Berth does not read ${place.kind}.`;
  const { podSets } = describeSafely(kinds, kind, workload);
  const specs = podSets.flatMap(({ template }) => template?.spec ?? []);
  if (specs.some(({ nodeName, schedulerName = "" }) => nodeName || !schedulerNames.includes(schedulerName)))
    return "Berth does not schedule all of its pods.";

  const { groups } = await ask(`v1/groups?namespace=${place.namespace}`, GroupList);
  const [group, ...more] = groups.filter(({ workloads }) =>
    workloads.some(({ uid }) => uid === workload.metadata.uid),
  );
  if (!group || more.length > 0) return "It is not one group.";
  return order(`v1/groups/${place.namespace}/${group.id}/withdraw`);
}
