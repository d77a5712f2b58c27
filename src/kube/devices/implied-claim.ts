import { createHash } from "node:crypto";
import type { V1ContainerExtendedResourceRequest, V1DeviceRequest } from "@kubernetes/client-node";
import { groupBy } from "../../core/base/collections.ts";
import type { AllocatedDevice } from "../../core/model/devices.ts";
import type { Lookup } from "../cache/catalog.ts";
import type { KubePod } from "../objects/wire.ts";
import type { ClaimSpec } from "./api.ts";
import { FINALIZER, IMPLIED_MARK } from "./claim.ts";
import { classesByResource } from "./classes.ts";
import { thousandths } from "./thousandths.ts";

/** The claim that a pod's plain resources become, and which of its requests each container gets the devices of. */
export interface ImpliedClaim {
  readonly name: string;
  readonly spec: ClaimSpec;
  readonly requestMappings: V1ContainerExtendedResourceRequest[];
  /** Under the names of those requests. */
  readonly devices: readonly AllocatedDevice[];
}

/** What one container asks for of a resource, as a range of the pod's devices. */
interface Ask {
  readonly container: string;
  /** As kube-scheduler would name it. */
  readonly request: string;
  readonly from: number;
  readonly to: number;
  /** It is an init container, which has ended before the next container starts. */
  readonly brief: boolean;
}

/** Or why there is none. @param chosen each one's request is named after a resource */
export function impliedClaim(
  pod: KubePod,
  chosen: readonly AllocatedDevice[],
  lookup: Lookup,
): ImpliedClaim | string {
  const classes = classesByResource(lookup);
  const requests: V1DeviceRequest[] = [];
  const requestMappings: V1ContainerExtendedResourceRequest[] = [];
  const devices: AllocatedDevice[] = [];
  for (const [resourceName, all] of groupBy(chosen, ({ request }) => request)) {
    const deviceClassName = classes.get(all[0].class)?.name;
    if (!deviceClassName) return `no DeviceClass provides ${resourceName} any more`;
    const asks = asksOf(pod, resourceName);
    const ranges = rangesOf(asks);
    for (const { request: name, from, to } of ranges) {
      requests.push({ name, exactly: { deviceClassName, allocationMode: "ExactCount", count: to - from } });
      devices.push(...all.slice(from, to).map((device) => ({ ...device, request: name })));
    }
    for (const ask of asks)
      for (const { request } of servingRanges(ask, ranges))
        requestMappings.push({ containerName: ask.container, resourceName, requestName: request });
  }
  if (devices.length < chosen.length) return "its containers ask for fewer devices than the pod does";
  const spec = { devices: { requests } };
  return { name: nameOf(pod, spec), spec, requestMappings, devices };
}

export function impliedManifest({ metadata }: KubePod, { name, spec }: ImpliedClaim): object {
  const owner = { apiVersion: "v1", kind: "Pod", name: metadata.name, uid: metadata.uid, controller: true };
  return {
    apiVersion: "resource.k8s.io/v1",
    kind: "ResourceClaim",
    metadata: {
      name,
      annotations: { [IMPLIED_MARK]: "true" },
      finalizers: [FINALIZER],
      ownerReferences: [owner],
    },
    spec,
  };
}

/** Containers that run side by side get different devices. An init container borrows those of the ones after it. */
function asksOf({ spec: { initContainers = [], containers } }: KubePod, resource: string): Ask[] {
  let taken = 0;
  return [...initContainers, ...containers].flatMap(({ name, resources, restartPolicy }, i) => {
    const requests = resources?.requests ?? {};
    const count = Math.ceil(thousandths(requests[resource] ?? 0) / 1000);
    const brief = i < initContainers.length && restartPolicy !== "Always";
    const request = `container-${i}-request-${Object.keys(requests).sort().indexOf(resource)}`;
    const ask = { container: name, request, from: taken, to: taken + count, brief };
    if (!brief) taken += count;
    return count > 0 ? ask : [];
  });
}

/** One for each container that lasts, and one for what only the greediest init container needs. */
function rangesOf(asks: readonly Ask[]): Ask[] {
  const lasting = asks.filter(({ brief }) => !brief);
  const end = lasting.at(-1)?.to ?? 0;
  const [greediest] = asks.filter(({ to }) => to > end).sort((a, b) => b.to - a.to);
  return greediest ? [...lasting, { ...greediest, from: end }] : lasting;
}

/** The smallest one that is enough, if any is, since Kubernetes 1.34 gives a container only one. */
function servingRanges(ask: Ask, ranges: readonly Ask[]): Ask[] {
  const sizeOf = ({ from, to }: Ask): number => to - from;
  const later = ranges.filter(({ from }) => from >= ask.from);
  const [enough] = later.filter((it) => sizeOf(it) >= sizeOf(ask)).sort((a, b) => sizeOf(a) - sizeOf(b));
  return enough ? [enough] : later.filter(({ from }) => from < ask.to);
}

/** The same for each try, so that one which is cut short leaves nothing that the next does not use. */
function nameOf({ metadata: { name, uid } }: KubePod, spec: ClaimSpec): string {
  const digest = createHash("sha256")
    .update(JSON.stringify([uid, spec]))
    .digest("hex");
  return `${name.slice(0, 200).replace(/[.-]+$/, "")}-extended-resources-${digest.slice(0, 8)}`;
}
