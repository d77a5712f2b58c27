import { afterEach, describe, expect, test, vi } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../core/base/duration.ts";
import { nodeOf } from "../../job.ts";
import { readSacct } from "./sacct.ts";
import { splitSacct } from "./split.ts";

const GIB = 2 ** 30;
const NODES = [nodeOf("a", { cpu: 64_000, memory: 512 * GIB, "nvidia.com/gpu": 8 })];

afterEach(() => vi.unstubAllEnvs());

function read(text: string, zone?: string, nodes = NODES) {
  const warnings: string[] = [];
  const grid = splitSacct(text.split("\n"));
  if (!grid) throw new Error("not sacct");
  const { jobs, leftOut } = readSacct(grid, nodes, (message) => warnings.push(message), zone);
  return { jobs, leftOut: Object.fromEntries(leftOut), warnings };
}

const JOB = {
  JobID: "7",
  JobName: "train",
  User: "ada",
  Submit: "2026-03-02T09:00:00",
  Start: "2026-03-02T09:05:00",
  End: "2026-03-02T09:15:00",
  Elapsed: "00:10:00",
  Timelimit: "01:00:00",
  State: "COMPLETED",
  AllocTRES: "billing=8,cpu=8,gres/gpu=2,mem=64G,node=2",
};

type Changes = Record<string, string | undefined>;

/** The first row settles the columns. */
function cells(rows: Changes[]) {
  const full = rows.map((row): Changes => ({ ...JOB, ...row }));
  const names = Object.keys(full[0]!).filter((name) => full[0]![name] !== undefined);
  return [names, ...full.map((row) => names.map((name) => row[name] ?? ""))];
}

const joined = (rows: Changes[], delimiter = "|", end = "") =>
  cells(rows)
    .map((row) => row.join(delimiter) + end)
    .join("\n");
const parsable = (...rows: Changes[]) => joined(rows);
const one = (row: Changes, zone?: string) => read(parsable(row), zone).jobs[0]!;
const requests = (row: Changes) => one(row).pods.map(({ requests: { pods, ...rest } }) => rest);

/** As sacct prints it: widths are in bytes, text is cut with a plus, and Elapsed overflows. */
function fixed(rows: Changes[], own: Record<string, number> = {}) {
  const [names = [], ...body] = cells(rows);
  const usual: Record<string, number> = { JobID: 12, Submit: 19, Start: 19, End: 19, AllocTRES: 60, ...own };
  const widths = names.map((name) => usual[name] ?? 10);
  const cell = (text: string, column: number) => {
    const [bytes, width] = [Buffer.from(text), widths[column]!];
    if (bytes.length > width) return names[column] === "Elapsed" ? text : `${bytes.subarray(0, width - 1)}+`;
    return " ".repeat(width - bytes.length) + text;
  };
  return [
    names.map((name, column) => name.slice(0, widths[column])),
    widths.map((width) => "-".repeat(width)),
    ...body,
  ]
    .map((row) => `${row.map(cell).join(" ")} `)
    .join("\n");
}

test("a job becomes a gang with a pod for each node, in its user's namespace", () => {
  const pod = { requests: { cpu: 4000, memory: 32 * GIB, "nvidia.com/gpu": 1 } };
  expect(read(parsable({}))).toMatchObject({
    jobs: [{ name: "train-7", namespace: "ada", runMs: 10 * MINUTE, limitMs: HOUR, pods: [pod, pod] }],
    warnings: [],
  });
});

