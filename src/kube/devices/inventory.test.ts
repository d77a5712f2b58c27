import { describe, expect, test } from "vitest";
import { cel, DRIVER, deviceClass, gpus, resourceSlice } from "../../../test/support/devices.ts";
import { node, readers } from "./cluster.fixture.ts";

const GPU = "gpu.deviceclass.resource.k8s.io/devices";
const counterSet = (name: string) => ({ name, counters: { memory: { value: "2" } } });
const drawing = (set: string) => ({
  consumesCounters: [{ counterSet: set, counters: { memory: { value: "1" } } }],
});
const inTwo = { pool: { name: "a", generation: 1, resourceSliceCount: 2 } };

async function read(...manifests: object[]) {
  const cluster = readers();
  await cluster.put(deviceClass(), ...manifests, node("a"), node("b"));
  return cluster;
}

test("a change to one node's slice is read for that node alone, and no change for none", async () => {
  const { put, nodes, reads } = await read(resourceSlice("a", gpus(2)), resourceSlice("b", gpus(2)));
  const { inventory } = nodes.get("b")!;
  reads.length = 0;
  await put(resourceSlice("a", gpus(1)), resourceSlice("b", gpus(2)));
  expect([reads, nodes.get("a")!.capacity]).toEqual([["a"], { [GPU]: 1 }]);

  await put(node("b", { cpu: "2" }));
  expect(nodes.get("b")!.inventory).toBe(inventory);
});

test("a node whose slice has gone has no inventory", async () => {
  const { put, slices, nodes } = await read(resourceSlice("a", gpus(2)));
  slices.remove("a");
  await put();
  expect([nodes.get("a")!.capacity, nodes.get("a")!.inventory]).toEqual([{}, undefined]);
});

test.for([
  ["a pool that lacks a slice", [resourceSlice("a", gpus(1), inTwo)], /incomplete/],
  [
    "a name that is listed twice",
    ["x", "y"].map((it) => resourceSlice("a", gpus(1), inTwo, it)),
    /a device twice/,
  ],
  [
    "a counter that the pool lacks",
    [
      resourceSlice(
        "a",
        gpus(1, () => drawing("none")),
      ),
    ],
    /lacks a counter/,
  ],
  ["a slice's new field", [resourceSlice("a", gpus(1), { novel: true } as object)], /the field novel,/],
  [
    "memory that it takes of its node",
    [
      resourceSlice(
        "a",
        gpus(1, () => ({ nodeAllocatableResourceMappings: { memory: {} } }) as object),
      ),
    ],
    /the field nodeAllocatableResourceMappings,/,
  ],
  [
    "an attribute that is a list",
    [
      resourceSlice(
        "a",
        gpus(1, () => ({ attributes: { numa: { ints: [0, 1] } as object } })),
      ),
    ],
    /the field attributes.numa.ints,/,
  ],
] as const)("a device is unusable, and not counted, for %s", async ([, slices, message]) => {
  const { capacity, inventory } = (await read(...slices)).nodes.get("a")!;
  expect([capacity, inventory!.devices[0]!.unusable]).toEqual([{ [GPU]: 0 }, expect.stringMatching(message)]);
});

test("a taint with the effect None, or with one that Berth does not know, keeps nothing off", async () => {
  const taints = ["None", "Novel", "NoExecute"].map((effect) => ({ key: "hot", effect }));
  const { nodes } = await read(
    resourceSlice(
      "a",
      gpus(1, () => ({ taints })),
    ),
  );
  expect(nodes.get("a")!.inventory!.devices[0]!.taints).toEqual([
    { key: "hot", value: "", effect: "NoExecute" },
  ]);
});

describe("counters", () => {
  test("can be in a slice of their own, and are not confused with another pool's", async () => {
    const sharedCounters = [counterSet("gpu")];
    const { nodes } = await read(
      resourceSlice("a", [], { ...inTwo, sharedCounters }, "counters"),
      resourceSlice(
        "a",
        gpus(1, () => drawing("gpu")),
        inTwo,
      ),
      resourceSlice(
        "other",
        gpus(1, () => drawing("gpu")),
        { sharedCounters, nodeName: "a" },
      ),
    );
    const { devices, counters } = nodes.get("a")!.inventory!;
    expect(Object.values(counters!)).toEqual([2000, 2000]);
    expect(devices.flatMap((it) => Object.keys(it.counters!))).toEqual(Object.keys(counters!));
    expect(devices.filter(({ pooled, unusable }) => pooled || unusable)).toEqual([]);
  });

  test("that two nodes draw on make their devices compete", async () => {
    const devices = ["a", "b"].map((nodeName) => ({ name: nodeName, nodeName, ...drawing("link") }));
    const spec = { perDeviceNodeSelection: true, sharedCounters: [counterSet("link")] };
    const { nodes } = await read(resourceSlice("fabric", devices, spec));
    expect(nodes.get("b")!.inventory!.devices).toMatchObject([
      { id: `${DRIVER}/fabric/b`, pooled: true, reach: undefined },
    ]);
  });
});

describe("a class", () => {
  const named = (name: string, creationTimestamp: string) => ({
    ...deviceClass(name, { extendedResourceName: "example.com/gpu" }),
    metadata: { name, creationTimestamp },
  });

  test("gives up its extended name to a newer one", async () => {
    const { put, nodes } = await read(named("gpu", "2026-01-01T00:00:00Z"), resourceSlice("a", gpus(2)));
    expect(nodes.get("a")!.capacity).toEqual({ "example.com/gpu": 2 });
    await put(named("newer", "2026-02-01T00:00:00Z"));
    expect(nodes.get("a")!.capacity).toEqual({ "example.com/gpu": 2, [GPU]: 2 });
  });

  test("leaves the count to a device plugin that offers its name", async () => {
    const { put, nodes } = await read(named("gpu", ""), resourceSlice("a", gpus(2)));
    await put(node("a", { "example.com/gpu": "1" }));
    expect(nodes.get("a")).toMatchObject({
      capacity: { "example.com/gpu": 1 },
      inventory: { plugged: ["example.com/gpu"] },
    });
  });

  test("whose selector fails has no such device, and says why", async () => {
    const failing = deviceClass("gpu", { selectors: cel(`device.attributes["${DRIVER}"].colour == "red"`) });
    const { nodes } = await read(failing, resourceSlice("a", gpus(1)));
    expect(nodes.get("a")!.inventory!.devices).toMatchObject([
      { classes: [], errors: { [GPU]: expect.stringContaining("colour") } },
    ]);
  });
});
