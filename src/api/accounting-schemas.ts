import { z } from "zod";
import { OUTCOMES } from "../engine/ports/records.ts";
import { Namespace, Time } from "../http/schemas.ts";
import { GroupId, Instant, LONGEST_NAME, Nodes, Submitter } from "./schemas.ts";

// Who may have what, and who has had what.

export const LONGEST_PAGE = 1000;

const Quantities = z.record(z.string(), z.string());
const Span = z.string().nullable().describe("A duration, such as 1h30m");

export const Tenant = z.object({
  name: z.string(),
  namespaces: z.array(z.string()),
  listed: z
    .boolean()
    .describe("False for a namespace that the config leaves out, and so is a tenant by itself"),
  weight: z.number(),
  guaranteed: Quantities,
  limit: Quantities,
  inUse: Quantities.describe("What it has running or held, pools included"),
  share: z.number().describe("Its part of all tenants' weights, from 0 to 1"),
  usage: z.number().describe("Its part of all tenants' faded use, from 0 to 1"),
  defaultTimeLimit: Span,
  longestTimeLimit: Span,
});
export type Tenant = z.infer<typeof Tenant>;

export const TenantList = z.object({ tenants: z.array(Tenant) });
export type TenantList = z.infer<typeof TenantList>;

export const HistoryQuery = z.strictObject({
  namespace: Namespace.optional(),
  tenant: z
    .string()
    .max(LONGEST_NAME)
    .regex(/^[\w./-]+$/, "is not the name of a tenant")
    .optional(),
  since: Instant.optional().describe("Only groups that ended then or later"),
  until: Instant.optional().describe("Only groups that ended before then"),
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
  hours: z
    .record(z.string(), z.number())
    .describe("Of cores, devices and pools' units, by resource, over all its attempts"),
});
export type PastGroup = z.infer<typeof PastGroup>;

export const HistoryPage = z.object({
  groups: z.array(PastGroup).describe("The latest to end first"),
  continue: z.string().nullable().describe("Null on the last page"),
});
export type HistoryPage = z.infer<typeof HistoryPage>;
