import { z } from "zod";
import { ProblemBody, Time } from "../http/schemas.ts";

// The replies about capacity, holds and the plan. The requests are in capacity-requests.ts.

const Quantity = z.string().describe("A Kubernetes quantity");

export const CapacityReport = z.object({
  resources: z
    .record(
      z.string(),
      z.object({
        total: Quantity.describe("What the nodes that Berth may use have. The other parts add up to it."),
        used: Quantity.describe("What pods have."),
        held: Quantity.describe("What holds keep."),
        reserved: Quantity.describe("What is idle, and promised to a waiting group or an advance hold."),
        unavailable: Quantity.describe("What is idle on nodes that are cordoned or not ready."),
        free: Quantity.describe("What is left."),
      }),
    )
    .describe("The parts of each resource, as Kubernetes quantities."),
});
export type CapacityReport = z.infer<typeof CapacityReport>;

export const Fit = z
  .object({
    name: z.string().describe("The shape's name."),
    fits: z.enum(["now", "later", "never"]).describe("When the shape would start."),
    estimatedStart: Time.optional().describe("When the shape should start, if that is later."),
    estimatedEarliest: Time.optional().describe(
      "The beginning of a range that holds four in five true starts",
    ),
    estimatedLatest: Time.optional().describe("The end of that range"),
    message: z.string().optional().describe("Why the shape does not fit now."),
    most: z
      .int()
      .optional()
      .describe("The most pods of the shape's one role that would start now, if the query asked for `most`."),
  })
  .meta({ title: "Fit" });
export type Fit = z.infer<typeof Fit>;

export const FitList = z.object({
  shapes: z.array(Fit).describe("An answer for each shape, in the order of the query."),
});
export type FitList = z.infer<typeof FitList>;

export const Hold = z
  .object({
    id: z.string().describe("The id by which pods claim the hold."),
    namespace: z.string().describe("The namespace whose pods may claim the hold."),
    shape: z
      .string()
      .describe("The name of the shape that is held. An automatic hold's is `later pods` or `minResources`"),
    state: z
      .enum(["scheduled", "held", "displaced"])
      .describe(
        "The hold is `scheduled` before its start, and `displaced` while it has lost its room and no other is free.",
      ),
    startAt: Time.describe("From when the hold can be claimed."),
    expiresAt: Time.describe("When the hold lapses."),
    timeLimit: z.string().nullable().describe("For how long its claimant may run, such as `1h30m`."),
    remaining: z.record(z.string(), Quantity).describe("What has not been claimed"),
    nodes: z.array(z.string()).describe("The nodes on which that room is."),
    claimedPods: z.int().describe("How many pods have drawn on the hold."),
    automatic: z
      .boolean()
      .describe("Whether Berth made the hold, to keep room for the pods that a group has yet to make."),
  })
  .meta({ title: "Hold" });
export type Hold = z.infer<typeof Hold>;

export const HoldList = z.object({ holds: z.array(Hold).describe("The holds.") });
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

const PlanOwner = z.tuple([
  z.string(),
  z.string(),
  z.enum(["group", "hold", "pod", "resourceclaim", "maintenance"]),
]);

const PlanBooking = z.tuple([
  z.enum(["allocation", "reservation", "standby", "hold", "maintenance"]),
  z.int().nullable(),
  z.int(),
  z.int(),
  z.int(),
  z.int().nullable(),
  z.boolean(),
]);

export const Plan = z.object({
  at: Time.describe("When the plan was read."),
  amounts: z
    .array(z.record(z.string(), z.number()))
    .describe("The amounts that nodes and bookings point to. Each is by resource, in cores, bytes or units."),
  owners: z
    .array(PlanOwner)
    .describe(
      "The owners that bookings point to. Each is `[namespace, name, kind]`. The kind is `group`, `hold`, `maintenance`, `pod` for another scheduler's pod, or `resourceclaim` for a claim that no pod uses.",
    ),
  runs: z
    .array(z.string().nullable())
    .describe("For each of `owners`, its id if it is a group, such as run:42"),
  nodes: z
    .array(
      z.object({
        name: z.string().describe("The node's name. A pool's is `pool/NAME`."),
        state: z.enum(["ready", "cordoned", "down", "excluded"]).describe("Whether Berth can use the node."),
        flavor: z.string().optional().describe("The node's flavor, if it has one."),
        capacity: z.int().describe("What the node has, as an index into `amounts`."),
        models: z
          .record(z.string(), z.string())
          .optional()
          .describe("By resource, the model of its devices, if a vendor's label gives it"),
        bookings: z
          .array(PlanBooking)
          .describe(
            "Each booking is `[kind, owner, pods, amounts, start, end, assumed]`. The kind is `allocation`, `reservation`, `standby`, `hold` or `maintenance`. `owner` is an index into `owners`, or null if you may not `list` that owner. `amounts` is an index into `amounts`, for all of its pods on this node. `start` and `end` are seconds after `at`, and `end` is null if the booking is permanent. `assumed` says that the end is a guess.",
          ),
      }),
    )
    .describe("The nodes and the pools."),
  attached: z
    .array(
      z.object({
        amounts: z.record(z.string(), z.number()).describe("How many there are, by resource."),
        nodes: z.array(z.string()).describe("The nodes that can use them."),
      }),
    )
    .describe(
      "The devices on the network. Each is in the capacity of all of its nodes, but exists only once.",
    ),
  classes: z
    .record(z.string(), z.string())
    .describe("For each DeviceClass that counts as an extended resource, that resource."),
});
export type Plan = z.infer<typeof Plan>;
