import type { CapacityReport } from "../../src/api/capacity-schemas.ts";
import { classNamedBy, isDevice } from "../../src/core/model/amounts.ts";
import { splitFlavor } from "../../src/core/model/flavors.ts";
import { parseMillis } from "../../src/kube/objects/quantity.ts";
import { count } from "./format.ts";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const POOL_PREFIX = "berth.dev/";
const LABELS = new Map([
  ["cpu", "CPU"],
  ["memory", "Memory"],
  ["nvidia.com/gpu", "GPU"],
]);

/** In cores, bytes or units. */
export function fromQuantity(quantity: string): number {
  return Number(parseMillis(quantity) ?? 0n) / 1000;
}

function isPoolType(resource: string): boolean {
  return resource.startsWith(POOL_PREFIX);
}

/** Such as `amd.com/gpu`, or the devices of the class `gpu.nvidia.com`. */
export function isGpu(resource: string): boolean {
  return !isPoolType(resource) && /\/gpu$|^gpu\..*\//.test(resource);
}

export function resourceLabel(name: string): string {
  const [resource, flavor] = splitFlavor(name);
  if (flavor !== undefined) return `${resourceLabel(resource)}\u00a0on\u00a0${flavor}`;
  if (isPoolType(resource)) return resource.slice(POOL_PREFIX.length);
  return LABELS.get(resource) ?? classNamedBy(resource) ?? resource;
}

/** Rounded for reading. */
export function amountText(resource: string, amount: number): string {
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(splitFlavor(resource)[0]) || amount === 0)
    return count(amount);
  const power = Math.max(
    0,
    BYTE_UNITS.findLastIndex((_, i) => amount >= 1024 ** i),
  );
  return `${count(Number((amount / 1024 ** power).toPrecision(4)))}\u00a0${BYTE_UNITS[power]}`;
}

/** Devices first, as they are what runs out. The count of pods is left out. */
export function byInterest(resources: Iterable<string>): string[] {
  const rank = (name: string): number => {
    const [resource] = splitFlavor(name);
    if (isPoolType(resource)) return 5;
    if (isDevice(resource)) return isGpu(resource) ? 0 : 3;
    return ["cpu", "memory"].indexOf(resource) + 1 || 4;
  };
  return [...resources].filter((it) => it !== "pods").sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}

/** Takes Kubernetes quantities or plain numbers, and gives `8 GPU · 4 CPU · 16 GiB`. */
export function amountsText(
  amounts: Readonly<Record<string, number | string>>,
  zeros?: "with zeros",
): string {
  const texts = byInterest(Object.keys(amounts)).flatMap((resource) => {
    const given = amounts[resource]!;
    const amount = typeof given === "string" ? fromQuantity(given) : given;
    if (amount === 0 && !zeros) return [];
    const text = amountText(resource, amount);
    return resource === "memory" ? text : `${text}\u00a0${resourceLabel(resource)}`;
  });
  return texts.join(" · ");
}

/** Nodes list every size of huge page, even with none of it. */
export function offeredIn(resources: CapacityReport["resources"]): string[] {
  return byInterest(Object.keys(resources)).filter((name) => fromQuantity(resources[name]!.total) > 0);
}
