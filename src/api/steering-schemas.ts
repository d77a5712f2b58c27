import { z } from "zod";
import { Time } from "../http/schemas.ts";
import { parseSelector, SELECTOR_RULE } from "../kube/objects/selector-text.ts";
import { Duration } from "../kube/shapes/schema.ts";
import { Instant } from "./schemas.ts";

const LONGEST_SELECTOR = 4096;

const By = z.string().describe("The user who ordered it");

export const QueueStatus = z
  .object({
    shadow: z.boolean().describe("Whether this Berth only watches and plans."),
    suspended: z
      .object({ by: By, at: Time.describe("When the queue was suspended.") })
      .nullable()
      .describe("It is set while no waiting group may start."),
  })
  .meta({ title: "QueueStatus" });
export type QueueStatus = z.infer<typeof QueueStatus>;

export const ExtensionBody = z.strictObject({ by: Duration.describe("The time to add to the limit.") });

export const Extension = z.object({
  timeLimit: z.string().describe("The group's time limit, as it now is."),
  endsAt: Time.nullable().describe("When the last of the running pods will reach that limit."),
});

export const MaintenanceBody = z.strictObject({
  nodes: z
    .string()
    .max(LONGEST_SELECTOR)
    .transform(parseSelector)
    .refine((selector) => selector !== undefined, `must be ${SELECTOR_RULE}`)
    .describe("A label selector as kubectl takes it, of at most 4,096 characters."),
  from: Instant.optional().describe("When the maintenance begins, if not now."),
  for: Duration.describe("How long the maintenance lasts."),
});

export const Maintenance = z
  .object({
    id: z.string().describe("The maintenance's id."),
    nodes: z.string().describe("The label selector of its nodes."),
    from: Time.describe("When the maintenance begins."),
    until: Time.describe("When the maintenance ends."),
    by: By,
    at: Time.describe("When it was booked"),
    matchingNodes: z.int().describe("How many nodes the selector matches now."),
    podsInTheWay: z.int().describe("How many pods on those nodes are expected to outlast its start."),
  })
  .meta({ title: "Maintenance" });
export type Maintenance = z.infer<typeof Maintenance>;

export const MaintenanceList = z.object({
  maintenances: z.array(Maintenance).describe("The maintenances, the soonest first."),
});
export type MaintenanceList = z.infer<typeof MaintenanceList>;

export const MaintenancePath = z.object({ id: z.string() });
