import { describe, expect, test } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { GPU, gpus, ms, nodes, Stage, shape, times } from "./stage.fixture.ts";

async function lineOf(names, options = {}) {
  const stage = new Stage(nodes(1, { gpu: 1 }), options);
  for (const name of names) await stage.job(name, [gpus(1)], { runs: "1m" });
  const steer = (name, action) =>
    stage.answer(stage.scheduler.steering.steer(stage.group(name).id, action, "ops"));
  return { stage, steer };
}

test("a suspended group is passed over, also after a restart, and resumes in its old place", async () => {
  const { stage, steer } = await lineOf(["running", "a", "b", "c"]);
  await steer("a", "suspend");
  await stage.restart();
  await stage.pass("90s");
  expect(stage.group("a").wait).toMatchObject({ reason: "Suspended", message: "It was suspended by ops." });
  await steer("a", "resume");
  await stage.pass("1h");
  expect(stage.jobsThat("bound")).toEqual(["running", "b", "a", "c"]);
});

test.each([false, true])("the group last put on top goes first (fair share: %s)", async (fair) => {
  const sharing = { tenants: [], fair, halfLifeMs: ms("1d") };
  const { stage, steer } = await lineOf(["running", "a", "b", "c"], { sharing });
  expect(await steer("running", "top")).toMatch(/^It has started/);
  await steer("b", "top");
  await stage.restart();
  await steer("c", "top");
  await stage.pass("1h");
  expect(stage.jobsThat("bound")).toEqual(["running", "c", "b", "a"]);
});

test("a suspended queue starts nothing and gives no hold, until it is resumed", async () => {
  const { stage } = await lineOf(["running", "a"]);
  await stage.answer(stage.scheduler.steering.suspendQueue("s", "ops"));
  await stage.restart("10m");
  const one = [shape("one", [gpus(1)])];
  expect(await stage.query(one)).toMatchObject([
    { fits: "later", message: "The queue was suspended by ops." },
  ]);
  expect(await stage.hold("h", one)).toMatchObject({ denied: "room" });
  await stage.answer(stage.scheduler.steering.lift("s", "ops"));
  expect(stage.startOf("a")).toBe(ms("10m"));
});

describe("a maintenance", () => {
  const window = { selector: selectorFor({ rack: "r0" }), from: ms("1h"), until: ms("3h") };
  const racks = nodes(3, { gpu: 8 }, (i) => ({ rack: `r${i >> 1}` }));
  const book = (stage, some = window) =>
    stage.answer(stage.scheduler.steering.bookMaintenance("m", some, "ops"));

  test("is backfilled right up to, covers nodes that come later, and outlasts a restart", async () => {
    const stage = new Stage([racks[0]]);
    await stage.job("old", [gpus(1)], { limit: "2h", runs: "10m" });
    expect(await book(stage)).toMatchObject({ by: "ops", nodes: 1, podsInTheWay: 1 });
    stage.cluster.setNode(racks[1]);
    await stage.job("long", [gpus(1)], { limit: "61m", priority: 9 });
    await stage.job("borrower", [gpus(1)], { preemptible: true });
    await stage.job("short", [gpus(1)], { limit: "1h", runs: "1h" });
    expect(stage.group("long").wait.message).toContain("reserved for maintenance");
    await stage.restart("90m");
    await stage.job("during", [gpus(1)], { limit: "1m" });
    expect((await stage.answer(stage.scheduler.capacity.usage()))[GPU]).toMatchObject({ unavailable: 16 });
    await stage.pass("2h");
    expect(["short", "long", "borrower", "during"].map((name) => stage.startOf(name))).toEqual([
      0,
      ...times(3, ms("3h")),
    ]);
    expect(await stage.answer(stage.scheduler.steering.orders())).toEqual([]);
  });

  test("moves a hold off its nodes, and frees them when it is called off", async () => {
    const stage = new Stage(racks);
    await stage.pass();
    await stage.hold("h", [shape("node", [gpus(8)])]);
    await book(stage);
    expect(await stage.holds()).toMatchObject([{ nodes: ["n2"] }]);
    await stage.job("waiting", [gpus(8)]);
    await stage.answer(stage.scheduler.steering.lift("m", "ops"));
    expect(stage.where("waiting")).toHaveLength(1);
  });

  test("that is far off holds up neither a shared gang, nor the line behind a job that would run into it", async () => {
    const stage = new Stage([racks[0]], { strategy: "fcfs" });
    await stage.pass();
    await book(stage, { ...window, from: ms("30d"), until: ms("31d") });
    await stage.job("too-long", [gpus(1)], { limit: "40d" });
    await stage.job("limited", [gpus(1)], { limit: "1h" });
    await stage.job("hybrid", times(2, gpus(1)), { limit: "15m", shared: {} });
    expect(stage.jobsThat("bound")).toEqual(["limited", "hybrid"]);
  });

  test("is refused for no nodes, or for the past", async () => {
    const stage = new Stage([racks[2]]);
    await stage.pass("1m");
    expect(await book(stage)).toBe(
      "No node matches the selector. To book a node by its name, write kubernetes.io/hostname=NAME.",
    );
    expect(await book(stage, { selector: [], from: 0, until: 1 })).toBe("That time is over.");
  });
});
