import type {
  V1DeviceRequest,
  V1DeviceRequestAllocationResult,
  V1DeviceSubRequest,
  V1DeviceTaint,
} from "@kubernetes/client-node";
import type { KubeCapacity, KubeDevice, KubeSlice } from "../../../src/kube/devices/api.ts";
import type { Wire } from "../../../src/kube/objects/wire.ts";
import { Random } from "../../../src/sim/random.ts";
import { cel, DRIVER, resourceClaim, resourceSlice } from "../../support/devices.ts";
import { amountOf, COMMON_SELECTORS, GPU_SELECTORS, MODEL, NIC_DRIVER, NUMA } from "./vocabulary.ts";

export type Slice = ReturnType<typeof resourceSlice> & { spec: KubeSlice["spec"] };
export type Result = V1DeviceRequestAllocationResult;

/** One node with its devices, and the claims of one pod that is to run there. All are named after it. */
export interface Pair {
  readonly name: string;
  readonly slices: Slice[];
  /** What a DeviceTaintRule puts on one device, or on all of the node's own pool. */
  readonly rule?: {
    deviceSelector: { driver: string; pool: string; device?: string };
    taint: Wire<V1DeviceTaint>;
  };
  /** What another claim has. */
  readonly busy: Result[];
  readonly claims: ReturnType<typeof resourceClaim>[];
}

export const HOSTNAME = "kubernetes.io/hostname";

const TAINTS = [
  { key: "example.com/hot", effect: "NoSchedule" },
  { key: "example.com/worn", value: "badly", effect: "NoExecute" },
];
const TOLERATIONS = [
  { operator: "Exists" },
  { key: "example.com/hot", operator: "Exists" },
  { key: "example.com/hot", operator: "Exists", effect: "NoExecute" },
  { key: "example.com/worn", operator: "Equal", value: "badly" },
  { key: "example.com/worn", operator: "Equal", value: "slightly" },
];

export function generate(seed: number): Pair {
  const dice = new Random(seed);
  const name = `pair-${seed}`;
  if (dice.chance(0.02)) return padded(nearTheLimit(dice, name));
  const kind = dice.pick(["whole", "whole", "whole", "shared", "partitioned"] as const);
  const own = kind === "partitioned" ? partitioned(dice, name) : unpartitioned(dice, name, kind === "shared");
  const nics = dice.chance(0.35) ? [nicsOf(dice, name)] : [];
  const classes = [
    ...(kind === "partitioned" ? ["gpu", "mig", "mig", "accelerator"] : ["gpu", "gpu", "gpu", "accelerator"]),
    ...nics.flatMap(() => ["nic", "nic"]),
  ];
  const sizes = dice.pick([[1], [1], [1], [1], [2], [2], [3], [1, 1]]);
  const deviceSelector = { driver: DRIVER, pool: name, device: dice.chance(0.8) ? "gpu-0" : undefined };
  return padded({
    name,
    slices: [...own, ...nics, ...(dice.chance(0.05) ? [outdated(dice, name)] : [])],
    rule: dice.chance(0.05) ? { deviceSelector, taint: dice.pick(TAINTS) } : undefined,
    busy: dice.chance(0.5) ? busyOf(dice, [...own, ...nics]) : [],
    claims: sizes.map((size, i) => claimOf(dice, `${name}-${i}`, size, classes, kind === "shared")),
  });
}

/** Each alternative of each request of a claim, under the name that an allocation gives it. */
export function alternativesOf({ name, exactly, firstAvailable = [] }: V1DeviceRequest) {
  const all = exactly
    ? [{ ...exactly, name }]
    : firstAvailable.map((it) => ({ ...it, name: `${name}/${it.name}` }));
  return all as (V1DeviceSubRequest & { adminAccess?: boolean })[];
}

export function requestsOf({ claims }: Pair) {
  return claims.flatMap(({ spec }) => spec.devices.requests!.flatMap(alternativesOf));
}

/**
 * With consumable capacity on, kube-scheduler 1.34.1 looks for a request's Nth device at place N of that device's
 * slice, and crashes if the slice is shorter. So each slice is filled up with copies that are in no class.
 */
function padded(pair: Pair): Pair {
  const total = pair.slices.flatMap(({ spec }) => spec.devices!).length;
  const most = Math.max(...requestsOf(pair).map(({ count }) => count ?? total));
  for (const { devices } of pair.slices.map(({ spec }) => spec)) {
    const { consumesCounters, ...last } = devices!.at(-1)!;
    for (let i = devices!.length; i < most; i++)
      devices!.push({ ...last, name: `${last.name}-spare-${i}`, attributes: { type: { string: "spare" } } });
  }
  return pair;
}

