import { expect, test } from "vitest";
import { loadConfig, settingsFrom } from "../../config/config.ts";
import { nodeOf } from "../job.ts";
import { Random } from "../random.ts";
import { replay } from "../replay.ts";
import { readSwf } from "./swf.ts";

function row({ id = 1, submit = 0, run = 60, given = 2, asked = 2, limit = 120, status = 1, user = 7 } = {}) {
  return [id, submit, -1, run, given, -1, -1, asked, limit, -1, status, user, 1, -1, -1, -1, -1, -1].join(
    " ",
  );
}

const read = (...rows: string[]) => readSwf(["; MaxProcs: 4", ...rows]);

test("a row becomes a pod with all of its processors, in its user's namespace", () => {
  const { nodes, jobs } = read(row({ id: 12, asked: 3, run: 1.5 }));
  expect(nodes.map(({ capacity }) => capacity)).toEqual([{ cpu: 4000, pods: 4 }]);
  expect(jobs).toMatchObject([{ name: "job-12", namespace: "user-7", runMs: 1500, limitMs: 120_000 }]);
  expect(jobs[0]!.pods.map(({ requests }) => requests.cpu)).toEqual([3000]);
});

test("for other nodes, it becomes a gang with a pod for each processor", () => {
  const [job] = readSwf([row({ asked: 3 })], { processors: 4, asGangs: true }).jobs;
  expect(job!.pods.map(({ requests }) => requests.cpu)).toEqual([1000, 1000, 1000]);
});

test("unknown fields fall back: the size to what was given, and the limit to none", () => {
  const [job] = read(row({ asked: -1, given: 4, limit: -1, status: -1, user: -1 })).jobs;
  expect(job).toMatchObject({
    namespace: "user-unknown",
    limitMs: undefined,
    pods: [{ requests: { cpu: 4000 } }],
  });
});

test("rows that cannot be replayed are counted by reason, and jobs that ran are kept however they ended", () => {
  const { jobs, leftOut } = read(
    row({ status: 5, run: -1 }),
    row({ status: 5, run: 0 }),
    row({ status: 2 }),
    row({ submit: -1 }),
    row({ run: -1 }),
    row({ asked: -1, given: 0 }),
    row({ asked: 5 }),
    row({ id: 8, status: 5 }),
    row({ id: 9, status: 0, run: 0 }),
  );
  expect(jobs.map(({ name }) => name)).toEqual(["job-8", "job-9"]);
  expect(Object.fromEntries(leftOut)).toEqual({
    "cancelled before it started": 2,
    "part of a checkpointed job": 1,
    "no submit time": 1,
    "no run time": 1,
    "no size": 1,
    "wider than the machine": 1,
  });
});

test("rows are sorted by submission, and a repeated id gets a name of its own", () => {
  const { jobs } = read(row({ submit: 130 }), row({ submit: 100 }), row({ submit: 100 }));
  expect(jobs.map(({ name, submitAt }) => [name, submitAt])).toEqual([
    ["job-1-2", 0],
    ["job-1-3", 0],
    ["job-1", 30_000],
  ]);
});

test.each([
  ["MaxProcs before MaxNodes", ["; MaxNodes: 2", "; MaxProcs: 8"], undefined, 8],
  ["MaxNodes where MaxProcs is unknown", ["; MaxProcs: -1", ";MaxNodes:3"], undefined, 3],
  ["the flag before the header", ["; MaxProcs: 163840"], 5, 5],
])("the machine's size is %s", (_, header, processors, size) => {
  expect(readSwf([...header, row()], { processors }).processors).toBe(size);
});

test.each([
  [[row()], "Pass --processors N"],
  [
    ["; MaxProcs: 163840", row()],
    'line 1: MaxProcs is "163840", but must be a whole number from 1 to 100,000',
  ],
  [["; MaxProcs: 4", "", "1 0 -1 60"], 'line 3: a job has 18 fields, but "1 0 -1 60" has 4'],
  [["; MaxProcs: 4", row({ run: Number.NaN })], 'line 2: field 4 (run time) is "NaN"'],
  [["; MaxProcs: 1", row()], "there are no jobs; 1 left out: wider than the machine"],
])("a bad log is refused (%#)", (lines, message) => {
  expect(() => readSwf(lines)).toThrow(message);
});

test("gangs with more pods than fit in memory are refused", () => {
  const lines = ["; MaxProcs: 100000", ...Array(201).fill(row({ asked: 100_000 }))];
  expect(() => readSwf(lines, { asGangs: true })).toThrow("more than 20,000,000 pods");
  expect(readSwf(lines).jobs).toHaveLength(201);
});

test("one node gives every job the wait that a node for each processor would", async () => {
  const random = new Random(1);
  const rows = Array.from({ length: 200 }, (_, id) => {
    const run = random.int(1, 900);
    return row({ id, submit: 150 * id, run, asked: random.int(1, 12), limit: run * random.int(1, 4) });
  });
  const settings = settingsFrom({ ...(await loadConfig(undefined)), strategy: "easy" });
  const startsOf = async (workload) => (await replay(workload, settings)).map(({ stays }) => stays[0].start);
  const nodes = Array.from({ length: 16 }, (_, i) => nodeOf(`cpu-${i}`, { cpu: 1000 }));
  const whole = readSwf(rows, { processors: 16 });
  const starts = await startsOf(whole);
  expect(starts).toEqual(await startsOf({ ...readSwf(rows, { processors: 16, asGangs: true }), nodes }));
  expect(starts.filter((start, i) => start > whole.jobs[i].submitAt).length).toBeGreaterThan(100);
});
