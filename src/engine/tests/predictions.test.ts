import { describe, expect, test } from "vitest";
import { parseConfig, settingsFrom } from "../../config/config.ts";
import { HOUR, MINUTE } from "../../core/base/duration.ts";
import { nodeOf, roleOf } from "../../sim/job.ts";
import { simulate } from "../../sim/simulate.ts";
import { World } from "../../sim/world.ts";
import { RunTimes } from "../group/run-times.ts";
import { DEFAULT_SETTINGS } from "../ports/settings.ts";

const NODES = [nodeOf("n", { cpu: 4 })];

/** Times are in minutes. */
const job = (name, at, cpu, runs, limit?, rest = {}) => ({
  name,
  namespace: name.split("-")[0],
  submitAt: at * MINUTE,
  pods: [roleOf({ cpu })],
  runMs: runs * MINUTE,
  limitMs: limit ? limit * MINUTE : undefined,
  ...rest,
});
const history = (family, runs, limit?) => [1, 2].map((n) => job(`${family}-${n}`, 0, 1, runs, limit));

async function play(config, jobs) {
  const workload = {
    nodes: NODES,
    jobs: jobs.toSorted((a, b) => a.submitAt - b.submitAt),
    leftOut: new Map(),
  };
  const { results, figures } = await simulate(workload, settingsFrom(parseConfig(config)));
  const of = (name) => results.find((result) => result.job.name === name);
  return { figures, start: (name) => of(name).stays[0].start / MINUTE, told: (name) => of(name).estimate };
}

describe("the model", () => {
  const group = { namespace: "a", name: "train-1", size: 1, requests: { cpu: 1 }, timeLimitMs: HOUR };
  let ids = 0;
  const ended = (minutes, rest = {}) => {
    const endedAt = ++ids * HOUR;
    const times = { startedAt: endedAt - minutes * MINUTE, endedAt };
    return { ...group, id: ids, state: "finished", workloads: {}, ...times, ...rest };
  };
  const taught = (groups) => {
    const model = new RunTimes();
    for (const some of groups) model.learn(some);
    return model;
  };

  test("forgets the namespaces whose last runs are the oldest, in whatever order it has heard of them", () => {
    const runsIn = (namespace, endedAt) =>
      [1, 2].map((id) => ({ ...ended(1), id, namespace, startedAt: endedAt - MINUTE, endedAt }));
    const model = taught(
      Array.from({ length: 10_001 }, (_, i) => runsIn(`team${i}`, (20_000 - i) * MINUTE)).flat(),
    );
    const knows = (namespace) => model.predict({ ...group, namespace }) !== undefined;
    expect([knows("team0"), knows("team9500")]).toEqual([true, false]);
  });

  test("gives the geometric mean, the fourth of five, and the mean of the last two", () => {
    const model = taught([16, 1, 2, 4, 8].map((minutes) => ended(minutes)));
    expect(model.predict(group)).toEqual({
      typicalMs: 4 * MINUTE,
      cautiousMs: 8 * MINUTE,
      recentMs: 6 * MINUTE,
    });
  });

  test.for([{ size: 8 }, { timeLimitMs: 2 * HOUR }, { submitter: "eve" }, { name: "test-7" }])(
    "tells apart runs that differ in %o",
    (other) => {
      const model = taught([ended(2), ended(2), ended(30, other), ended(30, other)]);
      expect(model.predict(group).typicalMs).toBe(2 * MINUTE);
      expect(model.predict({ ...group, ...other }).typicalMs).toBe(30 * MINUTE);
    },
  );

  test("falls back on the namespace and no further, and keeps within the limit", () => {
    const model = taught([ended(50), ended(50)]);
    expect(model.predict({ ...group, name: "new", timeLimitMs: MINUTE }).cautiousMs).toBe(MINUTE);
    expect(model.predict({ ...group, namespace: "b" })).toBeUndefined();
  });

  test("learns nothing from cancelled groups, or from those that ran in waves", () => {
    const workloads = { "Job/a": { independent: true, tasks: { total: 9, succeeded: 9, failed: 0 } } };
    const model = taught([ended(5), ended(5, { state: "cancelled" }), ended(5, { workloads })]);
    expect(model.predict(group)).toBeUndefined();
  });

  test("is the same when history is read again, and backwards", () => {
    const past = Array.from({ length: 40 }, (_, i) => ended(i + 1));
    expect(taught([...past.slice(30), ...past.toReversed()]).predict(group)).toEqual(
      taught(past).predict(group),
    );
  });
});