/** The traits of each GPU of one node, which are mostly alike. */
function gpuMaker(dice: Random): (index: number, type?: string) => KubeDevice {
  const traits = () => ({
    model: dice.pick(["a100", "h100", "b200"]),
    minor: dice.int(8, 11),
    memory: dice.pick([40, 80, 80]),
  });
  const usual = traits();
  const [mixed, tainted, slow, linked] = [0.3, 0.2, 0.05, 0.8].map((odds) => dice.chance(odds));
  return (index, type = "gpu") => {
    const { model, minor, memory } = mixed ? traits() : usual;
    return {
      name: `${type}-${index}`,
      attributes: {
        type: { string: type },
        index: { int: index },
        model: { string: model },
        driverVersion: { version: `1.${minor}.0` },
        ...(dice.chance(0.95) && { [NUMA]: { int: dice.int(0, 1) } }),
        ...((linked || dice.chance(0.5)) && { linked: { bool: dice.chance(0.7) } }),
      },
      capacity: { memory: { value: `${memory}Gi` } },
      taints: tainted && dice.chance(0.5) ? [dice.pick(TAINTS)] : undefined,
      ...(slow && { bindingConditions: ["Attached"], bindingFailureConditions: ["Broken"] }),
    };
  };
}

function unpartitioned(dice: Random, name: string, shared: boolean): Slice[] {
  const make = gpuMaker(dice);
  const requestPolicy = policyOf(dice, "Gi");
  const devices = Array.from({ length: shared ? dice.int(1, 4) : dice.int(1, 8) }, (_, i) => make(i));
  for (const device of shared ? devices : []) {
    device.allowMultipleAllocations = true;
    device.capacity!.memory!.requestPolicy = requestPolicy;
  }
  const parts =
    devices.length > 1 && dice.chance(0.2) ? [devices.splice(0, devices.length >> 1), devices] : [devices];
  const pool = { name, generation: 2, resourceSliceCount: parts.length };
  return parts.map((some, i) => resourceSlice(name, some, { pool }, `${name}-${i}`));
}

/** Each GPU can be had whole, or in halves and quarters that overlap. */
function partitioned(dice: Random, name: string): Slice[] {
  const make = gpuMaker(dice);
  const quarters = (from: number, count: number) =>
    Object.fromEntries(Array.from({ length: count }, (_, i) => [`quarter-${from + i}`, { value: "1" }]));
  const sets = Array.from({ length: dice.int(1, 2) }, (_, i) => `gpu-${i}`);
  const layout = [
    [0, 4],
    [0, 2],
    [2, 2],
    [0, 1],
    [1, 1],
    [3, 1],
  ] as const;
  const devices = sets.flatMap((counterSet, i) =>
    layout.map(([from, count], j) => {
      const memory = { value: `${20 * count}Gi` };
      const device = count === 4 ? make(i) : make(10 * i + j, "mig");
      const counters = { ...quarters(from, count), memory };
      return { ...device, capacity: { memory }, consumesCounters: [{ counterSet, counters }] };
    }),
  );
  const counters = { ...quarters(0, 4), memory: { value: dice.pick(["80Gi", "80Gi", "60Gi"]) } };
  const sharedCounters = sets.map((set) => ({ name: set, counters }));
  return [
    resourceSlice(name, devices, { sharedCounters, pool: { name, generation: 2, resourceSliceCount: 1 } }),
  ];
}

/** On the node or on the network, where the node may not reach them. */
function nicsOf(dice: Random, name: string): Slice {
  const selecting = (node: string) => ({
    nodeSelectorTerms: [{ matchExpressions: [{ key: HOSTNAME, operator: "In", values: [node] }] }],
  });
  const place = () =>
    dice.pick([
      { nodeName: name },
      { nodeSelector: selecting(name) },
      { nodeSelector: selecting(dice.pick([name, "other"])) },
    ]);
  const [shared, each, bindsToNode] = [0.4, 0.3, 0.2].map((odds) => dice.chance(odds));
  const requestPolicy = shared ? policyOf(dice, "G") : undefined;
  const devices = Array.from({ length: dice.int(1, 3) }, (_, i) => ({
    name: `nic-${i}`,
    attributes: { type: { string: "nic" }, [NUMA]: { int: dice.int(0, 1) } },
    capacity: { bandwidth: { value: "100G", requestPolicy } },
    allowMultipleAllocations: shared,
    bindsToNode,
    ...(each && place()),
  }));
  const where = each ? { perDeviceNodeSelection: true } : place();
  return resourceSlice(name, devices, { driver: NIC_DRIVER, ...where }, `${name}-nics`);
}

