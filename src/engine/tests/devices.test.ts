import { describe, expect, test, vi } from "vitest";
import { NodeStock } from "../../core/timeline/node-stock.ts";
import { claimFor, claimForShare, devicesIn, withClaims, withInventory } from "../../sim/devices.ts";
import { nodeOf } from "../../sim/job.ts";
import {
  allocated,
  asking,
  claim,
  devicesOf,
  foreignClaim,
  gpuNodes,
  idsIn,
  isModel,
  MODEL,
  mixed,
  NIC,
  node,
  ROOT,
} from "./devices.fixture.ts";
import { cpus, GPU, gpus, ms, Stage, shape, times } from "./stage.fixture.ts";

function withFirstTainted(spec) {
  const [first, ...rest] = spec.inventory.devices;
  const taints = [{ key: "hot", value: "", effect: "NoSchedule" }];
  return { ...spec, inventory: { devices: [{ ...first, taints }, ...rest] } };
}

describe.for([
  ["a claim", (count) => asking(claim(count))],
  ["a plain resource that a class backs", gpus],
  [
    "a claim with a constraint",
    (count) => asking({ ...claim(count), constraints: [{ attribute: ROOT, requests: [] }] }),
  ],
])("%s", ([, role]) => {
  const cluster = (count, each) => gpuNodes(count, each, () => ({ attributes: { [ROOT]: 0 } }));

  test("gets devices of its own for each pod, and gives them back", async () => {
    const stage = new Stage(cluster(2, 4));
    await stage.job("a", times(4, role(2)), { runs: "1h" });
    expect(new Set(devicesOf(stage, "a")).size).toBe(8);
    await stage.pass("1h");
    expect(stage.group("a")).toMatchObject({ outcome: "Succeeded", consumed: { [GPU]: 8 * 3600 } });
    expect(allocated(stage)).toEqual([]);
  });

  test("holds no device while it waits, and is backfilled around", async () => {
    const stage = new Stage(cluster(1, 4));
    await stage.job("first", [role(2)], { runs: "1h", limit: "1h" });
    await stage.job("wide", times(2, role(2)), { runs: "1h" });
    await stage.job("long", [role(1)], { runs: "2h", limit: "2h" });
    await stage.job("short", [role(2)], { runs: "30m", limit: "30m" });
    expect(devicesOf(stage, "wide")).toEqual([]);
    expect(stage.group("wide").estimate).toMatchObject({ at: ms("1h"), reserved: true });
    await stage.restart();
    await stage.pass("2h");
    expect(["short", "wide", "long"].map((name) => stage.startOf(name))).toEqual([0, ms("1h"), ms("2h")]);
  });

  test("preempts no more than it needs", async () => {
    const stage = new Stage(cluster(1, 4));
    for (const name of ["a", "b"]) await stage.job(name, [role(2)]);
    await stage.job("urgent", [role(2)], { priority: 1 });
    expect(["a", "b", "urgent"].map((name) => stage.where(name).length)).toEqual([1, 0, 1]);
    expect(new Set(idsIn(allocated(stage))).size).toBe(4);
  });

  test("counts against its tenant's limit", async () => {
    const tenants = [{ name: "t", namespaces: ["default"], weight: 1, guaranteed: {}, limit: { [GPU]: 3 } }];
    const stage = new Stage(cluster(1, 4), { sharing: { tenants, fair: false, halfLifeMs: ms("1d") } });
    for (const name of ["a", "b"]) await stage.job(name, [role(2)]);
    expect(stage.group("b").wait.reason).toBe("OverQuota");
  });

  test("starts in a hold that was made for it", async () => {
    const stage = new Stage(cluster(1, 4));
    await stage.pass();
    await stage.hold("h", [shape("x", times(2, role(2)))]);
    await stage.job("other", [role(1)]);
    await stage.job("mine", times(2, role(2)), { hold: "h" });
    expect([devicesOf(stage, "mine").length, devicesOf(stage, "other").length]).toEqual([4, 0]);
  });

  test("has its hold moved away from a device that is tainted", async () => {
    const stage = new Stage(cluster(2, 2));
    await stage.pass();
    await stage.hold("h", [shape("x", [role(2)])]);
    stage.cluster.setNode(withFirstTainted(stage.cluster.nodes.get("n0")));
    expect(await stage.holds()).toMatchObject([{ state: "held", nodes: ["n1"] }]);
  });

  test("has a lost pod's devices for its replacement, however late the controller frees them", async () => {
    const stage = new Stage(cluster(1, 4));
    stage.cluster.claimsLagMs = ms("5s");
    const run = await stage.job("gang", times(2, role(2)));
    await stage.job("other", [role(2)]);
    stage.cluster.stop(run.pods.get(0), "deleted");
    await stage.pass("5s");
    expect(new Set(devicesOf(stage, "gang")).size).toBe(4);
    expect(stage.group("gang").attempt).toBe(1);
  });

  test("leaves no device allocated when its start is undone", async () => {
    const stage = new Stage(cluster(2, 2));
    stage.cluster.admit = () => "no";
    await stage.job("a", times(2, role(2)));
    await stage.pass("20s");
    expect(stage.group("a").attempt).toBeGreaterThan(1);
    expect(allocated(stage)).toEqual([]);
  });

  test("is not bound on the word of a claim that has since been given back", async () => {
    const stage = new Stage(cluster(1, 1));
    const { cluster: api } = stage;
    const allocate = api.allocate.bind(api);
    // The watch shows the allocation, but no write of this placement's has been known to land.
    api.allocate = (...request) => allocate(...request).then(() => ({ result: "unknown", cause: "lost" }));
    await stage.job("a", [role(1)]);
    expect([allocated(stage).length, stage.where("a")]).toEqual([1, []]);
    api.allocate = allocate;
    await stage.pass("1s");
    expect(stage.where("a")).toEqual(["n0"]);
  });

  test("keeps off a device that a claim has, though no pod uses it", async () => {
    const stage = new Stage(cluster(1, 2));
    foreignClaim(stage, "n0", 0);
    await stage.job("two", [role(2)]);
    await stage.job("one", [role(1)]);
    expect(stage.group("two").wait.reason).toBe("PermanentPods");
    expect(devicesOf(stage, "one")).toEqual(["n0/gpu-1"]);
  });

  test("yields a device that another scheduler allocates at the same moment", async () => {
    const stage = new Stage(cluster(1, 2));
    const allocate = stage.cluster.allocate.bind(stage.cluster);
    stage.cluster.allocate = (...request) => {
      if (!stage.cluster.claims.all.has("foreign")) foreignClaim(stage, "n0", 0, ["theirs"]);
      return allocate(...request);
    };
    await stage.job("a", [role(1)]);
    await stage.pass("10s");
    expect(stage.log.map(({ what }) => what)).toEqual(["bound"]);
    expect(devicesOf(stage, "a")).toEqual(["n0/gpu-1"]);
  });

  test("is repaired if a clash appears once it runs", async () => {
    const stage = new Stage(cluster(1, 3));
    await stage.job("a", times(2, role(1)));
    foreignClaim(stage, "n0", 0, ["theirs"]);
    await stage.pod("theirs", cpus(1), { node: "n0" });
    await stage.pass("1s");
    expect(devicesOf(stage, "a")).toEqual(["n0/gpu-1", "n0/gpu-2"]);
    expect(stage.group("a").attempt).toBe(1);
  });

  test("keeps its reservation while a driver publishes its devices again", async () => {
    const [spec] = cluster(1, 2);
    const stage = new Stage([spec]);
    await stage.job("first", [role(1)], { runs: "1h", limit: "1h" });
    await stage.job("wide", [role(2)]);
    stage.cluster.setNode(nodeOf("n0", { cpu: 64_000 }));
    await stage.job("short", [role(1)], { limit: "1m" });
    expect(stage.group("wide").estimate).toMatchObject({ at: ms("1h"), reserved: true });
    expect(stage.where("short")).toEqual([]);
    stage.cluster.setNode(spec);
    await stage.pass();
    expect(stage.where("short")).toEqual(["n0"]);
  });
});

