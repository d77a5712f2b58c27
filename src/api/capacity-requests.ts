import { z } from "zod";
import { Namespace } from "../http/schemas.ts";
import { Duration, Shapes } from "../kube/shapes/schema.ts";
import { Instant } from "./schemas.ts";

// Every question is answered inside the scheduler's cycle, so its size is limited.
export const MOST_BODY_BYTES = 256 * 1024;

const job = {
  namespace: Namespace.describe("The job's namespace."),
  shapes: Shapes.describe("The gangs that would do, in order of preference."),
  timeLimit: Duration.optional().describe("For how long the job may run."),
};

export const InquiryBody = z.strictObject({
  ...job,
  priority: z
    .int32()
    .optional()
    .describe("The job's priority, in place of that of each shape's PriorityClass."),
  most: z.boolean().default(false).describe("Whether also to count how many such pods would start now."),
});

export const HoldBody = z.strictObject({
  ...job,
  ttl: Duration.describe("For how long the hold waits to be claimed."),
  startAt: Instant.optional().describe("When the hold begins, if not now."),
});

export const RenewalBody = z.strictObject({
  ttl: Duration.describe("For how long the hold is to last from now, or from its start if that is later."),
});

export const HoldPath = z.object({ id: z.string() });
