import { z } from "zod";
import { MINUTE } from "../core/base/duration.ts";
import { DEFAULT_HOLD_LIMITS, type HoldLimits } from "../engine/ports/settings.ts";
import { Amounts } from "./amounts.ts";
import { Duration, Name } from "./values.ts";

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
