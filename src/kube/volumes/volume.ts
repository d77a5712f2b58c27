import type { V1PersistentVolume } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import type { NodeChoice } from "../../core/model/node-terms.ts";
import type { Attachment } from "../../core/model/specs.ts";
import type { Source } from "../cache/catalog.ts";
import type { Stored } from "../objects/wire.ts";
import { type Claim, OLD_CLASS, sizeOf } from "./claim.ts";
import { migratedAttachment } from "./in-tree.ts";
import { affinityOf, zonesOf } from "./reach.ts";

export type KubeVolume = Stored<V1PersistentVolume>;

export interface Volume {
  readonly name: string;
  readonly labels: Labels;
  readonly affinity: readonly NodeChoice[];
  readonly zones: readonly NodeChoice[];
  readonly attachment: Attachment | undefined;
  /** The claim that it is bound to or kept for. Without a UID, any claim of that name will do. */
  readonly keptFor: { readonly key: string; readonly uid: string | undefined } | undefined;
  readonly available: boolean;
  readonly terminating: boolean;
  readonly className: string;
  readonly attributesClass: string;
  readonly size: bigint;
  readonly volumeMode: string | undefined;
  readonly accessModes: readonly string[];
}

export const VOLUMES: Source<KubeVolume, Volume> = {
  path: "/api/v1/persistentvolumes",
  keep: readVolume,
  // Under its claim's key, or else its class. So an open claim hears nothing of other claims' volumes.
  shelf: (volume) => keptFor(volume)?.key ?? classOf(volume),
};

export function readVolume(volume: KubeVolume): Volume {
  const { metadata, spec = {}, status } = volume;
  const { name, labels = {} } = metadata;
  return {
    name,
    labels,
    affinity: affinityOf(volume),
    zones: zonesOf(labels),
    attachment: spec.csi ? { driver: spec.csi.driver, id: spec.csi.volumeHandle } : migratedAttachment(spec),
    keptFor: keptFor(volume),
    available: status?.phase === "Available",
    terminating: metadata.deletionTimestamp !== undefined,
    className: classOf(volume),
    attributesClass: spec.volumeAttributesClassName ?? "",
    size: sizeOf(spec.capacity?.storage),
    volumeMode: spec.volumeMode,
    accessModes: spec.accessModes ?? [],
  };
}

export function isKeptFor({ keptFor }: Volume, { key, uid }: Claim): boolean {
  return keptFor?.key === key && (keptFor.uid ?? uid) === uid;
}

function keptFor({ spec }: KubeVolume): Volume["keptFor"] {
  const reference = spec?.claimRef;
  return reference && { key: `${reference.namespace}/${reference.name}`, uid: reference.uid || undefined };
}

function classOf({ metadata, spec }: KubeVolume): string {
  return metadata.annotations?.[OLD_CLASS] ?? spec?.storageClassName ?? "";
}
