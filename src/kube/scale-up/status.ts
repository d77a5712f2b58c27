import type { GroupView } from "../../engine/ports/view.ts";

/** From the best news to the worst. */
export const SCALE_UP_STATES = ["not-needed", "wanted", "in-progress", "refused", "failed"] as const;
export const SCALE_UP_SOURCES = ["cluster-autoscaler", "karpenter", "provisioning-request"] as const;

export type ScaleUpState = (typeof SCALE_UP_STATES)[number];

/** What an autoscaler has said. */
export interface Word {
  readonly state: ScaleUpState;
  readonly source: (typeof SCALE_UP_SOURCES)[number];
  readonly reason: string | undefined;
  readonly message: string | undefined;
  readonly since: number;
  readonly updatedAt: number;
}

/** The autoscalers' word on the groups that want nodes. */
export interface ScaleUps {
  wordOn(groupId: number): Word | undefined;
  /** Tells of groups on which the word has changed. Returns the way to unsubscribe. */
  subscribe(listener: (groups: readonly GroupView[]) => void): () => void;
}

export const NO_AUTOSCALER: ScaleUps = { wordOn: () => undefined, subscribe: () => () => {} };

/** Whether the cluster is growing for a group. Nothing unless it waits. */
export function scaleUpOf(
  { id, wait }: Pick<GroupView, "id"> & Partial<GroupView>,
  scaleUps: ScaleUps,
): (Partial<Word> & Pick<Word, "state">) | undefined {
  if (!wait) return undefined;
  return wait.moreNodesHelp ? (scaleUps.wordOn(id) ?? { state: "wanted" }) : { state: "not-needed" };
}
