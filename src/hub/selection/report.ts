import { z } from "zod";
import { LONGEST_DURATION_MS, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { isQuantity, readTotals } from "../../kube/objects/quantity.ts";
import { MOST } from "../limits.ts";
import { ResourceUsage } from "../schemas.ts";

// The one key of a cluster's state that the hub reads for itself, `berth`. Every part is optional.
// Unknown keys are let through, so that an agent may be newer than its hub.

const Quantity = z
  .union([z.string(), z.number()], "must be a number or a Kubernetes quantity")
  .refine(
    (value) => (typeof value === "number" ? value >= 0 : isQuantity(value)),
    "must be a number or a Kubernetes quantity",
  );
const Quantities = z.record(z.string(), Quantity);
const Labels = z.record(z.string(), z.string());
const Seconds = z.number().max(LONGEST_DURATION_MS / SECOND);

const Booking = z.object({
  /** Which of the set's nodes, from 0. */
  node: z.int().min(0).default(0),
  requests: Quantities,
  /** From the time of the report. Without a start it runs now, and without an end for ever. */
  start: Seconds.optional(),
  end: Seconds.optional(),
});

export const NodeSet = z.object({
  count: z.int().min(0).default(1),
  capacity: Quantities,
  labels: Labels.default({}),
  /** A gang keeps to one. */
  flavor: z.string().min(1).optional(),
  taints: z
    .array(
      z.object({
        key: z.string(),
        value: z.string().default(""),
        effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
      }),
    )
    .default([]),
  /** Without them nothing is known of its plan, which is not the same as being idle. */
  bookings: z.array(Booking).optional(),
});

const Pool = z.object({
  name: z.string(),
  type: z.string(),
  /** Without one it is taken to be large enough. */
  total: z.int().min(0).optional(),
  attributes: Labels.default({}),
  bookings: z.array(Booking).default([]),
});

const Waiting = z.object({
  pods: z.int().min(1),
  requests: Quantities,
  seconds: Seconds.positive().optional(),
});

const Keys = z.object({
  kinds: z.array(z.string()).optional(),
  namespaces: z.array(z.string()).optional(),
  maxJobs: z.int().min(0).optional(),
  /** It answers when it is asked to give up a job that has not started. */
  withdraws: z.boolean().optional(),
  capacity: z.record(z.string(), ResourceUsage).optional(),
  nodes: z.array(NodeSet).optional(),
  /** By name, the DeviceClasses whose devices count as an extended resource. */
  classes: z.record(z.string(), z.string()).default({}),
  /** Label keys that the nodes have, and that were left out to keep the report small. */
  omittedLabels: z.array(z.string()).default([]),
  pools: z.array(Pool).default([]),
  /** In order, the jobs in line that have no booking yet. Their requests are for each pod. */
  waiting: z.array(Waiting).default([]),
});
export type Report = z.infer<typeof Keys>;
export type WrittenReport = z.input<typeof Keys>;

export const Report = Keys.superRefine(
  ({ nodes = [], pools, waiting }, context) => {
    const refuse = (message: string): void => context.addIssue({ code: "custom", message, path: ["nodes"] });
    const resources = new Set(pools.map(({ type }) => `berth.dev/${type}`));
    for (const { requests } of [
      ...[...nodes, ...pools].flatMap(({ bookings }) => bookings ?? []),
      ...waiting,
    ])
      for (const name in requests) resources.add(name);
    for (const { capacity } of nodes) for (const name in capacity) resources.add(name);

    if (nodes.reduce((sum, { count }) => sum + count, pools.length) > MOST.nodes)
      refuse(`there are more than ${MOST.nodes}`);
    if (resources.size > MOST.resources) refuse(`there are more than ${MOST.resources} kinds of resource`);
    if (flavorsIn(nodes).length > MOST.flavors) refuse(`there are more than ${MOST.flavors} flavors`);
    if (nodes.some(({ count, bookings }) => bookings?.some(({ node }) => node >= count)))
      refuse("a booking's node must be less than the count of its set");
  },
  { when: ({ issues }) => issues.length === 0 },
);

export function flavorsIn(nodes: readonly z.infer<typeof NodeSet>[]): string[] {
  return [...new Set(nodes.flatMap(({ flavor }) => flavor ?? []))];
}

export function amountsOf(quantities: z.infer<typeof Quantities>): Amounts {
  return readTotals(
    Object.fromEntries(Object.entries(quantities).map(([name, value]) => [name, `${value}`])),
  );
}

/** What an operator adds to an agent's reports. Here a misspelt key is a mistake, not a newer version. */
export const OwnKeys = z.looseObject(
  { berth: z.strictObject(Keys.pick({ maxJobs: true, nodes: true, withdraws: true }).shape).optional() },
  "must be a mapping of keys to values",
);
