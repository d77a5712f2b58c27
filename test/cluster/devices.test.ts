import { describe, expect, test } from "vitest";
import { useDeviceSite } from "../support/device-site.ts";
import {
  cel,
  claimTemplate,
  DRIVER,
  deviceClass,
  fromTemplates,
  gpus,
  RESOURCE_CLAIMS,
  request,
  resourceClaim,
  resourceSlice,
  sharing,
} from "../support/devices.ts";
import { GPU, gang, job, pod } from "../support/manifests.ts";
import { PODS } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const { site, claims, devicesOf, addNodes, allocateAsRival } = useDeviceSite({});

const own = (template: string) => ({ spec: fromTemplates(template) });
const asking = (name: string, exactly: object = {}) => claimTemplate(name, { requests: [request(exactly)] });
const opaque = (parameters: object) => ({ driver: DRIVER, parameters });
const allocationOf = async (name: string) => (await claims(name))[0]!.status!.allocation!;
const onNode = (node: string) => ({
  nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] }],
});

describe("a gang with a claim for each pod", () => {
  test("holds no device while it waits, and then gets all of them", async () => {
    await site.create(deviceClass(), asking("two", { count: 2 }));
    await addNodes(gpus(2), gpus(2));
    await site.create(pod("first", own("two")));
    await site.running("first", 1);

    await site.create(job("train", 2, own("two")));
    await site.told("train", "Unschedulable");
    expect(await devicesOf("train")).toEqual([]);

    await site.finish("first");
    await site.running("train", 2);
    expect(await devicesOf()).toEqual(["node-1/gpu-0", "node-1/gpu-1", "node-2/gpu-0", "node-2/gpu-1"]);
    await site.finish("train");
    await waitFor("the claims to go", claims, { until: ({ length }) => length === 0 });
  });

  test("has all that the kubelet and the driver read written in its claims", async () => {
    const requests = [
      {
        name: "gpu",
        firstAvailable: [3, 1].map((count) => ({ name: `n${count}`, deviceClassName: "gpu", count })),
      },
    ];
    const config = [
      { requests: ["gpu/n3"], opaque: opaque({ for: "three" }) },
      { requests: ["gpu/n1"], opaque: opaque({ for: "one" }) },
      { opaque: opaque({ for: "any" }) },
    ];
    await site.create(deviceClass("gpu", { config: [{ opaque: opaque({ for: "class" }) }] }));
    await site.create(claimTemplate("gpu", { requests, config }));
    await addNodes(gpus(1));
    const { metadata } = await site.create(pod("one", own("gpu")));
    await site.running("one", 1);

    const [claim] = await claims("one");
    expect(claim!.metadata!.finalizers).toEqual(["resource.kubernetes.io/delete-protection"]);
    expect(claim!.status).toEqual({
      reservedFor: [{ resource: "pods", name: "one", uid: metadata!.uid }],
      allocation: {
        nodeSelector: onNode("node-1"),
        devices: {
          results: [{ request: "gpu/n1", driver: DRIVER, pool: "node-1", device: "gpu-0" }],
          config: [
            { source: "FromClass", opaque: opaque({ for: "class" }) },
            { source: "FromClaim", ...config[1] },
            { source: "FromClaim", ...config[2] },
          ],
        },
      },
    });
  });

  test("is not started by autostart until there are devices, though its template comes after it", async () => {
    await site.create(deviceClass(), asking("one"), pod("first", own("one")));
    await addNodes(gpus(1));
    await site.running("first", 1);
    // Until the template has come, only this keeps the Job from starting.
    const train = job(
      "train",
      1,
      { spec: { ...fromTemplates("late"), nodeSelector: { open: "yes" } } },
      { suspend: true },
    );
    await site.create({
      ...train,
      metadata: { name: "train", annotations: { "berth.dev/autostart": "true" } },
    });
    await site.berth.group("train", { reason: "NeverFits" });

    await site.create(asking("late"));
    await site.client.patch("/api/v1/nodes/node-1", { metadata: { labels: { open: "yes" } } });
    await site.berth.group("train", { reason: "Resources" });
    expect(await site.pods("train")).toEqual([]);
    await site.finish("first");
    await site.running("train", 1);
  });

  test("preempts for devices, and gets them once the victim's claim has let go", async () => {
    const kind = { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass" };
    await site.createForTest({ ...kind, metadata: { name: "urgent" }, value: 1000 });
    const first = cel(`device.attributes["${DRIVER}"].index == 0`);
    await site.create(deviceClass(), asking("any"), asking("first", { selectors: first }));
    await addNodes(gpus(2, (index) => ({ attributes: { index: { int: index } } })));
    await site.create(pod("victim", own("first")));
    await site.running("victim", 1);
    await site.create(pod("bystander", own("any")));
    await site.running("bystander", 1);

    await site.create(pod("high", { spec: { ...fromTemplates("first"), priorityClassName: "urgent" } }));
    await site.running("high", 1);
    expect((await site.pods()).map(({ metadata }) => metadata!.name)).toEqual(["bystander", "high"]);
    expect([await devicesOf("high"), await devicesOf()]).toEqual([
      ["node-1/gpu-0"],
      ["node-1/gpu-0", "node-1/gpu-1"],
    ]);
  });
});

describe("a request", () => {
  const MIXED = gpus(4, (i) => ({
    attributes: { numa: { int: [0, 1, 1, 1][i] }, driverVersion: { version: `1.${8 + i}.0` } },
    capacity: { memory: { value: i < 2 ? "40Gi" : "80Gi" } },
  }));
  const large = `device.capacity["${DRIVER}"].memory.compareTo(quantity("50G")) >= 0`;
  const older = (version: string) =>
    `device.attributes["${DRIVER}"].driverVersion.isLessThan(semver("${version}"))`;
  const numa = `${DRIVER}/numa`;

  test.for([
    ["by quantity and version", { requests: [request({ selectors: cel(large, older("1.11.0")) })] }, [2]],
    ["for all that match", { requests: [request({ allocationMode: "All", selectors: cel(large) })] }, [2, 3]],
    [
      "for devices that agree",
      { requests: [request({ count: 3 })], constraints: [{ matchAttribute: numa }] },
      [1, 2, 3],
    ],
    [
      "for devices that differ",
      {
        requests: [
          request({}, "any"),
          request({ selectors: cel(older("1.10.0"), `device.attributes["${DRIVER}"].numa == 1`) }),
        ],
        constraints: [{ distinctAttribute: numa }],
      },
      [0, 1],
    ],
  ] as const)("%s gets the devices that it means", async ([, devices, wanted]) => {
    await site.create(deviceClass(), claimTemplate("gpu", devices as never));
    await addNodes(MIXED);
    await site.create(pod("one", own("gpu")));
    await site.running("one", 1);
    expect(await devicesOf("one")).toEqual(wanted.map((i) => `node-1/gpu-${i}`));
  });

  test("is told what has ruled the devices out", async () => {
    const failing = cel(`device.attributes["${DRIVER}"].colour == "red"`);
    await site.create(
      deviceClass(),
      asking("old", { selectors: cel(older("1.0.0")) }),
      asking("red", { selectors: failing }),
    );
    await addNodes(MIXED);
    await site.create(pod("a", own("old")), pod("b", own("red")));
    await site.told(
      "a",
      "Unschedulable",
      /request gpu of claim old finds too few devices, as its selector rules/,
    );
    await site.told("b", "Unschedulable", /request gpu of claim red .* its selector fails with .*colour/);
  });

  test("with admin access has a device that is in use, and takes none from others", async () => {
    const labels = { "resource.kubernetes.io/admin-access": "true" };
    await site.client.patch("/api/v1/namespaces/default", { metadata: { labels } });
    await site.create(
      deviceClass(),
      asking("one"),
      asking("admin", { allocationMode: "All", adminAccess: true }),
    );
    await addNodes(gpus(2));
    for (const [name, template] of Object.entries({ before: "one", monitor: "admin", after: "one" })) {
      await site.create(pod(name, own(template)));
      await site.running(name, 1);
    }
    expect((await allocationOf("monitor")).devices!.results!.map((it) => it.adminAccess)).toEqual([
      true,
      true,
    ]);
    expect(await devicesOf("after")).not.toEqual(await devicesOf("before"));
  });

  test("keeps off devices that their driver or a rule has tainted, unless it tolerates that", async () => {
    const tolerations = [{ key: "example.com/hot", operator: "Exists", effect: "NoSchedule" }];
    const spec = {
      deviceSelector: { pool: "node-1", device: "gpu-1" },
      taint: { key: "example.com/service", effect: "NoSchedule" },
    };
    await site.create({
      apiVersion: "resource.k8s.io/v1alpha3",
      kind: "DeviceTaintRule",
      metadata: { name: "service" },
      spec,
    });
    await site.create(deviceClass(), asking("one"), asking("hardy", { tolerations }));
    await addNodes(
      gpus(2, (i) => (i === 0 ? { taints: [{ key: "example.com/hot", effect: "NoSchedule" }] } : {})),
    );
    await site.create(pod("fussy", own("one")), pod("hardy", own("hardy")));
    await site.running("hardy", 1);
    expect((await allocationOf("hardy")).devices!.results).toMatchObject([{ device: "gpu-0", tolerations }]);
    await site.told("fussy", "Unschedulable", /a taint that it does not tolerate/);

    await site.client.delete("/apis/resource.k8s.io/v1alpha3/devicetaintrules/service");
    await site.running("fussy", 1);
    expect(await devicesOf("fussy")).toEqual(["node-1/gpu-1"]);
  });

  test("frees a second claim that was made for its pod, before it writes the one that the pod names", async () => {
    await site.create(deviceClass(), asking("one"));
    await addNodes(gpus(1), gpus(1));
    await site.create(
      pod("one", { spec: { ...fromTemplates("one"), schedulingGates: [{ name: "example.com/wait" }] } }),
    );
    const [{ metadata, spec }] = await waitFor("its claim", claims, { until: ({ length }) => length === 1 });
    const { annotations, ownerReferences } = metadata;
    const second = await site.client.post(RESOURCE_CLAIMS, {
      metadata: { name: "second", annotations, ownerReferences },
      spec,
    });

    await site.client.patch(`${PODS}/one`, { spec: { schedulingGates: [] } });
    await site.running("one", 1);
    // A write that an earlier leader had in flight.
    const late = { metadata: { resourceVersion: second.metadata.resourceVersion, labels: { late: "true" } } };
    await expect(site.client.patch(`${RESOURCE_CLAIMS}/second`, late)).rejects.toMatchObject({ status: 409 });
    expect((await claims()).filter(({ status }) => status?.allocation)).toHaveLength(1);
  });

  test("passes over a device that a claim without pods has", async () => {
    await site.create(deviceClass(), asking("one"), resourceClaim("idle"));
    await allocateAsRival("idle", "node-1", "gpu-0");
    await addNodes(gpus(1));
    await site.create(pod("one", own("one")));
    await site.told("one", "Unschedulable");

    await site.client.delete(`${RESOURCE_CLAIMS}/idle`);
    await site.running("one", 1);
  });

  test("waits until a pool is complete, and gets nothing from an older generation", async () => {
    const part = (name: string, generation: number) =>
      resourceSlice(
        "node-1",
        [{ name }],
        { pool: { name: "node-1", generation, resourceSliceCount: generation } },
        name,
      );
    await site.create(
      deviceClass(),
      asking("all", { allocationMode: "All" }),
      part("new-0", 2),
      part("old", 1),
    );
    await addNodes([]);
    await site.create(pod("one", own("all")));
    await site.told("one", "Unschedulable", /ResourceSlices are incomplete/);

    await site.create(part("new-1", 2));
    await site.running("one", 1);
    expect(await devicesOf()).toEqual(["node-1/new-0", "node-1/new-1"]);
  });
});

describe("parts of a device", () => {
  test("are partitions that draw on its counters, so the whole waits for the halves", async () => {
    const counters = (value: string) => ({ memory: { value } });
    const partition = (name: string, profile: string, memory: string) => ({
      name,
      attributes: { profile: { string: profile } },
      consumesCounters: [{ counterSet: "gpu-0", counters: counters(memory) }],
    });
    const devices = [
      partition("whole", "7g", "80Gi"),
      partition("half-0", "3g", "40Gi"),
      partition("half-1", "3g", "40Gi"),
    ];
    const profile = (name: string) => ({
      selectors: cel(`device.attributes["${DRIVER}"].profile == "${name}"`),
    });
    await site.create(deviceClass(), asking("half", profile("3g")), asking("whole", profile("7g")));
    await site.create(
      resourceSlice("node-1", devices, { sharedCounters: [{ name: "gpu-0", counters: counters("80Gi") }] }),
    );
    await addNodes([]);
    await site.create(pod("small", own("half")));
    await site.running("small", 1);
    await site.create(pod("large", own("whole")));
    await site.told("large", "Unschedulable", /in use/);

    await site.finish("small");
    await site.running("large", 1);
    expect(await devicesOf()).toEqual(["node-1/whole"]);
  });

  test("are shares of its capacity, rounded up by its policy", async () => {
    const requestPolicy = { default: "80Gi", validRange: { min: "8Gi", step: "8Gi" } };
    await site.create(deviceClass(), asking("some", { capacity: { requests: { memory: "30Gi" } } }));
    await addNodes(
      gpus(1, () => ({
        allowMultipleAllocations: true,
        capacity: { memory: { value: "80Gi", requestPolicy } },
      })),
    );
    await site.create(...gang("pair", 2, own("some")));
    await site.running("pair", 2);
    const results = (await claims("pair")).flatMap(({ status }) => status!.allocation!.devices!.results!);
    expect(results.map(({ consumedCapacity }) => consumedCapacity)).toEqual(
      Array(2).fill({ memory: "32Gi" }),
    );
    expect(new Set(results.map(({ shareID }) => shareID)).size).toBe(2);

    await site.create(pod("third", own("some")));
    await site.told("third", "Unschedulable");
    await site.finish("pair");
    await site.running("third", 1);
  });
});

describe("a device with binding conditions", () => {
  const SLOW = { bindingConditions: ["Attached"], bindingFailureConditions: ["Broken"] };

  async function report(name: string, type: string) {
    const [claim] = await claims(name);
    const { driver, pool, device } = claim!.status!.allocation!.devices!.results![0]!;
    const conditions = [
      { type, status: "True", reason: type, message: "so it is", lastTransitionTime: new Date() },
    ];
    const status = { devices: [{ driver, pool, device, conditions }] };
    await site.client.patch(`${RESOURCE_CLAIMS}/${claim!.metadata!.name}/status`, { status });
  }

  async function startPair() {
    await site.create(deviceClass(), asking("one"));
    await addNodes(
      gpus(1, () => SLOW),
      gpus(1, () => SLOW),
    );
    await site.create(...gang("pair", 2, own("one")));
    await waitFor("the allocations", () => devicesOf("pair"), { until: ({ length }) => length === 2 });
  }

  test("holds up the whole gang until it is ready", async () => {
    await startPair();
    expect(await allocationOf("pair-0")).toMatchObject({
      devices: { results: [SLOW] },
      allocationTimestamp: expect.any(String),
    });
    await report("pair-0", "Attached");
    // Once a later pod runs, Berth has heard of that.
    await site.create(resourceClaim("nothing", {}), pod("later", { spec: sharing("nothing") }));
    await site.running("later", 1);
    expect(await site.nodesOf("pair")).toEqual([]);

    await report("pair-1", "Attached");
    await site.running("pair", 2);
  });

  test("is given back if it fails, and allocated anew", async () => {
    await startPair();
    await report("pair-0", "Broken");
    await waitFor("a new allocation", () => claims("pair-0"), {
      until: ([claim]) => claim!.status!.allocation && !claim!.status!.devices,
    });
    expect(await site.nodesOf("pair")).toEqual([]);

    for (const name of ["pair-0", "pair-1"]) await report(name, "Attached");
    await site.running("pair", 2);
  });
});

describe("a device on the network", () => {
  const rack = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: "rack", operator: "In", values: ["a"] }] }],
  };

  test("goes to one pod, on a node that reaches it", async () => {
    await site.create(deviceClass(), asking("one"), resourceSlice("rack-a", gpus(1), { nodeSelector: rack }));
    await addNodes([]);
    await site.addNodes(2, { gpus: 0, prefix: "near", labels: { rack: "a" } });
    await site.create(pod("first", own("one")));
    await site.running("first", 1);
    expect(await site.nodesOf("first")).toEqual([expect.stringMatching(/^near/)]);
    expect((await allocationOf("first")).nodeSelector).toEqual(rack);

    await site.create(pod("second", own("one")));
    await site.told("second", "Unschedulable");
    await site.finish("first");
    await site.running("second", 1);
  });

  test("can be tied to its node, by its own selection or once it is allocated", async () => {
    const devices = [
      { name: "local", nodeName: "node-2" },
      { name: "tied", allNodes: true, bindsToNode: true },
    ];
    await site.create(
      deviceClass(),
      asking("two", { count: 2 }),
      resourceSlice("fabric", devices, { perDeviceNodeSelection: true }),
    );
    await addNodes([], []);
    await site.create(pod("one", own("two")));
    await site.running("one", 1);
    expect([await site.nodesOf("one"), (await allocationOf("one")).nodeSelector]).toEqual([
      ["node-2"],
      onNode("node-2"),
    ]);
  });
});

