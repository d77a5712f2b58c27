import { sum } from "../base/collections.ts";
import { isDevice, sumAmounts } from "../model/amounts.ts";
import type {
  AllocatedDevice,
  Constraint,
  Device,
  DeviceClaim,
  DeviceRequest,
  Inventory,
} from "../model/devices.ts";
import { IMPLIED_CLAIM, MOST_PER_CLAIM, MOST_REQUESTS } from "../model/devices.ts";
import type { RoleSpec } from "../model/specs.ts";
import { isTolerated } from "../model/taints.ts";
import { hasTooManyRequests, isOfClass, type Verdicts } from "./selection.ts";
import { partOf, shareOf } from "./share.ts";

/** What one node's devices can do for one role's claims, whatever is in use. */
export interface Offer {
  readonly claims: readonly ClaimOffer[];
  readonly counters: Inventory["counters"];
  /** Any device of a request's class will do, and takes nothing from another, so a count says all. */
  readonly counted: boolean;
}

export interface ClaimOffer {
  readonly claim: DeviceClaim;
  /** By request, then alternative. */
  readonly requests: readonly (readonly RequestOffer[])[];
}

export interface RequestOffer {
  readonly request: DeviceRequest;
  readonly count: number;
  readonly candidates: readonly Candidate[];
  readonly constraints: readonly Constraint[];
  /** Why there are too few candidates, if there are. */
  readonly lack: string | undefined;
  /** A selector has failed, which ends the search as it does in Kubernetes. */
  readonly broken?: boolean;
}

export interface Candidate {
  readonly device: Device;
  readonly allocated: AllocatedDevice;
}

/** @param verdicts what the role's selectors say of the inventory's devices */
export function offerOf(
  role: Pick<RoleSpec, "requests" | "claims">,
  inventory: Inventory,
  verdicts: Verdicts,
): Offer {
  const { counters } = inventory;
  if (hasTooManyRequests(role.claims ?? []))
    return { claims: tooMany(role.claims), counters, counted: false };
  const claims = claimsOn(role, inventory).map((claim) => ({
    claim,
    requests: claim.requests.map((all) =>
      all.map((request) => requestOffer(claim, request, inventory, verdicts)),
    ),
  }));
  const counted = claims.every(
    ({ claim, requests }) =>
      claim.shared === undefined &&
      sum(requests.flat(), ({ count }) => count) <= MOST_PER_CLAIM &&
      requests.every(([only, other]) => only && !other && isCounted(only, claim, inventory)),
  );
  return { claims, counters, counted };
}

/** Stands for all of a pod's claims, and fails at its first request. */
function tooMany(claims: readonly DeviceClaim[] = []): ClaimOffer[] {
  const claim = claims.find(({ requests }) => requests.length > 0);
  const request = claim?.requests[0]?.[0];
  if (!request) return [];
  const offer = failed(request, `its pod has more than ${MOST_REQUESTS} requests`);
  return [{ claim: { ...claim, shared: undefined }, requests: [[offer]] }];
}

function failed(request: DeviceRequest, lack: string): RequestOffer {
  return { request, count: 1, candidates: [], constraints: [], lack, broken: true };
}

/** The role's claims, with its implied one asking for whatever else it requests of the node's classes. */
function claimsOn(
  { requests: amounts, claims = [] }: Pick<RoleSpec, "requests" | "claims">,
  { devices, plugged }: Inventory,
): readonly DeviceClaim[] {
  const requests = Object.entries(amounts).flatMap(([name, amount]) => {
    const count = isDevice(name) ? Math.ceil(amount - sum(claims, ({ least }) => least[name] ?? 0)) : 0;
    const backed = count > 0 && !plugged?.includes(name) && devices.some((it) => it.classes.includes(name));
    return backed ? [{ name, class: name, count }] : [];
  });
  if (requests.length === 0) return claims;
  const stated = claims.find(({ name }) => name === IMPLIED_CLAIM);
  const counts = Object.fromEntries(requests.map(({ name, count }) => [name, count]));
  const implied = {
    name: IMPLIED_CLAIM,
    requests: [...(stated?.requests ?? []), ...requests.map((request) => [request])],
    least: sumAmounts([stated?.least ?? {}, counts]),
    most: sumAmounts([stated?.most ?? {}, counts]),
  };
  return [...claims.filter((claim) => claim !== stated), implied];
}

function requestOffer(
  claim: DeviceClaim,
  request: DeviceRequest,
  { devices }: Inventory,
  verdicts: Verdicts,
): RequestOffer {
  const [parent] = request.name.split("/");
  const constraints = (claim.constraints ?? []).filter(
    ({ requests }) => requests.length === 0 || requests.some((name) => [parent, request.name].includes(name)),
  );
  const candidates: Candidate[] = [];
  let [unselected, unfit]: (string | undefined)[] = [];
  for (const [i, device] of devices.entries()) {
    const selected = verdicts.get(request)?.[i] ?? isOfClass(request, device);
    if (typeof selected === "string") return failed(request, selected);
    if (!selected && device.classes.includes(request.class)) unselected = "its selector rules some out";
    const found = selected ? candidateOf(request, constraints, device) : undefined;
    if (typeof found === "string") unfit ??= found;
    else if (found) candidates.push(found);
  }
  const all = request.count === "all";
  const count = all ? Math.max(1, candidates.length) : request.count;
  const enough = count <= candidates.length;
  const few = `the node has ${candidates.length > 0 ? "too few" : "none"} of ${request.class}`;
  const lack = enough && !(all && unfit) ? undefined : (unfit ?? unselected ?? few);
  return { request, count, candidates, constraints, lack };
}

/** Or why the device will not do, unless it is simply not one of those that were asked for. */
function candidateOf(
  { name, class: className, count, capacity, tolerations, admin }: DeviceRequest,
  constraints: readonly Constraint[],
  device: Device,
): Candidate | string | undefined {
  const { id, counters, pooled, shareable, taints, attributes } = device;
  const share = shareable || capacity ? shareOf(device, capacity) : {};
  if (!share) return count === "all" ? undefined : "some cannot give the capacity that it asks for";
  if (device.unusable) return device.unusable;
  if (taints?.some((taint) => !isTolerated(taint, tolerations)))
    return "some have a taint that it does not tolerate";
  const missing = constraints.find(({ attribute }) => attributes[attribute] === undefined);
  if (missing) return `some lack the attribute ${missing.attribute}`;
  const part = admin ? 0 : shareable ? partOf(device, share) : 1;
  const allocated = { id, request: name, class: className, part, counters, pooled, admin };
  return { device, allocated: shareable ? { ...allocated, share } : allocated };
}

function isCounted(
  { request, candidates, constraints, lack }: RequestOffer,
  { least }: DeviceClaim,
  { devices, plugged }: Inventory,
): boolean {
  const { class: name, count, admin } = request;
  if (lack || admin || count === "all" || constraints.length > 0 || plugged?.includes(name)) return false;
  const isPlain = ({ device }: Candidate): boolean =>
    !(device.shareable || device.counters || device.pooled) && device.classes.length === 1;
  return (
    Number.isInteger(least[name]) &&
    (least[name] ?? 0) >= count &&
    candidates.every(isPlain) &&
    candidates.length === devices.filter(({ classes }) => classes.includes(name)).length
  );
}
