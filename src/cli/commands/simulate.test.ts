import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { showProgress } from "../format/simulate-progress.ts";
import { sandboxCommand } from "./sandbox.ts";
import { simulateCommand } from "./simulate.ts";

vi.setConfig({ testTimeout: 60_000 });

const example = (name: string) => fileURLToPath(new URL(`../../../examples/traces/${name}`, import.meta.url));
const SWF = example("small.swf");
const CSV = [example("jobs.csv"), "--nodes", example("nodes.csv")];

const folder = await mkdtemp(join(tmpdir(), "berth-simulate-"));
afterAll(() => rm(folder, { recursive: true }));
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

async function output(args: string[], command = simulateCommand()): Promise<string> {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  log.mockClear();
  await command
    .exitOverride()
    .configureOutput({ writeErr() {} })
    .parseAsync(args, { from: "user" });
  return log.mock.calls.join("\n");
}

const json = async (...args: string[]) => JSON.parse(await output([...args, "--json"]));

test("one run's figures are at the top of its JSON", async () => {
  expect(await json(SWF)).toMatchObject({
    strategy: "predictive",
    jobs: 6,
    meanWaitSeconds: (0 + 3540 + 5280 + 0 + 0 + 4200) / 6,
    meanBoundedSlowdown: expect.closeTo((1 + 5340 / 1800 + 6180 / 900 + 1 + 1 + 4500 / 300) / 6),
    utilization: expect.closeTo(41_400 / (8 * 6300)),
    endedAtLimit: 1,
    leftOut: { "cancelled before it started": 1 },
  });
});

test("strategies are compared in the order given, and each as it is alone", async () => {
  const { runs } = await json(...CSV, "--strategy", "fcfs,easy", "--strategy", "hybrid,fcfs");
  expect(runs).toMatchObject([{ strategy: "fcfs" }, { strategy: "easy" }, { strategy: "hybrid" }]);
  expect(runs[1]).toEqual(await json(...CSV, "--strategy", "easy"));
  expect(await output([SWF, "--strategy", "fcfs,easy"])).toMatch(/fcfs +easy\nWait\n +mean +1h\S* +36m10s\n/);
});

test("flags override the config, and forecasts are made only when asked for", async () => {
  const config = join(folder, "config.yaml");
  await writeFile(config, "strategy: fcfs\nforecastDepth: 5\nbackfillOrder: shortest\npredictRunTimes: true");
  const args = [SWF, "--config", config];
  expect(await json(...args)).toMatchObject({ strategy: "fcfs", startEstimates: { forecast: null } });
  expect((await json(...args, "--forecasts")).startEstimates.forecast.jobs).toBeGreaterThan(0);
  expect(await output(args)).toMatch(/shortest first, with predicted run times.*Only reserved starts/s);
  expect(await output([...args, "--backfill-order", "line"])).toContain("8 processors, with predicted");
  expect(await output([SWF, "--predict-run-times"])).toContain("with predicted run times");
});

test("jobs that never start are named, as text", async () => {
  const jobs = join(folder, "jobs.csv");
  await writeFile(jobs, "name,submit_time,run_time,cpu\nbig\x1b[2J,0,1,999\nsmall,0,1,1");
  expect(await output([jobs, ...CSV.slice(1)])).toContain(
    "1 job never started (NeverFits): default/big\\u001b[2J.",
  );
});

test("the same seed gives the same bytes, and another seed others", async () => {
  const html = join(folder, "report.html");
  const bytes = async (...args: string[]) => [
    await output([...args, "--html", html]),
    await readFile(html, "utf8"),
  ];
  const first = await bytes();
  expect(await bytes("--scenario", "training", "--seed", "1")).toEqual(first);
  const figures = (text = "") => text.slice(text.indexOf("Wait"));
  expect(figures(await output(["--seed", "2"]))).not.toBe(figures(first[0]));
});

test("a trace is replayed over clusters, under each selection", async () => {
  const clusters = join(folder, "clusters.yaml");
  const nodes = [{ count: 8, capacity: { cpu: 1 } }];
  await writeFile(
    clusters,
    JSON.stringify({ clusters: [1, 3].map((price) => ({ name: `at-${price}`, price, nodes })) }),
  );
  const { selections } = await json(SWF, "--clusters", clusters);
  // All on one cluster, it is the same as without a hub.
  expect(selections["least-cost"]).toMatchObject({
    cost: expect.closeTo(41_400 / 3600),
    meanWaitSeconds: (await json(SWF)).meanWaitSeconds,
  });
  expect(await output([SWF, "--clusters", clusters])).toMatch(/random +least-cost +earliest/);
});