describe("on a node with two models", () => {
  const model = (name, count) => asking(claim(count, { selectors: isModel(name) }));

  test("a reservation keeps only the devices that it can use", async () => {
    const stage = new Stage(gpuNodes(1, 4, mixed));
    await stage.job("first", [model("h100", 1)], { runs: "1h", limit: "1h" });
    await stage.job("wide", [model("h100", 2)]);
    await stage.restart();
    await stage.job("any", times(2, gpus(1)));
    await stage.job("late", [gpus(1)]);
    expect(devicesOf(stage, "any")).toEqual(["n0/gpu-2", "n0/gpu-3"]);
    await stage.pass("1h");
    expect([stage.startOf("wide"), stage.where("late")]).toEqual([ms("1h"), []]);
  });

  test("only the pod that has the right model is evicted", async () => {
    const stage = new Stage(gpuNodes(1, 4, mixed));
    await stage.job("fast", [model("h100", 2)]);
    await stage.pass("1h");
    await stage.job("slow", [model("t4", 2)]);
    await stage.job("urgent", [model("h100", 1)], { priority: 1 });
    expect(["fast", "slow", "urgent"].map((name) => stage.where(name).length)).toEqual([0, 1, 1]);
  });

  test("a request for any device leaves the gang's next pod the model that it needs", async () => {
    const stage = new Stage(gpuNodes(1, 4, mixed));
    const requests = [
      { name: "any", class: GPU, count: 1 },
      { name: "fast", class: GPU, count: 1, selectors: isModel("h100") },
    ];
    await stage.job("a", times(2, asking(claimFor("gpus", requests))));
    expect(stage.where("a")).toEqual(["n0", "n0"]);
  });

  test.for([
    ["is taken", (stage) => foreignClaim(stage, "n0", 0)],
    ["is tainted", (stage) => stage.cluster.setNode(withFirstTainted(stage.cluster.nodes.get("n0")))],
  ])("a hold moves when one of its devices %s, though others are free", async ([, strike]) => {
    const stage = new Stage(gpuNodes(2, 4, mixed));
    await stage.pass();
    await stage.hold("h", [shape("x", [model("h100", 2)])]);
    strike(stage);
    await stage.job("other", [model("h100", 2)]);
    await stage.job("mine", [model("h100", 2)], { hold: "h" });
    expect(stage.where("mine")).toEqual(["n1"]);
  });

  test("what is left of a hold keeps the devices that its claimant has not taken", async () => {
    const stage = new Stage(gpuNodes(1, 4, (i) => ({ attributes: { ...mixed(i).attributes, [ROOT]: i } })));
    const second = asking(claim(1, { selectors: ['device.attributes["example.com"].root == 1'] }));
    await stage.pass();
    await stage.hold("h", [shape("x", times(2, model("h100", 1)))]);
    await stage.job("other", [model("h100", 1)]);
    await stage.job("first", [second], { hold: "h" });
    await stage.job("next", [model("h100", 1)], { hold: "h" });
    expect(stage.jobsThat("bound")).toEqual(["first", "next"]);
  });

  test("a pod that is found running is charged for all that its claim has", async () => {
    const stage = new Stage(gpuNodes(1, 4, mixed));
    const requests = [[{ name: "gpu", class: GPU, count: "all" }]];
    const all = asking({ name: "gpus", requests, least: { [GPU]: 1 }, most: { [GPU]: 4 } });
    await stage.job("a", [all], { runs: "1h" });
    stage.crash();
    stage.store.groups.clear();
    stage.store.members.clear();
    await stage.restart();
    await stage.pass("1h");
    expect(stage.group("a").consumed[GPU]).toBe(4 * 3600);
  });

  test("a role that takes any device leaves another the ones that it needs", async () => {
    const stage = new Stage(gpuNodes(1, 4, mixed));
    await stage.job("a", [asking(claim(2)), model("h100", 1), model("h100", 1)]);
    expect(stage.where("a")).toHaveLength(3);
  });

  test.for([
    [
      model("h100", 3),
      "NeverFits",
      "request gpu of claim gpus finds too few devices, as its selector rules some out",
    ],
    [
      model("t4", 2),
      "Resources",
      "request gpu of claim gpus finds too few devices, as some are in use or reserved",
    ],
    [
      asking(claim(1, { selectors: ["device.attributes['example.com'].nope"] })),
      "NeverFits",
      "its selector fails",
    ],
    [
      asking(claimFor("net", [{ name: "nic", class: NIC, count: 1 }])),
      "NeverFits",
      `the node has none of ${NIC}`,
    ],
  ])("a pod is told which request lacks devices, and why (%#)", async ([role, reason, words]) => {
    const stage = new Stage(gpuNodes(1, 4, mixed));
    await stage.job("first", [model("t4", 1)]);
    await stage.job("a", [role]);
    expect(stage.group("a").wait).toHaveProperty("reason", reason);
    expect(stage.group("a").wait.message).toContain(words);
  });
});

