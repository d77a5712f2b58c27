/** Exact integers by resource name: thousandths for `cpu`, whole units (bytes, devices, pods) for the rest. A share of a device is a binary fraction. */
export type Amounts = Readonly<Record<string, number>>;

export function sumAmounts(all: Iterable<Amounts>): Amounts {
  const sum = new Map<string, number>();
  for (const amounts of all) {
    for (const resource in amounts) sum.set(resource, (sum.get(resource) ?? 0) + amounts[resource]!);
  }
  return Object.fromEntries(sum);
}

export function scaleAmounts(amounts: Amounts, times: number): Amounts {
  return Object.fromEntries(Object.entries(amounts).map(([resource, amount]) => [resource, amount * times]));
}

export function sameAmounts(a: Amounts, b: Amounts): boolean {
  const names = Object.keys(a);
  return names.length === Object.keys(b).length && names.every((name) => a[name] === b[name]);
}

/** Extended resources, such as GPUs, have a domain in their name. */
export function isDevice(resource: string): boolean {
  return resource.includes("/");
}

const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];

/** Writes an amount as a Kubernetes quantity. Only a share of a device is rounded. */
export function formatAmount(resource: string, amount: number): string {
  if (resource === "cpu") return amount % 1000 === 0 ? `${amount / 1000}` : `${amount}m`;
  if (resource === "pods" || isDevice(resource) || amount === 0) return `${Math.round(amount * 1000) / 1000}`;
  const power = BINARY_SUFFIXES.findLastIndex((_, i) => amount % 1024 ** i === 0);
  return `${amount / 1024 ** power}${BINARY_SUFFIXES[power]}`;
}

/** The most of each resource in any of the lists. */
export function maxAmounts(all: readonly Amounts[]): Amounts {
  const most = new Map<string, number>();
  for (const amounts of all)
    for (const [name, amount] of Object.entries(amounts))
      most.set(name, Math.max(amount, most.get(name) ?? 0));
  return Object.fromEntries(most);
}
