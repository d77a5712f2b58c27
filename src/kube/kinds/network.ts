import type { V1LabelSelector } from "@kubernetes/client-node";

export interface NetworkTopology {
  readonly mode?: string;
  readonly highestTierAllowed?: number;
  readonly highestTierName?: string;
}

interface SubGroupPolicy {
  readonly name?: string;
  readonly subGroupSize?: number;
  readonly minSubGroups?: number;
  readonly labelSelector?: V1LabelSelector;
  readonly matchLabelKeys?: readonly string[];
  readonly networkTopology?: NetworkTopology;
}

/** What Volcano's PodGroup says of where its pods go, or its Job of one task's. */
export interface Network {
  readonly networkTopology?: NetworkTopology;
  readonly subGroupPolicy?: readonly SubGroupPolicy[];
  readonly partitionPolicy?: { readonly partitionSize?: number; readonly networkTopology?: NetworkTopology };
}
