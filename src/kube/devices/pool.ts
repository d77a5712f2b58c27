import { groupBy, largest } from "../../core/base/collections.ts";
import { type Amounts, sumAmounts } from "../../core/model/amounts.ts";
import type { Device } from "../../core/model/devices.ts";
import { derived, type Lookup } from "../cache/catalog.ts";
import { nodeChoice } from "../objects/selectors.ts";
import { blindnessTo, CLAIM_OBJECTS } from "./api.ts";
import { classesByResource, type DeviceClass, satisfiesAll } from "./classes.ts";
import { type Place, type Published, type Slice, unknownFieldFault } from "./slice.ts";
import { ruleTaints } from "./taint-rules.ts";

/** The newest generation of a driver's pool of devices. */
export interface DevicePool {
  /** By name. */
  readonly devices: ReadonlyMap<string, PoolDevice>;
  readonly counters: Amounts;
}

export interface PoolDevice extends Published {
  readonly device: Device;
}

/** By `driver/pool`. */
export const DEVICE_POOLS = derived<DevicePool>("device pools");

export function findDevice(id: string, lookup: Lookup): PoolDevice | undefined {
  const slash = id.lastIndexOf("/");
  return lookup.get(DEVICE_POOLS, "", id.slice(0, slash))?.devices.get(id.slice(slash + 1));
}

/** The same for places that are the same. */
export function keyOfPlace(place: Place | undefined): string {
  return place?.node ?? JSON.stringify(place ?? null);
}

export function readPool(id: string, all: readonly Slice[], lookup: Lookup): DevicePool {
  const newest = largest(all, ({ generation }) => generation);
  const slices = all.filter(({ generation }) => generation === newest);
  slices.sort((a, b) => (a.name < b.name ? -1 : 1));
  const published = slices.flatMap(({ devices }) => devices);
  const counters = sumAmounts(slices.map((slice) => slice.counters));
  // Without the claims, there is no telling which devices are free.
  const fault = blindnessTo([CLAIM_OBJECTS], lookup) ?? faultOf(id, slices, published, counters);
  const countersSpan = spansNodes(published);
  const classes = classesByResource(lookup);
  const taintsOf = ruleTaints(id, lookup);
  const complete = (some: Published): Device => {
    const { device, place, bindsToNode } = some;
    const attached = place?.node === undefined;
    const taints = [...(device.taints ?? []), ...taintsOf(some)];
    const reach = place?.selector ? [nodeChoice(place.selector)] : [];
    return {
      ...device,
      ...membershipOf(device, classes),
      taints: taints.length > 0 ? taints : undefined,
      reach: attached && !bindsToNode ? reach : undefined,
      pooled: attached || (countersSpan && device.counters !== undefined) || undefined,
      unusable: fault ?? device.unusable,
    };
  };
  return { counters, devices: new Map(published.map((it) => [it.name, { ...it, device: complete(it) }])) };
}

/** Why none of a pool's devices can be allocated, if that is so. */
function faultOf(
  id: string,
  slices: readonly Slice[],
  devices: readonly Published[],
  counters: Amounts,
): string | undefined {
  const unknown = slices.find((slice) => slice.unknown)?.unknown;
  if (unknown) return unknownFieldFault(unknown);
  // These name no pool, since there is mostly one for each node, and nodes are counted by what they lack.
  const whose = `some are in a pool of ${id.slice(0, id.indexOf("/"))}`;
  if (slices.some(({ count }) => count !== slices.length))
    return `${whose} whose ResourceSlices are incomplete`;
  if (hasRepeats(devices.map(({ name }) => name))) return `${whose} that lists a device twice`;
  if (hasRepeats(slices.flatMap(({ counterSets }) => counterSets)))
    return `${whose} that lists a counter set twice`;
  const drawn = devices.flatMap(({ device }) => Object.keys(device.counters ?? {}));
  return drawn.some((name) => counters[name] === undefined)
    ? `${whose} that lacks a counter which its devices consume`
    : undefined;
}

function hasRepeats(names: readonly string[]): boolean {
  return new Set(names).size < names.length;
}

/** Whether more than one node can draw on some counter. */
function spansNodes(devices: readonly Published[]): boolean {
  const draws = devices.flatMap(({ device, place }) =>
    Object.keys(device.counters ?? {}).map((counter) => ({ counter, node: place?.node })),
  );
  return [...groupBy(draws, ({ counter }) => counter).values()].some((all) =>
    all.some(({ node }) => node === undefined || node !== all[0].node),
  );
}

function membershipOf(
  device: Published["device"],
  all: ReadonlyMap<string, DeviceClass>,
): Pick<Device, "classes" | "errors"> {
  const classes: string[] = [];
  let errors: Device["errors"];
  for (const [resource, { selectors }] of all) {
    const answer = satisfiesAll(selectors, device);
    if (answer === true) classes.push(resource);
    else if (answer) errors = { ...errors, [resource]: answer.error };
  }
  return { classes, errors };
}