describe("the default strategy", () => {
  test("is that of the default settings", () => {
    const { policy, predicts, ordersByPrediction } = settingsFrom(parseConfig(""));
    expect(DEFAULT_SETTINGS).toMatchObject({ policy, predicts, ordersByPrediction });
  });

  test("leaves backfill to the tenants' turns under fair share", () => {
    expect(settingsFrom(parseConfig("order: fairshare")).policy.shortestFirst).toBe(false);
  });

  test.for([
    ["", "quick-3"],
    ["{strategy: hybrid, reservationDepth: 1, backfillOrder: predicted}", "quick-3"],
    ["strategy: easy", "slow-3"],
    ["backfillOrder: shortest", "slow-3"],
  ])("with '%s', backfill takes %s first", async ([config, first]) => {
    const { start } = await play(config, [
      ...history("slow", 30, 40),
      ...history("quick", 1, 60),
      job("long", 100, 3, 500, 500),
      job("filler", 100, 1, 10, 10),
      job("wide", 101, 4, 10, 10),
      job("slow-3", 102, 1, 30, 40),
      job("quick-3", 103, 1, 1, 60),
    ]);
    expect(start(first)).toBe(110);
    expect(start("wide")).toBe(600);
  });

  test("plans a job with no limit by its history, and one with a limit by that", async () => {
    const reservedAt = async (config, limit) => {
      const jobs = [...history("a", 20, limit), job("a-3", 100, 3, 20, limit), job("wide", 101, 4, 1, 1)];
      return (await play(config, jobs)).told("wide").at / MINUTE;
    };
    expect(await reservedAt("", undefined)).toBe(120);
    expect(await reservedAt("predictRunTimes: false", undefined)).toBe(160);
    expect(await reservedAt("", 90)).toBe(190);
    expect(await reservedAt("predictRunTimes: true", 90)).toBe(120);
  });
});

describe("a job that has been brief before, with a limit that runs into a reservation,", () => {
  const jobs = (at, wide = {}, limit = 600) => [
    ...history("quick", 5, limit),
    job("long", 100, 3, 200, 200),
    job("wide", 101, 4, 10, 10, wide),
    job("quick-3", at, 1, 250, limit),
  ];

  test.for([600, 0])("waits by default (limit %i)", async (limit) => {
    const { start } = await play("", jobs(110, {}, limit));
    expect([start("wide"), start("quick-3")]).toEqual([300, 310]);
  });

  test("overtakes under express, and can delay the reserved start", async () => {
    const { start } = await play("strategy: express", jobs(110));
    expect([start("quick-3"), start("wide")]).toEqual([110, 360]);
  });

  test("overtakes a far longer group even when that is about to start", async () => {
    expect((await play("strategy: express", jobs(298))).start("quick-3")).toBe(310);
    expect((await play("strategy: express", jobs(298, { limitMs: HOUR }))).start("quick-3")).toBe(298);
  });

  test("overtakes neither a higher priority nor a group that was reserved long ago", async () => {
    expect(
      (await play("{strategy: express, preemption: none}", jobs(110, { priority: 1 }))).start("wide"),
    ).toBe(300);
    expect((await play("{strategy: express, longestOvertaking: 5m}", jobs(110))).start("wide")).toBe(300);
  });
});

describe("the range of a start", () => {
  test("narrows to where jobs have really started", async () => {
    const jobs = Array.from({ length: 200 }, (_, i) => [
      job(`first-${i}`, 1000 * i, 4, 100 + ((i * 37) % 100), 600),
      job(`second-${i}`, 1000 * i + 1, 4, 1, 1),
    ]).flat();
    const { figures, told } = await play("", jobs);
    expect(told("second-0").range).toEqual({ earliest: MINUTE, latest: 600 * MINUTE });
    expect(told("second-199").range.earliest / MINUTE - 199_000).toBeCloseTo(120, -1.5);
    expect(figures.startRanges.jobs).toBe(200);
    expect(figures.startRanges.held).toBeCloseTo(0.8, 1);
  });

  test("ends at the estimate for a job that its tenant's limit keeps behind another", async () => {
    const config = "tenants: [{ name: a, namespaces: [a], limit: { cpu: 2m } }]";
    const world = new World(NODES, settingsFrom(parseConfig(config))).start();
    await world.run(0);
    for (const name of ["a-1", "a-2"]) world.submit(job(name, 0, 2, 240, 240));
    await world.run(MINUTE);
    const { estimate } = world.scheduler.groups().find(({ name }) => name === "a-2");
    expect(estimate).toMatchObject({ reserved: false, range: { latest: estimate.at } });
    expect(estimate.at / HOUR).toBeCloseTo(4, 1);
  });

  test("is there for reserved and forecast starts, and again after a restart", async () => {
    const world = new World(NODES, DEFAULT_SETTINGS).start();
    await world.run(0);
    for (const name of ["a", "b", "c"]) world.submit(job(name, 0, 4, 50));
    const latest = () =>
      world.scheduler.groups().map(({ estimate }) => estimate?.range.latest > estimate?.at);
    await world.run(MINUTE);
    expect(latest()).toEqual([false, true, true]);
    world.crash();
    await world.run(MINUTE);
    await world.start().run(2 * MINUTE);
    expect(latest()).toEqual([false, true, true]);
  });
});