describe("a claim that a gang shares", () => {
  const usersOf = async (name: string) =>
    (await claims(name))[0]!.status!.reservedFor?.map((it) => it.name).sort();

  test("keeps its pods on the node of its device, lets others join, and is freed with the last", async () => {
    await site.create(deviceClass(), resourceClaim("common"));
    await addNodes(gpus(1), gpus(1));
    await site.create(...gang("trio", 3, { spec: sharing("common") }));
    await site.running("trio", 3);
    await site.create(pod("late", { spec: sharing("common") }));
    await site.running("late", 1);
    const [node] = await site.nodesOf("late");
    expect([await site.nodesOf("trio"), await devicesOf()]).toEqual([Array(3).fill(node), [`${node}/gpu-0`]]);
    expect(await usersOf("common")).toEqual(["late", "trio-0", "trio-1", "trio-2"]);

    await Promise.all(["trio", "late"].map((name) => site.finish(name)));
    await waitFor("the claim to be freed", devicesOf, { until: ({ length }) => length === 0 });
  });

  test("serves pods on several nodes, if its device does", async () => {
    await site.create(
      deviceClass(),
      resourceClaim("common"),
      resourceSlice("fabric", gpus(1), { allNodes: true }),
    );
    await addNodes();
    await site.addNodes(2);
    await site.create(...gang("pair", 2, { gpus: 8, spec: sharing("common") }));
    await site.running("pair", 2);
    expect([await site.nodesOf("pair"), await usersOf("common")]).toEqual([
      ["node-1", "node-2"],
      ["pair-0", "pair-1"],
    ]);
    expect((await allocationOf("common")).nodeSelector).toBeUndefined();
  });
});

