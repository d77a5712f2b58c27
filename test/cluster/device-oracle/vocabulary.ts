import type { KubeDevice } from "../../../src/kube/devices/api.ts";
import { cel, DRIVER, deviceClass } from "../../support/devices.ts";

// The classes and selectors that pairs are made of. Each says in TypeScript too what it means, for the judge.

export const NIC_DRIVER = "nic.example.com";
export const NUMA = "example.com/numa";
export const MODEL = `${DRIVER}/model`;

/** Nothing if the selector has no answer for the device. */
type Meaning = (device: KubeDevice) => boolean | undefined;

const gpu = `device.attributes["${DRIVER}"]`;
const memory = `device.capacity["${DRIVER}"].memory`;

/** By class: its driver, and the values that its devices have for the attribute `type`. */
export const CLASS_TYPES: Record<string, { driver: string; types: string[] }> = {
  gpu: { driver: DRIVER, types: ["gpu"] },
  mig: { driver: DRIVER, types: ["mig"] },
  accelerator: { driver: DRIVER, types: ["gpu", "mig"] },
  nic: { driver: NIC_DRIVER, types: ["nic"] },
};

export const CLASSES = Object.entries(CLASS_TYPES).map(([name, { driver, types }]) =>
  deviceClass(name, {
    selectors: cel(
      `device.driver == "${driver}"`,
      `device.attributes["${driver}"].type in ${JSON.stringify(types)}`,
    ),
  }),
);

/** All quantities here are whole, and in `Gi` or `G`. */
export function amountOf(quantity: string | undefined): number {
  return Number.parseInt(quantity ?? "0", 10);
}

const minorOf = ({ attributes }: KubeDevice) => Number(attributes!.driverVersion!.version!.split(".")[1]);

export const COMMON_SELECTORS: Record<string, Meaning> = {
  'device.attributes["example.com"].?numa.orValue(0) == 0': ({ attributes }) => !attributes![NUMA]?.int,
  '"numa" in device.attributes["example.com"]': ({ attributes }) => NUMA in attributes!,
  "device.allowMultipleAllocations": (device) => Boolean(device.allowMultipleAllocations),
};

export const GPU_SELECTORS: Record<string, Meaning> = {
  ...COMMON_SELECTORS,
  [`${gpu}.model == "a100"`]: ({ attributes }) => attributes!.model!.string === "a100",
  [`${gpu}.model.matches("^[hb][0-9]+$")`]: ({ attributes }) => attributes!.model!.string !== "a100",
  [`cel.bind(g, ${gpu}, g.index % 2 == 0 || g.model.startsWith("h"))`]: ({ attributes }) =>
    attributes!.index!.int! % 2 === 0 || attributes!.model!.string === "h100",
  [`${gpu}.driverVersion.isGreaterThan(semver("1.9.0"))`]: (device) => minorOf(device) > 9,
  [`${gpu}.driverVersion.minor() <= 10`]: (device) => minorOf(device) <= 10,
  [`${memory}.compareTo(quantity("40Gi")) >= 0`]: ({ capacity }) => amountOf(capacity!.memory!.value) >= 40,
  [`${memory}.isLessThan(quantity("80G"))`]: ({ capacity }) => amountOf(capacity!.memory!.value) < 80,
  [`has(${gpu}.linked) && ${gpu}.linked`]: ({ attributes }) => Boolean(attributes!.linked?.bool),
  [`${gpu}.linked`]: ({ attributes }) => attributes!.linked?.bool,
};
