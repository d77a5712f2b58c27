import { z } from "zod";
import { MINUTE } from "../core/base/duration.ts";
import { type Amounts as Bounds, resourceOfClass } from "../core/model/amounts.ts";
import { DEFAULT_HOLD_LIMITS, type HoldLimits } from "../engine/ports/settings.ts";
import { CLASS_PREFIX } from "../kube/devices/classes.ts";
import {
  isQuantity,
  QUANTITY_RULE,
  RESOURCE_NAME,
  RESOURCE_RULE,
  readTotals,
} from "../kube/objects/quantity.ts";
import { Duration, Name } from "./values.ts";

export const Amounts = z
  .record(
    z.string().regex(RESOURCE_NAME, `is not ${RESOURCE_RULE}`),
    z.coerce.string().refine(isQuantity, `must be ${QUANTITY_RULE}`),
  )
  .transform((list) => renamed(readTotals(list), withOneSpelling));

/** Where two names come to mean one resource, the lower bound holds. */
export function renamed(bounds: Bounds, rename: (resource: string) => string): Bounds {
  const all = new Map<string, number>();
  for (const [resource, amount] of Object.entries(bounds)) {
    const name = rename(resource);
    all.set(name, Math.min(amount, all.get(name) ?? Infinity));
  }
  return Object.fromEntries(all);
}

function withOneSpelling(resource: string): string {
  return resource.startsWith(CLASS_PREFIX) ? resourceOfClass(resource.slice(CLASS_PREFIX.length)) : resource;
}

export const Holds = z
  .strictObject({
    perNamespace: z.int().min(0).default(DEFAULT_HOLD_LIMITS.perNamespace),
    longest: Duration.default(DEFAULT_HOLD_LIMITS.longestMs),
    furthestStart: Duration.default(DEFAULT_HOLD_LIMITS.furthestMs),
    mostHeld: Amounts.default(DEFAULT_HOLD_LIMITS.mostHeld),
  })
  .transform(
    ({ longest, furthestStart, ...rest }): HoldLimits => ({
      ...rest,
      longestMs: longest,
      furthestMs: furthestStart,
    }),
  );

const ProvisioningRequests = z.strictObject({
  className: Name.default("best-effort-atomic-scale-up.autoscaling.x-k8s.io"),
  parameters: z.record(Name, z.string("must be text; put it in quotes")).default({}),
  mostAtOnce: z.int().min(1).default(20),
});

export const Autoscaling = z.strictObject({
  provisioningTime: Duration.default(5 * MINUTE),
  provisioningRequests: ProvisioningRequests.optional(),
});
