import { describe, expect, test } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { nodeOf } from "../../sim/job.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const STRATEGIES = ["fcfs", "easy", "hybrid", "conservative"];
const exactly = (duration) => ({ runs: duration, limit: duration });

describe.each(STRATEGIES)("under %s", (strategy) => {
  test("a large job behind a stream of small ones starts by its first estimate", async () => {
    const stage = new Stage(nodes(4, { cpu: 1 }), { strategy });
    await stage.job("first", times(2, cpus(1)), exactly("10m"));
    await stage.job("large", times(4, cpus(1)), exactly("10m"));
    expect(stage.group("large").estimate).toMatchObject({ at: ms("10m"), reserved: true, assumed: false });
    for (let i = 0; i < 30; i++) {
      await stage.job(`small${i}`, [cpus(1)], exactly("3m"));
      await stage.pass("1m");
    }
    expect(stage.startOf("large")).toBe(ms("10m"));
  });

  test("a gang that can never fit is told so, and blocks nobody", async () => {
    const stage = new Stage(nodes(1, { cpu: 10 }), { strategy });
    await stage.job("gang", times(3, cpus(4)));
    await stage.job("pod", [cpus(3)]);
    expect(stage.where("pod")).toEqual(["n0"]);
    expect(stage.group("gang").estimate).toBeUndefined();
    expect(stage.group("gang").wait.reason).toBe("NeverFits");
    expect(stage.group("gang").wait.message).toBe(
      "Can never fit on the present nodes: needs 3 pods of cpu=4, and there is room for 2 with nothing running.",
    );
  });

  test("1,000 groups that need cordoned nodes do not hide the 2 that fit", async () => {
    const stage = new Stage(
      [{ ...nodeOf("gpu", { [GPU]: 8 }), cordoned: true }, nodeOf("cpu", { cpu: 2000 })],
      { strategy },
    );
    for (let i = 0; i < 1000; i++) stage.plan(`stuck${i}`, [gpus(1)]).start();
    for (const name of ["a", "b"]) await stage.job(name, [cpus(1)]);
    expect(stage.jobsThat("bound")).toEqual(["a", "b"]);
    expect(stage.group("stuck999").wait.message).toContain("1 node cordoned, 1 node short of nvidia.com/gpu");
  });

  test("a group that cannot fit beside permanent pods reserves nothing", async () => {
    const stage = new Stage(nodes(1, { cpu: 4 }), { strategy });
    await stage.pod("service", cpus(2, { perpetual: true }), { node: "n0" });
    await stage.job("wide", [cpus(3)]);
    await stage.job("narrow", [cpus(2)]);
    expect(stage.group("wide")).toMatchObject({ wait: { reason: "PermanentPods" }, estimate: undefined });
    expect(stage.where("narrow")).toEqual(["n0"]);
  });
});

test.each([
  ["fcfs lets nobody overtake", "fcfs", []],
  ["easy guards only the first blocked group", "easy", ["delays-second", "delays-third", "harmless"]],
  ["hybrid guards as many as its depth", "hybrid", ["delays-third", "harmless"]],
  ["conservative guards them all", "conservative", ["harmless"]],
])("%s", async (_, strategy, backfilled) => {
  const stage = new Stage(nodes(10, { cpu: 1 }), { strategy, depth: 2 });
  await stage.job("running", times(6, cpus(1)), exactly("10m"));
  await stage.job("first", times(6, cpus(1)), exactly("10m"));
  await stage.job("second", times(9, cpus(1)), exactly("10m"));
  await stage.job("third", times(10, cpus(1)), exactly("10m"));
  await stage.job("delays-second", times(2, cpus(1)), exactly("25m"));
  await stage.job("delays-third", [cpus(1)], exactly("35m"));
  await stage.job("harmless", [cpus(1)], exactly("5m"));
  expect(stage.jobsThat("bound")).toEqual(["running", ...backfilled]);
});

describe("reservations", () => {
  test("are by resource, so the rest of the node stays open", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    await stage.job("running", [gpus(4)], exactly("10m"));
    await stage.job("blocked", [gpus(6)], exactly("10m"));
    await stage.job("too-wide", [gpus(3)]);
    expect(stage.group("too-wide").wait.reason).toBe("Reserved");
    await stage.job("beside", [gpus(2)]);
    expect(stage.jobsThat("bound")).toEqual(["running", "beside"]);
  });

  test("take busy room first, and leave idle nodes to jobs of any length", async () => {
    const stage = new Stage(nodes(5, { cpu: 1 }));
    await stage.job("running", times(3, cpus(1)), exactly("10m"));
    await stage.job("blocked", times(4, cpus(1)), exactly("10m"));
    await stage.job("short", [cpus(1)], exactly("5m"));
    await stage.job("long", [cpus(1)], exactly("5h"));
    expect(stage.jobsThat("bound")).toEqual(["running", "short", "long"]);
  });

  test("are not lent to a group without a limit, however far off they are", async () => {
    const stage = new Stage(nodes(2, { cpu: 1 }));
    await stage.job("running", [cpus(1)], exactly("10h"));
    await stage.job("blocked", times(2, cpus(1)));
    await stage.job("unlimited", [cpus(1)]);
    expect(stage.group("unlimited").wait.reason).toBe("Reserved");
  });

  test("move forward when a job ends early", async () => {
    const stage = new Stage(nodes(1, { cpu: 1 }), { strategy: "conservative" });
    await stage.job("running", [cpus(1)], { runs: "1m", limit: "1h" });
    for (const name of ["second", "third"]) await stage.job(name, [cpus(1)], exactly("10m"));
    await stage.pass("1m");
    expect(stage.group("third").estimate.at).toBe(ms("11m"));
  });

  test("give way to a higher priority, and the overtaken group's estimate is made again", async () => {
    const stage = new Stage(nodes(1, { cpu: 1 }), { victims: "none" });
    await stage.job("running", [cpus(1)], exactly("10m"));
    await stage.job("promised", [cpus(1)], exactly("10m"));
    await stage.job("urgent", [cpus(1)], { ...exactly("30m"), priority: 1 });
    await stage.pass("10m");
    expect(stage.where("urgent")).toEqual(["n0"]);
    expect(stage.group("promised").estimate.at).toBe(ms("40m"));
  });
});

