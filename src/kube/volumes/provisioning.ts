import type { V1CSIDriver, V1CSIStorageCapacity, V1StorageClass } from "@kubernetes/client-node";
import { MATCH_NOTHING } from "../../core/model/labels.ts";
import type { NodeChoice, NodeTerm } from "../../core/model/node-terms.ts";
import type { OpenClaim, Store } from "../../core/model/specs.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import { labelSelector } from "../objects/selectors.ts";
import type { Stored } from "../objects/wire.ts";
import { type Claim, sizeOf } from "./claim.ts";

export interface StorageClass {
  /** Missing where all volumes are made by hand. */
  readonly provisioner: string | undefined;
  readonly waitsForPod: boolean;
  readonly allowed: readonly NodeChoice[];
}

export const CLASSES: Source<Stored<V1StorageClass>, StorageClass> = {
  path: "/apis/storage.k8s.io/v1/storageclasses",
  keep({ provisioner, volumeBindingMode, allowedTopologies = [] }) {
    const terms = allowedTopologies.map(({ matchLabelExpressions: parts }): NodeTerm => {
      const labels = parts?.map(({ key, values }) => ({ key, operator: "In" as const, values }));
      return { labels: labels ?? MATCH_NOTHING };
    });
    return {
      provisioner: provisioner === "kubernetes.io/no-provisioner" ? undefined : provisioner,
      waitsForPod: volumeBindingMode === "WaitForFirstConsumer",
      allowed: terms.length > 0 ? [terms] : [],
    };
  },
};

type KubeDriver = Stored<V1CSIDriver> & { spec: { preventPodSchedulingIfMissing?: boolean } };

interface Driver {
  readonly reportsCapacity: boolean;
  readonly attaches: boolean;
  /** Pods that use it go only to nodes on which it is registered. */
  readonly required: boolean;
}

export const DRIVERS: Source<KubeDriver, Driver> = {
  path: "/apis/storage.k8s.io/v1/csidrivers",
  keep: ({ spec }) => ({
    reportsCapacity: spec.storageCapacity ?? false,
    attaches: spec.attachRequired ?? true,
    required: spec.preventPodSchedulingIfMissing ?? false,
  }),
};

export const CAPACITIES: Source<Stored<V1CSIStorageCapacity>, { largest: bigint; store: Store }> = {
  path: "/apis/storage.k8s.io/v1/csistoragecapacities",
  keep: ({ metadata, maximumVolumeSize, capacity, nodeTopology }) => ({
    largest: sizeOf(maximumVolumeSize ?? capacity),
    store: {
      name: `${metadata.namespace}/${metadata.name}`,
      bytes: capacity === undefined ? Number.MAX_SAFE_INTEGER : bytesOf(sizeOf(capacity)),
      reach: [[{ labels: labelSelector(nodeTopology) }]],
    },
  }),
  shelf: ({ storageClassName }) => storageClassName,
};

/** Where a volume can be made for a claim, if anywhere. */
export function whereToProvision(
  { className, size, selectedNode }: Claim,
  { provisioner, allowed }: StorageClass,
  lookup: Lookup,
): Pick<OpenClaim, "provision" | "draws"> {
  if (!provisioner) return { provision: undefined };
  const choices = [...allowed];
  if (selectedNode !== undefined) {
    choices.push([{ labels: [], name: [{ key: "metadata.name", operator: "In", values: [selectedNode] }] }]);
  }
  if (!lookup.get(DRIVERS, "", provisioner)?.reportsCapacity) return { provision: choices };
  const stores = lookup
    .all(CAPACITIES, className)
    .flatMap(({ largest, store }) => (largest >= size ? store : []));
  const provision = [...choices, stores.flatMap(({ reach }) => reach.flat())];
  // A volume that is being made may have been taken from the capacity already.
  return selectedNode === undefined ? { provision, draws: { bytes: bytesOf(size), stores } } : { provision };
}

function bytesOf(size: bigint): number {
  return Number(size / 1000n);
}
