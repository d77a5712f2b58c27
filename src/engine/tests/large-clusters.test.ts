import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Matcher } from "../../core/match/matcher.ts";
import { selectorFor } from "../../core/model/labels.ts";
import { Preemption } from "../../core/preempt/preemption.ts";
import { Trial } from "../../core/preempt/trial.ts";
import { nodeOf, roleOf } from "../../sim/job.ts";
import { sharing, tenant } from "./sharing.fixture.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

// Some short cuts are taken only on a cluster of more than 256 nodes.

function submit(stage, count, name, pods, options?) {
  for (let i = 0; i < count; i++) stage.plan(`${name}${i}`, pods, options).start();
  return stage.pass("1m");
}

test("urgent pods evict the lowest priority first, and of that the group that has done least", async () => {
  const stage = new Stage(nodes(600, { gpu: 1 }));
  await submit(stage, 1, "oldest", [gpus(1)]);
  await submit(stage, 56, "gang", times(10, gpus(1)), { priority: 1 });
  await submit(stage, 1, "younger", [gpus(1)]);
  await submit(stage, 37, "single", [gpus(1)], { priority: 1 });
  await submit(stage, 1, "youngest", [gpus(1)], { priority: 1 });
  await submit(stage, 3, "urgent", [gpus(1)], { priority: 10 });
  expect(stage.jobsThat("evicted").slice(0, 3)).toEqual(["younger0", "oldest0", "youngest0"]);
  expect([0, 1, 2].flatMap((i) => stage.where(`urgent${i}`))).toHaveLength(3);
});

test("a gang that needs one rack counts the free nodes of every rack before it evicts", async () => {
  const rackOf = (i) => ({ rack: i < 300 ? `r${i}` : i < 330 ? "full" : "half" });
  const stage = new Stage(nodes(332, { gpu: 1 }, rackOf));
  const on = (rack) => [gpus(1, { nodeRules: { required: [[{ labels: selectorFor({ rack }) }]] } })];
  await submit(stage, 1, "lowest", on("half"));
  await submit(stage, 30, "higher", on("full"), { priority: 1 });
  await stage.job("urgent", times(2, gpus(1)), { priority: 10, topology: { required: "rack" } });
  expect(stage.jobsThat("evicted")).toEqual(["lowest0"]);
});

test("a guarantee takes room from other tenants before its own tenant's borrowers", async () => {
  const tenants = [tenant("a", { guaranteed: { [GPU]: 1 } }), tenant("b")];
  const stage = new Stage(nodes(300, { gpu: 1, cpu: 1 }), sharing(tenants));
  await submit(stage, 27, "theirs", times(10, cpus(1)), { namespace: "b" });
  await submit(stage, 30, "own", [cpus(1)], { namespace: "a" });
  await stage.job("guaranteed", [roleOf({ [GPU]: 1, cpu: 1000 })], { namespace: "a" });
  expect(stage.jobsThat("evicted")).toEqual([expect.stringMatching(/^theirs/)]);
});

test("with flavors, a gang that lacks room only for its launcher gets a reservation", async () => {
  const flavors = [{ name: "h100", selector: selectorFor({ model: "h100" }) }];
  const cluster = [...nodes(300, { gpu: 1 }, () => ({ model: "h100" })), nodeOf("plain", { cpu: 128_000 })];
  const stage = new Stage(cluster, { layout: { levels: [], scope: [], flavors } });
  await stage.job("running", [cpus(100)], { limit: "1h" });
  await stage.job("mpi", [cpus(100), ...times(2, gpus(1))], { limit: "1h" });
  expect(stage.group("mpi").estimate).toMatchObject({ at: ms("1h"), reserved: true });
});

