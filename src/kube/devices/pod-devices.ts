import type { V1PodResourceClaim } from "@kubernetes/client-node";
import { type Amounts, sumAmounts } from "../../core/model/amounts.ts";
import { type DeviceClaim, IMPLIED_CLAIM, MOST_REQUESTS, MOST_USERS } from "../../core/model/devices.ts";
import { type Wait, waitFor } from "../../core/model/reasons.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import type { KubePod } from "../objects/wire.ts";
import {
  blindnessTo,
  CLAIM_OBJECTS,
  type ClaimAddress,
  type ClaimSpec,
  collection,
  type KubeClaimTemplate,
  SLICE_OBJECTS,
} from "./api.ts";
import { boundsOf } from "./bounds.ts";
import { type ClaimFacts, RESOURCE_CLAIMS } from "./claim-feed.ts";
import { type Fault, faultOfClass, faultOfSpec, notReady, translateClaimSpec } from "./claim-spec.ts";
import { CLASS_PREFIX, DEVICE_CLASSES, resourceOf } from "./classes.ts";

export const CLAIM_TEMPLATES: Source<KubeClaimTemplate, ClaimSpec> = {
  ...collection("resourceclaimtemplates"),
  keep: ({ spec }) => spec.spec,
};

/** What a pod's claims mean for its placement. */
export interface DeviceRules {
  /** With what its claims are sure to take. */
  readonly requests: Amounts;
  readonly claims?: readonly DeviceClaim[];
  readonly uids?: ReadonlyMap<string, string>;
  /** Its implied claim. */
  readonly implied?: ClaimAddress;
  readonly gate?: Wait;
}

/** One of a pod's claims, as far as it is known. */
interface Use {
  readonly claim?: DeviceClaim;
  readonly uid?: string;
  /** Why the pod cannot have it yet. That is looked into only for a pod that waits. */
  gate(): Wait | undefined;
}

/** @param waits it is Berth's, and not bound */
export function deviceRules(pod: KubePod, asked: Amounts, waits: boolean, lookup: Lookup): DeviceRules {
  const { metadata, spec, status } = pod;
  const byClass = Object.keys(asked).filter((name) => name.startsWith(CLASS_PREFIX));
  const implied = status?.extendedResourceClaimStatus?.resourceClaimName;
  if (!spec.resourceClaims?.length && byClass.length === 0 && !implied) return { requests: asked };
  // Each claim is spelt out in the role, and thousands can name one large template.
  if ((spec.resourceClaims?.length ?? 0) > MOST_REQUESTS) {
    const gate = waitFor("Unsupported", `It has more than ${MOST_REQUESTS} resource claims.`);
    return { requests: asked, gate: waits ? gate : undefined };
  }

  const uses = [
    ...claimsNamedBy(pod).map(({ entry, name }) =>
      entry.resourceClaimName
        ? sharedUse(pod, entry.name, entry.resourceClaimName, lookup)
        : ownUse(pod, entry, name, lookup),
    ),
    ...classUse(asked, byClass, lookup),
  ];
  const claims = uses.flatMap(({ claim }) => claim ?? []);
  const uids = new Map(uses.flatMap(({ claim, uid }) => (claim && uid ? [[claim.name, uid]] : [])));
  const made = implied ? lookup.get(RESOURCE_CLAIMS, metadata.namespace, implied) : undefined;
  const own = made?.owner === metadata.uid ? made : undefined;
  if (own) uids.set(IMPLIED_CLAIM, own.uid);
  const plain = Object.entries(asked).filter(([name]) => !byClass.includes(name));
  return {
    requests: withLeast(Object.fromEntries(plain), claims),
    claims: claims.length > 0 ? claims : undefined,
    uids,
    implied: implied && own ? { uid: own.uid, namespace: metadata.namespace, name: implied } : undefined,
    gate: waits && uses.length > 0 ? gateOf(uses, lookup) : undefined,
  };
}

