import { describe, expect, onTestFinished, test, vi } from "vitest";
import { atOnce } from "../../core/base/steps.ts";
import { selectorFor } from "../../core/model/labels.ts";
import { Planner } from "../../core/queue/planner.ts";
import { H100, sharing, tenant, twoFlavors } from "./sharing.fixture.ts";
import { GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

function submit(stage, count, name, pods, options) {
  for (let i = 0; i < count; i++) stage.plan(`${name}${i}`, pods, options).start();
  return stage.pass();
}

describe.for([false, true])("far back in line, with shortestFirst %s,", (shortestFirst) => {
  test("a group starts as soon as it has room, and its sentence follows the free room", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }), { shortestFirst });
    await stage.job("long", [gpus(4)], { limit: "9h" });
    await stage.job("first", [gpus(1)], { runs: "1h", limit: "1h" });
    await stage.job("second", [gpus(3)], { runs: "2h", limit: "2h" });
    await stage.job("head", [gpus(8)], { limit: "1h" });
    await submit(stage, 50, "wide", [gpus(8)], { limit: "1h" });
    await stage.job("back", times(4, gpus(1)), { limit: "20h" });
    await stage.job("brief", times(2, gpus(1)), { runs: "1h", limit: "1h" });

    for (const [reason, words] of [
      ["Resources", "needs 4 pods"],
      ["Resources", "room for 1 now"],
      ["Resources", "room for 2 now"],
      ["Reserved", "reserved for a group ahead"],
    ]) {
      const { wait } = stage.group("back");
      expect([wait.reason, wait.message]).toEqual([reason, expect.stringContaining(words)]);
      await stage.pass("1h");
    }
    expect(stage.startOf("brief")).toBe(ms("2h"));
  });

  test("a group stops asking for more nodes once its tenant is at its limit", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }), {
      shortestFirst,
      ...sharing([tenant("a", { limit: { [GPU]: 8 } })]),
    });
    await stage.job("running", [gpus(8)], { runs: "1h", limit: "1h" });
    await stage.job("next", [gpus(8)], { namespace: "a", limit: "1h" });
    await submit(stage, 40, "other", [gpus(8)], { limit: "1h" });
    await stage.job("back", [gpus(8)], { namespace: "a", limit: "10m" });
    expect(stage.group("back").wait.reason).toBe("Resources");
    await stage.pass("61m");
    expect(stage.startOf("next")).toBe(ms("1h"));
    expect(stage.group("back").wait).toMatchObject({ reason: "OverQuota", moreNodesHelp: false });
  });
});

describe("under conservative, a reservation behind 70 others", () => {
  const on = (side) => [gpus(1, { nodeRules: { required: [[{ labels: selectorFor({ side }) }]] } })];
  async function lined(runs = "2h", priority = 0) {
    const cluster = nodes(3, { gpu: 1 }, (i) => ({ side: i === 0 ? "left" : "right" }));
    const stage = new Stage(cluster, { strategy: "conservative" });
    await stage.job("on-n1", on("right"), { runs, limit: "2h" });
    await stage.job("on-n2", on("right"), { limit: "3h" });
    await submit(stage, 71, "ahead", on("left"), { runs: "50m", limit: "1h", priority });
    await stage.job("last", on("right"), { limit: "5h" });
    expect(stage.group("last").estimate).toMatchObject({ at: ms("2h"), reserved: true });
    return stage;
  }

  test("keeps its start", async () => {
    const stage = await lined();
    await stage.job("later", on("right"), { limit: "1h" });
    await stage.pass("121m");
    expect(stage.startOf("last")).toBe(ms("2h"));
  });

  test.each([0, 2])(
    "of priority %d is not displaced by one that a preemptor has displaced",
    async (ahead) => {
      const stage = await lined("2h", ahead);
      stage.cluster.removeNode("n2");
      await stage.job("later", on("right"), { limit: "1h" });
      await stage.job("latest", on("right"), { limit: "1h" });
      const startsOf = () => ["last", "later", "latest"].map((name) => stage.group(name).estimate.at);
      const [last, ...others] = startsOf();
      await stage.job("urgent", on("right"), { limit: "3h", priority: 1 });
      await stage.pass("1s");
      expect(stage.jobsThat("evicted")).toContain("on-n1");
      expect(startsOf()[0]).toBeGreaterThan(last);
      expect(startsOf().slice(1)).toEqual(others);
    },
  );

  test("leaves a flavor whose quota a preemptor of its own tenant has taken", async () => {
    const stage = twoFlavors({
      strategy: "conservative",
      ...sharing([tenant("a", { limit: { [H100]: 1 } })]),
    });
    const among = (...values) => [
      gpus(1, {
        nodeRules: { required: [[{ labels: [{ key: "kubernetes.io/hostname", operator: "In", values }] }]] },
      }),
    ];
    await stage.job("on-n0", among("n0"), { limit: "2h", priority: 5 });
    await stage.job("on-n1", among("n1"), { limit: "10h" });
    await stage.job("on-n4", among("n4"), { limit: "4h", priority: 5 });
    await submit(stage, 71, "ahead", among("n7"), { runs: "50m", limit: "1h" });
    await stage.job("last", among("n0", "n4"), { namespace: "a", limit: "1h" });
    expect(stage.group("last").estimate.at).toBe(ms("2h"));
    await stage.job("urgent", among("n1"), { namespace: "a", limit: "9h", priority: 1 });
    await stage.pass("1s");
    expect(stage.group("last").estimate).toMatchObject({ at: ms("4h"), reserved: true });
  });

  test("is replaced if its node goes", async () => {
    const stage = await lined();
    stage.cluster.removeNode("n1");
    await stage.pass("1m");
    expect(stage.group("last").estimate).toMatchObject({ at: ms("3h"), reserved: true });
  });

  test("does not keep its own group out of room that is freed early", async () => {
    const stage = await lined("30m");
    await stage.pass("31m");
    expect(stage.startOf("last")).toBe(ms("30m"));
  });

  test("keeps its start when the group in its way has to be stopped at its limit", async () => {
    const stage = await lined("9h");
    await stage.pass("121m");
    expect(stage.startOf("last")).toBe(ms("2h"));
  });
});

