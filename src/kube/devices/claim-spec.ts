import type { V1ExactDeviceRequest } from "@kubernetes/client-node";
import type { Constraint, DeviceClaim, DeviceRequest } from "../../core/model/devices.ts";
import type { Lookup } from "../cache/catalog.ts";
import { toleration } from "../objects/toleration.ts";
import type { ClaimSpec } from "./api.ts";
import { boundsOf } from "./bounds.ts";
import { DEVICE_CLASSES, expressionsOf, resourceOf } from "./classes.ts";
import { CLAIM_FIELDS, unknownField } from "./known-fields.ts";
import { thousandthsOf } from "./thousandths.ts";

/** A request or one of its alternatives, under the name that an allocation gives it. */
export type StatedRequest = V1ExactDeviceRequest & { readonly name: string };

/** Why a claim cannot be allocated. The text completes "ResourceClaim C …". */
export interface Fault {
  readonly reason: "DevicesNotReady" | "Unsupported";
  readonly text: string;
}

/** By request, then alternative. */
export function statedRequests({ devices }: ClaimSpec): StatedRequest[][] {
  return (devices?.requests ?? []).map(({ name, exactly, firstAvailable = [] }) =>
    exactly ? [{ ...exactly, name }] : firstAvailable.map((it) => ({ ...it, name: `${name}/${it.name}` })),
  );
}

/** A spec reads the same with and without the API server's defaults. @param name what the pod calls the claim */
export function translateClaimSpec(name: string, spec: ClaimSpec, lookup: Lookup): DeviceClaim {
  const requests = statedRequests(spec)
    .filter((all) => all.length > 0)
    .map((all) => all.map((stated) => requestOf(stated, lookup)));
  const constraints = spec.devices?.constraints?.map(
    ({ matchAttribute, distinctAttribute, requests = [] }): Constraint => ({
      attribute: matchAttribute ?? distinctAttribute ?? "",
      distinct: distinctAttribute ? true : undefined,
      requests,
    }),
  );
  return { name, requests, constraints: unlessEmpty(constraints), ...boundsOf(requests, lookup) };
}

export function faultOfSpec(spec: ClaimSpec, lookup: Lookup): Fault | undefined {
  const unknown = unknownField(spec, CLAIM_FIELDS);
  if (unknown) return unsupported(`has the field ${unknown}`);
  for (const [i, all] of statedRequests(spec).entries()) {
    if (all.length === 0) return unsupported(`has a kind of request (${spec.devices?.requests?.[i]?.name})`);
    for (const { allocationMode: mode = "ExactCount", deviceClassName } of all) {
      if (mode !== "ExactCount" && mode !== "All") return unsupported(`has the allocationMode ${mode}`);
      const fault = faultOfClass(deviceClassName, lookup);
      if (fault) return fault;
    }
  }
  return undefined;
}

export function faultOfClass(name: string, lookup: Lookup): Fault | undefined {
  const found = lookup.get(DEVICE_CLASSES, "", name);
  if (!found) return notReady(`asks for DeviceClass ${name}, which does not exist`);
  return found.unknown
    ? unsupported(`asks for DeviceClass ${name} with the field ${found.unknown}`)
    : undefined;
}

export function notReady(text: string): Fault {
  return { reason: "DevicesNotReady", text };
}

function unsupported(what: string): Fault {
  return { reason: "Unsupported", text: `${what}, which Berth does not know` };
}

function requestOf(stated: StatedRequest, lookup: Lookup): DeviceRequest {
  const { name, deviceClassName, allocationMode, count, selectors, tolerations, capacity } = stated;
  const amounts = thousandthsOf(capacity?.requests ?? {});
  return {
    name,
    class: resourceOf(deviceClassName, lookup),
    count: allocationMode === "All" ? "all" : count || 1,
    selectors: unlessEmpty(expressionsOf(selectors)),
    tolerations: unlessEmpty(tolerations?.flatMap(toleration)),
    capacity: Object.keys(amounts).length > 0 ? amounts : undefined,
    admin: stated.adminAccess || undefined,
  };
}

function unlessEmpty<T>(list: readonly T[] | undefined): readonly T[] | undefined {
  return list?.length ? list : undefined;
}
