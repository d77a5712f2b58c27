import { expect, test } from "vitest";
import { gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const ONE = [gpus(1)];

/** As `berth.dev/after` writes it. */
const after = (...marks) => ({
  runs: "1m",
  timing: {
    after: marks.map((mark) => ({
      on: mark.includes(":") ? mark.split(":")[0] : "ok",
      name: mark.split(":").at(-1),
    })),
  },
});
const FAILS = { runs: "10m", backoffLimit: 0, task: () => ({ fails: true }) };
const roomy = () => new Stage(nodes(4, { gpu: 1 }));

test.each([
  ["ok", { runs: "10m" }, ms("10m")],
  ["ok", FAILS, "DependencyFailed"],
  ["ok", { limit: "10m" }, "DependencyFailed"],
  ["any", FAILS, ms("10m")],
  ["failed", FAILS, ms("10m")],
  ["failed", { limit: "10m" }, ms("10m")],
  ["failed", { runs: "10m" }, "DependencyFailed"],
  ["started", { runs: "10m" }, 0],
])("%s: after a job that %j gives %s", async (on, first, expected) => {
  const stage = roomy();
  await stage.job("a", ONE, first);
  const b = await stage.job("b", ONE, after(`${on}:a`));
  await stage.pass("30m");
  expect(stage.startOf("b") ?? stage.group("b").outcome).toBe(expected);
  expect(b.status.outcome).toBe(expected === "DependencyFailed" ? "Failed" : "Succeeded");
});

test("a dependant reserves nothing, and has an estimate from the whole chain", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  await stage.job("a", ONE, { limit: "1h" });
  await stage.job("b", times(2, gpus(1)), { ...after("a"), limit: "2h" });
  await stage.job("c", ONE, after("b"));
  await stage.job("other", ONE, { limit: "9h" });
  expect(stage.where("other")).toHaveLength(1);
  expect(stage.group("b").wait).toMatchObject({
    reason: "WaitingForDependency",
    message: "Waiting for a to succeed.",
  });
  expect([stage.group("b").estimate.at, stage.group("c").estimate.at]).toEqual([ms("1h"), ms("3h")]);
});

test("a failure runs down a chain", async () => {
  const stage = roomy();
  await stage.job("a", ONE, FAILS);
  await stage.job("b", ONE, after("a"));
  await stage.job("c", ONE, after("b"));
  await stage.pass("15m");
  expect(stage.group("c").outcome).toBe("DependencyFailed");
  expect(stage.history.find(({ event }) => event === "DependencyFailed").message).toMatch(
    "It waited for a to succeed, and a has failed.",
  );
});

test("an unknown name means the next run to appear", async () => {
  const stage = roomy();
  await stage.job("b", ONE, after("a"));
  expect(stage.group("b").wait.message).toBe(
    "Waiting for a to succeed. Nothing in its namespace is named a yet.",
  );
  await stage.job("a", ONE, { namespace: "elsewhere", runs: "1m" });
  await stage.restart("1h");
  await stage.job("a", ONE, { runs: "1m" });
  await stage.pass("5m");
  expect(stage.startOf("b")).toBe(ms("1h1m"));
});

test("a name means the latest run, though its Job has been deleted", async () => {
  const stage = roomy();
  for (const options of [FAILS, { runs: "1m" }]) {
    const run = await stage.job("a", ONE, options);
    await stage.pass("15m");
    run.delete();
  }
  await stage.restart();
  await stage.job("b", ONE, after("a"));
  await stage.pass("5s");
  expect(stage.startOf("b")).toBeDefined();
});

test("a later run of the same name changes nothing, even if Berth sees both at once", async () => {
  const stage = roomy();
  const first = await stage.job("a", ONE, FAILS);
  await stage.pass("15m");
  first.delete();
  stage.crash();
  await stage.job("b", ONE, after("a"));
  await stage.pass("1m");
  await stage.job("a", ONE, { runs: "1m" });
  await stage.restart();
  await stage.pass("5m");
  expect(stage.group("b").outcome).toBe("DependencyFailed");
});

test("what has been met stays met", async () => {
  const stage = roomy();
  const a = await stage.job("a", ONE, { runs: "1m" });
  await stage.job("b", ONE, { runs: "1h" });
  await stage.job("c", ONE, after("a", "b"));
  await stage.pass("10m");
  a.delete();
  await stage.job("a", ONE, FAILS);
  await stage.restart("1m");
  expect(stage.group("c").wait.message).toBe("Waiting for b to succeed.");
  await stage.pass("1h");
  expect(stage.startOf("c")).toBe(ms("1h"));
});

