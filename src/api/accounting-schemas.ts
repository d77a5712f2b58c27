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
  per: z.enum(PERIODS).describe("The budget's period."),
  hours: Hours.describe("The budget, in hours of cores, bytes or units."),
  used: Hours.describe("The hours that have been used in the present period."),
  left: Hours.describe(
    "The hours that new work can have, once running work and holds have had their time limits.",
  ),
  renewsAt: Time.describe("When the next period begins."),
});

export const TenantQuery = z
  .strictObject({
    namespace: Namespace.optional().describe("Lists only the tenant that this namespace belongs to."),
    period: z
      .enum(PERIODS)
      .optional()
      .describe("Counts `hours` over the present such period, in UTC. The default is `month`."),
    since: Instant.optional().describe("Counts `hours` from this time, in place of a period."),
    until: Instant.optional().describe("Counts `hours` up to this time, in place of a period."),
  })
  .refine(({ period, since, until }) => !period || (since ?? until) === undefined, {
    path: ["period"],
    error: "cannot be given with since or until",
  })
  .refine(({ since = -Infinity, until = Infinity }) => since < until, {
    path: ["since"],
    error: "must be before until",
  });

export const Tenant = z
  .object({
    name: z.string().describe("The tenant's name."),
    parent: z.string().nullable().describe("The tenant above it in the tree."),
    namespaces: z.array(z.string()).describe("The tenant's own namespaces."),
    listed: z
      .boolean()
      .describe(
        "It is false for a namespace that the config leaves out, and which is therefore a tenant by itself. With `since` or `until`, it is also false for a tenant that only history knows.",
      ),
    weight: z.number().describe("The tenant's weight, as in the config."),
    guaranteed: Quantities.describe("The tenant's guarantee, as in the config."),
    limit: Quantities.describe("The tenant's limit, as in the config."),
    inUse: Quantities.describe("What the tenant and those below it have running or held, pools included."),
    hours: Hours.describe(
      "The hours that the tenant and those below it have used of cores, devices, pools' units and whatever its budget names.",
    ),
    budget: Budget.nullable().describe("The tenant's budget in its present period."),
    share: z.number().describe("The tenant's part of the cluster by weight, level by level, from 0 to 1."),
    usage: z.number().describe("The tenant's part of all tenants' recent use, from 0 to 1."),
    defaultTimeLimit: Span.describe("The duration in the config, without what the tenant inherits."),
    longestTimeLimit: Span.describe("The duration in the config, without what the tenant inherits."),
    minRunTime: Span.describe("The duration in the config, without what the tenant inherits."),
  })
  .meta({ title: "Tenant" });
export type Tenant = z.infer<typeof Tenant>;

export const TenantList = z.object({
  tenants: z
    .array(Tenant)
    .describe(
      "The tenants, each after its parent. An amount under `RESOURCE@FLAVOR` is a part of that under `RESOURCE`, so leave it out of a sum.",
    ),
  since: Time.nullable().describe("From when `hours` are counted. It is null for all of history."),
  until: Time.describe("Until when `hours` are counted."),
  warnings: z
    .array(z.string())
    .describe("The likely mistakes in the config's tenants and flavors. It is empty with a `namespace`."),
});
export type TenantList = z.infer<typeof TenantList>;

export const HistoryQuery = z.strictObject({
  namespace: Namespace.optional().describe("Lists only the groups of this namespace."),
  tenant: z
    .string()
    .max(LONGEST_NAME)
    .regex(/^[\w./-]+$/, "is not the name of a tenant")
    .optional()
    .describe("Lists only the groups of this tenant, and of the tenants that are now below it."),
  search: SearchText,
  since: Instant.optional().describe("Lists only the groups that ended then or later."),
  until: Instant.optional().describe("Lists only the groups that ended before then."),
  by: z
    .enum(["end", "use"])
    .default("end")
    .describe(
      "With `use`, the times select the groups that used something between them, and `hours` has only that",
    ),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(LONGEST_PAGE)
    .default(LONGEST_PAGE)
    .describe("The most groups on a page."),
  continue: z
    .string()
    .regex(/^\d{1,14}-\d{1,15}$/, "must be as the last page gave it")
    .optional()
    .describe("The last page's `continue`. Send it with the same filters."),
});

export const PastGroup = z
  .object({
    id: GroupId,
    namespace: z.string().describe("The group's namespace."),
    name: z.string().describe("The group's name."),
    tenant: z.string().nullable().describe("The group's tenant."),
    submitter: Submitter,
    workloads: z.array(Workload).describe("The objects that made the group's pods."),
    tasks: TaskCounts.nullable().describe("How far an array got, or a gang that ran in waves"),
    nodes: Nodes,
    outcome: z.enum(OUTCOMES).describe("How the group ended."),
    attempts: z.int().describe("How many attempts the group had."),
    size: z.int().nullable().describe("How many pods the group needed in order to start."),
    priority: z.int().describe("The group's priority."),
    requests: Quantities.describe("The Kubernetes quantities that the gang requested."),
    timeLimit: Span.describe("The time limit, such as `1h30m`."),
    submittedAt: Time.describe("When the group joined the line, or else when it was first seen."),
    startedAt: Time.nullable().describe("When the last attempt started."),
    endedAt: Time.describe("When the group ended."),
    waitSeconds: z
      .number()
      .describe("How long the group waited for that start. One that never started waited until its end."),
    runSeconds: z.number().nullable().describe("How long the last attempt ran."),
    hours: Hours.describe(
      "The hours of cores, devices and pools' units, over all attempts. `RESOURCE@FLAVOR` is a part of `RESOURCE`.",
    ),
    daily: z
      .record(z.string(), Hours)
      .describe("All of the group's hours, by the date in UTC on which they were used."),
  })
  .meta({ title: "PastGroup" });
export type PastGroup = z.infer<typeof PastGroup>;

export const HistoryPage = z.object({
  groups: z.array(PastGroup).describe("The groups, the latest to end first."),
  continue: z.string().nullable().describe("What to send for the next page. It is null on the last."),
});
export type HistoryPage = z.infer<typeof HistoryPage>;
