import type { V1DeviceTaint, V1NodeSelector } from "@kubernetes/client-node";
import { shortName } from "../../core/devices/share.ts";
import { type Amounts, sumAmounts } from "../../core/model/amounts.ts";
import type { Attribute, Capacity, Device } from "../../core/model/devices.ts";
import type { Taint } from "../../core/model/taints.ts";
import type { Wire } from "../objects/wire.ts";
import type { KubeCapacity, KubeDevice, KubeSlice } from "./api.ts";
import { DEVICE_FIELDS, SLICE_FIELDS, unknownField } from "./known-fields.ts";
import { thousandths } from "./thousandths.ts";

/** A ResourceSlice, as far as it can be read without the rest of its pool. */
export interface Slice {
  readonly name: string;
  /** `driver/pool` */
  readonly pool: string;
  readonly generation: number;
  /** How many slices its pool has in this generation. */
  readonly count: number;
  readonly devices: readonly Published[];
  readonly counterSets: readonly string[];
  readonly counters: Amounts;
  readonly unknown: string | undefined;
}

/** A device as its driver has published it. */
export interface Published {
  readonly name: string;
  readonly device: Omit<Device, "classes">;
  /** Missing if the slice says that in a way that Berth does not know. */
  readonly place: Place | undefined;
  readonly bindsToNode: boolean | undefined;
  readonly bindingConditions: string[] | undefined;
  readonly bindingFailureConditions: string[] | undefined;
  /** As the slice spells them, which a share must too. */
  readonly capacityNames: readonly string[] | undefined;
}

/** One node by name, or those that a selector matches, or else all. */
export interface Place {
  readonly node?: string;
  readonly selector?: V1NodeSelector;
}

export function readSlice({ metadata, spec }: KubeSlice): Slice {
  const { driver, devices = [], sharedCounters = [], perDeviceNodeSelection } = spec;
  const pool = `${driver}/${spec.pool.name}`;
  const common = placeOf(spec);
  return {
    name: metadata.name,
    pool,
    generation: spec.pool.generation,
    count: spec.pool.resourceSliceCount,
    devices: devices.map((stated) => ({
      name: stated.name,
      device: deviceOf(stated, driver, pool),
      place: perDeviceNodeSelection ? placeOf(stated) : common,
      bindsToNode: stated.bindsToNode,
      bindingConditions: stated.bindingConditions,
      bindingFailureConditions: stated.bindingFailureConditions,
      capacityNames: stated.allowMultipleAllocations ? Object.keys(stated.capacity ?? {}) : undefined,
    })),
    counterSets: sharedCounters.map(({ name }) => name),
    counters: sumAmounts(sharedCounters.map(({ name, counters }) => countersOf(pool, name, counters))),
    unknown: unknownField(spec, SLICE_FIELDS),
  };
}

/** Completes "finds too few devices, as …". */
export function unknownFieldFault(field: string): string {
  return `some have the field ${field}, which Berth does not know`;
}

/** An effect that Berth does not know counts as `None`, as the API says that it must. */
export function deviceTaint({ key, value = "", effect }: Wire<V1DeviceTaint>): Taint[] {
  return effect === "NoSchedule" || effect === "NoExecute" ? [{ key, value, effect }] : [];
}

function placeOf({
  nodeName,
  nodeSelector,
  allNodes,
}: Pick<KubeDevice, "nodeName" | "nodeSelector" | "allNodes">): Place | undefined {
  if (nodeName) return { node: nodeName };
  return nodeSelector || allNodes ? { selector: nodeSelector } : undefined;
}

function deviceOf(stated: KubeDevice, driver: string, pool: string): Published["device"] {
  const attributes: Record<string, Attribute> = {};
  for (const [name, { int, bool, string, version }] of Object.entries(stated.attributes ?? {})) {
    const value = version === undefined ? (int ?? bool ?? string) : { version };
    if (value !== undefined) attributes[name.includes("/") ? name : `${driver}/${name}`] = value;
  }
  const capacities = Object.entries(stated.capacity ?? {});
  const draws = stated.consumesCounters?.map((draw) => countersOf(pool, draw.counterSet, draw.counters));
  const taints = stated.taints?.flatMap(deviceTaint);
  const unknown = unknownField(stated, DEVICE_FIELDS);
  return {
    id: `${pool}/${stated.name}`,
    driver,
    attributes,
    capacity: Object.fromEntries(capacities.map(([name, it]) => [shortName(name, driver), capacityOf(it)])),
    taints: taints?.length ? taints : undefined,
    shareable: stated.allowMultipleAllocations || undefined,
    counters: draws?.length ? sumAmounts(draws) : undefined,
    slow: stated.bindingConditions?.length ? true : undefined,
    unusable: unknown && unknownFieldFault(unknown),
  };
}

function capacityOf({ value, requestPolicy }: KubeCapacity): Capacity {
  if (!requestPolicy) return { value: thousandths(value) };
  const read = (quantity: string | undefined): number | undefined =>
    quantity ? thousandths(quantity) : undefined;
  const { validValues, validRange: range } = requestPolicy;
  return {
    value: thousandths(value),
    default: read(requestPolicy.default),
    values: validValues?.map(thousandths).sort((a, b) => a - b),
    range: range && { min: read(range.min) ?? 0, max: read(range.max), step: read(range.step) },
  };
}

/** The space keeps a counter's id apart from every device's. */
function countersOf(pool: string, set: string, counters: Record<string, { value: string }> = {}): Amounts {
  return Object.fromEntries(
    Object.entries(counters).map(([name, { value }]) => [`${pool} ${set}/${name}`, thousandths(value)]),
  );
}
