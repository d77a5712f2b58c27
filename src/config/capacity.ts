import { z } from "zod";
import { MINUTE } from "../core/base/duration.ts";
import { DEFAULT_HOLD_LIMITS, type HoldLimits } from "../engine/ports/settings.ts";
import { Amounts } from "./amounts.ts";
import { Duration, Name } from "./values.ts";

export const Holds = z
  .strictObject({
    perNamespace: z
      .int()
      .min(0)
      .default(DEFAULT_HOLD_LIMITS.perNamespace)
      .describe("One namespace may have this many holds at once. With 0, it may have none."),
    longest: Duration.default(DEFAULT_HOLD_LIMITS.longestMs).describe(
      "A hold expires at most this long after its start, renewals included.",
    ),
    furthestStart: Duration.default(DEFAULT_HOLD_LIMITS.furthestMs).describe(
      "A hold may start at most this far in the future.",
    ),
    mostHeld: Amounts.default(DEFAULT_HOLD_LIMITS.mostHeld).describe(
      "One namespace's holds may keep at most this much together.",
    ),
  })
  .transform(
    ({ longest, furthestStart, ...rest }): HoldLimits => ({
      ...rest,
      longestMs: longest,
      furthestMs: furthestStart,
    }),
  );

const ProvisioningRequests = z.strictObject({
  className: Name.default("best-effort-atomic-scale-up.autoscaling.x-k8s.io").describe(
    "The `provisioningClassName` of each request.",
  ),
  parameters: z
    .record(Name, z.string("must be text; put it in quotes"))
    .default({})
    .describe("The `parameters` of each request."),
  mostAtOnce: z
    .int()
    .min(1)
    .default(20)
    .describe("This many gangs, from the front of the line, have a request at once."),
});

export const Autoscaling = z.strictObject({
  provisioningTime: Duration.default(5 * MINUTE).describe(
    "Berth expects an added node to take this long to come up.",
  ),
  provisioningRequests: ProvisioningRequests.optional().describe(
    "Set this, if only to `{}`, to ask for each gang's nodes in one ProvisioningRequest. A change takes a restart.",
  ),
});
