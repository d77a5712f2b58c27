import { controllerOf } from "../kinds/kind.ts";
import type { KubePod } from "../objects/wire.ts";
import type { Lineage } from "../workloads/owners.ts";

/** Kinds that finish, going by their names. This is for the owners that Berth does not read, and for other schedulers' pods. */
const FINISHES = /Job$|^(JobSet|SparkApplication|AppWrapper|Workflow)$/;

/** The pod restarts for ever, and belongs to nothing that finishes and would then delete it. */
export function isService(pod: KubePod, { owners, workload }: Lineage): boolean {
  if ((pod.spec.restartPolicy ?? "Always") !== "Always" || (workload && !workload.service)) return false;
  const controllers = [controllerOf(pod), ...owners.map(({ parent }) => parent)];
  return !controllers.some((controller) => controller && FINISHES.test(controller.kind));
}
