import type { V1alpha3DeviceTaintRule } from "@kubernetes/client-node";
import type { Taint } from "../../core/model/taints.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import type { Stored } from "../objects/wire.ts";
import { collection } from "./api.ts";
import { DEVICE_CLASSES, expressionsOf, satisfiesAll } from "./classes.ts";
import { deviceTaint, type Published } from "./slice.ts";

type KubeTaintRule = Stored<V1alpha3DeviceTaintRule>;

/** A DeviceTaintRule has moved from version to version, and a cluster may serve several of them. */
export const TAINT_RULES: readonly Source<KubeTaintRule, KubeTaintRule["spec"] & { name: string }>[] = [
  "v1",
  "v1beta2",
  "v1alpha3",
].map((version) => ({
  ...collection("devicetaintrules", version),
  keep: ({ metadata, spec }) => ({ ...spec, name: metadata.name }),
  shelf: ({ spec }) => spec.deviceSelector?.pool ?? "",
}));

/** Gives the taints that rules put on each device of one pool. @param pool `driver/pool` */
export function ruleTaints(pool: string, lookup: Lookup): (device: Published) => Taint[] {
  const shelves = ["", pool.slice(pool.indexOf("/") + 1)];
  const served = TAINT_RULES.flatMap((source) => shelves.flatMap((shelf) => lookup.all(source, shelf)));
  const rules = [...new Map(served.map((rule) => [rule.name, rule])).values()];
  rules.sort((a, b) => (a.name < b.name ? -1 : 1));
  return ({ name, device }) =>
    rules.flatMap(({ deviceSelector, taint }) => {
      if (!deviceSelector) return [];
      const { driver = device.driver, device: named = name, deviceClassName, selectors } = deviceSelector;
      const ofClass = deviceClassName ? lookup.get(DEVICE_CLASSES, "", deviceClassName)?.selectors : [];
      if (driver !== device.driver || named !== name || !ofClass) return [];
      return satisfiesAll([...ofClass, ...expressionsOf(selectors)], device) === true
        ? deviceTaint(taint)
        : [];
    });
}