test("a gang that needs one rack evicts in the rack whose groups have done least", async () => {
  const stage = new Stage(nodes(400, { gpu: 1 }, (i) => ({ rack: `r${i >> 2}` })));
  await submit(stage, 200, "old", [gpus(1)]);
  await stage.pass("1h");
  await submit(stage, 196, "middle", [gpus(1)]);
  await stage.pass("1h");
  await submit(stage, 4, "young", [gpus(1)]);
  await stage.job("urgent", times(4, gpus(1)), { priority: 10, topology: { required: "rack" } });
  expect(stage.jobsThat("evicted").sort()).toEqual(["young0", "young1", "young2", "young3"]);
});

test("a gang with a zone spread counts the free nodes of every zone before it evicts", async () => {
  const stage = new Stage(nodes(604, { gpu: 1 }, (i) => ({ zone: i < 600 ? "a" : i < 602 ? "b" : "c" })));
  const inZone = (zone) => [gpus(1, { nodeRules: { required: [[{ labels: selectorFor({ zone }) }]] } })];
  await submit(stage, 1, "in-b", inZone("b"));
  await submit(stage, 2, "in-c", inZone("c"));
  const labels = { app: "even" };
  const own = { namespaces: "all", selector: selectorFor(labels), topologyKey: "zone" };
  const spread = [{ ...own, required: true, maxSkew: 1, minDomains: 1 }];
  const even = gpus(1, { podRules: { attract: [], repel: [], locks: [], spread } });
  await stage.job("urgent", times(3, even), { labels, priority: 10 });
  expect(stage.jobsThat("evicted")).toEqual([expect.stringMatching(/^in-c/)]);
  expect(stage.where("urgent")).toHaveLength(3);
});

test("urgent gangs seek no victims on nodes that are reserved for the first of them", async () => {
  const stage = new Stage(nodes(300, { gpu: 1 }));
  await submit(stage, 1, "peer", times(290, gpus(1)), { priority: 10, limit: "1h" });
  await submit(stage, 10, "low", [gpus(1)], { limit: "1h" });
  await submit(stage, 1, "head", times(300, gpus(1)), { priority: 10, limit: "1h" });
  const trials = vi.spyOn(Trial.prototype, "without");
  onTestFinished(() => vi.restoreAllMocks());
  await stage.job("long", times(5, gpus(1)), { priority: 10, limit: "2h" });
  expect(trials).not.toHaveBeenCalled();
  await stage.job("brief", times(5, gpus(1)), { priority: 10, limit: "10m" });
  expect([stage.where("long").length, stage.where("brief").length]).toEqual([0, 5]);
});

test("where all nodes free up at once, a gang is promised that time though only the last rack holds it", async () => {
  const stage = new Stage(nodes(600, { gpu: 1 }, (i) => ({ rack: i < 597 ? `r${i}` : "last" })));
  await stage.job("running", times(600, gpus(1)), { limit: "1h" });
  await stage.job("racked", times(3, gpus(1)), { limit: "1h", topology: { required: "rack" } });
  expect(stage.group("racked").estimate).toMatchObject({ at: ms("1h"), reserved: true });
});

describe("a gang that needs one rack of a hundred", () => {
  const racks = () => new Stage(nodes(400, { gpu: 1 }, (i) => ({ rack: `r${i >> 2}` })));
  const first = (operator) =>
    gpus(1, { nodeRules: { required: [[{ labels: [{ key: "rack", operator, values: ["r0"] }] }]] } });
  const urgent = { priority: 10, topology: { required: "rack" } };

  test("evicts the lowest priority that will do, though other racks have more to evict", async () => {
    const stage = racks();
    await submit(stage, 2, "top", [first("In")], { priority: 100 });
    await submit(stage, 2, "low", [first("In")]);
    await submit(stage, 396, "middle", [gpus(1)], { priority: 5 });
    await stage.job("urgent", times(2, gpus(1)), urgent);
    expect(stage.jobsThat("evicted").sort()).toEqual(["low0", "low1"]);
  });

  test("evicts one pod where that rack's other nodes are free", async () => {
    const stage = racks();
    await submit(stage, 396, "old", [first("NotIn")]);
    await submit(stage, 1, "young", [first("In")]);
    await stage.job("urgent", times(4, gpus(1)), urgent);
    expect(stage.jobsThat("evicted")).toEqual(["young0"]);
  });
});

