import { groupBy } from "../../core/base/collections.ts";
import { MOST_USERS } from "../../core/model/devices.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { PodSet } from "../group/pod-sets.ts";
import type { Gate } from "../group/request.ts";

/** No room is worth finding, or preempting for, if too many of the pods that must start share one claim. */
export function crowdedClaim({ due: { waiting, missing } }: { readonly due: PodSet }): Gate | undefined {
  if (missing <= MOST_USERS) return undefined;
  const keys = waiting.flatMap(({ pod }) => pod.role.claims?.flatMap(({ shared }) => shared ?? []) ?? []);
  for (const [key, { length }] of groupBy(keys, (key) => key)) {
    if (length <= MOST_USERS || waiting.length - length + MOST_USERS >= missing) continue;
    const message = `${length} of its pods share ResourceClaim ${key}, and Kubernetes allows ${MOST_USERS}.`;
    return waitFor("Unsupported", message);
  }
  return undefined;
}
