import { describe, expect, test } from "vitest";
import {
  claimTemplate,
  DRIVER,
  deviceClass,
  fromTemplates,
  gpus,
  request,
  resourceClaim,
  resourceSlice,
  sharing,
} from "../../../test/support/devices.ts";
import { pod } from "../../../test/support/manifests.ts";
import { ownedBy } from "../objects.fixture.ts";
import { readers } from "./cluster.fixture.ts";

const GPU = "gpu.deviceclass.resource.k8s.io/devices";
const OTHER = "other.deviceclass.resource.k8s.io/devices";
const ONE = pod("one", { spec: fromTemplates("gpu") });
const NAMING = { ...ONE, status: { resourceClaimStatuses: [{ name: "gpu", resourceClaimName: "made" }] } };
const ALLOCATION = { devices: { results: [{ request: "gpu", driver: DRIVER, pool: "a", device: "gpu-0" }] } };

const shareable = (value: string) =>
  gpus(2, () => ({ allowMultipleAllocations: true, capacity: { memory: { value } } }));
const memory = (amount: string) => ({ capacity: { requests: { memory: amount } } });
const either = (...all: object[]) => ({
  name: "gpu",
  firstAvailable: all.map((it, i) => ({ name: `a${i}`, deviceClassName: "gpu", ...it })),
});

function made(
  owner: object,
  devices: object = { requests: [request({ allocationMode: "ExactCount", count: 1 })] },
) {
  const annotations = { "resource.kubernetes.io/pod-claim-name": "gpu" };
  return ownedBy(owner, { ...resourceClaim("made", devices), metadata: { name: "made", annotations } });
}

async function read(...manifests: object[]) {
  const cluster = readers();
  await cluster.put(deviceClass(), ...manifests);
  return { ...cluster, one: () => cluster.pods.get("one")! };
}

test.for([
  ["a count", request({ count: 3 }), [gpus(4)], { [GPU]: 3 }, { [GPU]: 3 }],
  ["a count of a class with no devices yet", request({ count: 3 }), [], { [GPU]: 3 }, { [GPU]: 3 }],
  ["all", request({ allocationMode: "All" }), [gpus(4), gpus(8)], { [GPU]: 1 }, { [GPU]: 8 }],
  ["alternatives", either({ count: 4 }, { count: 2 }), [gpus(4)], { [GPU]: 2 }, { [GPU]: 4 }],
  ["alternatives of two classes", either({}, { deviceClassName: "other" }), [], {}, { [GPU]: 1, [OTHER]: 1 }],
  ["admin access", request({ adminAccess: true }), [gpus(4)], {}, {}],
  ["a share", request(memory("20")), ["80", "40", "10"].map(shareable), { [GPU]: 0.25 }, { [GPU]: 0.5 }],
  [
    "a share, or a whole device",
    request(memory("20")),
    [shareable("80"), gpus(1)],
    { [GPU]: 0.25 },
    { [GPU]: 1 },
  ],
] as const)("the least and the most that is taken by %s", async ([, asked, nodes, least, most]) => {
  const slices = nodes.map((devices, i) => resourceSlice(`node-${i}`, [...devices]));
  const { role } = (await read(...slices, claimTemplate("gpu", { requests: [asked] }), ONE)).one();
  expect([role.claims![0]!.least, role.claims![0]!.most, role.requests]).toEqual([
    least,
    most,
    { ...least, pods: 1 },
  ]);
});

test("a pod is read again only when its class gains or loses a model of device", async () => {
  const { put, reads, one } = await read(
    resourceSlice("a", shareable("80")),
    claimTemplate("gpu", { requests: [request(memory("20"))] }),
    ONE,
  );
  reads.length = 0;
  await put(resourceSlice("b", shareable("80")), resourceSlice("a", []));
  expect(reads).toEqual([]);
  await put(resourceSlice("b", shareable("40")));
  expect(one().role.requests[GPU]).toBe(0.5);
});