test.for([48, 320])(
  "on %i nodes, a gang evicts one group from a rack that is nearly free, and not a whole younger rack",
  async (count) => {
    const stage = new Stage(nodes(count, { gpu: 1 }, (i) => ({ rack: `r${i >> 4}`, first: `${i < 16}` })));
    const on = (first) => [gpus(1, { nodeRules: { required: [[{ labels: selectorFor({ first }) }]] } })];
    await submit(stage, 1, "lone", on("true"));
    await submit(stage, count - 16, "other", on("false"));
    await stage.pass("5h");
    await stage.job("urgent", times(16, gpus(1)), { priority: 10, topology: { required: "rack" } });
    expect(stage.jobsThat("evicted")).toEqual(["lone0"]);
  },
);

test("of a hundred priorities, a gang evicts the lowest that will do", async () => {
  const stage = new Stage(nodes(100, { gpu: 1 }));
  for (let priority = 0; priority < 100; priority++)
    stage.plan(`at${priority}`, [gpus(1)], { priority }).start();
  await stage.pass("1m");
  await stage.job("urgent", times(12, gpus(1)), { priority: 1000 });
  expect(new Set(stage.jobsThat("evicted"))).toEqual(new Set(Array.from({ length: 12 }, (_, i) => `at${i}`)));
});

test("a launcher is promised a node without GPUs, though its gang prefers one rack", async () => {
  const some = (count, name, cpu, gpu) =>
    Array.from({ length: count }, (_, i) =>
      nodeOf(`${name}${i}`, { cpu, [GPU]: gpu }, { rack: name === "n" ? `r${i}` : "big" }),
    );
  const stage = new Stage([...some(300, "n", 8000, 1), ...some(20, "p", 8000, 0), ...some(2, "q", 1000, 8)]);
  await stage.job("running", times(2, gpus(8)), { limit: "1h" });
  await stage.job("mpi", [cpus(4), ...times(2, gpus(8))], { limit: "1h", topology: { preferred: "rack" } });
  await stage.job("small", times(300, roleOf({ [GPU]: 1, cpu: 8000 })), { limit: "5h" });
  expect(stage.where("small")).toHaveLength(300);
});

test("a gang whose launcher cannot be in its workers' rack is not searched for on nodes that nobody contests", async () => {
  const plain = [0, 1].map((i) => nodeOf(`plain${i}`, { cpu: 8000 }, { rack: "small" }));
  const stage = new Stage([...nodes(3, { gpu: 1, cpu: 8 }, () => ({ rack: "large" })), ...plain]);
  await stage.job("running", times(5, cpus(8)), { limit: "1h" });
  await stage.job("head", [roleOf({ [GPU]: 1, cpu: 8000 })], { limit: "1h" });
  const searches = vi.spyOn(Matcher.prototype, "earliest");
  onTestFinished(() => vi.restoreAllMocks());
  await stage.job("mpi", [cpus(1), ...times(2, cpus(8))], { limit: "1h", topology: { required: "rack" } });
  await stage.pass("5s");
  expect(searches.mock.calls.filter(([, , , bounds]) => bounds?.nodes)).toEqual([]);
  expect(stage.group("mpi").estimate.reserved).toBe(false);
});

test("a preemptor seeks no victims in room that is held for another", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  await stage.job("low", times(2, gpus(1)), { stops: "30s" });
  await stage.job("first", times(2, gpus(1)), { priority: 5, limit: "1h" });
  await stage.job("bystander", [cpus(1)]);
  const plans = vi.spyOn(Preemption.prototype, "plan");
  onTestFinished(() => vi.restoreAllMocks());
  await stage.job("second", [gpus(1)], { priority: 10 });
  expect(plans.mock.calls.map(([{ priority }]) => priority)).not.toContain(10);
  await stage.pass("1m");
  expect(stage.where("second")).toHaveLength(1);
});
