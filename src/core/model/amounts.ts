/** Exact integers by resource name: thousandths for `cpu`, whole units (bytes, devices, pods) for the rest. A share of a device is a binary fraction. */
export type Amounts = Readonly<Record<string, number>>;

export function sumAmounts(all: Iterable<Amounts>): Amounts {
  const sum: Record<string, number> = {};
  for (const amounts of all) {
    for (const resource in amounts)
      sum[resource] = (Object.hasOwn(sum, resource) ? sum[resource]! : 0) + amounts[resource]!;
  }
  return sum;
}

export function scaleAmounts(amounts: Amounts, times: number): Amounts {
  const scaled = { ...amounts };
  for (const resource in scaled) scaled[resource]! *= times;
  return scaled;
}

export function sameAmounts(a: Amounts, b: Amounts): boolean {
  const names = Object.keys(a);
  return names.length === Object.keys(b).length && names.every((name) => a[name] === b[name]);
}

/** Extended resources, such as GPUs, have a domain in their name. */
export function isDevice(resource: string): boolean {
  return resource.includes("/");
}

const CLASS_SUFFIX = ".deviceclass.resource.k8s.io/devices";

/** What the devices of a DeviceClass count as, unless it has an extended name. A ResourceQuota uses the same. */
export function resourceOfClass(className: string): string {
  return className + CLASS_SUFFIX;
}

export function classNamedBy(resource: string): string | undefined {
  return resource.endsWith(CLASS_SUFFIX) ? resource.slice(0, -CLASS_SUFFIX.length) : undefined;
}

/** Parts of a device are multiples of a power of two, so that they add up as exactly as whole numbers do. */
export function roundedPart(devices: number): number {
  return Math.floor(devices * 2 ** 20) / 2 ** 20;
}

/** What one of some pods has, if they are taken to be alike. It is rounded up, unless they have shares of devices. */
export function meanAmount(resource: string, total: number, pods: number): number {
  const mean = total / pods;
  // Whole GPUs can be fewer than the pods too, as a launcher has none.
  const shares = mean < 1 && (!Number.isInteger(total) || classNamedBy(resource) !== undefined);
  return shares ? roundedPart(mean) : Math.ceil(mean);
}

const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];

/** Writes an amount as a Kubernetes quantity. Only a share of a device is rounded. */
export function formatAmount(name: string, amount: number): string {
  const [resource = name] = name.split("@");
  if (resource === "cpu") return amount % 1000 === 0 ? `${amount / 1000}` : `${amount}m`;
  if (resource === "pods" || isDevice(resource) || amount === 0) return `${Math.round(amount * 1000) / 1000}`;
  const power = BINARY_SUFFIXES.findLastIndex((_, i) => amount % 1024 ** i === 0);
  return `${amount / 1024 ** power}${BINARY_SUFFIXES[power]}`;
}

/** The most of each resource in any of the lists. */
export function maxAmounts(all: readonly Amounts[]): Amounts {
  const most: Record<string, number> = {};
  for (const amounts of all) {
    for (const resource in amounts)
      most[resource] = Math.max(amounts[resource]!, Object.hasOwn(most, resource) ? most[resource]! : 0);
  }
  return most;
}
