import type { V1CSINode, V1VolumeAttachment } from "@kubernetes/client-node";
import type { NodeSpec } from "../../core/model/specs.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import type { KubeNode, Stored } from "../objects/wire.ts";
import { VOLUMES } from "./volume.ts";

export const CSI_NODES: Source<Stored<V1CSINode>, Pick<NodeSpec, "drivers" | "attachLimits">> = {
  path: "/apis/storage.k8s.io/v1/csinodes",
  keep({ spec }) {
    const drivers = spec.drivers ?? [];
    const limits = drivers.flatMap(({ name, allocatable }) =>
      allocatable?.count === undefined ? [] : [[name, allocatable.count] as const],
    );
    return {
      drivers: drivers.length > 0 ? drivers.map(({ name }) => name) : undefined,
      attachLimits: limits.length > 0 ? Object.fromEntries(limits) : undefined,
    };
  },
};

export const ATTACHMENTS: Source<Stored<V1VolumeAttachment>, { volume: string | undefined }> = {
  path: "/apis/storage.k8s.io/v1/volumeattachments",
  keep: ({ spec }) => ({ volume: spec.source.persistentVolumeName }),
  shelf: ({ spec }) => spec.nodeName,
};

export function nodeStorage(
  { metadata: { name } }: KubeNode,
  lookup: Lookup,
): Pick<NodeSpec, "drivers" | "attachLimits" | "attachments"> {
  const { drivers, attachLimits } = lookup.get(CSI_NODES, "", name) ?? {};
  if (!attachLimits) return { drivers };
  const attachments = lookup
    .all(ATTACHMENTS, name)
    .flatMap(({ volume }) => (volume ? (lookup.get(VOLUMES, "", volume)?.attachment ?? []) : []));
  return { drivers, attachLimits, attachments };
}
