import type { Pod } from "../../core/model/specs.ts";
import type { Cluster, ClusterPod, Coordination } from "../ports/cluster.ts";
import type { Grant } from "../ports/outside.ts";

/** Something to do to a pod, once the plan behind it is committed. */
export type Effect =
  | {
      readonly type: "bind";
      readonly pod: ClusterPod;
      readonly version: string;
      readonly node: string;
      readonly grants: readonly Grant[];
      readonly coordination: Coordination | undefined;
    }
  | {
      readonly type: "claim";
      readonly pod: ClusterPod;
      readonly node: string;
      readonly volumes: ReadonlyMap<string, string | undefined>;
    }
  | { readonly type: "ungate" | "fence" | "evict" | "delete"; readonly pod: ClusterPod }
  | { readonly type: "evict"; readonly pod: Pod };

export interface EffectResult {
  readonly effect: Effect;
  readonly outcome: Awaited<ReturnType<Cluster["fence"]>>;
}

export function perform(cluster: Cluster, effect: Effect): Promise<EffectResult["outcome"]> {
  switch (effect.type) {
    case "bind":
      return cluster.bind(effect.pod, effect.version, effect.node, effect.grants, effect.coordination);
    case "claim":
      return cluster.claim(effect.pod, effect.node, effect.volumes);
    case "ungate":
      return cluster.ungate(effect.pod);
    case "fence":
      return cluster.fence(effect.pod);
    case "evict":
      return cluster.evict(effect.pod);
    case "delete":
      return cluster.delete(effect.pod);
  }
}
