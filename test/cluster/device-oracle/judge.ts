import type { V1AllocationResult, V1DeviceToleration, V1NodeSelector } from "@kubernetes/client-node";
import type { KubeCapacity, KubeDevice } from "../../../src/kube/devices/api.ts";
import { alternativesOf, type Pair, type Result, type Slice } from "./generate.ts";
import { amountOf, CLASS_TYPES, GPU_SELECTORS } from "./vocabulary.ts";

// What the API's documentation demands of an allocation. This shares no code with Berth's allocator.

export type Allocation = Pick<V1AllocationResult, "devices" | "nodeSelector">;
export type Request = ReturnType<typeof alternativesOf>[number];

export interface Located {
  readonly device: KubeDevice;
  readonly spec: Slice["spec"];
}

/** Each rule that the allocations of a pair's claims break. */
export function breachesOf(pair: Pair, allocations: readonly Allocation[]): string[] {
  const results = allocations.flatMap(({ devices }) => devices?.results ?? []);
  if (!results.every((result) => find(pair, result))) return ["a device is not one that the node reaches"];
  const ofClaims = pair.claims.flatMap((claim, i) => [
    ...breachesOfClaim(pair, claim.spec.devices, allocations[i]!),
  ]);
  return [...new Set([...ofClaims, ...overuse(pair, results)])];
}

/** The devices of each pool's newest generation that the pair's node reaches. */
export function devicesOf({ name, slices }: Pair): Located[] {
  const newest = slices.filter(({ spec }) =>
    slices.every(
      ({ spec: other }) => other.driver !== spec.driver || other.pool.generation <= spec.pool.generation,
    ),
  );
  const all = newest.flatMap(({ spec }) => spec.devices!.map((device) => ({ device, spec })));
  return all.filter((it) => (placeOf(it).nodeName ?? nodeIn(placeOf(it).nodeSelector)) === name);
}

/** Nothing if a selector has no answer. */
export function selects(
  { deviceClassName, selectors = [] }: Request,
  { device, spec }: Located,
): boolean | undefined {
  const { driver, types } = CLASS_TYPES[deviceClassName]!;
  if (driver !== spec.driver || !types.includes(device.attributes!.type!.string!)) return false;
  return selectors.reduce<boolean | undefined>(
    (so, { cel }) => so && GPU_SELECTORS[cel!.expression]!(device),
    true,
  );
}

/** What the request takes of the device's only capacity. Nothing if the device cannot give that. */
export function shareOf({ capacity }: Request, { device }: Located): number | undefined {
  const [[name, { value, requestPolicy: policy }]] = Object.entries(device.capacity!) as [
    [string, KubeCapacity],
  ];
  if (!capacity) return amountOf(policy?.default ?? value);
  if (!capacity.requests![name]) return undefined;
  const { min, max = value, step } = policy?.validRange ?? {};
  const isValid = (amount: number) =>
    (policy?.validValues?.map(amountOf).includes(amount) ?? true) &&
    amount >= amountOf(min) &&
    (!step || (amount - amountOf(min)) % amountOf(step) === 0);
  for (let amount = amountOf(capacity.requests![name]); amount <= amountOf(max); amount++)
    if (isValid(amount)) return amount;
  return undefined;
}

function isOf({ driver, device }: Result, located: Located): boolean {
  return located.spec.driver === driver && located.device.name === device;
}

function consumedBy({ consumedCapacity = {} }: Result): number {
  return amountOf(Object.values(consumedCapacity)[0]);
}

export function tolerates({ rule }: Pair, { tolerations = [] }: Request, { device, spec }: Located): boolean {
  const { driver, device: named = device.name } = rule?.deviceSelector ?? {};
  const taints = [
    ...(device.taints ?? []),
    ...(rule && driver === spec.driver && named === device.name ? [rule.taint] : []),
  ];
  return taints.every((taint) =>
    tolerations.some(
      ({ key, operator, value, effect }: V1DeviceToleration) =>
        (!key || key === taint.key) &&
        (!effect || effect === taint.effect) &&
        (operator === "Exists" || value === taint.value),
    ),
  );
}

function find(pair: Pair, result: Result): Located | undefined {
  return devicesOf(pair).find((located) => located.spec.pool.name === result.pool && isOf(result, located));
}

function placeOf({ device, spec }: Located) {
  return spec.perDeviceNodeSelection ? device : spec;
}

