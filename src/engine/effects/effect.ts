import type { Pod } from "../../core/model/specs.ts";
import type {
  ClaimWrite,
  Cluster,
  ClusterPod,
  Coordination,
  EndCause,
  ResourceClaim,
  Workload,
} from "../ports/cluster.ts";
import type { Grant } from "../ports/outside.ts";

/** Something to do to the cluster, once the plan behind it is committed. */
export type Effect = PodEffect | WorkloadEffect;

export type WorkloadEffect =
  | { readonly type: "suspend" | "autostart"; readonly workload: Workload; readonly groupId: number }
  | { readonly type: "end"; readonly workload: Workload; readonly groupId: number; readonly cause: EndCause }
  | { readonly type: "resume"; readonly workload: Workload };

type PodEffect =
  | {
      readonly type: "bind";
      readonly pod: ClusterPod;
      readonly version: string;
      readonly node: string;
      readonly grants: readonly Grant[];
      readonly coordination: Coordination | undefined;
      readonly endsAt: number | undefined;
    }
  | { readonly type: "announce"; readonly pod: ClusterPod; readonly endsAt: number }
  | { readonly type: "notify"; readonly pod: ClusterPod; readonly killAt: number; readonly spared: boolean }
  | {
      readonly type: "claim";
      readonly pod: ClusterPod;
      readonly node: string;
      readonly volumes: ReadonlyMap<string, string | undefined>;
    }
  | {
      readonly type: "allocate";
      readonly pod: ClusterPod;
      readonly version: string;
      readonly node: string;
      readonly claims: readonly ClaimWrite[];
    }
  | {
      readonly type: "fence";
      readonly pod: ClusterPod;
      readonly claims: readonly ResourceClaim[];
      readonly version: string | undefined;
    }
  | {
      readonly type: "ungate" | "delete" | "forceDelete" | "spare" | "recount";
      readonly pod: ClusterPod;
    }
  | { readonly type: "evict"; readonly pod: Pod; readonly noticeMs?: number };

export interface EffectResult {
  readonly effect: Effect;
  readonly outcome: Awaited<ReturnType<Cluster["fence" | "allocate"]>>;
}

export function perform(cluster: Cluster, effect: Effect): Promise<EffectResult["outcome"]> {
  switch (effect.type) {
    case "bind":
      return cluster.bind(
        effect.pod,
        effect.version,
        effect.node,
        effect.grants,
        effect.coordination,
        effect.endsAt,
      );
    case "announce":
      return cluster.announce(effect.pod, effect.endsAt);
    case "notify":
      return cluster.notify(effect.pod, effect.killAt, effect.spared);
    case "claim":
      return cluster.claim(effect.pod, effect.node, effect.volumes);
    case "allocate":
      return cluster.allocate(effect.pod, effect.version, effect.node, effect.claims);
    case "fence":
      return cluster.fence(effect.pod, effect.claims, effect.version);
    case "end":
      return cluster.end(effect.workload, effect.cause);
    case "suspend":
      return cluster.suspend(effect.workload);
    case "autostart":
    case "resume":
      return cluster.resume(effect.workload);
    case "evict":
      return cluster.evict(effect.pod, effect.noticeMs);
    default:
      return cluster[effect.type](effect.pod);
  }
}
