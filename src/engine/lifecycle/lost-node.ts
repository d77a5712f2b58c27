import { SECOND } from "../../core/base/duration.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import type { PlacedMember } from "../group/member.ts";
import type { Uses } from "../state/state.ts";

/** A node that is not ready for less than this has had a blip. Kubernetes has by then waited 40 s or more itself. */
const BLIP_MS = 30 * SECOND;
/** An administrator's word that the node is switched off. */
const OUT_OF_SERVICE = "node.kubernetes.io/out-of-service";

type Parts = Uses<"timeline">;

/** When a member's node counts as lost, unless it is ready by then. */
export function nodeLostAt({ timeline, now }: Parts, { placement }: PlacedMember): number {
  const spec = timeline.graph.find(placement.node)?.spec;
  if (isSurelyOff(spec)) return now;
  if (!spec?.down) return Infinity;
  placement.downSince ??= spec.downSince ?? now;
  return placement.downSince + BLIP_MS;
}

/**
 * When a pod that is being deleted is removed by force. No kubelet on a lost node will say that it has stopped, and
 * its workload may wait for that. But the node may only be cut off, and still run it.
 */
export function forcedAt(state: Parts, member: PlacedMember): number {
  const { pod, placement } = member;
  if (pod.unique && !isSurelyOff(state.timeline.graph.find(placement.node)?.spec)) return Infinity;
  return Math.max(pod.goneBy ?? Infinity, nodeLostAt(state, member));
}

function isSurelyOff(spec: NodeSpec | undefined): boolean {
  return !spec || (spec.down === true && spec.taints.some(({ key }) => key === OUT_OF_SERVICE));
}
