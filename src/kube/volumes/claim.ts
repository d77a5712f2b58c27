import type { V1PersistentVolumeClaim } from "@kubernetes/client-node";
import type { Selector } from "../../core/model/labels.ts";
import type { Source } from "../cache/catalog.ts";
import { parseMillis } from "../objects/quantity.ts";
import { labelSelector } from "../objects/selectors.ts";
import type { Stored } from "../objects/wire.ts";

export type KubeClaim = Stored<V1PersistentVolumeClaim>;

/** Asks a provisioner for a volume on that node. One that gives up removes it. */
export const SELECTED_NODE = "volume.kubernetes.io/selected-node";
/** Where it is set, it overrides `storageClassName`, on a claim or a volume. */
export const OLD_CLASS = "volume.beta.kubernetes.io/storage-class";

export type Claim = ClaimState & ClaimFields;

type ClaimState =
  | { readonly state: "bound"; readonly volume: string }
  /** A claim's author may name a volume before it is bound. */
  | { readonly state: "unbound" | "lost" | "terminating"; readonly volume: string | undefined };

interface ClaimFields {
  /** `namespace/name` */
  readonly key: string;
  readonly uid: string;
  readonly controllerUid: string | undefined;
  readonly selectedNode: string | undefined;
  readonly className: string;
  readonly attributesClass: string;
  readonly size: bigint;
  readonly volumeMode: string | undefined;
  readonly accessModes: readonly string[];
  /** Pods on several nodes can mount it. */
  readonly shareable: boolean;
  readonly selector: Selector;
}

export const CLAIMS: Source<KubeClaim, Claim> = { path: "/api/v1/persistentvolumeclaims", keep: readClaim };

export function readClaim(claim: KubeClaim): Claim {
  const { metadata, spec = {} } = claim;
  const { accessModes = [] } = spec;
  return {
    key: `${metadata.namespace}/${metadata.name}`,
    uid: metadata.uid,
    controllerUid: metadata.ownerReferences?.find(({ controller }) => controller)?.uid,
    ...stateOf(claim),
    selectedNode: metadata.annotations?.[SELECTED_NODE],
    className: metadata.annotations?.[OLD_CLASS] ?? spec.storageClassName ?? "",
    attributesClass: spec.volumeAttributesClassName ?? "",
    size: sizeOf(spec.resources?.requests?.storage),
    volumeMode: spec.volumeMode,
    accessModes,
    shareable: isShareable(accessModes),
    selector: labelSelector(spec.selector ?? {}),
  };
}

export function isShareable(accessModes: readonly string[]): boolean {
  return accessModes.includes("ReadWriteMany") || accessModes.includes("ReadOnlyMany");
}

/** In thousandths of a byte. */
export function sizeOf(quantity = "0"): bigint {
  return parseMillis(quantity) ?? 0n;
}

function stateOf({ metadata, spec, status }: KubeClaim): ClaimState {
  const volume = spec?.volumeName || undefined;
  if (metadata.deletionTimestamp) return { state: "terminating", volume };
  if (status?.phase === "Lost") return { state: "lost", volume };
  const completed = metadata.annotations?.["pv.kubernetes.io/bind-completed"] !== undefined;
  return volume && completed ? { state: "bound", volume } : { state: "unbound", volume };
}
