import { z } from "zod";

// The hub's replies. The requests are in requests.ts.

const Time = z.iso.datetime();
const Document = z.record(z.string(), z.unknown());

/** The parts are those of `berth capacity`. A cluster may report only its total and what is free. */
export const ResourceUsage = z.object({
  total: z.number(),
  used: z.number().optional(),
  held: z.number().optional(),
  reserved: z.number().optional(),
  unavailable: z.number().optional(),
  free: z.number(),
});

export const Cluster = z.object({
  name: z.string(),
  status: z
    .enum(["ready", "quiet", "revoked"])
    .describe("Only a ready cluster is given jobs. A quiet one has not reported lately, or ever"),
  registeredAt: Time,
  reportedAt: Time.nullable(),
  ageSeconds: z.number().nullable().describe("Of its state"),
  assigned: z.int().describe("Its unfinished jobs from this hub"),
  unreported: z.int().describe("Of those, how many its state cannot show yet"),
  summary: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
    .describe("The first short, plain values at the top of its state, such as a price"),
  capacity: z
    .record(z.string(), ResourceUsage)
    .nullable()
    .describe("By resource, in cores, bytes or units, if it reports them"),
  problem: z.string().nullable().describe("Why the `berth` key of its state cannot be read"),
});
export type Cluster = z.infer<typeof Cluster>;

export const ClusterList = z.object({ clusters: z.array(Cluster).describe("By name") });
export type ClusterList = z.infer<typeof ClusterList>;

export const ClusterDetail = Cluster.extend({ state: Document.nullable() });
export type ClusterDetail = z.infer<typeof ClusterDetail>;

export const Credential = z.object({ name: z.string(), secret: z.string().describe("Shown only this once") });
export type Credential = z.infer<typeof Credential>;

export const TokenList = z.object({
  tokens: z.array(z.object({ name: z.string(), namespaces: z.array(z.string()), createdAt: Time })),
});

export const Verdict = z.object({
  cluster: z.string(),
  outcome: z
    .enum(["won", "outranked", "filtered", "error", "unfit", "unavailable"])
    .describe(
      "`unavailable`: quiet, revoked, full or lately tried. `unfit`: it could never run the job. " +
        "`filtered`, `error`: an expression was false, or could not be evaluated",
    ),
  value: z.number().optional().describe("What it was ranked by; for `earliest`, seconds until the start"),
  message: z.string().optional().describe("Why it lost, where the value does not say"),
});
export type Verdict = z.infer<typeof Verdict>;

export const Decision = z.object({
  at: Time,
  cause: z.string().optional().describe("Set if the job had just been withdrawn from another cluster"),
  cluster: z.string().nullable().describe("The winner"),
  shape: z.string().nullable().describe("The name of the shape that fits there"),
  rule: z.int().nullable().describe("From 1: which rule of the selection chose it"),
  algorithm: z.string().nullable().describe("That rule's"),
  verdicts: z.array(Verdict).describe("One for each cluster, best first, under the last rule that was tried"),
});
export type Decision = z.infer<typeof Decision>;

export const JOB_STATES = [
  "waiting",
  "assigned",
  "accepted",
  "queued",
  "running",
  "succeeded",
  "failed",
  "cancelled",
] as const;
export type JobState = (typeof JOB_STATES)[number];

export const Job = z.object({
  id: z.string(),
  namespace: z.string(),
  name: z.string(),
  kind: z.string().describe("Such as batch/v1/Job, or `payload`"),
  submitter: z.string().nullable().describe("The name of its token; null for the admin"),
  state: z.enum(JOB_STATES),
  cluster: z.string().nullable(),
  message: z.string().nullable().describe("Why it waits, or its cluster's last word"),
  cancelling: z.boolean().describe("Its cluster has yet to confirm a cancellation"),
  submittedAt: Time,
  updatedAt: Time,
});
export type Job = z.infer<typeof Job>;

export const JobList = z.object({ jobs: z.array(Job).describe("Newest first") });
export type JobList = z.infer<typeof JobList>;

export const JobDetail = Job.extend({
  attributes: Document,
  selection: z.array(Document).nullable().describe("Its own rules; null for the hub's default"),
  decisions: z.array(Decision).describe("The latest 8, oldest first"),
});
export type JobDetail = z.infer<typeof JobDetail>;

/** A ResourceClaim or a template that goes with a job. Its name leaves room for the job's id. */
export const ClaimObject = z.object({
  apiVersion: z.literal("resource.k8s.io/v1"),
  kind: z.enum(["ResourceClaim", "ResourceClaimTemplate"]),
  metadata: z.object({
    name: z
      .string()
      .regex(/^[a-z0-9]([-a-z0-9.]{0,198}[a-z0-9])?$/, "must be a Kubernetes name of at most 200 characters"),
  }),
  spec: Document,
});
export type ClaimObject = z.infer<typeof ClaimObject>;

/** A job as its cluster takes it. */
export const Delivery = Job.extend({
  offer: z.int().optional().describe("Rises each time that the job is placed. Send it back with `declined`"),
  manifest: Document.optional(),
  claims: z.array(ClaimObject).optional().describe("What the manifest names, to be made before it"),
  payload: z.unknown().optional(),
  attributes: Document,
  shape: Document.nullable().describe("The shape that the hub found to fit"),
  timeLimit: z.string().nullable().describe("A duration, such as 1h30m"),
});
export type Delivery = z.infer<typeof Delivery>;

export const Taken = z.object({
  jobs: z.array(Delivery).describe("Assigned or accepted, and not yet reported as queued. Oldest first"),
  cancel: z.array(Job).describe("To be stopped, and then reported as cancelled"),
  withdraw: z
    .array(Job)
    .optional()
    .describe(
      "Only for a cluster that reports `withdraws`. To be reported as `withdrawn` if they never started, else as `kept`",
    ),
});
export type Taken = z.infer<typeof Taken>;
