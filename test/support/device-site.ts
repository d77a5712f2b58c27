import type { ResourceV1ResourceClaim } from "@kubernetes/client-node";
import { afterEach } from "vitest";
import type { KubeDevice } from "../../src/kube/devices/api.ts";
import type { BerthOptions } from "./berth.ts";
import { DEVICE_API, DRIVER, RESOURCE_CLAIMS, resourceSlice } from "./devices.ts";
import { type Site, useLastingSite } from "./site.ts";
import { waitFor } from "./wait-for.ts";

const COLLECTIONS = [
  `${DEVICE_API}/resourceslices`,
  `${DEVICE_API}/deviceclasses`,
  `${DEVICE_API}/namespaces/default/resourceclaimtemplates`,
  "/apis/resource.k8s.io/v1alpha3/devicetaintrules",
];

/** A site with every feature of dynamic resource allocation, emptied of devices and claims too after each test. */
export function useDeviceSite(shared?: BerthOptions) {
  const site: Site = useLastingSite(shared, [], { allDeviceFeatures: true });
  let used = false;

  /** Those that are named `name` or `name-…`, as the claims that are made for a gang's pods are; by default, all. */
  async function claims(name?: string): Promise<ResourceV1ResourceClaim[]> {
    const { items } = await site.client.get<{ items: ResourceV1ResourceClaim[] }>(RESOURCE_CLAIMS);
    return items.filter(({ metadata }) => !name || `${metadata!.name}-`.startsWith(`${name}-`));
  }

  /** As `pool/device`, sorted. */
  async function devicesOf(name?: string): Promise<string[]> {
    const results = (await claims(name)).flatMap(({ status }) => status?.allocation?.devices?.results ?? []);
    return results.map(({ pool, device }) => `${pool}/${device}`).sort();
  }

  /** Adds `node-1`, `node-2` and so on, with no device plugin, and a slice for each that is given devices. */
  async function addNodes(...all: KubeDevice[][]): Promise<void> {
    used = true;
    await site.create(
      ...all.flatMap((some, i) => (some.length > 0 ? resourceSlice(`node-${i + 1}`, some) : [])),
    );
    await site.addNodes(all.length, { gpus: 0 });
  }

  /** Does what another scheduler would do to a claim, but reserves it for no pod. */
  async function allocateAsRival(claim: string, node: string, device: string): Promise<void> {
    const results = [{ request: "gpu", driver: DRIVER, pool: node, device }];
    const matchFields = [{ key: "metadata.name", operator: "In", values: [node] }];
    const allocation = { devices: { results }, nodeSelector: { nodeSelectorTerms: [{ matchFields }] } };
    await site.client.patch(`${RESOURCE_CLAIMS}/${claim}/status`, { status: { allocation } });
  }

  afterEach(async () => {
    if (!used) return;
    await site.empty();
    await Promise.all([...COLLECTIONS, RESOURCE_CLAIMS].map((path) => site.client.delete(path)));
    await waitFor("all claims to be gone", claims, { until: ({ length }) => length === 0 });
  });
  return { site, claims, devicesOf, addNodes, allocateAsRival };
}