test("a request takes its first alternative wherever that is free, and is charged for what it got", async () => {
  const stage = new Stage([node("n0", devicesIn("n0", NIC, 2)), node("n1", devicesIn("n1", GPU, 1))]);
  const requests = [
    [
      { name: "it/gpu", class: GPU, count: 1 },
      { name: "it/nics", class: NIC, count: 2 },
    ],
  ];
  const role = asking({ name: "either", requests, least: {}, most: { [GPU]: 1, [NIC]: 2 } });
  for (const name of ["a", "b"]) await stage.job(name, [role], { runs: "1h" });
  expect([stage.where("a"), stage.where("b")]).toEqual([["n1"], ["n0"]]);
  await stage.pass("1h");
  expect(stage.group("b").consumed).toEqual({ cpu: 1000 * 3600, pods: 3600, [NIC]: 2 * 3600 });
});

test("shares of a device are planned in time", async () => {
  const stage = new Stage(gpuNodes(1, 1, () => ({ shareable: true, capacity: { memory: { value: 80 } } })));
  const share = (memory) => {
    const part = { [GPU]: memory / 80 };
    return asking({ ...claim(1, { capacity: { memory } }), least: part, most: part });
  };
  await stage.job("a", [share(40)], { runs: "1h", limit: "1h" });
  await stage.job("large", [share(60)], { runs: "1h" });
  await stage.job("half", [share(40)], { runs: "3h" });
  await stage.job("quarter", [share(20)], { runs: "3h" });
  await stage.pass("3h");
  expect(["large", "half", "quarter"].map((name) => stage.startOf(name))).toEqual([ms("1h"), ms("2h"), 0]);
  expect(stage.group("quarter").consumed[GPU]).toBe(0.75 * 3600);
});