test("a run that is deleted has ended, and has neither succeeded nor failed", async () => {
  const stage = roomy();
  const a = await stage.job("a", ONE);
  for (const on of ["ok", "failed", "any"]) await stage.job(on, ONE, after(`${on}:a`));
  await stage.pass("1m");
  a.delete();
  await stage.pass("5m");
  expect(["ok", "failed", "any"].map((name) => stage.group(name).outcome)).toEqual([
    "DependencyFailed",
    "DependencyFailed",
    "Succeeded",
  ]);
});

test("a loop is named", async () => {
  const stage = roomy();
  await stage.job("a", ONE, after("c"));
  await stage.job("b", ONE, after("a"));
  await stage.job("c", ONE, after("b"));
  await stage.job("self", ONE, after("self"));
  expect(stage.group("a").wait.message).toBe(
    "Its dependencies form a loop, so it cannot start: a waits for c, which waits for b, which waits for a.",
  );
  expect(stage.group("self").wait.message).toMatch("self waits for self.");
});

test("a job's own name means its run before", async () => {
  const stage = roomy();
  await stage.job("night-1", ONE, { group: "night", series: "cron", runs: "1h" });
  await stage.pass("1m");
  await stage.job("night-2", ONE, { group: "night", series: "cron", ...after("night") });
  await stage.pass("2h");
  expect(stage.startOf("night-2")).toBe(ms("1h"));
});

test("a workload that waits without pods is resumed only once its dependency is met", async () => {
  const stage = roomy();
  await stage.job("a", ONE, { runs: "10m" });
  const b = await stage.job("b", ONE, { ...after("a"), autostart: true });
  await stage.pass("20m");
  expect(b.wokenAt).toBe(ms("10m"));
});

test("a start time holds a group back, and no room for it", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  await stage.job("late", ONE, { timing: { notBefore: ms("2h") } });
  await stage.job("other", ONE, { runs: "1h" });
  expect(stage.group("late")).toMatchObject({
    wait: { reason: "NotBefore", message: "It may not start before 1970-01-01 02:00:00 UTC." },
    estimate: { at: ms("2h") },
  });
  await stage.restart();
  await stage.pass("3h");
  expect([stage.startOf("other"), stage.startOf("late")]).toEqual([0, ms("2h")]);
});

test.each([3, 150])("an edit that closes a loop of %i takes their estimates away", async (length) => {
  const stage = roomy();
  await stage.job("root", ONE, { limit: "1h" });
  const first = await stage.job("j0", ONE, after("root"));
  for (let i = 1; i < length; i++) await stage.job(`j${i}`, ONE, after(`j${i - 1}`));
  expect(stage.group("j2").estimate.at).toBe(ms("3h"));
  const { pod } = stage.cluster.pods.get(first.pods.get(0));
  stage.cluster.update(pod.uid, { marks: { ...pod.marks, ...after("j2", `j${length - 1}`).timing } });
  await stage.pass();
  expect(stage.scheduler.groups().filter(({ estimate, name }) => estimate && name !== "root")).toEqual([]);
  expect(stage.group("j1").wait.message).toMatch("form a loop");
});

test("an array whose tasks cannot be bound has not started", async () => {
  const stage = roomy();
  stage.cluster.admit = ({ name }) => (name.startsWith("sweep") ? "refused by a webhook" : undefined);
  await stage.job("watcher", ONE, after("started:sweep"));
  await stage.job("sweep", times(2, gpus(1)), { array: true });
  expect(stage.startOf("watcher")).toBeUndefined();
  stage.cluster.admit = undefined;
  await stage.pass("2m");
  expect(stage.startOf("watcher")).toBe(stage.startOf("sweep"));
});

test("a run that was preempted has started all the same", async () => {
  const stage = roomy();
  await stage.job("a", times(3, gpus(1)));
  await stage.pass("1m");
  await stage.job("urgent", times(3, gpus(1)), { priority: 9 });
  await stage.job("b", ONE, { ...after("started:a"), limit: "1m" });
  expect(stage.startOf("b")).toBe(ms("1m"));
});

test("an estimate is called assumed only if a run that it waits for has no limit", async () => {
  const stage = roomy();
  await stage.job("limited", ONE, { limit: "1h" });
  await stage.job("open-ended", ONE);
  await stage.job("sure", ONE, after("limited"));
  await stage.job("guessed", ONE, after("limited", "open-ended"));
  expect(["sure", "guessed"].map((name) => stage.group(name).estimate.assumed)).toEqual([false, true]);
});

test("a group that waits for its time is told of a pool that does not exist", async () => {
  const stage = roomy();
  const pools = { once: { matlab: 2 }, each: {}, require: {} };
  await stage.job("night", ONE, { pools, timing: { notBefore: ms("2h") } });
  expect(stage.group("night")).toMatchObject({
    wait: { reason: "NotBefore", message: expect.stringContaining("matlab") },
    estimate: undefined,
  });
});
