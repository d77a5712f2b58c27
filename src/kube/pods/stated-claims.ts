import type { V1PodResourceClaim } from "@kubernetes/client-node";
import { syntaxErrorIn } from "../../core/devices/selector.ts";
import { classNamedBy } from "../../core/model/amounts.ts";
import { labelOf } from "../../core/model/labels.ts";
import type { AnySource, Lookup } from "../cache/catalog.ts";
import { blindnessTo, CLAIM_OBJECTS, type ClaimSpec, SLICE_OBJECTS } from "../devices/api.ts";
import { type ClaimFacts, RESOURCE_CLAIMS } from "../devices/claim-feed.ts";
import { faultOfClass, faultOfSpec, statedRequests } from "../devices/claim-spec.ts";
import { CLASS_PREFIX, DEVICE_CLASSES, expressionsOf } from "../devices/classes.ts";
import { CLAIM_TEMPLATES } from "../devices/pod-devices.ts";
import { NAMESPACES } from "./pod-rules.ts";

// The claims of a shape, whose templates and ResourceClaims need not exist yet.

const ADMIN_LABEL = "resource.kubernetes.io/admin-access";

export interface StatedClaim extends V1PodResourceClaim {
  /** Stands in for the object that it names. With no name, each pod has such a claim of its own. */
  readonly spec?: ClaimSpec;
}

interface Asked {
  readonly requests: Readonly<Record<string, string>>;
  readonly resourceClaims?: readonly StatedClaim[];
}

/** As a pod would ask for the same, in a cluster to which the stated objects have been added. */
export function asPodAsks(
  { requests, resourceClaims = [] }: Asked,
  cluster: Lookup,
): { requests: Record<string, string>; resourceClaims: V1PodResourceClaim[]; lookup: Lookup } {
  const entries = resourceClaims.map(({ spec, ...entry }) =>
    spec && !entry.resourceClaimName
      ? { ...entry, resourceClaimTemplateName: ownTemplate(entry.name) }
      : entry,
  );
  const get = (source: AnySource, namespace: string, name: string): unknown => {
    const found = cluster.get(source, namespace, name);
    if (source === CLAIM_TEMPLATES)
      return resourceClaims.find((claim) => ownTemplate(claim.name) === name)?.spec ?? found;
    if (source !== RESOURCE_CLAIMS || found) return found;
    const spec = resourceClaims.find((claim) => claim.resourceClaimName === name)?.spec;
    return spec && unallocated(spec);
  };
  const renamed = Object.entries(requests).map(([resource, quantity]) => [
    nameInContainer(resource),
    quantity,
  ]);
  return {
    requests: Object.fromEntries(renamed),
    resourceClaims: entries,
    lookup: { ...cluster, get } as Lookup,
  };
}

/** What a container calls a resource. It has a spelling of its own for a class that has no extended name. */
function nameInContainer(resource: string): string {
  const className = classNamedBy(resource);
  return className === undefined ? resource : CLASS_PREFIX + className;
}

/** Why a shape's pods could not have the devices that they ask for, whatever the nodes have. */
export function deviceFault(asked: Asked, namespace: string, cluster: Lookup): string | undefined {
  const { requests, resourceClaims, lookup } = asPodAsks(asked, cluster);
  const classes = Object.keys(requests).flatMap((name) =>
    name.startsWith(CLASS_PREFIX) ? name.slice(CLASS_PREFIX.length) : [],
  );
  if (classes.length + resourceClaims.length === 0) return undefined;
  const blindness = blindnessTo([CLAIM_OBJECTS, SLICE_OBJECTS, DEVICE_CLASSES], lookup);
  if (blindness) return `It asks for devices, but ${blindness}.`;
  const ofClass = classes.map((name) => faultOfClass(name, lookup)).find(Boolean);
  if (ofClass) return `It ${ofClass.text}.`;
  return resourceClaims.map((entry) => claimFault(entry, namespace, lookup)).find(Boolean);
}

function claimFault(entry: V1PodResourceClaim, namespace: string, lookup: Lookup): string | undefined {
  const { name, resourceClaimName: shared, resourceClaimTemplateName: template = "" } = entry;
  const claim = shared ? lookup.get(RESOURCE_CLAIMS, namespace, shared) : undefined;
  const spec = shared ? claim?.spec : lookup.get(CLAIM_TEMPLATES, namespace, template);
  const subject = shared ? `ResourceClaim ${shared}` : `ResourceClaimTemplate ${template}`;
  if (!spec) return `${subject} does not exist in namespace ${namespace}.`;
  if (claim?.generated) return `${subject} was made for another pod, and cannot be shared.`;
  if (claim?.deleting) return `${subject} is being deleted.`;
  if (claim?.settled) return undefined;
  const text = faultOfSpec(spec, lookup)?.text ?? refusalOf(spec, namespace, lookup);
  return text && `Its claim ${name} ${text}.`;
}

/** What the API server would have against it. */
function refusalOf(spec: ClaimSpec, namespace: string, lookup: Lookup): string | undefined {
  const labels = lookup.get(NAMESPACES, "", namespace)?.labels;
  for (const { name, selectors, adminAccess } of statedRequests(spec).flat()) {
    const error = expressionsOf(selectors).map(syntaxErrorIn).find(Boolean);
    if (error) return `has a selector in request ${name} that is not valid: ${error}`;
    if (adminAccess && labels && labelOf(labels, ADMIN_LABEL) !== "true")
      return `asks for admin access, which needs the label ${ADMIN_LABEL}=true on its namespace`;
  }
  return undefined;
}

/** No real template can have this name. */
function ownTemplate(claim: string): string {
  return `of ${claim}`;
}

function unallocated(spec: ClaimSpec): ClaimFacts {
  return {
    uid: "",
    spec,
    owner: undefined,
    generated: false,
    deleting: false,
    settled: false,
    full: undefined,
  };
}
