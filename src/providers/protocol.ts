import { z } from "zod";
import { QUEUE_FIELDS, queueOf } from "../http/queue-figures.ts";

/** Every pod of the gang carries them, and Kubernetes gives a pod 256 KiB for all its annotations. */
const MOST_ATTRIBUTE_BYTES = 32 * 1024;

export const LONGEST_LEASE_ID = 253;

/** It reaches scripts, tags and file names, so it can pass for neither a flag nor a path. */
export const LeaseId = z
  .string()
  .max(LONGEST_LEASE_ID)
  .regex(/^[a-z0-9][\w.:-]*$/i, "must be letters, digits and . _ : -, starting with a letter or digit");

/** The planner counts in 32 bits. */
const Count = z.int32().min(0);

/** Postgres stores neither a NUL nor half a surrogate pair. */
const Text = z.string().regex(/^[^\0\p{Surrogate}]*$/u, "must be text");

/** With `attr-` before it, it must make the 63-character name of an annotation. */
const AttributeName = z.string().regex(/^[a-z0-9]([\w.-]{0,56}[a-z0-9])?$/i);

const Attributes = z
  .record(
    AttributeName,
    z.union([Text, z.number(), z.boolean()], "must be text, a number or a boolean").transform(String),
    {
      error: ({ code }) => (code === "invalid_key" ? "is not a name that an annotation can have" : undefined),
    },
  )
  .refine(
    (attributes) => Buffer.byteLength(JSON.stringify(attributes)) <= MOST_ATTRIBUTE_BYTES,
    `must fit in ${MOST_ATTRIBUTE_BYTES / 1024} KiB`,
  );

/** Many languages write an empty list or map as null, so a reply may too. */
export const AvailabilityReply = z
  .object({ total: Count, inUse: Count, lost: z.array(z.string()).nullish(), ...QUEUE_FIELDS })
  .transform(({ total, inUse, lost, ...queue }) => ({
    total,
    inUse,
    ...(lost && { lost }),
    ...queueOf(queue),
  }));

export const LeaseRequest = z.object({ count: Count.min(1), group: Text.max(512) });

export const LeaseReply = z.object({
  attributes: Attributes.nullish().transform((attributes) => attributes ?? {}),
});

export const LeasesReply = z.object({
  leases: z
    .array(LeaseRequest.extend({ id: LeaseId, ...LeaseReply.shape }))
    .nullable()
    .transform((leases) => leases ?? []),
});

/** Throws the first fault, with where it is. No value is quoted, since it could be a secret. */
export function parseReply<T>(schema: z.ZodType<T>, text: string): T {
  let json: unknown;
  try {
    json = JSON.parse(text.trim() || "{}");
  } catch {
    throw new Error("it is not JSON");
  }
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const first = result.error.issues.slice(0, 1).flatMap(({ path, message }) => [path.join("."), message]);
  throw new Error(first.filter(Boolean).join(": "));
}
