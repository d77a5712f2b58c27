import { z } from "zod";
import { PERIODS } from "../core/base/calendar.ts";
import { OUTCOMES } from "../engine/ports/records.ts";
import { Namespace, Time } from "../http/schemas.ts";
import {
  GroupId,
  Instant,
  LONGEST_NAME,
  Nodes,
  SearchText,
  Submitter,
  TaskCounts,
  Workload,
} from "./schemas.ts";

// Who may have what, and who has had what.

export const LONGEST_PAGE = 1000;

const Quantities = z.record(z.string(), z.string());
const Span = z.string().nullable().describe("A duration, such as 1h30m");
const Hours = z.record(z.string(), z.number());

const Budget = z.object({
  per: z.enum(PERIODS),
  hours: Hours.describe("Of cores, bytes or units"),
  used: Hours.describe("So far in the present period"),
  left: Hours.describe("For new work, once running work and holds have had their time limits"),
  renewsAt: Time,
});

export const TenantQuery = z
  .strictObject({
    namespace: Namespace.optional(),
    period: z
      .enum(PERIODS)
      .optional()
      .describe("`hours` are those of the present one, in UTC. The default is month"),
    since: Instant.optional().describe("In place of a period: `hours` are those that were used from then"),
    until: Instant.optional().describe("In place of a period: `hours` are those that were used before then"),
  })
  .refine(({ period, since, until }) => !period || (since ?? until) === undefined, {
    path: ["period"],
    error: "cannot be given with since or until",
  })
  .refine(({ since = -Infinity, until = Infinity }) => since < until, {
    path: ["since"],
    error: "must be before until",
  });

export const Tenant = z.object({
  name: z.string(),
  parent: z.string().nullable(),
  namespaces: z.array(z.string()),
  listed: z
    .boolean()
    .describe("False for a namespace that the config leaves out, and so is a tenant by itself"),
  weight: z.number(),
  guaranteed: Quantities,
  limit: Quantities,
  inUse: Quantities.describe("What it and those below it have running or held, pools included"),
  hours: Hours.describe("Of cores, devices, pools' units and what it has a budget of, with those below it"),
  budget: Budget.nullable(),
  share: z.number().describe("Its part of the cluster by weight, level by level, from 0 to 1"),
  usage: z.number().describe("Its part of all tenants' faded use, from 0 to 1"),
  defaultTimeLimit: Span,
  longestTimeLimit: Span,
  minRunTime: Span,
});
export type Tenant = z.infer<typeof Tenant>;

export const TenantList = z.object({
  tenants: z.array(Tenant).describe("Each after its parent. `RESOURCE@FLAVOR` is a part of `RESOURCE`"),
  since: Time.nullable().describe("From when `hours` are counted. Null for all of history"),
  until: Time,
  warnings: z
    .array(z.string())
    .describe("What is doubtful about tenants and flavors. Empty with a namespace"),
});
export type TenantList = z.infer<typeof TenantList>;

export const HistoryQuery = z.strictObject({
  namespace: Namespace.optional(),
  tenant: z
    .string()
    .max(LONGEST_NAME)
    .regex(/^[\w./-]+$/, "is not the name of a tenant")
    .optional()
    .describe("With the tenants that are now below it"),
  search: SearchText,
  since: Instant.optional().describe("Only groups that ended then or later"),
  until: Instant.optional().describe("Only groups that ended before then"),
  by: z
    .enum(["end", "use"])
    .default("end")
    .describe(
      "With `use`, the times select the groups that used something between them, and `hours` has only that",
    ),
  limit: z.coerce.number().int().min(1).max(LONGEST_PAGE).default(LONGEST_PAGE),
  continue: z
    .string()
    .regex(/^\d{1,14}-\d{1,15}$/, "must be as the last page gave it")
    .optional()
    .describe("From the last page, with the same filters"),
});

export const PastGroup = z.object({
  id: GroupId,
  namespace: z.string(),
  name: z.string(),
  tenant: z.string().nullable(),
  submitter: Submitter,
  workloads: z.array(Workload).describe("What made its pods"),
  tasks: TaskCounts.nullable().describe("How far an array got, or a gang that ran in waves"),
  nodes: Nodes,
  outcome: z.enum(OUTCOMES),
  attempts: z.int(),
  size: z.int().nullable(),
  priority: z.int(),
  requests: Quantities.describe("Summed over the gang"),
  timeLimit: Span,
  submittedAt: Time.describe("When it joined the line, or else when it was first seen"),
  startedAt: Time.nullable().describe("Of its last attempt"),
  endedAt: Time,
  waitSeconds: z.number().describe("Until that start, or else until its end"),
  runSeconds: z.number().nullable(),
  hours: Hours.describe(
    "Of cores, devices and pools' units, over all its attempts. `RESOURCE@FLAVOR` is a part of `RESOURCE`",
  ),
  daily: z.record(z.string(), Hours).describe("All of its hours, by the date in UTC on which they were used"),
});
export type PastGroup = z.infer<typeof PastGroup>;

export const HistoryPage = z.object({
  groups: z.array(PastGroup).describe("The latest to end first"),
  continue: z.string().nullable().describe("Null on the last page"),
});
export type HistoryPage = z.infer<typeof HistoryPage>;
