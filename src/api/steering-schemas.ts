import { z } from "zod";
import { Time } from "../http/schemas.ts";
import { parseSelector, SELECTOR_RULE } from "../kube/objects/selector-text.ts";
import { Duration } from "../kube/shapes/schema.ts";
import { Instant } from "./schemas.ts";

const LONGEST_SELECTOR = 4096;

const By = z.string().describe("The user who ordered it");

export const QueueStatus = z.object({
  shadow: z.boolean().describe("This Berth only watches and plans"),
  suspended: z.object({ by: By, at: Time }).nullable().describe("Set while no waiting group may start"),
});
export type QueueStatus = z.infer<typeof QueueStatus>;

export const ExtensionBody = z.strictObject({ by: Duration.describe("How much longer, such as 1h") });

export const Extension = z.object({
  timeLimit: z.string().describe("The new limit"),
  endsAt: Time.nullable().describe("When the last of its running pods will now reach it"),
});

export const MaintenanceBody = z.strictObject({
  nodes: z
    .string()
    .max(LONGEST_SELECTOR)
    .transform(parseSelector)
    .refine((selector) => selector !== undefined, `must be ${SELECTOR_RULE}`)
    .describe("A label selector, as kubectl takes it"),
  from: Instant.optional().describe("If not now"),
  for: Duration,
});

export const Maintenance = z.object({
  id: z.string(),
  nodes: z.string().describe("A label selector"),
  from: Time,
  until: Time,
  by: By,
  at: Time.describe("When it was booked"),
  matchingNodes: z.int(),
  podsInTheWay: z.int().describe("Pods on those nodes that are expected to outlast its start"),
});
export type Maintenance = z.infer<typeof Maintenance>;

export const MaintenanceList = z.object({ maintenances: z.array(Maintenance).describe("The soonest first") });
export type MaintenanceList = z.infer<typeof MaintenanceList>;

export const MaintenancePath = z.object({ id: z.string() });
