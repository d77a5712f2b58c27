import { z } from "zod";
import type { Labels } from "../../core/model/labels.ts";
import { readYamlDocuments } from "../../yaml/read.ts";
import { marksOf } from "../objects/marks.ts";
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

const Metadata = z
  .object({
    name: Text.optional(),
    generateName: Text.optional(),
    namespace: Text.optional(),
    labels: z.record(z.string(), Text).optional(),
    annotations: z.record(z.string(), Text).optional(),
  })
  .default({});

const Template = z.object({
  metadata: Metadata,
  spec: z.looseObject({
    containers: z.array(Container).min(1),
    initContainers: z.array(Container).optional(),
    resources: Resources.optional(),
    overhead: Quantities.optional(),
    activeDeadlineSeconds: z.int().min(1).optional(),
  }),
});

const Count = z.int().min(0);
const Replicated = z.object({ replicas: Count.default(1), template: Template });
const Job = z.object({
  metadata: Metadata,
  spec: z.object({ parallelism: Count.default(1), completions: Count.optional(), template: Template }),
});

const Manifest = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: Metadata });
export type Manifest = z.infer<typeof Manifest>;

/** Pods that are made from one template, and run at once. */
export interface PodSet {
  readonly count: number;
  readonly template: z.infer<typeof Template>;
  /** Those of its owners. */
  readonly marks: Labels;
}

const spec = <T extends z.ZodType>(schema: T) => z.object({ metadata: Metadata, spec: schema });

const replicated = spec(Replicated).transform(({ metadata, spec: { replicas, template } }) => [
  { count: replicas, template, marks: marksOf(metadata) },
]);

const KINDS: Readonly<Record<string, z.ZodType<PodSet[]>>> = {
  Pod: Template.transform((template) => [{ count: 1, template, marks: {} }]),
  Job: Job.transform((job) => [podsOfJob(job, job.metadata.name)]),
  CronJob: spec(z.object({ jobTemplate: Job })).transform(({ spec }) => [podsOfJob(spec.jobTemplate)]),
  Deployment: replicated,
  ReplicaSet: replicated,
  StatefulSet: replicated,
  JobSet: spec(
    z.object({ replicatedJobs: z.array(z.object({ replicas: Count.default(1), template: Job })) }),
  ).transform(({ metadata, spec }) =>
    spec.replicatedJobs.map(({ replicas, template: job }) => {
      const { count, template, marks } = podsOfJob(job);
      return { count: replicas * count, template, marks: { ...marksOf(metadata), ...marks } };
    }),
  ),
};

function podsOfJob({ metadata, spec }: z.infer<typeof Job>, name?: string): PodSet {
  const { parallelism, completions = Infinity, template } = spec;
  // A Job's pods get these, and often name them in their own affinity.
  const own = name ? { "job-name": name, "batch.kubernetes.io/job-name": name } : undefined;
  const labels = { ...own, ...template.metadata.labels };
  return {
    count: Math.min(parallelism, completions),
    template: { ...template, metadata: { ...template.metadata, labels } },
    marks: marksOf(metadata),
  };
}

/** Every object in YAML or JSON text, those in lists included. */
export function manifestsIn(text: string): Manifest[] {
  const unpack = (value: unknown): Manifest[] => {
    const manifest = checked(Manifest, value, "it is not a Kubernetes manifest");
    return Array.isArray(manifest.items) ? manifest.items.flatMap(unpack) : [manifest];
  };
  return readYamlDocuments(text).flatMap((value) => (value === undefined ? [] : unpack(value)));
}

/** None for an object that makes no pods, such as a Service. */
export function podSetsOf(manifest: Manifest): PodSet[] {
  const { kind } = manifest;
  const schema = Object.hasOwn(KINDS, kind) ? KINDS[kind] : undefined;
  if (schema)
    return checked(schema, manifest, `${kind} ${nameOf(manifest)}`).filter(({ count }) => count > 0);
  if (!JSON.stringify(manifest.spec ?? {}).includes('"containers":[')) return [];
  throw new Error(
    `cannot tell what pods a ${kind} makes. Write its shape out, or use one of ${Object.keys(KINDS).join(", ")}`,
  );
}

export function nameOf({ kind, metadata }: Manifest): string {
  return metadata.name ?? metadata.generateName ?? kind;
}

function checked<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const first = error.issues.slice(0, 1).flatMap(({ path, message }) => [path.join("."), message]);
  throw new Error([subject, ...first].filter(Boolean).join(": "));
}