describe("a plain resource that a class backs", () => {
  const container = (name: string, resource: string, count: number) => ({
    name,
    image: "busybox",
    resources: { limits: { [resource]: `${count}` } },
  });

  /** As the kubelet finds them. */
  async function devicesByContainer(name: string) {
    const [found] = await site.pods(name);
    const { resourceClaimName, requestMappings } = found!.status!.extendedResourceClaimStatus!;
    const { results } = (await allocationOf(resourceClaimName)).devices!;
    const devices = (request: string) =>
      results!.filter((it) => it.request === request).map((it) => it.device);
    return Object.fromEntries(requestMappings.map((it) => [it.containerName, devices(it.requestName)]));
  }

  test("takes a claim only where no device plugin offers it", async () => {
    await site.create(deviceClass("gpu", { extendedResourceName: GPU }));
    await addNodes(gpus(2));
    await site.addNodes(1, { prefix: "plugin", gpus: 2 });
    await site.create(...gang("pair", 2, { gpus: 2 }));
    const pods = await site.running("pair", 2);
    const claiming = pods.filter(({ status }) => status!.extendedResourceClaimStatus);
    expect(claiming.map(({ spec }) => spec!.nodeName)).toEqual(["node-1"]);
    expect(await devicesOf()).toEqual(["node-1/gpu-0", "node-1/gpu-1"]);

    await site.finish("pair");
    await waitFor("the claim to go", claims, { until: ({ length }) => length === 0 });
  });

  test("is freed though its claim was being deleted before its pod ended", async () => {
    await site.create(deviceClass("gpu", { extendedResourceName: GPU }));
    await addNodes(gpus(1));
    await site.create(pod("one", { gpus: 1 }));
    await site.running("one", 1);
    await site.client.delete(RESOURCE_CLAIMS);
    expect(await devicesOf()).toEqual(["node-1/gpu-0"]);
    await site.finish("one");
    await waitFor("the claim to go", claims, { until: ({ length }) => length === 0 });
  });

  test("is split among the containers, and lent to an init container", async () => {
    await site.create(deviceClass("gpu", { extendedResourceName: GPU }));
    await addNodes(gpus(3));
    const containers = [container("a", GPU, 2), container("b", GPU, 1)];
    await site.create(pod("one", { spec: { initContainers: [container("init", GPU, 2)], containers } }));
    await site.running("one", 1);
    const { init, a, b } = await devicesByContainer("one");
    expect([a!.length, [...a!, ...b!].sort(), init]).toEqual([2, ["gpu-0", "gpu-1", "gpu-2"], a]);
  });

  test("can be asked for by the class's name, which no device plugin serves", async () => {
    await site.create(deviceClass("gpu", { extendedResourceName: GPU }));
    await site.addNodes(1, { prefix: "plugin" });
    await site.create(
      pod("one", { spec: { containers: [container("a", "deviceclass.resource.kubernetes.io/gpu", 1)] } }),
    );
    await site.told("one", "Unschedulable");
    await addNodes(gpus(1));
    await site.running("one", 1);
    expect(await devicesByContainer("one")).toEqual({ a: ["gpu-0"] });
  });
});

test("a pod is told what its claim lacks, until it lacks nothing", async () => {
  await addNodes(gpus(2));
  await site.create(pod("one", own("gpu")));
  await site.told("one", "DevicesNotReady", /ResourceClaimTemplate gpu does not exist/);
  await site.create(asking("gpu"));
  await site.told(
    "one",
    "DevicesNotReady",
    /ResourceClaim one-gpu-\w+ asks for DeviceClass gpu, which does not exist/,
  );
  await site.create(deviceClass());
  await site.running("one", 1);

  const [claim] = await claims("one");
  await site.create(pod("thief", { spec: sharing(claim!.metadata!.name!) }));
  await site.told("thief", "DevicesNotReady", /was made for another pod/);
  await site.client.delete(`${PODS}/thief`);

  await site.create(resourceClaim("common"), pod("user", { spec: sharing("common") }));
  await site.running("user", 1);
  await site.client.delete(`${RESOURCE_CLAIMS}/common`);
  await site.create(pod("late", { spec: sharing("common") }));
  await site.told("late", "DevicesNotReady", /ResourceClaim common is being deleted/);
});