describe("layouts", () => {
  const ROWS = [
    {},
    { JobID: "7.batch", User: "", Timelimit: "" },
    { JobID: "8_1", JobName: "a b", Submit: "2026-03-02T09:01:00" },
  ];

  test.each([
    ["-p", joined(ROWS, "|", "|")],
    ["semicolons", joined(ROWS, ";")],
    ["tabs, with -p", joined(ROWS, "\t", "\t")],
    ["commas, which the TRES hold too", joined(ROWS, ",")],
    ["a long delimiter", joined(ROWS, "^|^", "^|^")],
    [
      "a spreadsheet's quotes",
      cells(ROWS)
        .map((row) => `"${row.join('","')}"`)
        .join("\n"),
    ],
    [
      "columns in another order",
      cells(ROWS)
        .map((row) => row.toReversed().join("|"))
        .join("\n"),
    ],
    [
      "a column twice",
      cells(ROWS)
        .map((row) => [...row, row[0]].join("|"))
        .join("\n"),
    ],
    ["a prompt above", `$ sacct -P -o JobID,Submit\n\n${joined(ROWS)}\n`],
    ["fixed widths", fixed(ROWS)],
    ["fixed widths, indented and trimmed", fixed(ROWS).replace(/^(.*) $/gm, "    $1")],
  ])("%s reads as -P does", (_, text) => {
    expect(read(text)).toEqual(read(joined(ROWS)));
    expect(read(text).jobs.map(({ name }) => name)).toEqual(["train-7", "a b-8-1"]);
  });

  test.each(["a|b", "|", 'say "hi', '"x"|y|1'])("the name %s is kept whole", (JobName) => {
    const { jobs } = read(joined([{ JobName, Constraints: "a100|h100", Comment: "x|y" }], "|", "|"));
    expect(jobs).toEqual([{ ...one({}), name: `${JobName}-7` }]);
  });

  test("two lists of TRES and a list of nodes are told apart between commas", () => {
    const text = joined([{ ReqTRES: "billing=1,cpu=1,node=1", NodeList: "n[1,3],m2" }], ",");
    expect(read(text).jobs).toEqual([one({})]);
  });

  test("a row whose user could be either of two cells is left out", () => {
    const rest = "2026-03-02T09:00:00|00:10:00|1";
    const text = `JobName|User|Comment|Submit|Elapsed|NCPUS\na|b|c|d|${rest}\na|b|c|${rest}`;
    expect(read(text).leftOut).toEqual({ "a delimiter inside a value makes its columns ambiguous": 1 });
  });

  test.each<[Changes, object]>([
    [{ JobName: "größe" }, { name: "größe-7" }],
    [{ JobName: "a模型训练任务" }, { name: "a模型+-7" }],
    [{ JobName: "ab模型训练任务" }, { name: "ab模型+-7" }],
    [
      { Elapsed: "12-01:00:00", Timelimit: "14-00:30:00" },
      { runMs: 12 * DAY + HOUR, limitMs: 14 * DAY + 30 * MINUTE },
    ],
    [{ Timelimit: "365-00:00:00" }, { limitMs: 365 * DAY }],
    [{ Timelimit: "Partition_Limit" }, { limitMs: undefined }],
    [{ Timelimit: undefined, TimelimitRaw: "90" }, { limitMs: 90 * MINUTE }],
    [{ State: "CANCELLED by 1000" }, {}],
  ])("a fixed-width row with %j is read", (row, job) => {
    expect(read(fixed([row])).jobs).toEqual([{ ...one({}), ...job }]);
  });

  test("where ids are cut, a step is known by its lack of a user", () => {
    const ids = ["12345678_1000", "12345678_1001"];
    const rows = ids.flatMap((JobID) => [{ JobID }, { JobID: `${JobID}.batch`, User: "" }]);
    expect(read(fixed(rows))).toMatchObject({ jobs: { length: 2 }, leftOut: { "a step of a job": 2 } });
  });

  test("a cut list of TRES gives only its whole entries, with a warning", () => {
    const { jobs, warnings } = read(fixed([{ AllocTRES: "cpu=16,mem=128G,node=1" }], { AllocTRES: 13 }));
    expect(jobs[0]!.pods.map(({ requests }) => requests)).toEqual([{ cpu: 16_000, pods: 1 }]);
    expect(warnings).toEqual([expect.stringContaining("cut short in 1 of the jobs")]);
  });

  test.each(["submitTime,runTime,cpu,JobID", "name,submit_time,run_time,Submit", "; JobID Submit Wait"])(
    "%s is no header of sacct's",
    (header) => expect(splitSacct([header, "1,2,3,4"])).toBeUndefined(),
  );
});

