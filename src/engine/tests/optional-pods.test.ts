import { describe, expect, test } from "vitest";
import { GPU, gpus, nodes, Stage, times } from "./stage.fixture.ts";

const evicted = (stage) => stage.log.filter(({ what }) => what === "evicted").map(({ pod }) => pod);

describe("a gang of size 2 that has grown to 4", () => {
  async function grown(options = {}) {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const run = await stage.job("elastic", times(4, gpus(1)), { size: 2, ...options });
    await stage.pass("1h");
    return { stage, run };
  }

  test("shows what its optional pods add", async () => {
    const { stage } = await grown();
    expect(stage.group("elastic")).toMatchObject({
      pods: 4,
      size: 2,
      requests: { [GPU]: 2 },
      optionalRequests: { [GPU]: 2 },
    });
  });

  test.each([1, 2])(
    "gives a preemptor of %i pods just as many optional ones, also after a restart",
    async (count) => {
      const { stage } = await grown();
      await stage.restart();
      await stage.job("urgent", times(count, gpus(1)), { priority: 1, runs: "1m" });
      expect(evicted(stage)).toHaveLength(count);
      expect(["elastic-2", "elastic-3"]).toEqual(expect.arrayContaining(evicted(stage)));
      expect(stage.group("elastic")).toMatchObject({ state: "running", attempt: 1 });
      expect(stage.history.filter(({ event }) => event === "Shrunk")).toHaveLength(count);
      await stage.pass("1m");
      expect(stage.where("elastic")).toHaveLength(4);
    },
  );

  test("goes whole for a preemptor that needs more", async () => {
    const { stage } = await grown();
    await stage.job("urgent", times(3, gpus(1)), { priority: 1 });
    expect(evicted(stage)).toHaveLength(4);
    expect(stage.group("elastic")).toMatchObject({ state: "queued", attempt: 2 });
  });

  test("is not evicted whole past a disruption budget that only its first two pods would keep", async () => {
    const { stage } = await grown();
    stage.cluster.setBudget({ namespace: "default", name: "all", selector: [], allowed: 3 });
    await stage.job("urgent", times(3, gpus(1)), { priority: 1 });
    expect(evicted(stage)).toEqual([]);
  });

  test("never falls below its size, though the pods that it began with have gone", async () => {
    const { stage, run } = await grown();
    run.over = true;
    for (const index of [0, 1]) stage.cluster.stop(run.pods.get(index), "deleted");
    await stage.job("filler", times(2, gpus(1)), { priority: 1 });
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    expect(stage.where("elastic")).toEqual([]);
  });
});

test("an optional pod evicts nobody, whatever its priority", async () => {
  const stage = new Stage(nodes(4, { gpu: 1 }));
  await stage.job("low", [gpus(1)]);
  await stage.job("spare", [gpus(1)], { preemptible: true });
  await stage.job("elastic", times(4, gpus(1)), { size: 2, priority: 9 });
  await stage.pass("1h");
  expect([evicted(stage), stage.where("elastic").length]).toEqual([[], 2]);
});

describe("a sweep of 200 tasks, 32 at a time", () => {
  async function sweeping(options = {}) {
    const stage = new Stage(nodes(4, { gpu: 8 }));
    await stage.job("sweep", times(32, gpus(1)), { completions: 200, runs: "4m", limit: "10m", ...options });
    await stage.pass("5m");
    return stage;
  }

  test.each([1, 8, 32])(
    "loses just %i to a preemptor of that many, and goes on in the same attempt",
    async (count) => {
      const stage = await sweeping();
      await stage.restart();
      await stage.job("urgent", times(count, gpus(1)), { priority: 1, runs: "1h" });
      expect(evicted(stage)).toHaveLength(count);
      await stage.pass("2h");
      expect(stage.group("sweep")).toMatchObject({ outcome: "Succeeded", attempt: 1, succeeded: 200 });
    },
  );

  test("shows each task's requests once", async () => {
    const stage = await sweeping({ size: 2 });
    expect(stage.group("sweep")).toMatchObject({ requests: { [GPU]: 2 }, optionalRequests: { [GPU]: 30 } });
  });
});
