import { z } from "zod";
import { isQuantity, QUANTITY_RULE } from "../objects/quantity.ts";

// Only what Berth reads before it asks is checked here. Berth's API checks the placement rules.

const Text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const Quantities = z.record(z.string(), Text.refine(isQuantity, `must be ${QUANTITY_RULE}`));
const Resources = z
  .strictObject({
    requests: Quantities.optional(),
    limits: Quantities.optional(),
    claims: z.any().optional(),
  })
  // As the API server does.
  .transform(({ requests, limits }) => ({ requests: { ...limits, ...requests }, limits }));
const Container = z.looseObject({
  resources: Resources.optional(),
  ports: z.array(z.looseObject({ containerPort: z.int(), hostPort: z.int().optional() })).optional(),
});

export const Metadata = z
  .object({
    name: Text.optional(),
    generateName: Text.optional(),
    namespace: Text.optional(),
    labels: z.record(z.string(), Text).optional(),
    annotations: z.record(z.string(), Text).optional(),
  })
  .default({});

export const Template = z.object({
  metadata: Metadata,
  spec: z.looseObject({
    containers: z.array(Container).min(1),
    initContainers: z.array(Container).optional(),
    resources: Resources.optional(),
    overhead: Quantities.optional(),
    hostNetwork: z.boolean().optional(),
    resourceClaims: z.array(z.looseObject({ name: z.string() })).optional(),
    activeDeadlineSeconds: z.int().min(1).optional(),
  }),
});

export const Count = z.int().min(0);

/** @param path where the value is in its subject */
export function checked<T>(
  schema: z.ZodType<T>,
  value: unknown,
  subject: string,
  path: readonly string[] = [],
): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const first = error.issues
    .slice(0, 1)
    .flatMap((issue) => [[...path, ...issue.path].join("."), issue.message]);
  throw new Error([subject, ...first].filter(Boolean).join(": "));
}
