import type { V1LimitRange, V1LimitRangeItem } from "@kubernetes/client-node";
import type { Source } from "../cache/catalog.ts";
import { parseMillis, readMillis } from "../objects/quantity.ts";
import type { Stored, Wire } from "../objects/wire.ts";
import type { StatedContainer } from "../pods/shape.ts";

type Quantities = Readonly<Record<string, string>>;

export interface LimitRange {
  readonly name: string;
  readonly container: Limits;
  readonly pod: Limits;
}

type Limits = Pick<Wire<V1LimitRangeItem>, "min" | "max" | "defaultRequest" | "maxLimitRequestRatio"> & {
  readonly default?: Quantities;
};

export const LIMIT_RANGES: Source<Stored<V1LimitRange>, LimitRange> = {
  path: "/api/v1/limitranges",
  dispensable: true,
  keep({ metadata, spec }) {
    const of = (kind: string): Limits => spec?.limits.find(({ type }) => type === kind) ?? {};
    return { name: metadata.name, container: of("Container"), pod: of("Pod") };
  },
  shelf: ({ metadata }) => metadata.namespace ?? "",
};

/** With what it leaves out filled in. Its limits stay unknown if they were. */
export function withDefaults(container: StatedContainer, ranges: readonly LimitRange[]): StatedContainer {
  const defaults = (field: "default" | "defaultRequest"): Quantities =>
    highest(ranges.map((range) => range.container[field] ?? {}));
  return {
    ...container,
    requests: { ...defaults("defaultRequest"), ...container.limits, ...container.requests },
    limits: container.limits && { ...defaults("default"), ...container.limits },
  };
}

/** Which of several LimitRanges gives a default is left to chance, so the highest is the one to count on. */
function highest(lists: readonly Quantities[]): Record<string, string> {
  const entries = lists.flatMap((list) => Object.entries(list));
  return Object.fromEntries(entries.sort(([, a], [, b]) => Number(millis(a) - millis(b))));
}

/** Why the API server would refuse a pod of these containers, once they have their defaults. */
export function breachOf(
  containers: readonly StatedContainer[],
  total: Quantities,
  ranges: readonly LimitRange[],
): string | undefined {
  const breaches = ranges.flatMap(({ name, container, pod }) =>
    [
      ...containers.flatMap((some) => breachesOfContainer(some, container)),
      ...outside("the pod's request", total, pod),
    ].map((breach) => `${breach}, by LimitRange ${name}`),
  );
  return breaches[0];
}

function breachesOfContainer({ requests, limits = {} }: StatedContainer, range: Limits): string[] {
  const overLimit = Object.entries(limits).flatMap(([resource, limit]) => {
    const request = requests[resource] ?? "0";
    const ratio = range.maxLimitRequestRatio?.[resource];
    const asked = `a container's request of ${request} ${resource}`;
    if (millis(request) > millis(limit)) return `${asked} is over its limit of ${limit}`;
    const tooFarUnder = ratio !== undefined && 1000n * millis(limit) > millis(ratio) * millis(request);
    return tooFarUnder ? `${asked} is less than 1/${ratio} of its limit` : [];
  });
  return [
    ...outside("a container's request", requests, range),
    ...outside("a container's limit", limits, range),
    ...overLimit,
  ];
}

function outside(subject: string, quantities: Quantities, { min, max }: Limits): string[] {
  const [least, most] = [readMillis(min), readMillis(max)];
  return Object.entries(quantities).flatMap(([resource, quantity]) => {
    const amount = millis(quantity);
    const stated = `${subject} of ${quantity} ${resource}`;
    if (amount < (least.get(resource) ?? amount))
      return `${stated} is under the minimum of ${min?.[resource]}`;
    return amount > (most.get(resource) ?? amount)
      ? `${stated} is over the maximum of ${max?.[resource]}`
      : [];
  });
}

function millis(quantity: string): bigint {
  return parseMillis(quantity) ?? 0n;
}