/** A pod's requests with what its claims are sure to take, in a fixed order. */
function withLeast(requests: Amounts, claims: readonly DeviceClaim[]): Amounts {
  const all = Object.entries(sumAmounts([requests, ...claims.map(({ least }) => least)]));
  return Object.fromEntries(all.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Each claim once. One from a template has no name until it has been made. */
export function claimsNamedBy({
  spec: { resourceClaims = [] },
  status,
}: KubePod): { entry: V1PodResourceClaim; name: string | undefined }[] {
  return resourceClaims.flatMap((entry) => {
    const made = status?.resourceClaimStatuses?.find(({ name }) => name === entry.name);
    const name = entry.resourceClaimName ?? made?.resourceClaimName;
    const first = entry.resourceClaimName && resourceClaims.find((it) => it.resourceClaimName === name);
    // A status without a name says that no claim is needed.
    return (made && !name) || (first && first !== entry) ? [] : { entry, name };
  });
}

function gateOf(uses: readonly Use[], lookup: Lookup): Wait | undefined {
  const blindness = blindnessTo([CLAIM_OBJECTS, SLICE_OBJECTS, DEVICE_CLASSES], lookup);
  if (blindness) return waitFor("Unsupported", `It asks for devices, but ${blindness}.`);
  return uses.map((use) => use.gate()).find(Boolean);
}

function sharedUse({ metadata }: KubePod, alias: string, name: string, lookup: Lookup): Use {
  const found = lookup.get(RESOURCE_CLAIMS, metadata.namespace, name);
  const gate = (fault: Fault | undefined): Wait | undefined => waitOn(`ResourceClaim ${name}`, fault);
  if (!found) return { gate: () => gate(notReady("does not exist")) };
  if (found.generated)
    return { gate: () => gate(notReady("was made for another pod, and cannot be shared")) };
  const claim = translateClaimSpec(alias, found.spec, lookup);
  const shared = `${metadata.namespace}/${name}`;
  return {
    claim: { ...claim, shared, least: {}, most: found.settled ? {} : claim.most },
    uid: found.uid,
    gate: () => gate(faultOf(found, metadata.uid, lookup)),
  };
}

/** The template stands in for the claim until that is seen, so the pod's role does not change when it is. */
function ownUse(
  { metadata }: KubePod,
  entry: V1PodResourceClaim,
  name: string | undefined,
  lookup: Lookup,
): Use {
  const { namespace, uid } = metadata;
  const template = entry.resourceClaimTemplateName ?? "";
  const found = name ? lookup.get(RESOURCE_CLAIMS, namespace, name) : undefined;
  const own = found?.generated && found.owner === uid ? found : undefined;
  const spec = own?.spec ?? lookup.get(CLAIM_TEMPLATES, namespace, template);
  const gate = (): Wait | undefined => {
    if (own) return waitOn(`ResourceClaim ${name}`, faultOf(own, uid, lookup));
    if (name)
      return waitOn(
        `ResourceClaim ${name}`,
        notReady(found ? "was not made for this pod" : "does not exist"),
      );
    const unmade = notReady("has not been made into a claim for the pod yet");
    const missing = blindnessTo([CLAIM_TEMPLATES], lookup) ? unmade : notReady("does not exist");
    return waitOn(
      `ResourceClaimTemplate ${template}`,
      spec ? (faultOfSpec(spec, lookup) ?? unmade) : missing,
    );
  };
  return { claim: spec && translateClaimSpec(entry.name, spec, lookup), uid: own?.uid, gate };
}

/** What containers ask for by a class's own name takes a claim on any node, even one with a device plugin. */
function classUse(asked: Amounts, resources: readonly string[], lookup: Lookup): Use[] {
  const classOf = (resource: string): string => resource.slice(CLASS_PREFIX.length);
  const wanted = resources.filter((name) => asked[name]);
  if (wanted.length === 0) return [];
  const requests = wanted.map((name) => [
    { name, class: resourceOf(classOf(name), lookup), count: asked[name] ?? 0 },
  ]);
  const gate = (): Wait | undefined =>
    waitOn("A container", wanted.map((name) => faultOfClass(classOf(name), lookup)).find(Boolean));
  return [{ claim: { name: IMPLIED_CLAIM, requests, ...boundsOf(requests, lookup) }, gate }];
}

function faultOf(
  { spec, deleting, settled, full }: ClaimFacts,
  pod: string,
  lookup: Lookup,
): Fault | undefined {
  if (deleting) return notReady("is being deleted");
  if (full && !full.includes(pod))
    return notReady(`has ${MOST_USERS} pods, which is the most that it can have`);
  return settled ? undefined : faultOfSpec(spec, lookup);
}

function waitOn(subject: string, fault: Fault | undefined): Wait | undefined {
  return fault && waitFor(fault.reason, `${subject} ${fault.text}.`);
}
