import { plural } from "../base/plural.ts";
import type { Demand } from "../match/demand.ts";
import type { Wait } from "../model/reasons.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** Names the stuck pods that have room which the demand could use, since somebody has to see to them. */
export function namingStuck(wait: Wait, { roles }: Demand, { stuck, empty }: Timeline): Wait {
  if (stuck.size === 0) return wait;
  const inTheWay = [...stuck].filter(
    ({ pod, node }) => pod.name !== "" && roles.some(({ role }) => empty.census(role).on(node) > 0),
  );
  const [first] = inTheWay;
  if (!first) return wait;
  const others = inTheWay.length > 1 ? `, like ${plural(inTheWay.length - 1, "other pod")}` : "";
  const { pod, node } = first;
  const name = `${pod.namespace}/${pod.name}`;
  // A claim that has outlived its pods is booked like a pod that takes none of the node's `pods`.
  const what =
    pod.role.requests.pods || !first.devices?.length
      ? `Pod ${name}`
      : `The allocation of ResourceClaim ${name}`;
  return {
    reason: wait.reason,
    moreNodesHelp: wait.moreNodesHelp,
    get message() {
      return `${wait.message} ${what} on ${node.name} should have gone, and is stuck${others}.`;
    },
  };
}
