import { z } from "zod";

// The hub's replies. The requests are in requests.ts.

const Time = z.iso.datetime();
const Document = z.record(z.string(), z.unknown());

/** The parts are those of `berth capacity`. A cluster may report only its total and what is free. */
export const ResourceUsage = z.object({
  total: z.number().describe("How much the cluster has."),
  used: z.number().optional().describe("How much its pods have, if it reports that."),
  held: z.number().optional().describe("How much its holds keep, if it reports that."),
  reserved: z.number().optional().describe("How much is idle and promised, if it reports that."),
  unavailable: z
    .number()
    .optional()
    .describe("How much is on nodes that are out of service, if it reports that."),
  free: z.number().describe("How much is free."),
});

export const Cluster = z
  .object({
    name: z.string().describe("The cluster's name."),
    status: z
      .enum(["ready", "quiet", "revoked"])
      .describe("Only a ready cluster is given jobs. A quiet one has not reported lately, or ever"),
    registeredAt: Time.describe("When the cluster was added."),
    reportedAt: Time.nullable().describe("When the cluster last reported its state."),
    ageSeconds: z.number().nullable().describe("How old that state is."),
    assigned: z.int().describe("How many unfinished jobs the cluster has from this hub."),
    unreported: z.int().describe("How many of those jobs its state cannot show yet."),
    summary: z
      .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
      .describe("The first short, plain values at the top of its state, such as a price"),
    capacity: z
      .record(z.string(), ResourceUsage)
      .nullable()
      .describe("The cluster's resources, in cores, bytes or units, if it reports them."),
    problem: z.string().nullable().describe("Why the `berth` key of its state cannot be read"),
  })
  .meta({ title: "Cluster" });
export type Cluster = z.infer<typeof Cluster>;

export const ClusterList = z.object({
  clusters: z.array(Cluster).describe("The clusters, in order of name."),
});
export type ClusterList = z.infer<typeof ClusterList>;

export const ClusterDetail = Cluster.extend({
  state: Document.nullable().describe("The state that the cluster last reported."),
}).meta({ title: "ClusterDetail" });
export type ClusterDetail = z.infer<typeof ClusterDetail>;

export const Credential = z
  .object({
    name: z.string().describe("The name of the cluster or token."),
    secret: z.string().describe("The secret, which is shown only this once."),
  })
  .meta({ title: "Credential" });
export type Credential = z.infer<typeof Credential>;

export const TokenList = z.object({
  tokens: z
    .array(
      z.object({
        name: z.string().describe("The token's name."),
        namespaces: z.array(z.string()).describe("The namespaces that the token may submit to."),
        createdAt: Time.describe("When the token was made."),
      }),
    )
    .describe("The tokens."),
});

export const Verdict = z.object({
  cluster: z.string().describe("The cluster's name."),
  outcome: z
    .enum(["won", "outranked", "filtered", "error", "unfit", "unavailable"])
    .describe(
      "A cluster is `unavailable` if it is quiet, revoked, full or was lately tried, and `unfit` if it could never run the job. It is `filtered` if an expression was false, and has an `error` if one could not be evaluated.",
    ),
  value: z
    .number()
    .optional()
    .describe("What the cluster was ranked by. For `earliest`, it is the seconds until the start."),
  message: z.string().optional().describe("Why the cluster lost, where the value does not say."),
});
export type Verdict = z.infer<typeof Verdict>;

export const Decision = z
  .object({
    at: Time.describe("When the hub decided."),
    cause: z
      .string()
      .optional()
      .describe("It is set if the job had just been withdrawn from another cluster."),
    cluster: z.string().nullable().describe("The cluster that won, if any did."),
    shape: z.string().nullable().describe("The name of the shape that fits there"),
    rule: z.int().nullable().describe("The number of the rule that chose it, from 1."),
    algorithm: z.string().nullable().describe("That rule's algorithm."),
    verdicts: z
      .array(Verdict)
      .describe("A verdict on each cluster, best first, under the last rule that was tried."),
  })
  .meta({ title: "Decision" });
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

export const Job = z
  .object({
    id: z.string().describe("The job's id."),
    namespace: z.string().describe("The job's namespace."),
    name: z.string().describe("The job's name."),
    kind: z.string().describe("The kind of its manifest, such as `batch/v1/Job`, or else `payload`."),
    submitter: z
      .string()
      .nullable()
      .describe("The name of the token that submitted the job. It is null for the admin."),
    state: z.enum(JOB_STATES).describe("Where the job is in its life."),
    cluster: z.string().nullable().describe("The job's cluster. It is null while the job waits for one."),
    message: z.string().nullable().describe("Why the job waits, or what its cluster last said."),
    cancelling: z.boolean().describe("Whether the job's cluster has yet to confirm a cancellation."),
    submittedAt: Time.describe("When the job was submitted."),
    updatedAt: Time.describe("When the job last changed."),
  })
  .meta({ title: "Job" });
export type Job = z.infer<typeof Job>;

export const JobList = z.object({ jobs: z.array(Job).describe("The jobs, newest first.") });
export type JobList = z.infer<typeof JobList>;

export const JobDetail = Job.extend({
  attributes: Document.describe("What expressions see as `job`."),
  selection: z
    .array(Document)
    .nullable()
    .describe("The job's own rules. It is null if the hub's default applies."),
  decisions: z.array(Decision).describe("The latest 8 decisions about the job, oldest first."),
}).meta({ title: "JobDetail" });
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
  offer: z
    .int()
    .optional()
    .describe("A number that rises each time that the job is placed. Send it back with `declined`."),
  manifest: Document.optional().describe("The object to create."),
  claims: z
    .array(ClaimObject)
    .optional()
    .describe("The claims and templates that the manifest names. Create them before it."),
  payload: z.unknown().optional().describe("What was submitted in place of a manifest."),
  attributes: Document.describe("The attributes that the job was submitted with."),
  shape: Document.nullable().describe("The shape that the hub found to fit"),
  timeLimit: z.string().nullable().describe("The time limit that the hub planned with, such as `1h30m`."),
}).meta({ title: "Delivery" });
export type Delivery = z.infer<typeof Delivery>;

export const Taken = z.object({
  jobs: z
    .array(Delivery)
    .describe(
      "The jobs that are assigned or accepted, and not yet reported as queued. The oldest comes first.",
    ),
  cancel: z.array(Job).describe("The jobs to stop, and then to report as `cancelled`."),
  withdraw: z
    .array(Job)
    .optional()
    .describe(
      "The jobs to give up, for a cluster that reports `withdraws`. Report one as `withdrawn` if it never started, and otherwise as `kept`.",
    ),
});
export type Taken = z.infer<typeof Taken>;
