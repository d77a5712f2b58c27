import { z } from "zod";
import type { Kind, Owned } from "./kind.ts";
import { MAIN, outcomeByConditions, outcomeByPhase, podSet } from "./kind.ts";
import { asTemplate, valueAt } from "./paths.ts";

const Path = z
  .string()
  .regex(/^[A-Za-z][\w-]*(\.[\w-]+)*$/, "must be field names joined by dots, such as spec.workers.template")
  .meta({ title: "path" })
  .transform((path) => path.split("."));
const Words = z.array(z.string().min(1));

const SitePodSet = z.strictObject({
  name: z.string().min(1).default(MAIN).describe("The pod set's name in messages."),
  template: Path.describe("The path to the pod template. An object with nothing there lacks this pod set."),
  count: z
    .union([z.int().min(0), Path], "must be a number with no quotes, or field names joined by dots")
    .default(1)
    .describe("The number of pods, or the path to that number. An object with nothing there has 1."),
  labels: z
    .record(z.string(), z.string("must be text; put it in quotes"))
    .optional()
    .describe(
      "The labels by which the set's pods are known. A pod belongs to the first set whose labels it has, so only the last set may leave them out.",
    ),
  late: z
    .boolean()
    .default(false)
    .describe("Whether the set's pods are made only once the others are ready."),
});

/** An entry of the config's `workloadKinds`. */
export const SiteKind = z
  .strictObject({
    apiVersion: z
      .string()
      .regex(/^[a-z0-9.-]+\/v\w+$/, "must be a group and a version, such as example.com/v1")
      .describe(
        "The kind's API group and version. The version must be the one in its pods' owner references.",
      ),
    kind: z
      .string()
      .regex(/^[A-Z][A-Za-z0-9]*$/, "must be the name of a kind, such as TrainingRun")
      .describe("The kind's name, such as `TrainingRun`."),
    plural: z
      .string()
      .regex(/^[a-z0-9-]+$/, "must be a name in lower case, such as trainingruns")
      .describe("The name of the kind's resource, such as `trainingruns`."),
    gang: z.boolean().default(true).describe("Whether a workload with no `berth.dev/gang` is a gang."),
    service: z.boolean().default(false).describe("Whether a workload runs until it is deleted."),
    podSets: z
      .array(SitePodSet)
      .min(1)
      .describe("The kind has one entry here for each of its pod templates."),
    suspend: Path.refine(([top]) => top === "spec", "must be a field under spec")
      .optional()
      .describe(
        "The path to a field under `spec`. While that field is true, the operator must delete the pods and count no failure.",
      ),
    conditions: Path.prefault("status.conditions").describe("The path to the workload's conditions."),
    phase: Path.optional().describe("The path to a word for the workload's state, if it has one."),
    succeeded: Words.default(["Succeeded", "Complete", "Completed"]).describe(
      "These conditions or phases mean success.",
    ),
    failed: Words.default(["Failed"]).describe("These conditions or phases mean failure."),
  })
  .refine(({ podSets }) => new Set(podSets.map(({ name }) => name)).size === podSets.length, {
    path: ["podSets"],
    error: "must each have a name of their own",
  })
  .refine(({ podSets }) => podSets.slice(0, -1).every(({ labels = {} }) => Object.keys(labels).length > 0), {
    path: ["podSets"],
    error: "must each have the labels that tell their pods apart, but for the last",
  });

export type SiteKind = z.infer<typeof SiteKind>;

export function siteKind({
  plural,
  gang,
  service,
  podSets,
  suspend,
  conditions,
  phase,
  succeeded,
  failed,
}: SiteKind): Kind<Owned> {
  return {
    plural,
    gang,
    service,
    // Nothing says when its controller has acted, so the engine goes by its pods.
    suspension: suspend && { field: suspend, isSettled: () => true },
    describe(object) {
      const found = valueAt(object, conditions);
      const status = { conditions: Array.isArray(found) ? found : [] };
      return {
        podSets: podSets.flatMap(({ name, template, count, labels, late }) => {
          const pods = typeof count === "number" ? count : (valueAt(object, count) ?? 1);
          const own = asTemplate(valueAt(object, template));
          const set = podSet(name, Number(pods), own, labels);
          return own ? { ...set, late: late ? { first: 0, after: "ready" } : undefined } : [];
        }),
        begun: false,
        outcome:
          outcomeByConditions({ status }, succeeded, failed) ??
          (phase && outcomeByPhase(`${valueAt(object, phase)}`, succeeded, failed)),
      };
    },
  };
}