test("rows that cannot be replayed are counted by reason, and jobs that ran are kept however they ended", () => {
  const never = { Elapsed: "00:00:00", AllocTRES: "" };
  const { jobs, leftOut } = read(
    `${parsable(
      { JobID: "1", State: "CANCELLED by 1000" },
      { JobID: "1.extern" },
      { JobID: "2_[0-9%2]", State: "PENDING", Start: "Unknown", End: "Unknown", ...never },
      { JobID: "3", State: "CANCELLED by 0", Start: "None", ...never },
      { JobID: "4", State: "CANCELLED", Start: JOB.End, Elapsed: "00:00:00" },
      { JobID: "5", State: "RUNNING", End: "Unknown" },
      { JobID: "6", State: "FAILED", Elapsed: "00:00:00" },
      { JobID: "7", State: "REQUEUED" },
      { JobID: "7", Submit: JOB.End },
      { JobID: "8", AllocTRES: "" },
    )}\n${parsable({ JobID: "7", Submit: JOB.End })}`,
  );
  expect(jobs.map(({ name }) => name)).toEqual(["train-1", "train-6", "train-7", "train-7-2"]);
  expect(leftOut).toEqual({
    "a step of a job": 1,
    "never started": 3,
    "still running": 1,
    "no size": 1,
    "the same as an earlier row": 1,
  });
});

test("the components of a heterogeneous job are one gang", () => {
  const { jobs } = read(
    parsable(
      { JobID: "7+0" },
      { JobID: "7+0.0" },
      { JobID: "7+1", AllocTRES: "cpu=1,node=1", Elapsed: "00:12:00" },
    ),
  );
  expect(jobs).toMatchObject([{ name: "train-7", runMs: 12 * MINUTE }]);
  expect(jobs[0]!.pods.map(({ requests }) => requests.cpu)).toEqual([4000, 4000, 1000]);
});

describe("sizes", () => {
  const gpu = "nvidia.com/gpu";
  const plain = { AllocTRES: undefined };

  test.each<[Changes, object[]]>([
    [{ AllocTRES: "cpu=2,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G,node=1" }, [{ cpu: 2000, [gpu]: 2 }]],
    [
      { AllocTRES: "cpu=2,gres/gpu:a100=2,gres/gpu:t4=1,mem=1.50T" },
      [{ cpu: 2000, memory: 1536 * GIB, [gpu]: 3 }],
    ],
    [
      { AllocTRES: "cpu=5,gres/gpu=3,node=2" },
      [
        { cpu: 2500, [gpu]: 2 },
        { cpu: 2500, [gpu]: 1 },
      ],
    ],
    [{ AllocTRES: "cpu=64,node=1", ReqTRES: "cpu=1,mem=512M,node=1" }, [{ cpu: 64_000, memory: GIB / 2 }]],
    [{ ...plain, NCPUS: "4", NNodes: "2", ReqMem: "1Gc" }, Array(2).fill({ cpu: 2000, memory: 2 * GIB })],
    [
      { ...plain, NCPUS: "4", NNodes: "2", ReqMem: "62.50Gn" },
      Array(2).fill({ cpu: 2000, memory: 62.5 * GIB }),
    ],
    [{ ...plain, NCPUS: "4", NNodes: "2", ReqMem: "8G" }, Array(2).fill({ cpu: 2000, memory: 4 * GIB })],
    [{ ...plain, ReqCPUS: "100", ReqMem: "0?" }, Array(2).fill({ cpu: 50_000 })],
    [{ ...plain, AllocCPUS: "2048", AllocNodes: "1K" }, Array(1024).fill({ cpu: 2000 })],
    [{ AllocTRES: "cpu=1536,node=1.50K" }, Array(1536).fill({ cpu: 1000 })],
  ])("%j", (row, pods) => expect(requests(row)).toEqual(pods));

  test("memory is ignored, with a warning, if no node has any", () => {
    const { jobs, warnings } = read(parsable({}), undefined, [nodeOf("a", { cpu: 8000 })]);
    expect(jobs[0]!.pods[0]!.requests).not.toHaveProperty("memory");
    expect(warnings).toEqual(["no node has memory, so the jobs' memory is ignored"]);
  });
});