test("what is left of a held share is no more than a share", async () => {
  const traits = { shareable: true, capacity: { memory: { value: 80 } } };
  const stage = new Stage(gpuNodes(1, 2, () => traits));
  const share = (memory) => asking(claimForShare("gpu", GPU, traits, { memory }));
  await stage.pass();
  await stage.hold("h", [shape("x", [withClaims(cpus(2), ...share(40).claims)])]);
  await stage.job("a", [share(20)], { hold: "h" });
  expect(await stage.holds()).toMatchObject([{ remaining: { [GPU]: 0.25 } }]);
});

test("a partition keeps out the whole device that it is part of", async () => {
  const halves = (i) => ({
    attributes: { [MODEL]: i < 2 ? "half" : "whole" },
    counters: { cores: i < 2 ? 1 : 2 },
  });
  const stage = new Stage([node("n0", devicesIn("n0", GPU, 3, halves), { cores: 2 })]);
  const profile = (name) => asking(claim(1, { selectors: isModel(name) }));
  await stage.job("half", [profile("half")], { runs: "1h", limit: "1h" });
  await stage.job("whole", [profile("whole")], { runs: "1h" });
  await stage.job("long", [profile("half")]);
  await stage.pass("2h");
  expect([stage.startOf("whole"), stage.startOf("long")]).toEqual([ms("1h"), ms("2h")]);
});

describe("devices on the network", () => {
  const attached = devicesIn("fabric", GPU, 2, () => ({ pooled: true, reach: [] }));
  const cluster = () => ["n0", "n1", "n2"].map((name) => node(name, attached));

  test("are given once, whichever nodes reach them", async () => {
    const stage = new Stage(cluster());
    await stage.job("three", times(3, asking(claim(1))));
    await stage.job("a", times(2, withClaims(cpus(40), claim(1))), { runs: "1h", limit: "1h" });
    await stage.job("b", [withClaims(cpus(40), claim(1))]);
    expect(stage.group("three").wait.reason).toBe("NeverFits");
    expect(devicesOf(stage, "a")).toEqual(["fabric/gpu-0", "fabric/gpu-1"]);
    expect(stage.group("b").estimate).toMatchObject({ at: ms("1h"), reserved: true });
  });

  test("are taken from a victim on a node that the preemptor cannot use", async () => {
    const stage = new Stage([
      withInventory(nodeOf("n0", { cpu: 2000 }), { devices: attached }),
      ...cluster().slice(1),
    ]);
    await stage.job("low", [asking(claim(2))]);
    expect(stage.where("low")).toEqual(["n0"]);
    await stage.job("urgent", [withClaims(cpus(40), claim(1))], { priority: 1 });
    expect([stage.where("low"), stage.where("urgent")]).toEqual([[], ["n1"]]);
  });

  test("are looked for only on the nodes that a gang's pods would take", async () => {
    const stage = new Stage(Array.from({ length: 100 }, (_, i) => node(`n${i}`, attached)));
    const allocate = vi.spyOn(NodeStock.prototype, "allocate");
    await stage.job("a", times(2, asking(claim(1))));
    expect(stage.where("a")).toHaveLength(2);
    expect(allocate.mock.calls.length).toBeLessThan(10);
    allocate.mockRestore();
  });

  test("serve a claim that a gang shares across nodes", async () => {
    const stage = new Stage(cluster());
    await stage.job("a", times(3, withClaims(cpus(40), { ...claim(2), shared: "default/link", least: {} })));
    expect(stage.where("a")).toEqual(["n0", "n1", "n2"]);
    expect(allocated(stage).map(({ users }) => users.length)).toEqual([3]);
  });
});

