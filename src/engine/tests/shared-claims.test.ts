import { describe, expect, test, vi } from "vitest";
import { devicesIn, withClaims, withInventory } from "../../sim/devices.ts";
import { nodeOf } from "../../sim/job.ts";
import { allocated, asking, claim, gpuNodes, node } from "./devices.fixture.ts";
import { cpus, GPU, gpus, ms, Stage, shape, times } from "./stage.fixture.ts";

describe("a claim that pods share", () => {
  const sharing = (cores) => withClaims(cpus(cores), { ...claim(1), shared: "default/gpu", least: {} });

  test("keeps a gang on one node that has room for all of it, and is charged once", async () => {
    const stage = new Stage(gpuNodes(2, 1));
    await stage.pod("busy", cpus(30), { node: "n0" });
    await stage.job("a", times(3, sharing(20)), { runs: "1h" });
    expect(stage.where("a")).toEqual(["n1", "n1", "n1"]);
    await stage.pass("1h");
    expect(stage.group("a").consumed[GPU]).toBe(3600);
  });

  test("has its device until the last of them ends", async () => {
    const stage = new Stage(gpuNodes(1, 1));
    await stage.job("a", [sharing(1)], { runs: "1h", limit: "1h" });
    await stage.job("b", [sharing(1)], { runs: "2h", limit: "2h" });
    await stage.job("other", [gpus(1)]);
    await stage.job("c", [sharing(1)], { runs: "3h", limit: "3h" });
    expect(stage.group("other").estimate.at).toBe(ms("2h"));
    await stage.pass("2h");
    expect([stage.startOf("b"), stage.startOf("other")]).toEqual([0, ms("2h")]);
  });

  test("is charged to a pod that is left, once the one that paid has ended", async () => {
    const stage = new Stage(gpuNodes(1, 1));
    for (const [name, runs] of Object.entries({ a: "1h", b: "3h", c: "4h" }))
      await stage.job(name, [sharing(1)], { runs });
    await stage.pass("2h");
    await stage.restart();
    await stage.pass("2h");
    expect(["a", "b", "c"].map((name) => stage.group(name).consumed[GPU] / 3600)).toEqual([1, 2, 1]);
  });

  test("is not given other devices by backfill than those that are reserved for it", async () => {
    const stage = new Stage([
      node("n0", devicesIn("n0", GPU, 1)),
      withInventory(nodeOf("n1", { cpu: 1000 }), { devices: devicesIn("n1", GPU, 1) }),
    ]);
    await stage.job("first", [cpus(60)], { runs: "1h", limit: "1h" });
    await stage.job("large", [sharing(40)], { runs: "1h", limit: "1h" });
    await stage.job("small", [sharing(1)], { runs: "5h", limit: "5h" });
    await stage.pass("1h");
    expect([stage.startOf("small"), stage.startOf("large")]).toEqual([0, ms("1h")]);
    await stage.pass("4h");
    expect(stage.group("small").consumed[GPU]).toBe(5 * 3600);
  });

  test("is written by one group at a time", async () => {
    const stage = new Stage(gpuNodes(1, 1));
    const allocate = vi.spyOn(stage.cluster, "allocate");
    for (let i = 0; i < 40; i++) stage.plan(`j${i}`, [sharing(1)]).start();
    await stage.pass("1s");
    expect([stage.jobsThat("bound").length, allocate.mock.calls.length]).toEqual([40, 40]);
  });

  test("is not kept by a newcomer past the start of a hold that only counts devices", async () => {
    const stage = new Stage(gpuNodes(1, 1));
    await stage.pass();
    await stage.hold("h", [shape("x", [gpus(1)])], { startAt: ms("2h"), limit: "1h" });
    await stage.job("a", [sharing(1)], { runs: "1h", limit: "1h" });
    await stage.job("long", [sharing(1)], { runs: "5h", limit: "5h" });
    await stage.job("short", [sharing(1)], { runs: "90m", limit: "90m" });
    expect(stage.jobsThat("bound")).toEqual(["a", "short"]);
  });

  test("is not kept by a newcomer past the time at which its share is reserved", async () => {
    const stage = new Stage(gpuNodes(1, 1, () => ({ shareable: true, capacity: { memory: { value: 80 } } })));
    const half = asking({ ...claim(1, { capacity: { memory: 40 } }), shared: "default/gpu", least: {} });
    await stage.job("a", [half], { runs: "1h", limit: "1h" });
    await stage.job("whole", [asking(claim(1))], { runs: "1h", limit: "1h" });
    await stage.job("long", [half], { runs: "5h", limit: "5h" });
    await stage.pass("1h");
    expect(stage.startOf("whole")).toBe(ms("1h"));
  });
});

test("a gang with more pods on one claim than Kubernetes allows is told so, and one with as many starts", async () => {
  const stage = new Stage([
    withInventory(nodeOf("n0", { cpu: 300_000, pods: 300 }), { devices: devicesIn("n0", GPU, 1) }),
  ]);
  const role = asking({ ...claim(1), shared: "default/common", least: {} });
  await stage.job("crowd", times(257, role), { runs: "1h" });
  await stage.job("full", times(256, role), { runs: "1h" });
  expect(stage.group("crowd").wait).toMatchObject({
    reason: "Unsupported",
    message: expect.stringMatching(/^257 of its pods share/),
  });
  expect(allocated(stage).map(({ users }) => users.length)).toEqual([256]);
});