describe("times", () => {
  test.each<[Changes, object]>([
    [{ Elapsed: "1-02:03:04" }, { runMs: DAY + 2 * HOUR + 3 * MINUTE + 4000 }],
    [
      { Elapsed: "03:04", Timelimit: "UNLIMITED" },
      { runMs: 184_000, limitMs: undefined },
    ],
    [
      { Elapsed: undefined, ElapsedRaw: "90", Timelimit: undefined, TimelimitRaw: "90" },
      { runMs: 90_000, limitMs: 90 * MINUTE },
    ],
    [{ Timelimit: undefined, TimelimitRaw: "Partition_Limit" }, { limitMs: undefined }],
    [
      { Elapsed: undefined, Start: "1772442300", End: "1772442400", Suspended: "00:00:40" },
      { runMs: 60_000 },
    ],
    [
      { Elapsed: undefined, Start: "2026-03-29T01:30:00+0100", End: "2026-03-29T03:30:00+0200" },
      { runMs: HOUR },
    ],
  ])("%j", (row, job) => expect(one(row)).toMatchObject(job));

  test("a job arrives when it becomes eligible", () => {
    const { jobs } = read(parsable({ Eligible: "Unknown" }, { JobID: "8", Eligible: JOB.Start }));
    expect(jobs.map(({ submitAt }) => submitAt)).toEqual([0, 5 * MINUTE]);
  });

  const SPRING = parsable(
    { Submit: "2026-03-29T01:30:00", Start: "2026-03-29T01:55:00", End: "2026-03-29T03:05:00" },
    { JobID: "8", Submit: "2026-03-29T03:30:00", Start: "2026-03-29T03:30:00", End: "2026-03-29T03:40:00" },
  );
  const timing = ({ jobs }: ReturnType<typeof read>) =>
    jobs.flatMap(({ submitAt, runMs }) => [submitAt, runMs]);

  test.each(["UTC", "Europe/Berlin", "America/New_York"])(
    "a change of the clocks reads the same in %s",
    (here) => {
      vi.stubEnv("TZ", here);
      expect(timing(read(SPRING))).toEqual([0, 10 * MINUTE, 2 * HOUR, 10 * MINUTE]);
      expect(read(SPRING).warnings).toEqual([expect.stringContaining("Pass --time-zone")]);
      expect(timing(read(SPRING, "Europe/Berlin"))).toEqual([0, 10 * MINUTE, HOUR, 10 * MINUTE]);
      expect(read(SPRING, "Europe/Berlin").warnings).toEqual([]);
    },
  );

  test("in the hour that the clocks repeat, a run time is used only if it is certain", () => {
    const run = (JobID: string, start: string, end: string) => ({
      JobID,
      Elapsed: undefined,
      Start: `2026-11-01T${start}:00`,
      End: `2026-11-01T${end}:00`,
    });
    const text = parsable(run("1", "01:50", "01:10"), run("2", "00:30", "02:30"), run("3", "00:30", "01:30"));
    expect(read(text, "America/New_York")).toMatchObject({
      jobs: [{ runMs: 20 * MINUTE }, { runMs: 3 * HOUR }],
      leftOut: { "started or ended in the hour that the clocks repeat": 1 },
    });
  });

  test("a time that the zone skipped shows that the zone is wrong", () => {
    expect(() => one({ Submit: "2026-03-29T02:30:00" }, "Europe/Berlin")).toThrow(
      "that exists in Europe/Berlin",
    );
  });
});

test.each([
  ["JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode", /lacks Submit and Elapsed. Run: .*sacct -a/],
  ["7|ada|2026-03-02T09:00:00", "without -n"],
  [parsable({ Elapsed: undefined }), /line 2: .*Add the column Elapsed, or pass --time-zone/],
  [parsable({ Submit: "Ystday 09:00" }), 'line 2: Submit is "Ystday 09:00"'],
  [parsable({ JobName: "a|b", Submit: "02/03/2026" }), 'line 2: Submit is "02/03/2026"'],
  [parsable({ Submit: "2026-02-30T09:00:00" }), "line 2: Submit is"],
  [parsable({ Timelimit: "60" }), 'line 2: Timelimit is "60"'],
  [parsable({ AllocTRES: "cpu=many" }), "line 2: AllocTRES is"],
  [parsable({ AllocTRES: "cpu=1,node=1M" }), "more than 100,000 nodes for the job in line 2"],
  [`${parsable({})}\n8|train`, "line 3: the header has 10 columns, but this row has 2"],
  [fixed([{}], { AllocTRES: 10 }), "line 3: the list of TRES is cut short before its CPUs"],
  [fixed([{ JobID: "12345678_1000", User: undefined, Timelimit: undefined }]), "could be a job or a step"],
  [parsable({ State: "PENDING" }), "there are no jobs; 1 left out: never started"],
])("bad output is refused with its cause (%#)", (text, message) => {
  expect(() => read(text)).toThrow(message);
});
