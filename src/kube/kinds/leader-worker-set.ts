import type { Kind, Resource, Template } from "./kind.ts";
import { podSet } from "./kind.ts";
import { scaleToNothing } from "./replicated.ts";
import { areSlicedAlike } from "./slice-names.ts";

export const LWS = "leaderworkerset.sigs.k8s.io";

type LeaderWorkerSet = Resource<{
  replicas?: number;
  startupPolicy?: string;
  leaderWorkerTemplate?: { size?: number; leaderTemplate?: Template; workerTemplate?: Template };
}>;

export const leaderWorkerSet: Kind<LeaderWorkerSet> = {
  plural: "leaderworkersets",
  service: true,
  // Each replica's workers are owned by its leader's pod.
  nameLabel: `${LWS}/name`,
  end: scaleToNothing,
  endedBy: "scale",
  describe({ metadata, spec = {} }) {
    const { size = 1, workerTemplate, leaderTemplate = workerTemplate } = spec.leaderWorkerTemplate ?? {};
    const exclusive = metadata.annotations?.[`${LWS}/exclusive-topology`] ? "placed" : undefined;
    const after = spec.startupPolicy === "LeaderReady" ? "ready" : exclusive;
    const leader = areSlicedAlike(leaderTemplate, workerTemplate) ? "leader" : undefined;
    return {
      podSets: [
        { ...podSet("leader", 1, leaderTemplate, { [`${LWS}/worker-index`]: "0" }), numbering: { leader } },
        {
          ...podSet("worker", size - 1, workerTemplate),
          late: after && { first: 0, after },
          numbering: { leader, first: leader ? 1 : 0, labelledFrom: 1 },
        },
      ],
      groupPerReplica: true,
      begun: true,
      outcome: spec.replicas === 0 ? "Deleted" : undefined,
    };
  },
};
