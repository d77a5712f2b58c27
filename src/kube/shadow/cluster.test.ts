import { describe, expect, test, vi } from "vitest";
import { HOUR, MINUTE } from "../../core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../engine/ports/settings.ts";
import { shadowOutside } from "../../service/shadow.ts";
import { claimFor, devicesIn, withClaims, withInventory } from "../../sim/devices.ts";
import { type Job, nodeOf, roleOf } from "../../sim/job.ts";
import { MemoryProvider } from "../../sim/memory-outside.ts";
import { World } from "../../sim/world.ts";
import { ShadowCluster } from "./cluster.ts";

const GPU = "nvidia.com/gpu";

function shadowed(settings = {}, nodes = ["a", "b"].map((name) => nodeOf(name, { [GPU]: 8 }))) {
  const world = new World(nodes, { ...DEFAULT_SETTINGS, victims: "none", ...settings });
  world.start(new ShadowCluster(world.cluster), world.store, shadowOutside(world.outside));
  const submit = (name: string, gpus: number[], fields: Partial<Job> = {}) => {
    const pods = gpus.map((count) => roleOf({ [GPU]: count }));
    return [...world.submit({ name, namespace: "default", pods, runMs: Infinity, ...fields }).pods.values()];
  };
  const group = (name: string) => world.scheduler.groups().find((it) => it.name === name);
  const nodesOf = (name: string) => world.scheduler.members(group(name)!.id).map(({ node }) => node);
  return { world, submit, group, nodesOf };
}

test("a pod has the node that Berth would give it, until its real scheduler gives it another", async () => {
  const { world, submit, nodesOf } = shadowed();
  const [uid] = submit("train", [8]);
  await world.run(HOUR);
  expect(nodesOf("train")).toEqual(["a"]);
  expect(world.cluster.pods.get(uid)!.pod.node).toBeUndefined();

  world.cluster.update(uid, { node: "b", boundAt: HOUR, started: true });
  submit("next", [8]);
  await world.run(HOUR + MINUTE);
  expect([nodesOf("train"), nodesOf("next")]).toEqual([["b"], ["a"]]);
});

test("a group that Berth would end runs on, and its room is not expected back at once", async () => {
  const { world, submit, group } = shadowed();
  const [uid] = submit("overdue", [8], { limitMs: MINUTE });
  world.cluster.update(uid, { node: "a", boundAt: 0, started: true });
  submit("wide", [8, 8]);
  await world.run(10 * MINUTE);
  expect(group("overdue")).toBeUndefined();
  expect(group("wide")).toMatchObject({ state: "queued", estimate: { at: HOUR, assumed: true } });

  world.cluster.stop(uid, "deleted");
  await world.run(11 * MINUTE);
  expect(group("wide")).toMatchObject({ state: "running" });
});

test("a lease is only pretended, and still counts against the provider's real figures", async () => {
  const source = { kind: "provider", pollMs: MINUTE };
  const pool = { name: "campus", type: "matlab", attributes: {}, rank: 0, headroom: 0, source };
  const { world, submit, group } = shadowed({ pools: [pool] });
  const provider = Object.assign(new MemoryProvider(3), { outside: 2 });
  const lease = vi.spyOn(provider, "lease");
  world.outside.providers.set("campus", provider);
  for (const name of ["first", "second"])
    submit(name, [1], { pools: { each: {}, once: { matlab: 1 }, require: {} } });
  await world.run(10 * MINUTE);
  expect([group("first")!.state, group("second")!.state]).toEqual(["running", "queued"]);
  expect(lease).not.toHaveBeenCalled();
});

describe("with devices", () => {
  const nodes = [withInventory(nodeOf("a", {}), { devices: devicesIn("a", GPU, 2) })];
  const claiming = (count: number) =>
    withClaims(roleOf({}), claimFor("c", [{ name: "r", class: GPU, count }]));

  test.for([
    ["a claim", claiming(2)],
    ["a resource that a class backs", roleOf({ [GPU]: 2 })],
  ])("a pod with %s runs in the plan, and nothing is allocated", async ([, role]) => {
    const { world, submit, group } = shadowed({}, nodes);
    submit("first", [], { pods: [role] });
    submit("second", [], { pods: [role] });
    await world.run(HOUR);
    expect([group("first").state, group("second").state]).toEqual(["running", "queued"]);
    expect(world.scheduler.members(group("first").id)[0].devices).toHaveLength(2);
    expect([...world.cluster.claims.all.values()].filter(({ allocation }) => allocation)).toEqual([]);
  });

  test.for([
    ["has placed", 1],
    ["keeps waiting", 2],
  ])("a pod that the shadow %s gets the device that its real scheduler chooses", async ([, others]) => {
    const { world, submit, group } = shadowed({}, nodes);
    submit("first", [], { pods: [claiming(others)] });
    const [uid] = submit("real", [], { pods: [claiming(1)] });
    await world.run(MINUTE);
    const claim = world.cluster.claims.all.get(`${uid}-c`);
    const devices = [{ id: "example.com/a/gpu-0", request: "r", class: GPU, part: 1 }];
    world.cluster.claims.write({ claim, allocation: { devices }, pods: [{ uid }] }, "a");
    await world.run(2 * MINUTE);
    world.cluster.update(uid, { node: "a", boundAt: 2 * MINUTE, started: true });
    await world.run(HOUR);
    for (const name of ["first", "real"]) expect(group(name)).toMatchObject({ state: "running", attempt: 1 });
    expect(world.scheduler.members(group("real").id)[0].devices).toEqual(devices);
  });
});
