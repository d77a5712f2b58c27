import { z } from "zod";
import { isComparable } from "../../core/model/taints.ts";
import { LABEL_KEY } from "../marks/mark-values.ts";
import { isQuantity, QUANTITY_RULE } from "../objects/quantity.ts";

// The parts of a pod's spec that say where it may go. The API server checks a real pod's, but nobody a shape's.

const MOST_ENTRIES = 64;

export function few<T extends z.ZodType>(item: T) {
  return z.array(item).max(MOST_ENTRIES);
}

export function fewKeyed<T extends z.ZodType>(key: z.ZodString, value: T) {
  return z
    .record(key, value)
    .refine((map) => Object.keys(map).length <= MOST_ENTRIES, `may have at most ${MOST_ENTRIES} entries`);
}

export const Quantity = z
  .union([z.string(), z.number()], `must be ${QUANTITY_RULE}`)
  .transform(String)
  .refine(isQuantity, `must be ${QUANTITY_RULE}`);

export const LabelKey = z.string().regex(LABEL_KEY, "is not the key of a label");
export const Text = z.string().max(253);
export const Labels = fewKeyed(LabelKey, Text);
const Weight = z.int().min(1).max(100);

const PRESENCE = ["In", "NotIn", "Exists", "DoesNotExist"] as const;

function requirements(operators: readonly [string, ...string[]]) {
  return few(
    z.strictObject({ key: LabelKey, operator: z.enum(operators), values: z.array(Text).optional() }),
  );
}

const NodeTerm = z.strictObject({
  matchExpressions: requirements([...PRESENCE, "Gt", "Lt"]).optional(),
  matchFields: requirements(["In", "NotIn"]).optional(),
});

const LabelSelector = z.strictObject({
  matchLabels: Labels.optional(),
  matchExpressions: requirements(PRESENCE).optional(),
});

const PodTerm = z.strictObject({
  topologyKey: LabelKey,
  labelSelector: LabelSelector.optional(),
  namespaces: few(Text).optional(),
  namespaceSelector: LabelSelector.optional(),
  matchLabelKeys: few(LabelKey).optional(),
  mismatchLabelKeys: few(LabelKey).optional(),
});

const PodAffinity = z.strictObject({
  requiredDuringSchedulingIgnoredDuringExecution: few(PodTerm).optional(),
  preferredDuringSchedulingIgnoredDuringExecution: few(
    z.strictObject({ weight: Weight, podAffinityTerm: PodTerm }),
  ).optional(),
});

const NodeAffinity = z.strictObject({
  requiredDuringSchedulingIgnoredDuringExecution: z
    .strictObject({ nodeSelectorTerms: few(NodeTerm) })
    .optional(),
  preferredDuringSchedulingIgnoredDuringExecution: few(
    z.strictObject({ weight: Weight, preference: NodeTerm }),
  ).optional(),
});

export const Affinity = z.strictObject({
  nodeAffinity: NodeAffinity.optional(),
  podAffinity: PodAffinity.optional(),
  podAntiAffinity: PodAffinity.optional(),
});

export const Tolerations = few(
  z
    .strictObject({
      key: Text.optional(),
      operator: z.enum(["Equal", "Exists", "Gt", "Lt", ""]).optional(),
      value: Text.optional(),
      effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute", ""]).optional(),
      tolerationSeconds: z.int().optional(),
    })
    .refine(({ operator, value = "" }) => (operator !== "Gt" && operator !== "Lt") || isComparable(value), {
      path: ["value"],
      error: "must be a whole number, with no leading zero, for Gt and Lt",
    }),
);

const InclusionPolicy = z.enum(["Honor", "Ignore"]);

export const SpreadConstraints = few(
  z.strictObject({
    topologyKey: LabelKey,
    maxSkew: z.int32().min(1),
    whenUnsatisfiable: z.enum(["DoNotSchedule", "ScheduleAnyway"]),
    labelSelector: LabelSelector.optional(),
    matchLabelKeys: few(LabelKey).optional(),
    minDomains: z.int32().min(1).optional(),
    nodeAffinityPolicy: InclusionPolicy.optional(),
    nodeTaintsPolicy: InclusionPolicy.optional(),
  }),
);

export const HostPorts = few(
  z.strictObject({
    hostPort: z.int().min(1).max(65_535),
    protocol: z.enum(["TCP", "UDP", "SCTP"]).optional(),
    hostIP: Text.optional(),
  }),
);

export const ClaimNames = few(Text);
