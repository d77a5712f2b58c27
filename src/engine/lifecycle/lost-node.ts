import { SECOND } from "../../core/base/duration.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import type { PlacedMember } from "../group/member.ts";
import type { Uses } from "../state/state.ts";

/** A node that is not ready for less than this has had a blip. Kubernetes has by then waited 40 s or more itself. */
export const BLIP_MS = 30 * SECOND;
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
 * its workload may wait for that.
 */
export function forcedAt(state: Parts, member: PlacedMember): number {
  return Math.max(member.pod.goneBy ?? Infinity, nodeLostAt(state, member));
}

/** Why the pod must not be removed by force, if it must not: its node may only be cut off, and still run it. */
export function objectionToForce({ timeline }: Parts, { pod, placement }: PlacedMember): string | undefined {
  if (!pod.unique || isSurelyOff(timeline.graph.find(placement.node)?.spec)) return undefined;
  const advice = `If the node is off, delete it or give it the taint ${OUT_OF_SERVICE}.`;
  return `Pod ${pod.name} may still run on ${placement.node}, which is not ready, so nothing can take its name or its volumes. ${advice}`;
}

function isSurelyOff(spec: NodeSpec | undefined): boolean {
  return !spec || (spec.down === true && spec.taints.some(({ key }) => key === OUT_OF_SERVICE));
}