test("a pod's role is the same before its claim is made, after that, and once it is allocated", async () => {
  const { put, reads, one } = await read(resourceSlice("a", gpus(1)), claimTemplate("gpu"), ONE);
  const { role, gate } = one();
  expect(gate!.message).toMatch(/has not been made into a claim/);
  await put(NAMING, made(ONE));
  expect([one().role, one().gate, one().resourceClaims]).toEqual([
    role,
    undefined,
    new Map([["gpu", "made"]]),
  ]);
  reads.length = 0;
  await put({ ...made(ONE), status: { allocation: ALLOCATION, reservedFor: [{ uid: "one" }] } });
  expect(reads).toEqual([]);
});

test("a named claim is shared, and can cost nothing more once it is allocated", async () => {
  const { put, one } = await read(resourceClaim("common"), pod("one", { spec: sharing("common") }));
  expect(one().role).toMatchObject({
    requests: { pods: 1 },
    claims: [{ shared: "default/common", most: { [GPU]: 1 } }],
  });
  await put({ ...resourceClaim("common"), status: { allocation: ALLOCATION } });
  expect(one().role.claims!.map(({ least, most }) => [least, most])).toEqual([[{}, {}]]);
});

test("a claim's device takes its class and counters from a slice that comes later", async () => {
  const { put, events } = await read({
    ...resourceClaim("common", { requests: [request({ deviceClassName: "other" })] }),
    status: { allocation: ALLOCATION },
  });
  const counters = { memory: { value: "1" } };
  const devices = gpus(1, () => ({ consumesCounters: [{ counterSet: "set", counters }] }));
  await put(resourceSlice("a", devices, { sharedCounters: [{ name: "set", counters }] }));
  expect(events).toMatchObject([
    { claim: { allocation: { devices: [{ class: OTHER, part: 1, counters: undefined }] } } },
    {
      claim: {
        allocation: { devices: [{ class: GPU, part: 1, counters: { [`${DRIVER}/a set/memory`]: 1000 } }] },
      },
    },
  ]);
});

describe("a pod waits", () => {
  const reservedFor = Array.from({ length: 256 }, (_, i) => ({ uid: `user-${i}` }));
  const full = { ...resourceClaim("common"), status: { allocation: ALLOCATION, reservedFor } };

  test.for([
    ["another pod's claim", [NAMING, made(pod("two"))], "DevicesNotReady", /made was not made for this pod/],
    [
      "a claim that is full",
      [full, pod("one", { spec: sharing("common") })],
      "DevicesNotReady",
      /has 256 pods/,
    ],
    [
      "thousands of claims",
      [
        pod("one", {
          spec: {
            resourceClaims: Array.from({ length: 5000 }, (_, i) => ({
              name: `c${i}`,
              resourceClaimName: `c${i}`,
            })),
          },
        }),
      ],
      "Unsupported",
      /more than 256 resource claims/,
    ],
    [
      "a new field",
      [NAMING, made(ONE, { requests: [request({ novel: 1 })] })],
      "Unsupported",
      /field devices.requests.exactly.novel,/,
    ],
    [
      "a new mode",
      [NAMING, made(ONE, { requests: [request({ allocationMode: "Some" })] })],
      "Unsupported",
      /allocationMode Some/,
    ],
    [
      "a class's new field",
      [deviceClass("gpu", { novel: 1 }), NAMING, made(ONE)],
      "Unsupported",
      /DeviceClass gpu with the field novel/,
    ],
  ] as const)("for %s", async ([, manifests, reason, message]) => {
    expect((await read(...manifests)).one().gate).toMatchObject({
      reason,
      message: expect.stringMatching(message),
    });
  });

  test("for no claim that its status says is not needed", async () => {
    const { one } = await read({ ...ONE, status: { resourceClaimStatuses: [{ name: "gpu" }] } });
    expect([one().gate, one().role.claims]).toEqual([undefined, undefined]);
  });
});
