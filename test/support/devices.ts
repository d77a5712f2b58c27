import type { ResourceV1ResourceClaim } from "@kubernetes/client-node";
import type { KubeDevice, KubeSlice } from "../../src/kube/devices/api.ts";

// Manifests for dynamic resource allocation. No driver is needed, since a slice is all that a scheduler sees of one.

const apiVersion = "resource.k8s.io/v1";

export const DRIVER = "gpu.example.com";
export const DEVICE_API = `/apis/${apiVersion}`;
export const RESOURCE_CLAIMS = `${DEVICE_API}/namespaces/default/resourceclaims`;

type Devices = NonNullable<ResourceV1ResourceClaim["spec"]["devices"]>;

export function cel(...expressions: string[]) {
  return expressions.map((expression) => ({ cel: { expression } }));
}

/** By default, of all of `DRIVER`'s devices. */
export function deviceClass(name = "gpu", spec: object = {}) {
  return {
    apiVersion,
    kind: "DeviceClass",
    metadata: { name },
    spec: { selectors: cel(`device.driver == "${DRIVER}"`), ...spec },
  };
}

/** `gpu-0`, `gpu-1` and so on. */
export function gpus(
  count: number,
  traitsOf: (index: number) => Partial<KubeDevice> = () => ({}),
): KubeDevice[] {
  return Array.from({ length: count }, (_, i) => ({ name: `gpu-${i}`, ...traitsOf(i) }));
}

/** A whole pool, named after its node, unless `spec` says otherwise. */
export function resourceSlice(
  node: string,
  devices: KubeDevice[],
  spec: Partial<KubeSlice["spec"]> = {},
  name = node,
) {
  const elsewhere = spec.allNodes || spec.nodeSelector || spec.perDeviceNodeSelection;
  const pool = { name: node, generation: 1, resourceSliceCount: 1 };
  return {
    apiVersion,
    kind: "ResourceSlice",
    metadata: { name },
    spec: { driver: DRIVER, pool, nodeName: elsewhere ? undefined : node, devices, ...spec },
  };
}

/** By default, for one device of the class `gpu`. */
export function request(exactly: object = {}, name = "gpu") {
  return { name, exactly: { deviceClassName: "gpu", ...exactly } };
}

export function resourceClaim(name: string, devices: Devices = { requests: [request()] }) {
  return { apiVersion, kind: "ResourceClaim", metadata: { name }, spec: { devices } };
}

export function claimTemplate(name: string, devices: Devices = { requests: [request()] }) {
  return { apiVersion, kind: "ResourceClaimTemplate", metadata: { name }, spec: { spec: { devices } } };
}

/** The part of a pod's spec that gives it a claim of its own from each template. */
export function fromTemplates(...names: string[]) {
  return { resourceClaims: names.map((name) => ({ name, resourceClaimTemplateName: name })) };
}

/** The same for claims that exist. */
export function sharing(...names: string[]) {
  return { resourceClaims: names.map((name) => ({ name, resourceClaimName: name })) };
}
