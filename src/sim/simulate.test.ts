import { expect, test, vi } from "vitest";
import { SECOND } from "../core/base/duration.ts";
import { selectorFor } from "../core/model/labels.ts";
import { DEFAULT_SETTINGS, type Settings } from "../engine/ports/settings.ts";
import { nodeOf, roleOf } from "./job.ts";
import { generate, SCENARIOS } from "./scenarios.ts";
import { simulate } from "./simulate.ts";
import type { Arrival } from "./workload.ts";

vi.setConfig({ testTimeout: 60_000 });

const NODES = ["a", "b"].map((name) => nodeOf(name, { cpu: 1000, memory: 100, "example.com/idle": 1 }));
const POD = roleOf({ cpu: 1000, memory: 25 });

function job(name: string, submit: number, run: number, pods: number, rest: Partial<Arrival> = {}): Arrival {
  const times = { submitAt: submit * SECOND, runMs: run * SECOND, limitMs: 100 * SECOND };
  return { name, namespace: "default", pods: Array(pods).fill(POD), ...times, ...rest };
}

function run(jobs: Arrival[], settings: Partial<Settings> = {}) {
  const workload = { nodes: NODES, jobs, leftOut: new Map() };
  return simulate(workload, { ...DEFAULT_SETTINGS, forecastDepth: 0, ...settings });
}

test("the figures are those worked out by hand", async () => {
  // They run from 0 to 60, 60 to 95 and 95 to 100, and are told 100 and 160.
  const { figures, usage } = await run([job("a", 0, 60, 1), job("b", 25, 35, 2), job("c", 30, 5, 2)]);
  expect(figures).toMatchObject({
    jobs: 3,
    meanWaitSeconds: expect.closeTo((0 + 35 + 65) / 3),
    meanBoundedSlowdown: expect.closeTo((1 + 70 / 35 + 70 / 10) / 3),
    waitSeconds: { p50: 35, p95: 65, max: 65 },
    makespanSeconds: 100,
    utilization: 0.7,
    startEstimates: {
      reserved: { jobs: 2, startedLate: 0, meanErrorSeconds: (40 + 65) / 2 },
      forecast: null,
    },
  });
  expect(figures.utilizationByResource).toEqual({ cpu: 0.7, memory: 0.175 });
  expect(usage.over("cpu", 3, 120 * SECOND)).toEqual([0.5, 0.75, 0.5].map((held) => expect.closeTo(held)));
});

test("forecasts are measured apart from reservations", async () => {
  const jobs = [job("a", 0, 60, 1), job("b", 25, 35, 2), job("c", 30, 5, 2)];
  const { startEstimates } = (await run(jobs, { forecastDepth: 5 })).figures;
  expect(startEstimates).toMatchObject({
    reserved: { jobs: 1 },
    forecast: { jobs: 1, meanErrorSeconds: 105 },
  });
});

test("a job that overruns is ended at its limit", async () => {
  expect((await run([job("a", 0, 500, 2)])).figures).toMatchObject({ endedAtLimit: 1, makespanSeconds: 100 });
});

test("a preempted job waits until its last start, and its lost work counts as use", async () => {
  const { figures } = await run([job("low", 0, 50, 2), job("high", 10, 20, 2, { priority: 1 })]);
  expect(figures).toMatchObject({ preemptions: 1, waitSeconds: { max: 30 }, utilization: 1 });
});

test("a job that never starts is reported, and is in no mean", async () => {
  const { figures } = await run([job("wide", 0, 10, 3)]);
  expect(figures).toMatchObject({ neverStarted: { NeverFits: 1 }, meanWaitSeconds: null, utilization: 0 });
});

test("a job of no length starts once, and takes nothing", async () => {
  const { results, figures } = await run([job("blink", 0, 0, 2), job("b", 0, 10, 2)]);
  expect(results[0]!.stays).toMatchObject([{ start: 0, end: 0, nodes: { length: 2 } }]);
  expect(figures).toMatchObject({ meanWaitSeconds: 0, meanBoundedSlowdown: 1, utilization: 1 });
});

test("utilization counts only the nodes that Berth may use", async () => {
  const layout = { levels: [], scope: selectorFor({ "kubernetes.io/hostname": "a" }) };
  expect((await run([job("a", 0, 10, 1)], { layout })).figures.utilization).toBe(1);
});

test.each(Object.entries(SCENARIOS))("every job of the scenario %s runs to its end", async (_, scenario) => {
  const workload = generate({ ...scenario, jobs: 150 }, 1);
  const { figures } = await simulate(workload, { ...DEFAULT_SETTINGS, forecastDepth: 0 });
  expect([figures.neverStarted, figures.endedAtLimit]).toEqual([{}, 0]);
  expect(figures.meanWaitSeconds).toBeGreaterThan(0);
});
