import { z } from "zod";
import { formatDuration, parseDuration } from "../core/base/duration.ts";
import { DEFAULT_LIMIT, Namespace } from "../http/schemas.ts";
import { Duration, Shapes } from "../kube/shapes/schema.ts";
import { REPORTED_STATES } from "./dispatch/life.ts";
import { MOST } from "./limits.ts";
import { ClaimObject, JOB_STATES } from "./schemas.ts";
import { Selection } from "./selection/rules.ts";

function isWithin(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((item) => isWithin(levels - 1, item));
}

function shallow<T extends z.ZodType>(schema: T): T {
  return schema.refine((value) => isWithin(MOST.levels, value), `may have at most ${MOST.levels} levels`);
}

/** It is also the value of a label, on what an agent creates. */
export const Name = z
  .string()
  .regex(
    /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/,
    "must be 1 to 63 letters, digits, dots, dashes and underscores, with a letter or digit at each end",
  );
export const OBJECT_NAME = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;
const Id = z.uuid("is not the id of a job");
const Line = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,253}$/u, "must be 1 to 253 printable characters");
const Document = shallow(z.record(z.string(), z.unknown(), "must be a JSON object"));

export const NamePath = z.object({ name: Name });
export const IdPath = z.object({ id: Id });
export const ClusterJobPath = z.object({ name: Name, id: Id });

export const ClusterBody = z.strictObject({ name: Name.describe("The cluster's name.") });
export const StateBody = Document;

export const TokenBody = z.strictObject({
  name: Name.describe("The token's name, which its jobs show as their submitter."),
  namespaces: z
    .array(Namespace)
    .min(1)
    .max(MOST.namespacesPerToken)
    .describe("The namespaces that the token may submit to."),
});

export const Manifest = z.looseObject({
  apiVersion: Line,
  kind: Line,
  metadata: z
    .looseObject({
      name: Line.optional(),
      generateName: Line.optional(),
      namespace: Namespace.optional(),
      labels: z.record(z.string(), z.string()).optional(),
      annotations: z.record(z.string(), z.string()).optional(),
    })
    .default({}),
});
export type Manifest = z.infer<typeof Manifest>;

export const JobBody = z
  .strictObject({
    manifest: shallow(Manifest)
      .optional()
      .describe("One Kubernetes object. A job has either a manifest or a payload."),
    claims: shallow(z.array(ClaimObject).max(MOST.claimsPerJob))
      .optional()
      .describe("The ResourceClaimTemplates and ResourceClaims that the manifest names."),
    payload: shallow(z.unknown()).optional().describe("Any JSON, which only the job's cluster reads."),
    namespace: Namespace.optional().describe(
      "The job's namespace. The default is the manifest's, else a token's only one, else `default`.",
    ),
    name: Line.optional().describe("The job's name, in place of the manifest's."),
    shapes: Shapes.optional().describe(
      "The gangs that would do, in order of preference. The default is the manifest's.",
    ),
    timeLimit: Duration.optional().describe("The run time that the hub plans for."),
    attributes: Document.optional().describe("What expressions see as `job`"),
    selection: Selection.optional().describe(
      "A rule that chooses the cluster, or a list of rules. Each is tried if the one before it leaves no cluster.",
    ),
  })
  .refine(
    ({ manifest, payload }) => (manifest === undefined) !== (payload === undefined),
    "a job needs a manifest or a payload, and not both",
  )
  .refine(({ manifest, claims }) => manifest || !claims, "only a manifest can have claims")
  .meta({ title: "Submission" });
export type JobBody = z.infer<typeof JobBody>;

export const JobHeaders = z.looseObject({
  "idempotency-key": z
    .string()
    .regex(/^[ -~]{1,255}$/, "must be 1 to 255 printable ASCII characters")
    .optional()
    .describe("With this header, the same job under the same key is submitted only once."),
});

export const JobsQuery = z.strictObject({
  namespace: Namespace.optional().describe("Lists only the jobs in this namespace."),
  cluster: Name.optional().describe("Lists only the jobs on this cluster."),
  state: z.enum(JOB_STATES).optional().describe("Lists only the jobs in this state."),
  before: Id.optional().describe("The id of the last job on the page before."),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(MOST.page)
    .default(DEFAULT_LIMIT)
    .describe("The most jobs on a page."),
});

export const ClusterJobsQuery = JobsQuery.omit({ cluster: true });

const WAIT_RULE = `must be a duration such as 30s, of at most ${formatDuration(MOST.pollMs)}`;

export const TakeBody = z.strictObject({
  state: Document.optional().describe("The cluster's state, which replaces the last one first."),
  wait: z
    .string(WAIT_RULE)
    .transform((text) => parseDuration(text))
    .pipe(z.number(WAIT_RULE).max(MOST.pollMs, WAIT_RULE))
    .optional()
    .describe("How long to wait if there is nothing to take, up to `1m`."),
  limit: z.int().min(1).max(MOST.jobsPerTake).default(MOST.jobsPerTake).describe("The most jobs to take."),
});

export const StatusUpdateBody = z.strictObject({
  state: z.enum(REPORTED_STATES).describe("What has become of the job."),
  message: z.string().max(MOST.messageCharacters).optional().describe("A sentence for the job's submitter."),
  offer: z
    .int()
    .optional()
    .describe(
      "The job's `offer` when it was taken. The update is refused if the job has been placed again since.",
    ),
});
