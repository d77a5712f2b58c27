import { z } from "zod";
import { Namespace } from "../http/schemas.ts";
import { Duration, Shapes } from "../kube/shapes/schema.ts";
import { Instant } from "./schemas.ts";

// Every question is answered inside the scheduler's cycle, so its size is limited.
export const MOST_BODY_BYTES = 256 * 1024;

const job = { namespace: Namespace, shapes: Shapes, timeLimit: Duration.optional() };

export const InquiryBody = z.strictObject({
  ...job,
  priority: z.int32().optional().describe("In place of that of each shape's priority class"),
  most: z.boolean().default(false).describe("Also count how many such pods would start now"),
});

export const HoldBody = z.strictObject({
  ...job,
  ttl: Duration.describe("For how long it waits to be claimed"),
  startAt: Instant.optional().describe("If not now"),
});

export const RenewalBody = z.strictObject({ ttl: Duration.describe("From now, or from its start if later") });

export const HoldPath = z.object({ id: z.string() });
