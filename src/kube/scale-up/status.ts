import type { GroupView } from "../../engine/ports/view.ts";

/** From the best news to the worst. */
export const SCALE_UP_STATES = ["not-needed", "wanted", "in-progress", "refused", "failed"] as const;
export const SCALE_UP_SOURCES = ["cluster-autoscaler", "karpenter", "provisioning-request"] as const;

export type ScaleUpState = (typeof SCALE_UP_STATES)[number];

/** What an autoscaler has said. */
export interface ScaleUpReport {
  readonly state: ScaleUpState;
  readonly source: (typeof SCALE_UP_SOURCES)[number];
  readonly reason: string | undefined;
  readonly message: string | undefined;
  readonly since: number;
  readonly updatedAt: number;
}

/** The autoscalers' reports on the groups that want nodes. */
export interface ScaleUps {
  reportOn(groupId: number): ScaleUpReport | undefined;
  /** Tells of groups whose report has changed. Returns the way to unsubscribe. */
  subscribe(listener: (groups: readonly GroupView[]) => void): () => void;
}

export const NO_AUTOSCALER: ScaleUps = { reportOn: () => undefined, subscribe: () => () => {} };

/** Whether the cluster is growing for a group. Nothing unless it waits. */
export function scaleUpOf(
  { id, wait }: Pick<GroupView, "id"> & Partial<GroupView>,
  scaleUps: ScaleUps,
): (Partial<ScaleUpReport> & Pick<ScaleUpReport, "state">) | undefined {
  if (!wait) return undefined;
  return wait.moreNodesHelp ? (scaleUps.reportOn(id) ?? { state: "wanted" }) : { state: "not-needed" };
}
