import { z } from "zod";
import { ProblemBody, Time } from "../http/schemas.ts";

// The replies about capacity, holds and the plan. The requests are in capacity-requests.ts.

const Quantity = z.string().describe("A Kubernetes quantity");

export const CapacityReport = z.object({
  resources: z.record(
    z.string(),
    z.object({
      total: Quantity.describe("On the nodes that Berth may use; the others add up to it"),
      used: Quantity,
      held: Quantity,
      reserved: Quantity.describe("Idle, and promised to a waiting group or an advance hold"),
      unavailable: Quantity.describe("Idle, on nodes that are cordoned or not ready"),
      free: Quantity,
    }),
  ),
});
export type CapacityReport = z.infer<typeof CapacityReport>;

export const Fit = z.object({
  name: z.string(),
  fits: z.enum(["now", "later", "never"]),
  estimatedStart: Time.optional(),
  estimatedEarliest: Time.optional().describe("The beginning of a range that holds four in five true starts"),
  estimatedLatest: Time.optional().describe("The end of that range"),
  message: z.string().optional().describe("Why it does not fit now"),
  most: z.int().optional().describe("If asked for: the most pods of its one role that would start now"),
});
export type Fit = z.infer<typeof Fit>;

export const FitList = z.object({ shapes: z.array(Fit).describe("In the order that they were asked") });
export type FitList = z.infer<typeof FitList>;

export const Hold = z.object({
  id: z.string(),
  namespace: z.string(),
  shape: z
    .string()
    .describe("The name of the shape that is held. An automatic hold's is `later pods` or `minResources`"),
  state: z
    .enum(["scheduled", "held", "displaced"])
    .describe("`scheduled` before its start; `displaced` while it has lost its room and no other is free"),
  startAt: Time,
  expiresAt: Time,
  timeLimit: z.string().nullable().describe("A duration, such as 1h30m"),
  remaining: z.record(z.string(), Quantity).describe("What has not been claimed"),
  nodes: z.array(z.string()),
  claimedPods: z.int(),
  automatic: z.boolean().describe("Berth made it, to keep room for the pods that a group has yet to make"),
});
export type Hold = z.infer<typeof Hold>;

export const HoldList = z.object({ holds: z.array(Hold) });
export type HoldList = z.infer<typeof HoldList>;

export const HoldRefusal = ProblemBody.extend({
  shapes: z.array(Fit).optional().describe("Why each shape was refused, if for lack of room"),
});

/** The data of a `hold` event. `hold` is null once it has been released, used up or has expired. */
export interface HoldChange {
  readonly id: string;
  readonly namespace: string;
  readonly hold: Hold | null;
}

// A plan can have 100,000 bookings, so they are tuples that point into tables.

const PlanOwner = z
  .tuple([z.string(), z.string(), z.enum(["group", "hold", "pod", "resourceclaim", "maintenance"])])
  .describe(
    "[namespace, name, what it is]; a `pod` is another scheduler's, no pod uses a `resourceclaim`, " +
      "and a `maintenance` has no namespace",
  );

const PlanBooking = z
  .tuple([
    z.enum(["allocation", "reservation", "standby", "hold", "maintenance"]),
    z.int().nullable(),
    z.int(),
    z.int(),
    z.int(),
    z.int().nullable(),
    z.boolean(),
  ])
  .describe(
    "[kind, owner, pods, amounts, start, end, assumed]. `owner` is an index into `owners`, or null if you " +
      "may not list it. `amounts` is an index into `amounts`, for all its pods on this node. `start` and " +
      "`end` are seconds after `at`, and `end` is null if it is permanent. `assumed`: the end is a guess",
  );

export const Plan = z.object({
  at: Time,
  amounts: z.array(z.record(z.string(), z.number())).describe("By resource, in cores, bytes or units"),
  owners: z.array(PlanOwner),
  runs: z
    .array(z.string().nullable())
    .describe("For each of `owners`, its id if it is a group, such as run:42"),
  nodes: z.array(
    z.object({
      name: z.string().describe("A pool's is pool/<name>"),
      state: z.enum(["ready", "cordoned", "down", "excluded"]),
      flavor: z.string().optional(),
      capacity: z.int().describe("An index into `amounts`"),
      models: z
        .record(z.string(), z.string())
        .optional()
        .describe("By resource, the model of its devices, if a vendor's label gives it"),
      bookings: z.array(PlanBooking),
    }),
  ),
  attached: z
    .array(z.object({ amounts: z.record(z.string(), z.number()), nodes: z.array(z.string()) }))
    .describe("Devices on the network. Each is in the capacity of all of those nodes, and exists once"),
  classes: z
    .record(z.string(), z.string())
    .describe("By name, the DeviceClasses that count as an extended resource"),
});
export type Plan = z.infer<typeof Plan>;