describe("estimates", () => {
  test("are forecast for groups behind the reservation, and marked as such", async () => {
    const stage = new Stage(nodes(1, { cpu: 1 }));
    for (const name of ["a", "b", "c", "d"]) await stage.job(name, [cpus(1)], exactly("10m"));
    await stage.pass("1s");
    expect(stage.group("d").estimate).toMatchObject({ at: ms("30m"), reserved: false, assumed: false });
  });

  test("assume an hour for a pod with no limit, and double it on each overrun", async () => {
    const stage = new Stage(nodes(1, { cpu: 1 }));
    await stage.job("open-ended", [cpus(1)]);
    await stage.job("waiting", [cpus(1)]);
    expect(stage.group("waiting").estimate).toMatchObject({ at: ms("1h"), reserved: true, assumed: true });
    await stage.pass("1h");
    expect(stage.group("waiting").estimate.at).toBe(ms("2h"));
    await stage.pass("23h");
    expect(stage.group("waiting")).toMatchObject({
      wait: { reason: "Resources" },
      estimate: { at: ms("32h") },
    });
    expect(stage.where("open-ended")).toEqual(["n0"]);
  });
});

describe("a refused binding", () => {
  test("backs off up to a minute, and others get its GPU", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const tries = [];
    stage.cluster.admit = (pod) =>
      pod.name === "barred-0" && tries.push(stage.clock.now() / 1000) ? "no" : undefined;
    await stage.job("barred", [gpus(1)]);
    expect(stage.group("barred")).toMatchObject({ state: "queued", wait: { reason: "BackingOff" } });
    await stage.pass("4m");
    expect(tries).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183]);
    await stage.job("other", [gpus(1)]);
    expect(stage.where("other")).toEqual(["n0"]);
  });

  test("on one node is mended by placing only that pod elsewhere", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    stage.cluster.admit = (_, node) => (node === "n1" ? "no" : undefined);
    await stage.job("gang", times(2, gpus(1)));
    await stage.pass("1s");
    expect(stage.where("gang")).toEqual(["n0", "n2"]);
    expect(stage.group("gang")).toMatchObject({ state: "running", attempt: 1 });
  });

  test("that cannot be mended undoes the gang once, and later tries bind the refused pod first", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    stage.cluster.admit = (pod) => (pod.name === "gang-2" ? "no" : undefined);
    await stage.job("gang", times(3, gpus(1)));
    await stage.pass("30m");
    expect(stage.log.map(({ what }) => what)).toEqual(["bound", "bound", "evicted", "evicted"]);
    stage.cluster.admit = undefined;
    await stage.pass("1m");
    expect(stage.where("gang")).toHaveLength(3);
  });
});

describe("node choice", () => {
  test("pack fills a node before it opens another", async () => {
    const stage = new Stage(nodes(3, { gpu: 8 }));
    for (const name of ["a", "b"]) await stage.job(name, times(2, gpus(2)));
    expect([...stage.where("a"), ...stage.where("b")]).toEqual(times(4, "n0"));
  });

  test("pack keeps GPU nodes for GPU work, even when they are fuller", async () => {
    const stage = new Stage([nodeOf("gpu", { cpu: 8000, [GPU]: 8 }), nodeOf("cpu", { cpu: 64_000 })]);
    await stage.job("small", [cpus(4)]);
    expect(stage.where("small")).toEqual(["cpu"]);
  });

  test("spread takes the emptiest node each time", async () => {
    const stage = new Stage(nodes(3, { gpu: 8 }), { nodePolicy: "spread" });
    await stage.job("a", times(3, gpus(2)));
    expect(stage.where("a")).toEqual(["n0", "n1", "n2"]);
  });

  test("stays within the configured nodeSelector", async () => {
    const stage = new Stage(
      nodes(3, { gpu: 1 }, (i) => ({ pool: i === 1 ? "trial" : "main" })),
      { scope: selectorFor({ pool: "trial" }) },
    );
    await stage.job("one", [gpus(1)]);
    await stage.job("two", times(2, gpus(1)));
    expect(stage.where("one")).toEqual(["n1"]);
    expect(stage.group("two").wait.message).toContain("2 nodes outside Berth's nodeSelector");
  });
});

test("a gang that needs one rack is told so once services have filled the rack that it fitted in", async () => {
  const stage = new Stage(nodes(4, { gpu: 1 }, (i) => ({ rack: i < 2 ? "a" : `b${i}` })));
  const service = gpus(1, { perpetual: true });
  await stage.job("running", times(4, gpus(1)), { limit: "1h" });
  await stage.job("racked", times(2, gpus(1)), { limit: "1h", topology: { required: "rack" } });
  await stage.pod("elsewhere", service, { node: "n3" });
  expect(stage.group("racked").estimate).toMatchObject({ reserved: true });
  await stage.pod("in-the-way", service, { node: "n0" });
  expect(stage.group("racked").wait.reason).toBe("PermanentPods");
});
