import { describe, expect, test } from "vitest";
import { engineApi } from "../../test/support/engine-api.ts";
import { GPU } from "../../test/support/manifests.ts";
import { waitFor } from "../../test/support/wait-for.ts";
import { formatGroup } from "../cli/format/group-text.ts";
import { HOUR } from "../core/base/duration.ts";
import { Timeline } from "../core/timeline/timeline.ts";
import { Problem } from "../http/problem.ts";
import { claimFor, devicesIn, withClaims, withInventory } from "../sim/devices.ts";
import { nodeOf, roleOf } from "../sim/job.ts";

const DISK = "disk.deviceclass.resource.k8s.io/devices";
const disks = devicesIn("fabric", DISK, 4, () => ({ pooled: true, reach: [] }));
const node = (name, devices) => withInventory(nodeOf(name, { cpu: 8000 }), { devices });
const reaching = (...names) => names.map((name) => node(name, [...devicesIn(name, GPU, 2), ...disks]));
const asking = (name, count) => withClaims(roleOf({}), claimFor("c", [{ name: "r", class: name, count }]));
const get = async (app, path) => (await app.inject(`/v1/${path}`)).json();

describe("a device on the network", () => {
  test("counts once in the cluster's totals, as nodes come and go", () => {
    const timeline = new Timeline({ levels: [], scope: [] });
    const totals = () => [DISK, GPU].map((name) => timeline.graph.total(name));
    for (const spec of [...reaching("a", "b", "c"), ...reaching("b")]) timeline.setNode(spec.name, spec);
    expect(totals()).toEqual([4, 6]);
    for (const name of ["a", "b"]) timeline.setNode(name, undefined);
    expect(totals()).toEqual([4, 2]);
    timeline.setNode("c", undefined);
    expect(totals()).toEqual([0, 0]);
  });

  test("counts once in the capacity, the metrics and the plan", async () => {
    const [a, b, c] = reaching("a", "b", "c");
    const { app, submit } = await engineApi([a, b, { ...c, cordoned: true }]);
    await submit("job", [], { pods: [asking(DISK, 1)] });
    expect((await get(app, "capacity")).resources).toMatchObject({
      [DISK]: { total: "4", used: "1", unavailable: "0", free: "3" },
      [GPU]: { total: "6", unavailable: "2", free: "4" },
    });
    expect((await app.inject("/metrics")).body).toContain(
      `berth_capacity{resource="${DISK}",state="free"} 3\n`,
    );
    expect((await get(app, "plan")).attached).toEqual([{ amounts: { [DISK]: 4 }, nodes: ["a", "b", "c"] }]);
  });

  test("is unavailable once all of its nodes are", async () => {
    const { app } = await engineApi(reaching("a", "b").map((spec) => ({ ...spec, cordoned: true })));
    expect((await get(app, "capacity")).resources[DISK]).toMatchObject({
      total: "4",
      unavailable: "4",
      free: "0",
    });
  });

  test("is not taken by the maintenance of one of its nodes", async () => {
    const { app, submit } = await engineApi(reaching("a", "b"));
    const body = { nodes: "kubernetes.io/hostname=a", for: "1h" };
    expect((await app.inject({ method: "POST", url: "/v1/maintenances", body })).statusCode).toBe(201);
    await submit("job", [], { pods: [asking(DISK, 4)] });
    expect(await get(app, "groups/default/job")).toMatchObject({
      state: "running",
      members: [{ node: "b" }],
    });
  });
});

test("a claim that no pod uses is in the plan, and named to those who may list claims", async () => {
  let allowed = true;
  const access = {
    async check(_, wanted) {
      if (wanted?.resource === "resourceclaims" && !allowed) throw new Problem(403, "no");
    },
  };
  const { app, cluster } = await engineApi(reaching("a", "b"), { access });
  const put = (name, node, device) => {
    const allocation = { devices: [{ request: "r", part: 1, ...device }] };
    cluster.claims.put({ uid: name, namespace: "team", name, users: [], node, allocation });
  };
  put("one", "b", { id: "example.com/b/gpu-0", class: GPU });
  put("two", "b", { id: "example.com/b/gpu-1", class: GPU });
  put("far", undefined, { id: disks[0].id, class: DISK, pooled: true });
  await waitFor("the claims", async () => (await get(app, "capacity")).resources[DISK].used === "1");
  const { nodes, owners, amounts } = await get(app, "plan");
  const shown = nodes.flatMap(({ name, bookings }) =>
    bookings.map(([, owner, pods, what, , end]) => [name, owners[owner].join(" "), pods, amounts[what], end]),
  );
  expect(shown).toEqual([
    ["a", "team far resourceclaim", 0, { [DISK]: 1 }, null],
    ["b", "team one resourceclaim", 0, { [GPU]: 1 }, null],
    ["b", "team two resourceclaim", 0, { [GPU]: 1 }, null],
  ]);
  allowed = false;
  expect((await get(app, "plan")).owners).toEqual([]);
});

test("a share of a device is a fraction, in a limit and wherever it is shown", async () => {
  const shareable = () => ({ shareable: true, capacity: { memory: { value: 80 } } });
  const config = { tenants: [{ name: "t", namespaces: ["default"], limit: { [GPU]: 0.6 } }] };
  const { app, scheduler, submit } = await engineApi([node("a", devicesIn("a", GPU, 1, shareable))], {
    config,
  });
  const requests = [[{ name: "r", class: GPU, count: 1, capacity: { memory: 20 } }]];
  const quarter = withClaims(roleOf({}), {
    name: "c",
    requests,
    least: { [GPU]: 0.25 },
    most: { [GPU]: 0.25 },
  });
  await submit("half", [], { pods: [quarter, quarter], limitMs: HOUR });
  await submit("more", [], { pods: [quarter] });
  expect(scheduler.groups()[1].wait.message).toMatch(/0\.6\b/);
  expect((await get(app, "tenants")).tenants).toMatchObject([
    { limit: { [GPU]: "0.6" }, inUse: { [GPU]: "0.5" } },
  ]);
  expect((await get(app, "capacity")).resources[GPU]).toMatchObject({ total: "1", used: "0.5" });
  expect((await get(app, "plan")).amounts).toContainEqual({ pods: 2, [GPU]: 0.5 });
  const group = await get(app, "groups/default/half");
  expect(group.members[0].devices).toEqual([{ id: "example.com/a/gpu-0", resource: GPU, part: 0.25 }]);
  expect(formatGroup(group, 0)).toMatch(/POD +NODE +DEVICES\n +half\S+ +a +example.com\/a: gpu-0 \(25%\)\n/);
});

test("pods that are short of devices tell an autoscaler that more nodes would help", async () => {
  const { app, scheduler, submit } = await engineApi(reaching("a"), { config: { autoscaling: {} } });
  for (const name of ["first", "second"]) await submit(name, [], { pods: [asking(GPU, 2)] });
  expect(scheduler.groups()[1].wait).toMatchObject({ reason: "Resources", moreNodesHelp: true });
  expect((await get(app, "groups/default/second")).scaleUp).toMatchObject({ state: "wanted" });
});
