import { afterEach, describe, expect, test, vi } from "vitest";
import { finished, NOON } from "../../../test/store/records.ts";
import { berth } from "../../../test/support/in-process.ts";
import { GPU } from "../../../test/support/manifests.ts";
import { memoryApi } from "../../../test/support/memory-api.ts";
import { LONGEST_PAGE } from "../../api/accounting-schemas.ts";
import { DAY, HOUR, MINUTE } from "../../core/base/duration.ts";
import type { GroupRecord } from "../../engine/ports/records.ts";
import { scratchFolder } from "../../kube/client/loopback.fixture.ts";

// The first commands load the client and the simulator.
vi.setConfig({ testTimeout: 60_000 });

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** Two pods with 4 GPUs each and a licence between them, which waited half an hour and ran for one. */
function past(id: number, fields: Partial<GroupRecord> = {}): GroupRecord {
  return finished(id, NOON + 90 * MINUTE, {
    tenant: "research",
    size: 2,
    submitter: "ada",
    nodes: ["n1", "n2"],
    queuedAt: NOON,
    startedAt: NOON + 30 * MINUTE,
    timeLimitMs: 2 * HOUR,
    requests: { pods: 2, cpu: 3000, memory: 2 ** 31, [GPU]: 8, "berth.dev/matlab": 1 },
    consumed: { pods: 7200, cpu: 3000 * 3600, [GPU]: 8 * 3600, "berth.dev/matlab": 3600 },
    ...fields,
  });
}

const NEVER_RAN = {
  state: "cancelled",
  outcome: "Deleted",
  startedAt: undefined,
  consumed: {},
  nodes: [],
} as const;

/** @param groups in the order in which they ended */
async function serve(groups: GroupRecord[]) {
  const { archive, listen } = memoryApi();
  archive.groups = groups.toReversed();
  vi.stubEnv("BERTH_SERVER", await listen());
  return archive;
}

test("the table has each group's wait, run and hours, and their sums", async () => {
  await serve([past(1), past(2, NEVER_RAN), past(3)]);
  expect((await berth("history")).split("\n").map((line) => line.replace(/ +/g, " "))).toEqual([
    "ENDED NAMESPACE NAME TENANT OUTCOME PODS WAIT RUN CPU-HOURS GPU-HOURS MATLAB-HOURS SUBMITTER NODES",
    "2027-01-15T13:30:00Z vision train-1 research Succeeded 2 30m 1h 3.00 8.00 1.00 ada n1, n2",
    "2027-01-15T13:30:00Z vision train-2 research Deleted 2 1h30m - 0.00 0.00 0.00 ada -",
    "2027-01-15T13:30:00Z vision train-3 research Succeeded 2 30m 1h 3.00 8.00 1.00 ada n1, n2",
    "Total 6.00 16.00 2.00",
  ]);
});

test("each class of devices has a column of its own, in which a share is a fraction", async () => {
  const [mig, nic] = ["mig.nvidia.com", "nic"].map((name) => `${name}.deviceclass.resource.k8s.io/devices`);
  const requests = { pods: 2, [GPU]: 0.5, [mig]: 4, [nic]: 1 };
  await serve([past(1, { requests, consumed: { [GPU]: 1800, [mig]: 4 * 3600, [nic]: 3600 } })]);
  expect(await berth("history")).toMatch(
    /GPU-HOURS +MIG.NVIDIA.COM-HOURS +NIC-HOURS .*\n.* 0.50 +4.00 +1.00 /,
  );
  const [heading, row] = (await berth("history", "--csv")).split("\n");
  expect(heading).toContain(`${mig},${nic},${GPU},cpu_hours,gpu_hours,mig.nvidia.com_hours,nic_hours`);
  expect(row).toContain(",2,0.5,0.25,0,0.5,4,1");
});

test("every page is read, even of groups that ended together", async () => {
  const all = Array.from({ length: 2 * LONGEST_PAGE + 1 }, (_, i) => past(i + 1));
  await serve(all);
  const { groups } = JSON.parse(await berth("history", "--json"));
  expect(groups.map(({ name }) => name)).toEqual(all.map(({ name }) => name));
});

