import type { V1CSINode, V1VolumeAttachment } from "@kubernetes/client-node";
import type { NodeSpec } from "../../core/model/specs.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import type { KubeNode, Stored } from "../objects/wire.ts";
import { VOLUMES } from "./volume.ts";

export const ATTACH_LIMITS: Source<Stored<V1CSINode>, NodeSpec["attachLimits"]> = {
  path: "/apis/storage.k8s.io/v1/csinodes",
  keep({ spec }) {
    const limits = (spec.drivers ?? []).flatMap(({ name, allocatable }) =>
      allocatable?.count === undefined ? [] : [[name, allocatable.count] as const],
    );
    return limits.length > 0 ? Object.fromEntries(limits) : undefined;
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
): Pick<NodeSpec, "attachLimits" | "attachments"> {
  const attachLimits = lookup.get(ATTACH_LIMITS, "", name);
  if (!attachLimits) return {};
  const attachments = lookup
    .all(ATTACHMENTS, name)
    .flatMap(({ volume }) => (volume ? (lookup.get(VOLUMES, "", volume)?.attachment ?? []) : []));
  return { attachLimits, attachments };
}
