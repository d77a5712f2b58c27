import type { V1PodResourceClaim } from "@kubernetes/client-node";
import type { ClaimSpec } from "../devices/api.ts";
import { valueAt } from "../kinds/paths.ts";
import type { StatedClaim } from "../pods/stated-claims.ts";
import { isRecord, type Manifest, subjectOf } from "./documents.ts";

/** The objects that a pod's claims can name. */
export const CLAIM_KINDS = {
  ResourceClaim: { field: "resourceClaimName", plural: "resourceclaims", spec: ["spec"] },
  ResourceClaimTemplate: {
    field: "resourceClaimTemplateName",
    plural: "resourceclaimtemplates",
    spec: ["spec", "spec"],
  },
} as const;

export interface ClaimReference {
  readonly kind: keyof typeof CLAIM_KINDS;
  readonly name: string;
}

export function isClaimObject({ apiVersion, kind }: Manifest): boolean {
  return apiVersion.startsWith("resource.k8s.io/") && Object.hasOwn(CLAIM_KINDS, kind);
}

export function collectionOfClaims(kind: ClaimReference["kind"], namespace: string): string {
  return `/apis/resource.k8s.io/v1/namespaces/${encodeURIComponent(namespace)}/${CLAIM_KINDS[kind].plural}`;
}

export function findClaimObject(
  { kind, name }: ClaimReference,
  namespace: string | undefined,
  manifests: readonly Manifest[],
): Manifest | undefined {
  return manifests.filter(isClaimObject).find(({ metadata, ...object }) => {
    const beside = !namespace || (metadata.namespace ?? namespace) === namespace;
    return beside && object.kind === kind && metadata.name === name;
  });
}

/** With the spec of the object that it names, if that is among the manifests. Berth's API checks the spec. */
export function statedClaim(
  entry: V1PodResourceClaim,
  namespace: string | undefined,
  manifests: readonly Manifest[],
): StatedClaim {
  const reference = referenceIn({ ...entry });
  const object = reference && findClaimObject(reference, namespace, manifests);
  if (!object) return entry;
  const path = CLAIM_KINDS[reference.kind].spec;
  const spec = valueAt(object, path);
  if (!isRecord(spec)) throw new Error(`${subjectOf(object)} has no ${path.join(".")}`);
  return { ...entry, spec: spec as ClaimSpec };
}

/** What the pod templates of a workload name, wherever its kind has them. */
export function claimReferences(workload: unknown): ClaimReference[] {
  const found = new Map<string, ClaimReference>();
  renameClaims(workload, (reference) => {
    found.set(`${reference.kind} ${reference.name}`, reference);
    return reference.name;
  });
  return [...found.values()];
}

/** A copy of the workload that names other objects. */
export function renameClaims(workload: unknown, rename: (reference: ClaimReference) => string): unknown {
  function renamed(entry: unknown): unknown {
    const reference = isRecord(entry) && referenceIn(entry);
    return reference ? { ...entry, [CLAIM_KINDS[reference.kind].field]: rename(reference) } : entry;
  }
  function visit(value: unknown, key?: string): unknown {
    if (Array.isArray(value))
      return value.map((item) => (key === "resourceClaims" ? renamed(item) : visit(item)));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, visit(field, name)]));
  }
  return visit(workload);
}

function referenceIn(entry: Readonly<Record<string, unknown>>): ClaimReference | undefined {
  const { resourceClaimName: claim, resourceClaimTemplateName: template } = entry;
  if (typeof claim === "string") return { kind: "ResourceClaim", name: claim };
  return typeof template === "string" ? { kind: "ResourceClaimTemplate", name: template } : undefined;
}