function policyOf(dice: Random, unit: string): KubeCapacity["requestPolicy"] {
  const [small, medium, large] = [8, 16, 32].map((amount) => `${amount}${unit}`) as [string, string, string];
  return dice.pick([
    undefined,
    { default: medium, validValues: [small, medium, large] },
    { default: small, validRange: { min: small, step: small } },
    { default: medium, validRange: { min: small, max: large } },
  ]);
}

function outdated(dice: Random, name: string): Slice {
  const make = gpuMaker(dice);
  return resourceSlice(name, [make(20), make(21)], {}, `${name}-outdated`);
}

/** A claim can have 32 devices. */
function nearTheLimit(dice: Random, name: string): Pair {
  const { attributes, capacity } = gpuMaker(dice)(0);
  const devices = Array.from({ length: dice.int(32, 34) }, (_, i) => ({
    name: `gpu-${i}`,
    attributes,
    capacity,
  }));
  const ask = () => ({
    deviceClassName: "gpu",
    ...dice.pick([{ allocationMode: "All" }, { count: dice.int(31, 33) }]),
  });
  const request = dice.chance(0.5)
    ? { exactly: ask() }
    : { firstAvailable: ["a", "b"].map((name) => ({ name, ...ask() })) };
  const claims = [resourceClaim(`${name}-0`, { requests: [{ name: "r0", ...request }] })];
  return { name, slices: [resourceSlice(name, devices)], busy: [], claims };
}

/** At most one partition of each GPU, so that this is itself a valid allocation. */
function busyOf(dice: Random, slices: readonly Slice[]): Result[] {
  const odds = dice.pick([0.15, 0.3, 0.6]);
  const drawn = new Set<string>();
  return slices.flatMap(({ spec: { driver, pool, devices } }) =>
    devices!.flatMap(({ name, consumesCounters, allowMultipleAllocations, capacity }): Result[] => {
      const set = consumesCounters?.[0]?.counterSet;
      if (!dice.chance(odds) || (set && (drawn.has(set) || amountOf(capacity!.memory!.value) > 60)))
        return [];
      if (set) drawn.add(set);
      const result = { request: "r0", driver, pool: pool.name, device: name };
      if (!allowMultipleAllocations) return [result];
      const [[key, { value }]] = Object.entries(capacity!) as [[string, KubeCapacity]];
      const amount = value.replace(/\d+/, `${dice.pick([8, 32, amountOf(value) - 8, amountOf(value)])}`);
      return [
        { ...result, shareID: "00000000-0000-4000-8000-000000000000", consumedCapacity: { [key]: amount } },
      ];
    }),
  );
}

function claimOf(dice: Random, name: string, size: number, classes: readonly string[], shared: boolean) {
  const ask = () => {
    const deviceClassName = dice.chance(0.02) ? "mig" : dice.pick(classes);
    const nic = deviceClassName === "nic";
    const selectors = Object.keys(nic ? COMMON_SELECTORS : GPU_SELECTORS);
    const amount = dice.pick([4, 8, 12, 20, 30, 40, 60]);
    const requests = nic ? { bandwidth: `${amount}G` } : { memory: `${amount}Gi` };
    return {
      deviceClassName,
      ...(dice.chance(0.12)
        ? { allocationMode: "All" }
        : { count: dice.pick(size > 1 ? [1, 1, 1, 2] : [1, 1, 1, 2, 2, 3, 4]) }),
      selectors: cel(
        ...Array.from({ length: dice.pick([0, 0, 0, 0, 1, 1, 1, 2]) }, () => dice.pick(selectors)),
      ),
      tolerations: dice.chance(0.3) ? [dice.pick(TOLERATIONS)] : undefined,
      capacity: dice.chance(shared || nic ? 0.6 : 0.1)
        ? { requests: requests as Record<string, string> }
        : undefined,
    };
  };
  const requests = Array.from(
    { length: size },
    (_, i): V1DeviceRequest =>
      dice.chance(0.2)
        ? {
            name: `r${i}`,
            firstAvailable: ["a", "b", "c"].slice(dice.int(0, 1)).map((name) => ({ name, ...ask() })),
          }
        : { name: `r${i}`, exactly: { ...ask(), adminAccess: dice.chance(0.05) || undefined } },
  );
  const names = [
    ...new Set(requests.flatMap((it) => [it.name, ...alternativesOf(it).map(({ name }) => name)])),
  ];
  const constraint = () => ({
    [dice.chance(0.7) ? "matchAttribute" : "distinctAttribute"]: dice.pick([
      NUMA,
      NUMA,
      MODEL,
      `${DRIVER}/driverVersion`,
    ]),
    requests: dice.chance(0.6) ? [] : [...new Set([dice.pick(names), dice.pick(names)])],
  });
  return resourceClaim(name, {
    requests,
    constraints: Array.from({ length: dice.pick([0, 0, 0, 0, 1, 1, 1, 2]) }, constraint),
  });
}
