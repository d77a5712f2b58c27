import type {
  V1DeviceRequestAllocationResult,
  V1NodeSelector,
  V1ResourceClaimConsumerReference,
} from "@kubernetes/client-node";
import { partOf, shortName } from "../../core/devices/share.ts";
import type { AllocatedDevice } from "../../core/model/devices.ts";
import type { ResourceClaim } from "../../engine/ports/cluster.ts";
import type { Lookup } from "../cache/catalog.ts";
import { controllerOf } from "../kinds/kind.ts";
import { nodeChoice } from "../objects/selectors.ts";
import type { ClaimSpec, KubeResourceClaim } from "./api.ts";
import { statedRequests } from "./claim-spec.ts";
import { resourceOf } from "./classes.ts";
import { findDevice } from "./pool.ts";
import { thousandths } from "./thousandths.ts";

/** Without it, Kubernetes never deallocates a claim. */
export const FINALIZER = "resource.kubernetes.io/delete-protection";
export const IMPLIED_MARK = "resource.kubernetes.io/extended-resource-claim";
const TEMPLATE_MARK = "resource.kubernetes.io/pod-claim-name";

/** With what a write to this version of the claim needs. */
export interface TranslatedClaim extends ResourceClaim {
  readonly spec: ClaimSpec;
  readonly finalizers: readonly string[];
  readonly reservedFor: readonly V1ResourceClaimConsumerReference[];
  /** The UID of the pod that controls it. */
  readonly owner: string | undefined;
  /** It was made for that pod alone, from a template or for its plain resources. */
  readonly generated: boolean;
  readonly deleting: boolean;
}

export function trimClaim(claim: KubeResourceClaim): KubeResourceClaim {
  const marks = Object.entries(claim.metadata.annotations ?? {});
  const annotations = Object.fromEntries(
    marks.filter(([name]) => name === IMPLIED_MARK || name === TEMPLATE_MARK),
  );
  return {
    ...claim,
    metadata: { ...claim.metadata, annotations, labels: undefined, managedFields: undefined },
  };
}

export function translateClaim(claim: KubeResourceClaim, lookup: Lookup): TranslatedClaim {
  const { metadata, spec, status: { allocation, reservedFor = [] } = {} } = claim;
  const { uid, namespace, name, annotations = {} } = metadata;
  const controller = controllerOf(claim);
  const owner = controller?.kind === "Pod" ? controller.uid : undefined;
  const generated = owner !== undefined && (TEMPLATE_MARK in annotations || IMPLIED_MARK in annotations);
  const selector = allocation?.nodeSelector;
  const node = onlyNodeOf(selector);
  const reach = selector ? [nodeChoice(selector)] : [];
  return {
    uid,
    namespace,
    name,
    version: metadata.resourceVersion,
    allocation: allocation && {
      shared: generated ? undefined : `${namespace}/${name}`,
      devices: allocatedDevices(spec, allocation.devices?.results ?? [], lookup),
      reach: node === undefined ? reach : undefined,
    },
    node,
    users: reservedFor.map((user) => user.uid),
    ...readinessOf(claim),
    spec,
    finalizers: metadata.finalizers ?? [],
    reservedFor,
    owner,
    generated,
    deleting: metadata.deletionTimestamp !== undefined,
  };
}

function onlyNodeOf(selector: V1NodeSelector | undefined): string | undefined {
  const [term, other] = selector?.nodeSelectorTerms ?? [];
  const named = term?.matchFields?.find(({ operator, values }) => operator === "In" && values?.length === 1);
  return other ? undefined : named?.values?.[0];
}

/** A device stays taken though its slice or its class has gone, or changed. */
function allocatedDevices(
  spec: ClaimSpec,
  results: readonly V1DeviceRequestAllocationResult[],
  lookup: Lookup,
): AllocatedDevice[] {
  const requests = statedRequests(spec).flat();
  return results.map(({ request, driver, pool, device: name, adminAccess, shareID, consumedCapacity }) => {
    const id = `${driver}/${pool}/${name}`;
    const { classes = [], capacity = {}, counters, pooled } = findDevice(id, lookup)?.device ?? {};
    const asked = resourceOf(requests.find((some) => some.name === request)?.deviceClassName ?? "", lookup);
    const consumed = Object.entries(consumedCapacity ?? {});
    const share = shareID
      ? Object.fromEntries(consumed.map(([key, amount]) => [shortName(key, driver), thousandths(amount)]))
      : undefined;
    return {
      id,
      request,
      class: classes.includes(asked) ? asked : (classes[0] ?? asked),
      part: adminAccess ? 0 : share ? partOf({ capacity }, share) : 1,
      share,
      counters,
      pooled,
      admin: adminAccess || undefined,
    };
  });
}

function readinessOf({ status }: KubeResourceClaim): Pick<ResourceClaim, "pending" | "failure"> {
  let [pending, failure]: [boolean?, string?] = [];
  for (const result of status?.allocation?.devices?.results ?? []) {
    const { driver, pool, device, shareID, bindingConditions = [], bindingFailureConditions = [] } = result;
    const met = (status?.devices ?? [])
      .filter((it) => it.driver === driver && it.pool === pool && it.device === device)
      .filter((it) => it.shareID === undefined || it.shareID === shareID)
      .flatMap(({ conditions }) => conditions?.filter((it) => it.status === "True") ?? []);
    const failed = met.find(({ type }) => bindingFailureConditions.includes(type));
    if (failed) failure ??= failed.message ? `${failed.type} (${failed.message})` : failed.type;
    if (!bindingConditions.every((wanted) => met.some(({ type }) => type === wanted))) pending = true;
  }
  return { pending, failure };
}
