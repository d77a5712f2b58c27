import type { KubePod } from "../objects/wire.ts";
import type { Owner } from "../workloads/owners.ts";
import { controllerOf } from "../workloads/owners.ts";

/** Kinds that finish, going by their names, such as a PyTorchJob. */
const FINISHES = /Job$|^(JobSet|SparkApplication|AppWrapper|Workflow)$/;

/** The pod restarts for ever, and belongs to nothing that finishes and would then delete it. */
export function isService(pod: KubePod, owners: readonly Owner[]): boolean {
  if ((pod.spec.restartPolicy ?? "Always") !== "Always") return false;
  const controllers = [controllerOf(pod), ...owners.map(({ parent }) => parent)];
  return !controllers.some((controller) => controller && FINISHES.test(controller.kind));
}
