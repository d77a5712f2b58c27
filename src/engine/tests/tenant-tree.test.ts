import { expect, test } from "vitest";
import { parent, pods, sharing, tenant } from "./sharing.fixture.ts";
import { GPU, ms, nodes, Stage } from "./stage.fixture.ts";

const stageOf = (count, tenants, fair = false) => new Stage(nodes(count, { gpu: 1 }), sharing(tenants, fair));
const child = (name, of, rest = {}) => tenant(name, { parent: of, ...rest });
const guaranteed = (count) => ({ guaranteed: { [GPU]: count } });

async function submit(stage, namespace, count, options = {}) {
  for (let i = 0; i < count; i++) await stage.job(`${namespace}-${i}`, pods(1), { namespace, ...options });
}
const running = (stage, name) => stage.scheduler.tenants().find((some) => some.name === name).inUse[GPU] ?? 0;

test("a parent limits its children together, and a wide gang is not passed for ever by a sibling", async () => {
  const stage = stageOf(8, [parent("lab", { limit: { [GPU]: 4 } }), child("a", "lab"), child("b", "lab")]);
  await submit(stage, "a", 3, { limit: "1h" });
  await stage.job("wide", pods(4), { namespace: "b" });
  await stage.job("long", pods(1), { namespace: "a", limit: "9h" });
  expect(stage.group("wide").wait.message).toMatch("Tenant lab may have 4");
  await stage.pass("2h");
  expect([stage.startOf("wide"), stage.startOf("long")]).toEqual([ms("1h"), undefined]);
});

test("a guarantee is collected from a sibling that borrows under their parent's limit", async () => {
  const stage = stageOf(8, [
    parent("lab", { limit: { [GPU]: 4 } }),
    child("a", "lab", guaranteed(2)),
    child("b", "lab"),
  ]);
  await submit(stage, "b", 4);
  await stage.job("mine", pods(2), { namespace: "a" });
  expect([running(stage, "a"), running(stage, "b")]).toEqual([2, 2]);
});

test("a guarantee that is not used goes to a sibling before a stranger, until its owner wants it", async () => {
  const stage = stageOf(4, [
    parent("lab"),
    child("a", "lab", guaranteed(2)),
    child("b", "lab", guaranteed(1)),
    tenant("c"),
  ]);
  await submit(stage, "c", 6);
  await submit(stage, "b", 6);
  expect([running(stage, "b"), running(stage, "c")]).toEqual([3, 1]);
  await submit(stage, "a", 1);
  await stage.pass("1h");
  const evictions = stage.log.filter(({ what }) => what === "evicted").length;
  await stage.pass("1d");
  expect([running(stage, "a"), running(stage, "lab") >= 3]).toEqual([1, true]);
  expect(stage.log.filter(({ what }) => what === "evicted")).toHaveLength(evictions);
});

test("fair share is taken level by level", async () => {
  const tenants = [parent("lab"), child("a", "lab", { weight: 3 }), child("b", "lab"), tenant("c")];
  const stage = stageOf(16, tenants, true);
  await stage.job("first", pods(16), { namespace: "other", runs: "1m" });
  for (const namespace of ["a", "b", "c"]) await submit(stage, namespace, 16);
  await stage.pass("1m");
  expect(["a", "b", "c"].map((name) => running(stage, name))).toEqual([6, 2, 8]);
});

test("a tenant's namespaces take turns, across a restart too, and the queue shows that order", async () => {
  const stage = stageOf(1, [tenant("lab", { namespaces: ["a", "b"] })], true);
  for (const namespace of ["a", "b"]) await submit(stage, namespace, 3, { runs: "10m" });
  expect(
    stage.scheduler
      .groups()
      .map(({ name }) => name)
      .slice(0, 3),
  ).toEqual(["a-0", "a-1", "b-0"]);
  await stage.pass("15m");
  await stage.restart();
  await stage.pass("2h");
  expect(stage.jobsThat("bound")).toEqual(["a-0", "a-1", "b-0", "b-1", "a-2", "b-2"]);
});

test("a group is not preempted before its minimum run time, and the preemptor is promised that time", async () => {
  const stage = stageOf(2, [parent("lab", { minRunTimeMs: ms("30m") }), child("a", "lab")]);
  await stage.job("young", pods(1), { namespace: "a", stops: "30s" });
  await stage.pass("10m");
  await stage.job("urgent", pods(2), { priority: 9 });
  await stage.job("long", pods(1), { limit: "1h" });
  await stage.job("short", pods(1), { limit: "10m", runs: "10m" });
  expect(stage.group("urgent").estimate).toMatchObject({ at: ms("30m30s"), reserved: true });
  await stage.restart();
  await stage.pass("1h");
  expect(["short", "urgent", "long"].map((name) => stage.startOf(name))).toEqual([
    ms("10m"),
    ms("30m30s"),
    undefined,
  ]);
});

test("backfill ends before that preemptor has to choose its victims", async () => {
  const stage = stageOf(2, [tenant("a", { minRunTimeMs: ms("30m") })]);
  await stage.job("young", pods(1), { namespace: "a", stops: "5m" });
  await stage.job("urgent", pods(2), { priority: 9 });
  await stage.job("flexible", pods(1), { priority: 9, limit: "9h", timing: { minTimeMs: ms("1m") } });
  await stage.pass("1h");
  expect([stage.group("flexible").endedAt, stage.startOf("urgent")]).toEqual([ms("30m"), ms("35m")]);
});

test("a preemptible group has no minimum run time", async () => {
  const stage = stageOf(1, [tenant("a", { minRunTimeMs: ms("30m") })]);
  await stage.job("spot", pods(1), { namespace: "a", preemptible: true });
  await stage.job("urgent", pods(1), { priority: 9 });
  expect(stage.startOf("urgent")).toBe(0);
});
