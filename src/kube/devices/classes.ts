import type { V1DeviceClassConfiguration, V1DeviceSelector } from "@kubernetes/client-node";
import { type Described, evaluateSelector } from "../../core/devices/selector.ts";
import { resourceOfClass } from "../../core/model/amounts.ts";
import { type AnySource, type Lookup, NOTHING_KNOWN, type Source } from "../cache/catalog.ts";
import { collection, type KubeDeviceClass } from "./api.ts";
import { CLASS_FIELDS, unknownField } from "./known-fields.ts";

export interface DeviceClass {
  readonly name: string;
  readonly createdAt: string;
  readonly extendedName: string | undefined;
  readonly selectors: readonly string[];
  readonly config: readonly V1DeviceClassConfiguration[];
  /** A field that Berth does not know. Such a class has no devices. */
  readonly unknown: string | undefined;
}

export const DEVICE_CLASSES: Source<KubeDeviceClass, DeviceClass> = {
  ...collection("deviceclasses"),
  keep: ({ metadata, spec = {} }) => ({
    name: metadata.name,
    createdAt: metadata.creationTimestamp ?? "",
    extendedName: spec.extendedResourceName,
    selectors: expressionsOf(spec.selectors),
    config: spec.config ?? [],
    unknown: unknownField(spec, CLASS_FIELDS),
  }),
};

/** A container can ask for any class by this and the class's name. */
export const CLASS_PREFIX = "deviceclass.resource.kubernetes.io/";

/** The resource that a class's devices count as. Of the classes with one extended name, only the newest goes by it. */
export function resourceOf(className: string, lookup: Lookup): string {
  const own = lookup.get(DEVICE_CLASSES, "", className);
  const isOutranked = ({ name, createdAt, extendedName }: DeviceClass): boolean =>
    lookup
      .all(DEVICE_CLASSES)
      .filter((other) => other.extendedName === extendedName)
      .some((other) => other.createdAt > createdAt || (other.createdAt === createdAt && other.name < name));
  return own?.extendedName && !isOutranked(own) ? own.extendedName : resourceOfClass(className);
}

/** By name, the classes whose devices count as an extended resource, and which that is. */
export function extendedNames(lookup: Lookup): Record<string, string> {
  const all = Array.from(classesByResource(lookup), ([resource, { name }]) => [name, resource] as const);
  return Object.fromEntries(all.filter(([name, resource]) => resource !== resourceOfClass(name)));
}

/** A cluster that has these classes, and nothing else. */
export function lookupOfClasses(classes: readonly DeviceClass[]): Lookup {
  const all = (source: AnySource): readonly DeviceClass[] => (source === DEVICE_CLASSES ? classes : []);
  const get = (source: AnySource, _namespace: string, name: string): unknown =>
    all(source).find((some) => some.name === name);
  return { ...NOTHING_KNOWN, all, get } as Lookup;
}

/** The classes that can have devices, by their resources' names, in a fixed order. */
export function classesByResource(lookup: Lookup): Map<string, DeviceClass> {
  const known = lookup.all(DEVICE_CLASSES).filter(({ unknown }) => !unknown);
  known.sort((a, b) => (a.name < b.name ? -1 : 1));
  return new Map(known.map((some) => [resourceOf(some.name, lookup), some]));
}

export function expressionsOf(selectors: readonly V1DeviceSelector[] = []): string[] {
  return selectors.flatMap(({ cel }) => cel?.expression ?? []);
}

/** The first answer that is not yes. */
export function satisfiesAll(
  selectors: readonly string[],
  device: Described,
): ReturnType<typeof evaluateSelector> {
  for (const expression of selectors) {
    const answer = evaluateSelector(expression, device);
    if (answer !== true) return answer;
  }
  return true;
}