test("the output of sacct is replayed on the nodes from sinfo, or over clusters", async () => {
  const [sacct, sinfo, clusters] = [join(folder, "a.sacct"), join(folder, "sinfo"), join(folder, "one.yaml")];
  await writeFile(
    sacct,
    `JobID|Submit|Elapsed|Timelimit|State|AllocTRES
1|2026-03-29T01:30:00|02:00:00|03:00:00|COMPLETED|cpu=8,mem=2G,node=2
1.batch|2026-03-29T01:30:00|02:00:00||COMPLETED|cpu=4,mem=1G,node=1
2|2026-03-29T03:00:00|00:10:00|01:00:00|FAILED|cpu=1,mem=1G,node=1
`,
  );
  await writeFile(sinfo, "NODELIST CPUS MEMORY GRES\na 4 4096 (null)\nb 4 4096 (null)\n");
  const nodes = [{ count: 2, capacity: { cpu: 4, memory: "4Gi" } }];
  await writeFile(clusters, JSON.stringify({ clusters: [{ name: "one", price: 1, nodes }] }));

  expect(await output([sacct, "--nodes", sinfo])).toContain("1 row left out: a step of a job.");
  expect((await json(sacct, "--nodes", sinfo)).waitSeconds.max).toBe(1800);
  expect((await json(sacct, "--nodes", sinfo, "--time-zone", "Europe/Berlin")).waitSeconds.max).toBe(5400);
  expect((await json(sacct, "--clusters", clusters)).selections.earliest.meanWaitSeconds).toBe(900);
  await expect(output([sacct])).rejects.toThrow(/needs --nodes FILE.*sinfo -a -N/);
});

test.each([
  [[SWF, "--time-zone", "Berlin"], "the name of a time zone"],
  [[SWF, "--time-zone", "UTC"], "only for the output of sacct"],
  [[...CSV, "--time-zone", "UTC"], "only for the output of sacct"],
  [["--time-zone", "UTC"], "--time-zone needs a trace"],
  [[SWF, "--scenario", "hpc"], "give a trace or --scenario, not both"],
  [[CSV[0]!], "a CSV of jobs needs --nodes FILE"],
  [[SWF, ...CSV.slice(1)], "an SWF log takes --processors"],
  [CSV.slice(1), "--nodes needs a trace"],
  [["--strategy", "easy,constructor"], "Choose from fcfs, easy, hybrid, conservative"],
  [["--seed", "1.5"], "whole number"],
  [["--html", join(folder, "absent", "report.html")], "ENOENT"],
  [["--html", folder], "cannot write the --html report: EISDIR"],
  [["--clusters", SWF], "small.swf: "],
  [["--clusters", SWF, "--scenario", "licences"], "--clusters takes one strategy"],
])("a mistake is refused before any run (%#)", async (args, message) => {
  await expect(output(args)).rejects.toThrow(message);
  expect(console.log).not.toHaveBeenCalled();
});

test("progress is silent at first, and sparing afterwards", () => {
  vi.useFakeTimers();
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const progress = showProgress("easy", 2000);
  progress.update(1);
  vi.advanceTimersByTime(3000);
  progress.update(1000);
  progress.update(1001);
  expect(write.mock.calls).toEqual([[expect.stringContaining("easy: 1,000 of 2,000 jobs started (50%)")]]);
});

test("with no control plane, the sandbox says what to install and plays the examples in memory", async () => {
  vi.stubEnv("PATH", folder);
  vi.stubEnv("XDG_CACHE_HOME", folder);
  const [notice, ...story] = (await output([], sandboxCommand())).split("\n");
  expect(notice).toMatch(/needs etcd.*install micromamba.*in-memory cluster/);
  expect(story.filter((line) => /Started|Backfilled/.test(line))).toEqual([
    expect.stringMatching(/ 0s +simulation +Started. Placed 3 pods on 3 nodes/),
    expect.stringMatching(/ 0s +smoke-test +Backfilled ahead of training and sweep/),
    expect.stringMatching(/ 0s +quantum +Backfilled .* its producer/),
    expect.stringMatching(/ 0s +devices +Backfilled .* Placed 2 pods/),
    expect.stringMatching(/12s +solver +Backfilled .* with pool/),
    expect.stringMatching(/20s +training +Started/),
    expect.stringMatching(/30s +sweep +Started/),
    expect.stringMatching(/55s +quantum +Started. Placed 2 consumers/),
    expect.stringMatching(/1m15s +nvlink +Started. Placed 4 pods/),
  ]);
  expect(story.filter((line) => line.includes("Finished"))).toHaveLength(8);
});

test("a replay keeps to flavors and budgets, ends though a job never starts, and warns of a flavor with no node", async () => {
  const files = {
    "shared-nodes.csv": "name,count,cpu,label:model\nfast,2,1,fast\nslow,1,1,slow",
    "shared-jobs.csv":
      "name,submit_time,run_time,time_limit,pods,cpu\nwide,0,1h,1h,3,1\nfirst,0,1h,1h,2,1\nnext-day,0,1h,1h,2,1\nopen,0,1h,,1,1",
    "shared.yaml": JSON.stringify({
      flavors: ["fast", "slow", "absent"].map((name) => ({ name, nodeSelector: { model: name } })),
      tenants: [{ name: "lab", namespaces: ["default"], budget: { per: "day", hours: { cpu: 3 } } }],
    }),
  };
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  const [nodes, jobs, config] = Object.keys(files).map((name) => join(folder, name));
  const warnings = vi.spyOn(console, "error").mockImplementation(() => {});
  expect(await json(jobs, "--nodes", nodes, "--config", config)).toMatchObject({
    meanWaitSeconds: 86_400 / 2,
    neverStarted: { NeverFits: 1, OverBudget: 1 },
  });
  expect(warnings.mock.calls.join()).toContain("no node has the flavor absent");
});
