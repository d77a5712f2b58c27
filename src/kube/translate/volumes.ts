import type { Lock, NodeChoice, NodeSpec, Volumes } from "../../core/model.ts";
import { type Wait, waitFor } from "../../core/reasons.ts";
import type { AnySource, Lookup } from "../catalog.ts";
import type { KubeNode, KubePod } from "./wire.ts";

export const VOLUME_SOURCES: readonly AnySource[] = [];

/** What a pod's volumes mean for its placement. */
export interface VolumeRules {
  readonly reach: readonly NodeChoice[];
  readonly disks: readonly Lock[];
  readonly volumes: Volumes | undefined;
  readonly obstacle: Wait | undefined;
}

export function volumeRules({ spec }: KubePod, _lookup: Lookup): VolumeRules {
  const claimed = spec.volumes?.find((volume) => volume.persistentVolumeClaim ?? volume.ephemeral);
  const obstacle =
    claimed && waitFor("Unsupported", `Berth cannot place the claim of volume ${claimed.name}.`);
  return { reach: [], disks: [], volumes: undefined, obstacle };
}

export function nodeStorage(
  _node: KubeNode,
  _lookup: Lookup,
): Pick<NodeSpec, "attachLimits" | "attachments"> {
  return {};
}
