import { z } from "zod";
import { parseDuration } from "../../core/base/duration.ts";
import { isDevice } from "../../core/model/amounts.ts";
import { DURATION_RULE } from "../marks/mark-values.ts";
import { ATTRIBUTE_NAME, MOST_UNITS, POOL_NAME } from "../marks/pool-names.ts";
import { MOST_SLICE_LEVELS, nests } from "../marks/slice-marks.ts";
import { parseMillis, RESOURCE_NAME, RESOURCE_RULE } from "../objects/quantity.ts";
import { differInName, ResourceClaims, selectorsIn } from "./claim-schemas.ts";
import * as rules from "./rule-schemas.ts";

// A gang that is described and not submitted, as the scheduler's API and the hub both take it.
// It is matched inside the scheduler's cycle, so its size is limited.
export const MOST_SHAPES = 32;
export const MOST_PODS_IN_SHAPE = 10_000;
export const MOST_ROLES = 32;
const MOST_PODS_IN_ALL = 50_000;
const MOST_SELECTORS = 64;

/** In milliseconds. */
export const Duration = z
  .string(`must be ${DURATION_RULE}`)
  .meta({ title: "duration" })
  .transform((text) => parseDuration(text))
  .pipe(z.number(`must be ${DURATION_RULE}`).positive(`must be ${DURATION_RULE}`));

/** Kubernetes refuses a pod that asks for part of a device. */
export function splitsDevice([resource, quantity]: readonly [string, string]): boolean {
  return isDevice(resource) && (parseMillis(quantity) ?? 0n) % 1000n !== 0n;
}

const Quantities = rules
  .fewKeyed(z.string().regex(RESOURCE_NAME, `is not ${RESOURCE_RULE}`), rules.Quantity)
  .superRefine((requests, context) => {
    for (const [resource] of Object.entries(requests).filter(splitsDevice))
      context.addIssue({ code: "custom", path: [resource], message: "must be a whole number" });
  });

const Container = z.strictObject({
  requests: Quantities.describe("The container's requests."),
  limits: Quantities.optional().describe("The container's limits."),
  kind: z.enum(["init", "sidecar"]).optional().describe("It is left out for an ordinary container."),
});

const Role = z
  .strictObject({
    count: z
      .int(`must be a whole number from 1 to ${MOST_PODS_IN_SHAPE}`)
      .min(1)
      .max(MOST_PODS_IN_SHAPE)
      .describe("How many such pods the gang has."),
    requests: Quantities.describe("What one pod requests. `berth.dev/TYPE` asks for units of a pool."),
    containers: rules
      .few(Container)
      .optional()
      .describe("How `requests` is made up, for a LimitRange. If left out, the pod is one container"),
    priorityClassName: rules.Text.optional().describe("The pod's PriorityClass."),
    runtimeClassName: rules.Text.optional().describe(
      "The pod's RuntimeClass, whose overhead and node rules count.",
    ),
    labels: rules.Labels.optional().describe("The pod's labels, for rules about pods."),
    nodeSelector: rules.Labels.optional().describe("The pod's `nodeSelector`."),
    tolerations: rules.Tolerations.optional().describe("The pod's `tolerations`, as in a pod's spec."),
    affinity: rules.Affinity.optional().describe("The pod's `affinity`, as in a pod's spec."),
    topologySpreadConstraints: rules.SpreadConstraints.optional().describe(
      "The pod's `topologySpreadConstraints`, as in a pod's spec.",
    ),
    nodeFeatures: rules
      .few(rules.Text)
      .optional()
      .describe("What a node must have in status.declaredFeatures"),
    hostPorts: rules.HostPorts.optional().describe(
      "The ports that the pod takes on its node, as in a container's `ports`.",
    ),
    volumeClaims: rules.ClaimNames.optional().describe(
      "The names of the pod's PersistentVolumeClaims. A claim that is bound keeps the pod in reach of its volume.",
    ),
    resourceClaims: ResourceClaims.optional().describe(
      "The pod's `resourceClaims`, as in a pod's spec. Each may also state its own `spec`.",
    ),
    slices: z
      .array(
        z.strictObject({
          topology: rules.LabelKey.describe("The node label."),
          size: z.int().min(1).describe("How many pods a slice has."),
        }),
      )
      .max(MOST_SLICE_LEVELS + 1)
      .refine(nests, "must each have a size that divides the one before it")
      .optional()
      .describe("Each run of `size` pods shares one value of a node label. List the widest slices first."),
    sequence: z
      .string()
      .min(1)
      .max(1024)
      .optional()
      .describe("Roles that name the same sequence are sliced together, in their order."),
    restartPolicy: z
      .enum(["Never", "OnFailure", "Always"])
      .optional()
      .describe("The pod's `restartPolicy`. The default is `Never`."),
  })
  .meta({ title: "Role" });

function podsIn(roles: readonly { count: number }[]): number {
  return roles.reduce((sum, { count }) => sum + count, 0);
}

function agreeOnSlices(roles: readonly z.infer<typeof Role>[]): boolean {
  return roles.every(({ sequence, slices }) => {
    const first = roles.find((other) => other.sequence === sequence);
    return sequence === undefined || JSON.stringify(first?.slices) === JSON.stringify(slices);
  });
}

const Shape = z
  .strictObject({
    name: z
      .string()
      .regex(/^[^\p{Cc}\p{Cs}]{1,253}$/u, "must be 1 to 253 printable characters")
      .describe("A name by which the reply tells of the shape."),
    roles: z
      .array(Role)
      .min(1)
      .max(MOST_ROLES)
      .refine((roles) => podsIn(roles) <= MOST_PODS_IN_SHAPE, `may have at most ${MOST_PODS_IN_SHAPE} pods`)
      .refine(agreeOnSlices, "must have the same slices if they name the same sequence")
      .describe("The gang's pods, with one entry for the pods that are alike."),
    requiredTopology: rules.LabelKey.optional().describe(
      "A node label whose value all of the pods must share.",
    ),
    preferredTopology: rules.LabelKey.optional().describe(
      "A node label whose value the pods should share if they can.",
    ),
    groupResources: rules
      .fewKeyed(z.string().regex(POOL_NAME, "is not the type of a pool"), z.int().min(1).max(MOST_UNITS))
      .optional()
      .describe("The units of pools that count once for the gang, by type."),
    require: rules
      .fewKeyed(z.string().regex(ATTRIBUTE_NAME, "is not the name of an attribute"), rules.Text)
      .optional()
      .describe("The values that the pools' attributes must have."),
  })
  .meta({ title: "Shape" });

export const Shapes = z
  .array(Shape)
  .min(1)
  .max(MOST_SHAPES)
  .refine(differInName, "must differ in name")
  .refine(
    (shapes) => podsIn(shapes.flatMap(({ roles }) => roles)) <= MOST_PODS_IN_ALL,
    `may have at most ${MOST_PODS_IN_ALL} pods between them`,
  )
  .refine(
    (shapes) => selectorsIn(shapes.flatMap(({ roles }) => roles)) <= MOST_SELECTORS,
    `may have at most ${MOST_SELECTORS} different CEL selectors between them`,
  );
