import { randomUUID } from "node:crypto";
import type {
  V1AllocationResult,
  V1DeviceAllocationConfiguration,
  V1DeviceRequestAllocationResult,
  V1NodeSelector,
  V1NodeSelectorRequirement,
} from "@kubernetes/client-node";
import { groupBy } from "../../core/base/collections.ts";
import { shortName } from "../../core/devices/share.ts";
import type { AllocatedDevice, ClaimAllocation } from "../../core/model/devices.ts";
import type { Lookup } from "../cache/catalog.ts";
import type { Wire } from "../objects/wire.ts";
import type { ClaimSpec } from "./api.ts";
import { type StatedRequest, statedRequests } from "./claim-spec.ts";
import { DEVICE_CLASSES } from "./classes.ts";
import { findDevice, type PoolDevice } from "./pool.ts";
import { quantityOf } from "./thousandths.ts";

interface Chosen {
  readonly allocated: AllocatedDevice;
  readonly request: StatedRequest;
  readonly published: PoolDevice;
}

/** A claim's `status.allocation`, or why those devices can no longer be given to it. */
export function allocationResult(
  spec: ClaimSpec,
  { devices }: Pick<ClaimAllocation, "devices">,
  node: string,
  lookup: Lookup,
): Wire<V1AllocationResult> | string {
  const requests = statedRequests(spec).flat();
  const chosen: Chosen[] = [];
  for (const allocated of devices) {
    const request = requests.find(({ name }) => name === allocated.request);
    const published = findDevice(allocated.id, lookup);
    if (!request) return `it has no request ${allocated.request}`;
    if (!published) return `device ${allocated.id} has gone`;
    chosen.push({ allocated, request, published });
  }
  const slow = chosen.some(({ published }) => published.device.slow);
  return {
    devices: { results: chosen.map(resultOf), config: configOf(spec, chosen, lookup) },
    nodeSelector: nodeSelectorOf(chosen, node),
    allocationTimestamp: slow ? new Date().toISOString() : undefined,
  };
}

function resultOf({ allocated, request, published }: Chosen): V1DeviceRequestAllocationResult {
  const { id, share, admin } = allocated;
  const { name, device, capacityNames = [], bindingConditions, bindingFailureConditions } = published;
  const consumed = capacityNames.map((key) => [key, quantityOf(share?.[shortName(key, device.driver)] ?? 0)]);
  return {
    request: request.name,
    driver: device.driver,
    pool: id.slice(device.driver.length + 1, -name.length - 1),
    device: name,
    adminAccess: admin,
    // Whoever evicts for a device's taint reads them here.
    tolerations: request.tolerations,
    bindingConditions,
    bindingFailureConditions,
    shareID: share && randomUUID(),
    consumedCapacity: share && Object.fromEntries(consumed),
  };
}

/** Drivers read their settings here, and let the later ones win. */
function configOf(
  spec: ClaimSpec,
  chosen: readonly Chosen[],
  lookup: Lookup,
): V1DeviceAllocationConfiguration[] {
  const served = [...new Set(chosen.map(({ request }) => request))];
  const byClass = groupBy(served, ({ deviceClassName }) => deviceClassName);
  const ofClasses = [...byClass].flatMap(([className, all]) => {
    const requests = byClass.size > 1 ? all.map(({ name }) => name) : undefined;
    const { config = [] } = lookup.get(DEVICE_CLASSES, "", className) ?? {};
    return config.map(({ opaque }) => ({ source: "FromClass", requests, opaque }));
  });
  const isServed = (wanted: string): boolean =>
    served.some(({ name }) => `${name}/`.startsWith(`${wanted}/`));
  const own = (spec.devices?.config ?? []).filter(
    ({ requests }) => !requests?.length || requests.some(isServed),
  );
  return [...ofClasses, ...own.map(({ requests, opaque }) => ({ source: "FromClaim", requests, opaque }))];
}

/** Nothing if every node can use the devices. A slice's selector has only one term. */
function nodeSelectorOf(chosen: readonly Chosen[], node: string): V1NodeSelector | undefined {
  if (chosen.some(({ published }) => !published.device.reach))
    return {
      nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] }],
    };
  const terms = chosen.flatMap(({ published }) => published.place?.selector?.nodeSelectorTerms ?? []);
  const merged = (part: "matchExpressions" | "matchFields"): V1NodeSelectorRequirement[] => [
    ...new Map(terms.flatMap((term) => term[part] ?? []).map((it) => [JSON.stringify(it), it])).values(),
  ];
  const term = { matchExpressions: merged("matchExpressions"), matchFields: merged("matchFields") };
  return terms.length > 0 ? { nodeSelectorTerms: [term] } : undefined;
}
