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

export const ClusterBody = z.strictObject({ name: Name });
export const StateBody = Document;

export const TokenBody = z.strictObject({
  name: Name,
  namespaces: z.array(Namespace).min(1).max(MOST.namespacesPerToken),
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
    manifest: shallow(Manifest).optional().describe("One Kubernetes object"),
    claims: shallow(z.array(ClaimObject).max(MOST.claimsPerJob))
      .optional()
      .describe("ResourceClaimTemplates and ResourceClaims that the manifest names"),
    payload: shallow(z.unknown()).optional().describe("Any JSON, which only its cluster reads"),
    namespace: Namespace.optional().describe("Else the manifest's, else a token's only one, else default"),
    name: Line.optional().describe("In place of the manifest's"),
    shapes: Shapes.optional().describe("As in a capacity query, in order of preference. Else the manifest's"),
    timeLimit: Duration.optional(),
    attributes: Document.optional().describe("What expressions see as `job`"),
    selection: Selection.optional(),
  })
  .refine(
    ({ manifest, payload }) => (manifest === undefined) !== (payload === undefined),
    "a job needs a manifest or a payload, and not both",
  )
  .refine(({ manifest, claims }) => manifest || !claims, "only a manifest can have claims");
export type JobBody = z.infer<typeof JobBody>;

export const JobHeaders = z.looseObject({
  "idempotency-key": z
    .string()
    .regex(/^[ -~]{1,255}$/, "must be 1 to 255 printable ASCII characters")
    .optional(),
});

export const JobsQuery = z.strictObject({
  namespace: Namespace.optional(),
  cluster: Name.optional(),
  state: z.enum(JOB_STATES).optional(),
  before: Id.optional().describe("The last job of the page before"),
  limit: z.coerce.number().int().min(1).max(MOST.page).default(DEFAULT_LIMIT),
});

export const ClusterJobsQuery = JobsQuery.omit({ cluster: true });

const WAIT_RULE = `must be a duration such as 30s, of at most ${formatDuration(MOST.pollMs)}`;

export const TakeBody = z.strictObject({
  state: Document.optional().describe("Replaces its state first"),
  wait: z
    .string(WAIT_RULE)
    .transform((text) => parseDuration(text))
    .pipe(z.number(WAIT_RULE).max(MOST.pollMs, WAIT_RULE))
    .optional()
    .describe("How long to wait, if there is nothing to take"),
  limit: z.int().min(1).max(MOST.jobsPerTake).default(MOST.jobsPerTake),
});

export const StatusUpdateBody = z.strictObject({
  state: z.enum(REPORTED_STATES),
  message: z.string().max(MOST.messageCharacters).optional(),
  offer: z
    .int()
    .optional()
    .describe("From the job as it was taken. The update is refused if it has been placed again since"),
});
