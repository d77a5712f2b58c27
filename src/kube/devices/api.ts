import type {
  ResourceV1ResourceClaim,
  V1CapacityRequestPolicyRange,
  V1Device,
  V1DeviceClass,
  V1ResourceClaimSpec,
  V1ResourceClaimTemplate,
  V1ResourceSliceSpec,
} from "@kubernetes/client-node";
import { type Collection, LACKS, type Lookup } from "../cache/catalog.ts";
import type { Metadata, Stored, Wire } from "../objects/wire.ts";

const DEVICE_GROUP = "/apis/resource.k8s.io";

/** A cluster may not serve it, and a site that uses no claims need not let Berth read it. */
export function collection(plural: string, version = "v1"): Collection {
  return { path: `${DEVICE_GROUP}/${version}/${plural}`, optional: true, dispensable: true };
}

export const SLICE_OBJECTS = collection("resourceslices");
export const CLAIM_OBJECTS = collection("resourceclaims");

export function claimsPath(namespace: string): string {
  return `${DEVICE_GROUP}/v1/namespaces/${namespace}/resourceclaims`;
}

/** Why Berth cannot see one of these collections, if it cannot. */
export function blindnessTo(collections: readonly Collection[], lookup: Lookup): string | undefined {
  for (const { path } of collections) {
    const lack = lookup.get(LACKS, "", path);
    if (lack === "absent") return "the cluster does not serve resource.k8s.io/v1";
    if (lack) return `Berth has no right to read ${path.slice(path.lastIndexOf("/") + 1)}`;
  }
  return undefined;
}

export type ClaimSpec = Wire<V1ResourceClaimSpec>;
export type KubeResourceClaim = Stored<ResourceV1ResourceClaim> & { metadata: { namespace: string } };
export type KubeClaimTemplate = Stored<V1ResourceClaimTemplate>;
export type KubeDeviceClass = Stored<V1DeviceClass>;

export interface KubeSlice {
  metadata: Metadata;
  spec: Omit<Wire<V1ResourceSliceSpec>, "devices"> & { devices?: KubeDevice[] };
}

/** The client library renames `int` and `default`. */
export interface KubeDevice extends Omit<Wire<V1Device>, "attributes" | "capacity"> {
  attributes?: Record<string, { int?: number; bool?: boolean; string?: string; version?: string }>;
  capacity?: Record<string, KubeCapacity>;
}

export interface KubeCapacity {
  value: string;
  requestPolicy?: {
    default?: string;
    validValues?: string[];
    validRange?: Wire<V1CapacityRequestPolicyRange>;
  };
}

export interface ClaimAddress {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
}
