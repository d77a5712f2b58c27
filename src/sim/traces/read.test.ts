import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, describe, expect, test, vi } from "vitest";
import { HOUR, MINUTE } from "../../core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../engine/ports/settings.ts";
import { simulate } from "../simulate.ts";
import { MOST } from "./limits.ts";
import { readJobsAndNodes, readSwfFile } from "./read.ts";

const folder = await mkdtemp(join(tmpdir(), "berth-traces-"));
afterAll(() => rm(folder, { recursive: true }));

async function file(name: string, content: string | Buffer): Promise<string> {
  await writeFile(join(folder, name), content);
  return join(folder, name);
}

const NODES = "name,count,cpu,nvidia.com/gpu,label:example.com/Rack\ngpu,2,64,8,r1\nlogin,,500m,,\n";
const JOBS = `name,submit_time,time_limit,run_time,cpu,preemptible
a,2026-01-13T09:00:00Z,,90,0.5,true
b,2026-01-13T09:01:00Z,2h,1h30m,2,
`;

async function read(jobs: string | Buffer, nodes = NODES, warn = (_: string) => {}) {
  return readJobsAndNodes(await file("jobs.csv", jobs), await file("nodes.csv", nodes), warn);
}

describe("Berth's own columns", () => {
  test("a row of nodes is repeated by its count, with its resources and labels", async () => {
    const { nodes } = await read(JOBS);
    expect(nodes.map(({ name }) => name)).toEqual(["gpu-1", "gpu-2", "login"]);
    expect(nodes[1]).toMatchObject({
      capacity: { "nvidia.com/gpu": 8 },
      labels: { "example.com/Rack": "r1" },
    });
    expect(nodes[2]!.capacity).toEqual({ cpu: 500, pods: 110 });
  });

  test.each([",", ";"])(
    "Excel's line sep=%s changes nothing, and is counted in line numbers",
    async (separator) => {
      const excel = `sep=${separator}\r\n${JOBS.replaceAll(",", separator)}`;
      expect(await read(excel)).toEqual(await read(JOBS));
      await expect(read(excel.replace("1h30m", "long"))).rejects.toThrow("line 4");
    },
  );

  test("every column reaches the job", async () => {
    const { jobs } = await read(
      "name,namespace,submit_time,run_time,pods,memory,nvidia.com/gpu,time_limit,priority,preemptible," +
        "required_topology,preferred_topology\n" +
        "train,vision,5,15m,2,1.5Gi,4,3600,-3,true,example.com/Rack,kubernetes.io/hostname",
    );
    const pod = { requests: { memory: 1.5 * 2 ** 30, "nvidia.com/gpu": 4 } };
    expect(jobs).toMatchObject([
      {
        name: "train",
        namespace: "vision",
        runMs: 15 * MINUTE,
        pods: [pod, pod],
        limitMs: HOUR,
        priority: -3,
        preemptible: true,
        topology: { required: "example.com/Rack", preferred: "kubernetes.io/hostname" },
      },
    ]);
  });

  test("a job that never ran is counted, and names never clash", async () => {
    const { jobs, leftOut } = await read(
      "name,submit_time,run_time,cpu\na,9,1,1\na-2,7,1,1\na,8,1,1\nb,0,,1",
    );
    expect(jobs.map(({ name, submitAt }) => `${name}@${submitAt}`)).toEqual([
      "a-2@0",
      "a-2-2@1000",
      "a@2000",
    ]);
    expect([...leftOut]).toEqual([["no run time", 1]]);
  });

  test("a column that means nothing is named, since it may be a slip", async () => {
    const warn = vi.fn();
    await read("submit_time,run_time,cpu,gpu\n0,1,1,8", NODES, warn);
    expect(warn.mock.calls).toEqual([[expect.stringContaining('jobs.csv: the column "gpu" is ignored')]]);
  });

  test.each<[string, (text: string) => string]>([
    ["a byte-order mark and Windows line ends", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["old Mac line ends", (text) => text.replaceAll("\n", "\r")],
    ["semicolons", (text) => text.replaceAll(",", ";")],
    ["tabs", (text) => text.replaceAll(",", "\t")],
    ["quotes and spaces", (text) => text.replace(/[^,\n]+/g, ' "$&" ')],
    ["empty rows and columns", (text) => `\n${text.replaceAll("\n", ",,\n,,,\n \n")}`],
    ["headings as words", (text) => text.replace("submit_time", "Submit Time").replace("cpu", "CPU")],
    ["its own spelling of values", (text) => text.replace("true", "TRUE").replace(",90,", ",9.0E+01,")],
    ["another offset", (text) => text.replace("T09:01:00Z", " 14:31:00+05:30")],
  ])("a spreadsheet's file with %s reads the same", async (_, save) => {
    expect(await read(save(JOBS))).toEqual(await read(JOBS));
  });

  const under = (...rows: string[]) => ["submit_time,run_time,cpu", ...rows].join("\n");

  test.each([
    ["", "jobs.csv: the file is empty"],
    [under(), "there are no jobs"],
    [`Jobs in May\n\n${JOBS}`, 'line 1: no column for submit_time or run_time in "Jobs in May"'],
    [Buffer.from(`\ufeff${JOBS}`, "utf16le"), "the file UTF-8"],
    ["submit_time,run_time,gpus\n0,1,1", "line 1: no column for a resource"],
    ["submit_time,run_time,cpu,CPU\n0,1,1,1", 'line 1: two columns are named "CPU"'],
    [under("0,1,1", "", "0,#REF!,1"), 'line 4: run_time is "#REF!", but must be seconds, or a duration'],
    [under("0,1,0,5"), "line 2: the header has 3 columns, but this row has 4"],
    [under("0,1"), "line 2: the header has 3 columns, but this row has 2"],
    [under('0,"1,200",1'), "Write numbers with a decimal point and no thousands separator"],
    ["submit_time;run_time;cpu\n0;7.200;1", 'line 2: run_time is "7.200", which is ambiguous'],
    [under("0,1,16GB"), 'line 2: cpu is "16GB", but must be a quantity'],
    [under("01/02/2026 09:00,1,1"), "line 2: submit_time is"],
    [under("2026-01-13T09:00:00,1,1"), "with its offset"],
    [under("2026-02-30T09:00:00Z,1,1"), "line 2: submit_time is"],
    [under("0,1,1", "2026-01-13T09:00:00Z,1,1"), "as in the first row"],
    [under("0,1,1", "Total,1,1"), "line 3: remove this row of totals"],
    [under('0,1,"1'), "Quote Not Closed"],
    ["submit_time,run_time,cpu,pods\n0,1,1,1e9", "a whole number from 1 to 100,000"],
    ["submit_time,run_time,cpu,required_topology\n0,1,1,zone", "one of the nodes' labels"],
  ])("bad jobs are refused with the line and the cause (%#)", async (jobs, message) => {
    await expect(read(jobs)).rejects.toThrow(message);
  });

  test.each([
    ["name,cpu\na,1\na,2", 'nodes.csv: line 3: there is already a node named "a"'],
    ["name,count,cpu\na,0,1", "there are no nodes"],
    ["name,count,cpu\na,1,1\nb,100000,1", "more than 100,000 nodes"],
  ])("bad nodes are refused (%#)", async (nodes, message) => {
    await expect(read(JOBS, nodes)).rejects.toThrow(message);
  });
});

test("openb's pods take their part of a GPU of their models, and run from being scheduled until deleted", async () => {
  const { nodes, jobs, leftOut } = await read(
    `name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
part,1500,2,1,460,T4|A10,LS,Running,10,100,40
waited,1000,2,0,0,,BE,Pending,20,50,`,
    "sn,cpu_milli,memory_mib,gpu,model\nn0,32000,1024,2,T4",
  );
  expect(nodes).toMatchObject([
    {
      capacity: { cpu: 32_000, memory: 2 ** 30, "nvidia.com/gpu": 2 },
      labels: { "nvidia.com/gpu.product": "T4" },
    },
  ]);
  const requests = { cpu: 1500, memory: 2 * 2 ** 20, "nvidia.com/gpu": expect.closeTo(0.46, 5) };
  const nodeRules = { required: [[{ labels: [{ key: "nvidia.com/gpu.product", values: ["T4", "A10"] }] }]] };
  expect(jobs).toMatchObject([{ runMs: 60_000, pods: [{ requests, nodeRules }] }]);
  expect([...leftOut]).toEqual([["never scheduled", 1]]);
});

describe("openb's parts of a GPU", () => {
  const podsOf = (...parts) =>
    [
      "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time",
      ...parts.map((part, i) => `pod-${i},1000,1,1,${part},0,100,0`),
    ].join("\n");
  const NODE = "sn,cpu_milli,memory_mib,gpu\nn0,32000,1024,2";
  const figuresOf = async (pods, nodes) =>
    (await simulate(await read(pods, nodes), DEFAULT_SETTINGS)).figures;

  test("share a GPU, and count as what they are", async () => {
    const figures = await figuresOf(podsOf(460, 470, 1000), NODE);
    expect(figures.makespanSeconds).toBe(100);
    expect(figures.utilizationByResource["nvidia.com/gpu"]).toBeCloseTo(0.965, 5);
  });

  test("are never split over two GPUs", async () => {
    expect((await figuresOf(podsOf(600, 600, 600), NODE)).makespanSeconds).toBe(200);
  });

  test("take a whole one on nodes that only count their GPUs", async () => {
    const figures = await figuresOf(podsOf(460, 470), "name,cpu,memory,nvidia.com/gpu\nn0,32,1Gi,1");
    expect([figures.makespanSeconds, figures.utilization]).toEqual([200, 1]);
  });

  test("are refused if they are more than a GPU, as is a node of too many", async () => {
    await expect(read(podsOf(1001), NODE)).rejects.toThrow("gpu_milli");
    await expect(read(podsOf(500), `${NODE}000000`)).rejects.toThrow("32");
  });
});

describe("files", () => {
  const LOG = "; MaxProcs: 2\n1 0 -1 60 2 -1 -1 2 90 -1 1 1 1 -1 -1 -1 -1 -1\n";

  test("a gzipped log reads as the plain one does, and one cut short is refused", async () => {
    const packed = gzipSync(LOG);
    const plain = await readSwfFile(await file("a.swf", LOG));
    expect(await readSwfFile(await file("a.swf.gz", packed))).toEqual(plain);
    await expect(readSwfFile(await file("b.swf.gz", packed.subarray(0, -9)))).rejects.toThrow(
      "unexpected end",
    );
    await expect(readSwfFile(join(folder, "absent.swf.gz"))).rejects.toThrow("ENOENT");
  });

  test("too many lines, or too much text once unpacked, are refused before any is parsed", async () => {
    const long = await file("long.swf", "x\n".repeat(MOST.lines + 1));
    await expect(readSwfFile(long)).rejects.toThrow("more than 1,000,000 lines");
    const large = await file("large.swf.gz", Buffer.concat(Array(129).fill(gzipSync(Buffer.alloc(2 ** 20)))));
    await expect(readSwfFile(large)).rejects.toThrow("more than 128 MiB");
  }, 60_000);
});