test("a start costs one pass and one round of forecasts, though a gang waits for its own spread", async () => {
  const stage = new Stage(nodes(3, { gpu: 2 }, (i) => ({ zone: i < 2 ? "a" : "b" })));
  const inZone = (zone) => ({ nodeRules: { required: [[{ labels: selectorFor({ zone }) }]] } });
  const labels = { app: "even" };
  const own = { namespaces: "all", selector: selectorFor(labels), topologyKey: "zone" };
  const spread = [{ ...own, required: true, maxSkew: 1, minDomains: 1 }];
  await stage.job("in-b", [gpus(2, inZone("b"))], { limit: "9h" });
  const even = gpus(1, { podRules: { attract: [], repel: [], locks: [], spread } });
  await stage.job("even", times(2, even), { labels, limit: "1h" });
  await stage.job("wide", times(3, gpus(2)), { limit: "1h" });
  await stage.pass("1m");

  const [plan, forecast] = ["plan", "forecast"].map((method) => vi.spyOn(Planner.prototype, method));
  onTestFinished(() => vi.restoreAllMocks());
  await stage.job("small", [gpus(1)], { limit: "1h" });
  await stage.pass("1m");
  expect([stage.where("small").length, stage.where("even")]).toEqual([1, []]);
  expect([plan.mock.calls.length, forecast.mock.calls.length]).toEqual([1, 1]);
});

test("a forecast moves up when a group ahead of it leaves the line", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  for (const name of ["running", "reserved"]) await stage.job(name, [gpus(1)], { limit: "1h" });
  const ahead = await stage.job("ahead", [gpus(1)], { limit: "5h" });
  await stage.job("last", [gpus(1)], { limit: "1h" });
  await stage.pass("1m");
  expect(stage.group("last").estimate.at).toBe(ms("7h"));
  ahead.delete();
  await stage.pass("5s");
  expect(stage.group("last").estimate.at).toBe(ms("2h"));
});

test("a listing that is read in steps leaves out a group that ends before its step", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  await stage.pass();
  await submit(stage, 200, "job", [gpus(1)], { limit: "1h" });
  const last = await stage.job("last", [gpus(1)], { limit: "1h" });
  const steps = stage.scheduler.list(({ name }) => name === "last" || name === "job199");
  expect(steps.next().done).toBe(false);
  last.delete();
  await stage.pass();
  const { groups, positions } = atOnce(steps);
  expect(groups.map(({ id, name }) => [name, positions.get(id)])).toEqual([["job199", 199]]);
});

test("a listing gives nothing of a term that ends between its steps", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  await submit(stage, 200, "job", [gpus(1)], { limit: "1h" });
  const steps = stage.scheduler.list();
  steps.next();
  stage.crash();
  expect(atOnce(steps).groups).toEqual([]);
});

test("arrays that are found among many gangs of the same second keep their tasks in order", async () => {
  const stage = new Stage(nodes(1, { gpu: 0 }));
  for (let i = 0; i < 450; i++)
    stage.plan(`job${i}`, times(i % 10 === 3 ? 12 : 2, gpus(1)), { array: i % 10 === 3 }).start();
  await stage.pass();
  const indexes = stage.scheduler.groups().map(({ id }) =>
    stage.scheduler
      .members(id)
      .map(({ name }) => name.split("-")[1])
      .join(),
  );
  expect(new Set(indexes)).toEqual(new Set(["0,1", "0,1,2,3,4,5,6,7,8,9,10,11"]));
});
