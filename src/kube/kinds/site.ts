import { z } from "zod";
import type { Kind, Owned } from "./kind.ts";
import { MAIN, outcomeByConditions, outcomeByPhase, podSet } from "./kind.ts";
import { asTemplate, valueAt } from "./paths.ts";

const Path = z
  .string()
  .regex(/^[A-Za-z][\w-]*(\.[\w-]+)*$/, "must be field names joined by dots, such as spec.workers.template")
  .transform((path) => path.split("."));
const Words = z.array(z.string().min(1));

const SitePodSet = z.strictObject({
  name: z.string().min(1).default(MAIN),
  template: Path,
  count: z
    .union([z.int().min(0), Path], "must be a number with no quotes, or field names joined by dots")
    .default(1),
  labels: z.record(z.string(), z.string("must be text; put it in quotes")).optional(),
  late: z.boolean().default(false),
});

/** An entry of the config's `workloadKinds`. */
export const SiteKind = z
  .strictObject({
    apiVersion: z
      .string()
      .regex(/^[a-z0-9.-]+\/v\w+$/, "must be a group and a version, such as example.com/v1"),
    kind: z.string().regex(/^[A-Z][A-Za-z0-9]*$/, "must be the name of a kind, such as TrainingRun"),
    plural: z.string().regex(/^[a-z0-9-]+$/, "must be a name in lower case, such as trainingruns"),
    gang: z.boolean().default(true),
    service: z.boolean().default(false),
    podSets: z.array(SitePodSet).min(1),
    suspend: Path.refine(([top]) => top === "spec", "must be a field under spec").optional(),
    conditions: Path.prefault("status.conditions"),
    phase: Path.optional(),
    succeeded: Words.default(["Succeeded", "Complete", "Completed"]),
    failed: Words.default(["Failed"]),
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
