import type { AnySource, Lookup } from "../kube/cache/catalog.ts";
import { ApiError, type KubeClient } from "../kube/client/client.ts";
import { type KubeDevice, type KubeDeviceClass, type KubeSlice, SLICE_OBJECTS } from "../kube/devices/api.ts";
import { DEVICE_CLASSES, lookupOfClasses } from "../kube/devices/classes.ts";
import { LOTS, lotsOf } from "../kube/devices/inventory.ts";
import { readPool } from "../kube/devices/pool.ts";
import { readSlice } from "../kube/devices/slice.ts";
import type { StandInNode } from "./stand-in-nodes.ts";

// A driver for dynamic resource allocation. A scheduler sees only its class and its slices, so that is all there is.

const DRIVER = "gpu.example.com";

const CLASS = {
  metadata: { name: DRIVER },
  spec: { selectors: [{ cel: { expression: `device.driver == "${DRIVER}"` } }] },
} as KubeDeviceClass;

/** Three on each of two PCIe roots. Only the second root has two large ones. */
export const STAND_IN_GPUS: readonly KubeDevice[] = [80, 40, 40, 80, 80, 40].map((gibibytes, i) => ({
  name: `gpu-${i}`,
  attributes: { "resource.kubernetes.io/pcieRoot": { string: `pci0000:0${Math.floor(i / 3)}` } },
  capacity: { memory: { value: `${gibibytes}Gi` } },
}));

/** False if the control plane is older than Kubernetes 1.34. */
export async function publishDevices(client: KubeClient, nodes: readonly StandInNode[]): Promise<boolean> {
  try {
    await client.post(DEVICE_CLASSES.path, CLASS);
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return false;
    throw error;
  }
  for (const slice of slicesOf(nodes)) await client.post(SLICE_OBJECTS.path, slice);
  return true;
}

/** What Berth would read from a cluster in which they have been published. */
export function devicesInMemory(nodes: readonly StandInNode[]): Lookup {
  const classes = lookupOfClasses([DEVICE_CLASSES.keep(CLASS)]);
  const lots = slicesOf(nodes)
    .map(readSlice)
    .flatMap((slice) => lotsOf(slice.pool, readPool(slice.pool, [slice], classes)));
  const all = (source: AnySource, shelf?: string): unknown[] =>
    source === LOTS ? lots.filter(({ node }) => node === shelf) : classes.all(source);
  return { ...classes, all } as Lookup;
}

function slicesOf(nodes: readonly StandInNode[]): KubeSlice[] {
  return nodes.flatMap(({ name, devices }) => {
    const pool = { name, generation: 1, resourceSliceCount: 1 };
    const spec = devices && { driver: DRIVER, nodeName: name, pool, devices: [...devices] };
    return spec ? ({ metadata: { name }, spec } as KubeSlice) : [];
  });
}
