import { z } from "zod";
import { MOST_PER_CLAIM } from "../../core/model/devices.ts";
import { few, fewKeyed, Quantity, Text, Tolerations } from "./rule-schemas.ts";

// A pod's ResourceClaims, as in resource.k8s.io/v1.

const LONGEST_SELECTOR = 10 * 1024;
const MOST_ALTERNATIVES = 8;

const Name = z.string().regex(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/, "is not a Kubernetes name");

const Wanted = z.strictObject({
  deviceClassName: Name,
  selectors: few(
    z.strictObject({ cel: z.strictObject({ expression: z.string().max(LONGEST_SELECTOR) }) }),
  ).optional(),
  allocationMode: z.enum(["ExactCount", "All"]).optional(),
  count: z.int().min(1).max(MOST_PER_CLAIM).optional(),
  tolerations: Tolerations.optional(),
  capacity: z.strictObject({ requests: fewKeyed(Text, Quantity).optional() }).optional(),
});

const Request = z
  .strictObject({
    name: Name,
    exactly: Wanted.extend({ adminAccess: z.boolean().optional() }).optional(),
    firstAvailable: z
      .array(Wanted.extend({ name: Name }))
      .min(1)
      .max(MOST_ALTERNATIVES)
      .optional(),
  })
  .refine(
    ({ exactly, firstAvailable }) => !exactly !== !firstAvailable,
    "needs one of exactly and firstAvailable",
  );

const Constraint = z
  .strictObject({
    requests: few(Text).optional(),
    matchAttribute: Text.optional(),
    distinctAttribute: Text.optional(),
  })
  .refine(
    ({ matchAttribute, distinctAttribute }) => !matchAttribute !== !distinctAttribute,
    "needs one of matchAttribute and distinctAttribute",
  );

const Spec = z.strictObject({
  devices: z
    .strictObject({
      requests: z.array(Request).max(MOST_PER_CLAIM).refine(differInName, "must differ in name").optional(),
      constraints: few(Constraint).optional(),
      config: few(z.looseObject({})).optional().describe("For drivers. It has no bearing on the answer"),
    })
    .optional(),
});

const Claim = z
  .strictObject({
    name: Name,
    resourceClaimTemplateName: Name.optional(),
    resourceClaimName: Name.optional().describe("All pods that name it share its devices"),
    spec: Spec.optional().describe("If left out, that of the named object in the namespace"),
  })
  .refine(
    (claim) => !(claim.resourceClaimName && claim.resourceClaimTemplateName),
    "may name only one object",
  )
  .refine(
    (claim) => claim.spec ?? claim.resourceClaimName ?? claim.resourceClaimTemplateName,
    "needs a spec, a resourceClaimTemplateName or a resourceClaimName",
  );

export const ResourceClaims = few(Claim).refine(differInName, "must differ in name");

export function differInName(all: readonly { name: string }[]): boolean {
  return new Set(all.map(({ name }) => name)).size === all.length;
}

/** How many different ones there are. Each has an allowance of steps of its own. */
export function selectorsIn(roles: readonly { resourceClaims?: z.infer<typeof ResourceClaims> }[]): number {
  const selectors = roles
    .flatMap(({ resourceClaims = [] }) => resourceClaims)
    .flatMap(({ spec }) => spec?.devices?.requests ?? [])
    .flatMap(({ exactly, firstAvailable = [] }) => (exactly ? [exactly] : firstAvailable))
    .flatMap(({ selectors = [] }) => selectors);
  return new Set(selectors.map(({ cel }) => cel.expression)).size;
}