function nodeIn(selector: V1NodeSelector | undefined): string | undefined {
  const [term] = selector?.nodeSelectorTerms ?? [];
  return (term?.matchExpressions?.[0] ?? term?.matchFields?.[0])?.values?.[0];
}

function* breachesOfClaim(
  pair: Pair,
  { requests = [], constraints = [] }: Pair["claims"][number]["spec"]["devices"],
  { devices, nodeSelector }: Allocation,
): Generator<string> {
  const results = devices?.results ?? [];
  const located = results.map((result) => find(pair, result)!);
  if (results.length > 32) yield "a claim has more than 32 devices";
  for (const alternatives of requests.map(alternativesOf)) {
    const [served, other] = alternatives.filter(({ name }) =>
      results.some(({ request }) => request === name),
    );
    if (!served || other) yield "a request is not served by one of its alternatives";
    else
      yield* breachesOfRequest(
        pair,
        served,
        results.filter(({ request }) => request === served.name),
      );
  }
  for (const { matchAttribute, distinctAttribute, requests: names = [] } of constraints) {
    const name = (matchAttribute ?? distinctAttribute)!;
    const values = located
      .filter(
        (_, i) => names.length === 0 || names.some((it) => `${results[i]!.request}/`.startsWith(`${it}/`)),
      )
      .map(({ device: { attributes }, spec }) =>
        JSON.stringify(attributes![name.replace(`${spec.driver}/`, "")]),
      );
    const { size } = new Set(values);
    if (values.some((value) => !value)) yield "a device lacks a constraint's attribute";
    if (matchAttribute && size > 1) yield "matchAttribute does not hold";
    if (distinctAttribute && size < values.length) yield "distinctAttribute does not hold";
  }
  const local = located.some((it) => placeOf(it).nodeName || it.device.bindsToNode);
  const byName = Boolean(nodeSelector?.nodeSelectorTerms[0]?.matchFields?.length);
  if (nodeIn(nodeSelector) !== pair.name || local !== byName) yield "the node selector is wrong";
}

function* breachesOfRequest(pair: Pair, request: Request, results: readonly Result[]): Generator<string> {
  const eligible = devicesOf(pair).filter((it) => selects(request, it) && shareOf(request, it) !== undefined);
  if (request.count && results.length !== request.count) yield "a request has the wrong number of devices";
  if (!request.count && !eligible.every((it) => results.some((result) => isOf(result, it))))
    yield "a request for all lacks a device that matches";
  if (new Set(results.map(({ device }) => device)).size < results.length)
    yield "a request has one device twice";
  for (const result of results) {
    const located = find(pair, result)!;
    const { allowMultipleAllocations: shared = false, bindingConditions } = located.device;
    if (!eligible.some((it) => isOf(result, it))) yield "a device does not match its request";
    if (!tolerates(pair, request, located)) yield "a taint is not tolerated";
    if (Boolean(result.adminAccess) !== Boolean(request.adminAccess)) yield "admin access is not as asked";
    if (`${result.bindingConditions}` !== `${bindingConditions}`) yield "binding conditions are not copied";
    if (Boolean(result.shareID) !== shared || (shared && consumedBy(result) !== shareOf(request, located)))
      yield "a share is not what the policy gives";
  }
}

function* overuse(pair: Pair, results: readonly Result[]): Generator<string> {
  const holdings = [...pair.busy, ...results.filter(({ adminAccess }) => !adminAccess)];
  const left = new Map<string, number>();
  for (const { name, counters } of pair.slices.flatMap(({ spec }) => spec.sharedCounters ?? []))
    for (const [key, { value }] of Object.entries(counters)) left.set(`${name} ${key}`, amountOf(value));
  for (const located of devicesOf(pair)) {
    const { allowMultipleAllocations: shared, capacity, consumesCounters = [] } = located.device;
    const holders = holdings.filter((result) => isOf(result, located));
    const consumed = holders.reduce((total, result) => total + consumedBy(result), 0);
    if (!shared && holders.length > 1) yield "a device is given twice";
    if (consumed > amountOf(Object.values(capacity!)[0]!.value)) yield "a capacity is exceeded";
    for (const { counterSet, counters } of holders.length > 0 ? consumesCounters : [])
      for (const [key, { value }] of Object.entries(counters))
        left.set(`${counterSet} ${key}`, left.get(`${counterSet} ${key}`)! - amountOf(value));
  }
  if ([...left.values()].some((amount) => amount < 0)) yield "a counter is exceeded";
}