describe("a gang whose devices are being made ready", () => {
  const attaching = async () => {
    const stage = new Stage(gpuNodes(2, 1));
    const { claims } = stage.cluster;
    const put = claims.put.bind(claims);
    claims.put = (some) => put(some.allocation ? { pending: true, ...some } : some);
    await stage.job("a", times(2, asking(claim(1))));
    const mark = async (some, status) => {
      claims.put({ ...some, ...status });
      await stage.pass();
    };
    return { stage, mark };
  };

  test("is bound only once all are, restart or not", async () => {
    const { stage, mark } = await attaching();
    await mark(allocated(stage)[0], { pending: false });
    await stage.restart();
    expect(stage.where("a")).toEqual([]);
    await mark(allocated(stage)[1], { pending: false });
    expect(stage.where("a")).toEqual(["n0", "n1"]);
  });

  test("gives them all back if it is deleted from the store", async () => {
    const { stage } = await attaching();
    stage.crash();
    stage.store.groups.clear();
    stage.store.members.clear();
    stage.cluster.setNode({ ...stage.cluster.nodes.get("n0"), cordoned: true });
    await stage.restart();
    expect(allocated(stage)).toEqual([]);
  });

  test.for([
    ["fail", (stage, mark) => mark(allocated(stage)[0], { failure: "AttachFailed" })],
    ["take too long", (stage) => stage.pass("10m")],
  ])("gives up devices that %s", async ([, strike]) => {
    const { stage, mark } = await attaching();
    const [{ uid, version }] = allocated(stage);
    await strike(stage, mark);
    const now = stage.cluster.claims.all.get(uid);
    expect([now.version === version, now.allocation]).toEqual([false, undefined]);
  });
});

test("a device that is tainted before its claim is written is not given", async () => {
  const stage = new Stage(gpuNodes(1, 2));
  const allocate = stage.cluster.allocate;
  stage.cluster.allocate = async () => ({ result: "unknown", cause: "no answer" });
  await stage.job("a", [asking(claim(1))]);
  stage.cluster.setNode(withFirstTainted(stage.cluster.nodes.get("n0")));
  stage.cluster.allocate = allocate;
  await stage.pass("1m");
  expect(devicesOf(stage, "a")).toEqual(["n0/gpu-1"]);
});

test.for([
  ["more devices than a claim can have", 40, gpus(33), "a claim can have at most 32"],
  [
    "thousands of claims",
    1,
    asking(...Array.from({ length: 5000 }, (_, i) => ({ ...claim(1, { admin: true }), name: `c${i}` }))),
    "its pod has more than 256 requests",
  ],
])("a pod with %s is told that it never fits", async ([, devices, role, words]) => {
  const stage = new Stage(gpuNodes(1, devices));
  await stage.job("a", [role]);
  expect(stage.group("a").wait).toHaveProperty("reason", "NeverFits");
  expect(stage.group("a").wait.message).toContain(words);
});

test("a hold has a shared claim's devices once, also after a restart", async () => {
  const stage = new Stage(gpuNodes(1, 4));
  const sharer = asking({ ...claim(2), shared: "default/link", least: {} });
  await stage.pass();
  await stage.hold("h", [shape("x", times(3, sharer))]);
  await stage.restart();
  expect(await stage.holds()).toMatchObject([{ state: "held", remaining: { [GPU]: 2 } }]);
  await stage.job("other", [gpus(2)]);
  await stage.job("mine", times(3, sharer), { hold: "h" });
  expect([stage.where("other").length, stage.where("mine").length]).toEqual([1, 3]);
});
