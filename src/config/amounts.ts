import { z } from "zod";
import { type Amounts as Bounds, resourceOfClass } from "../core/model/amounts.ts";
import { onFlavor, splitFlavor } from "../core/model/flavors.ts";
import { CLASS_PREFIX } from "../kube/devices/classes.ts";
import {
  isQuantity,
  parseMillis,
  QUANTITY_RULE,
  RESOURCE_NAME,
  RESOURCE_RULE,
  readTotals,
} from "../kube/objects/quantity.ts";

const Quantity = z.coerce.string().refine(isQuantity, `must be ${QUANTITY_RULE}`);

/** As a quantity, `30m` would be 0.03 hours. */
const HourCount = z.coerce
  .string()
  .refine(
    (text) => isQuantity(text) && !text.endsWith("m"),
    "must be a number of hours, such as 5000 or 0.5, or 1000Gi for memory",
  );

/** By resource, or by `RESOURCE@FLAVOR`. */
export const Amounts = boundsOf(
  Quantity,
  (resource, text) => readTotals({ [resource]: text })[resource] ?? 0,
).meta({ title: "amounts" });

/** Amounts times hours. A month of a large cluster's memory is past the most that an amount can be. */
export const Hours = boundsOf(
  HourCount,
  (resource, text) => Number(parseMillis(text) ?? 0n) / (resource === "cpu" ? 1 : 1000),
).meta({ title: "amounts" });

function boundsOf(figure: z.ZodType<string>, read: (resource: string, quantity: string) => number) {
  return z
    .record(
      z.string().refine((name) => RESOURCE_NAME.test(splitFlavor(name)[0]), `is not ${RESOURCE_RULE}`),
      figure,
      {
        error: ({ code }) =>
          code === "invalid_type" ? "must be by resource, such as { nvidia.com/gpu: 8 }" : undefined,
      },
    )
    .transform((list) => {
      const amounts = Object.entries(list).map(([name, text]) => [name, read(splitFlavor(name)[0], text)]);
      return renamed(Object.fromEntries(amounts.sort()), withOneSpelling);
    });
}

/** Each keeps its flavor. Where two names come to mean one resource, the lower bound holds. */
export function renamed(bounds: Bounds, rename: (resource: string) => string): Bounds {
  const all = new Map<string, number>();
  for (const [written, amount] of Object.entries(bounds)) {
    const [resource, flavor] = splitFlavor(written);
    const name = flavor === undefined ? rename(resource) : onFlavor(rename(resource), flavor);
    all.set(name, Math.min(amount, all.get(name) ?? Infinity));
  }
  return Object.fromEntries(all);
}

function withOneSpelling(resource: string): string {
  return resource.startsWith(CLASS_PREFIX) ? resourceOfClass(resource.slice(CLASS_PREFIX.length)) : resource;
}