test("filters reach the archive, and a time must be one", async () => {
  const ended = vi.spyOn(await serve([]), "ended");
  vi.spyOn(Date, "now").mockReturnValue(NOON);
  await berth("history", "-n", "cv", "--tenant", "research", "--since", "30d", "--until", "2027-01-15");
  expect(ended).toHaveBeenCalledWith(
    expect.objectContaining({
      namespace: "cv",
      tenants: ["research"],
      since: NOON - 30 * DAY,
      until: NOON - 12 * HOUR,
    }),
  );
  await expect(berth("history", "--since", "01/02/2027")).rejects.toThrow("Write it as 2027-01-15");
  await expect(berth("history", "--since", "2027-02-30")).rejects.toThrow("since: must be a time");
});

test("a search reaches the archive as its words, unless it has too many", async () => {
  const ended = vi.spyOn(await serve([]), "ended");
  await berth("history", "--search", " gpu-7  a&b=100% ");
  expect(ended.mock.lastCall[0].search.words).toEqual(["gpu-7", "a&b=100%"]);
  const many = Array.from({ length: 33 }, (_, i) => i).join(" ");
  await expect(berth("history", "--search", many)).rejects.toThrow("search: must have at most 32 words");
});

describe("the CSV", () => {
  test("has one pod's requests, and the gang's pools and hours", async () => {
    await serve([past(1)]);
    expect((await berth("history", "--csv")).split("\n")).toEqual([
      "name,namespace,tenant,outcome,attempts,submit_time,start_time,end_time,wait_time,run_time,time_limit," +
        "priority,pods,cpu,berth.dev/matlab,memory,nvidia.com/gpu,cpu_hours,gpu_hours,matlab_hours,submitter,node_names",
      "train-1,vision,research,Succeeded,1,2027-01-15T12:00:00.000Z,2027-01-15T12:30:00.000Z," +
        "2027-01-15T13:30:00.000Z,1800,3600,2h,0,2,1500m,1,1Gi,4,3,8,1,ada,n1 n2",
    ]);
  });

  test("keeps a submitter's name in one cell, and from being a formula", async () => {
    await serve([past(1, { submitter: 'CN=Ada "A",O=lab' }), past(2, { submitter: "=1+1" })]);
    const [, first, second] = (await berth("history", "--csv")).split("\n");
    expect(first).toMatch(/,"CN=Ada ""A"",O=lab",n1 n2$/);
    expect(second).toMatch(/,'=1\+1,n1 n2$/);
  });

  test("keeps as text the names that a spreadsheet would read as something else", async () => {
    const risky = ["007", "1e5", "2027-01-15", "-a1", "true", "mar-1", "sept2"];
    await serve([...risky, "train-1", "marathon"].map((name, i) => past(i + 1, { name })));
    const names = (await berth("history", "--csv")).split("\n").map((row) => row.split(",")[0]);
    expect(names).toEqual(["name", ...risky.map((name) => `'${name}`), "train-1", "marathon"]);
  });

  test.for<[string, object, number]>([
    ["no config", {}, 0],
    ["a tenant's limit", { tenants: [{ name: "t", namespaces: ["007"], limit: { [GPU]: 8 } }] }, 1800],
    ["one licence", { pools: [{ name: "campus", type: "matlab", capacity: 1 }] }, 1800],
    ["a monitor's licences", { pools: [{ name: "campus", type: "matlab", push: { ttl: "1m" } }] }, 0],
  ])("is replayed under %s", async ([, config, meanWaitSeconds]) => {
    await serve([past(1, { namespace: "007" }), past(2, { namespace: "007" }), past(3, NEVER_RAN)]);
    const warnings = vi.spyOn(console, "error").mockImplementation(() => {});
    const folder = scratchFolder();
    const figures = await berth(
      "simulate",
      folder.write("history.csv", await berth("history", "--csv")),
      `--nodes=${folder.write("nodes.csv", `name,count,cpu,memory,${GPU}\nn,2,8,8Gi,8`)}`,
      `--config=${folder.write("config.yaml", JSON.stringify(config))}`,
      "--json",
    );
    expect(JSON.parse(figures)).toMatchObject({ jobs: 2, meanWaitSeconds, leftOut: { "no run time": 1 } });
    expect(warnings.mock.calls.join()).not.toContain("ignored");
  });
});
